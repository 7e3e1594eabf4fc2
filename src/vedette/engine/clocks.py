"""Gives live readings a time where theirs is missing or can't be right."""

import numpy as np

from vedette.core.arrays import Ids, Ints
from vedette.core.batch import NO_TIME, Batch
from vedette.core.kernels import kernel
from vedette.core.times import FIRST_BELIEVED, LATEST, MICROSECOND, MINUTE, SECOND, WEEK

MAX_AHEAD = 5 * MINUTE
LEAP = 30 * SECOND
"""A clock that is off by more from one moment to the next has been set."""


class Stamper:
    """Remembers the last time that it gave each series, because two with the same time would be one."""

    def __init__(self) -> None:
        self._stamps_ns = np.zeros(0, np.int64)
        self._now_ns = 0

    def stamp(self, batch: Batch, series_count: int, now_ns: int) -> tuple[Batch, int, int]:
        """The mended batch, how many of its times were impossible, and the index of one of those."""
        if len(self._stamps_ns) < series_count:
            self._stamps_ns = np.pad(self._stamps_ns, (0, series_count))
        if now_ns < self._now_ns - LEAP:
            self._stamps_ns[:] = 0
        self._now_ns = now_ns
        times_ns = batch.times_ns.copy()
        wrong, example = _stamp(batch.series, times_ns, self._stamps_ns, now_ns)
        return Batch(batch.series, times_ns, batch.values), wrong, example


@kernel
def believed(time_ns: int, now_ns: int) -> int:
    """The time as given, or in the unit that was evidently meant, or NO_TIME."""
    # A server whose own clock is unset can't tell what lies in the future.
    latest_ns = now_ns + MAX_AHEAD if now_ns >= FIRST_BELIEVED else LATEST
    if FIRST_BELIEVED <= time_ns <= latest_ns:
        return time_ns
    for scale in (1_000, 1_000_000, 1_000_000_000):
        # Only a recent time, lest an uptime pass for a date.
        if (now_ns - WEEK) // scale <= time_ns <= (now_ns + MAX_AHEAD) // scale:
            return time_ns * scale
    return NO_TIME


@kernel
def _stamp(series: Ids, times_ns: Ints, stamps_ns: Ints, now_ns: int) -> tuple[int, int]:
    wrong = example = 0
    for index in range(len(series)):
        time_ns = believed(times_ns[index], now_ns)
        if time_ns == NO_TIME:
            if times_ns[index] != NO_TIME:
                wrong, example = wrong + 1, index
            # A microsecond is the least that still shows in JSON's seconds.
            time_ns = stamps_ns[series[index]] = max(now_ns, stamps_ns[series[index]] + MICROSECOND)
        times_ns[index] = time_ns
    return wrong, example
