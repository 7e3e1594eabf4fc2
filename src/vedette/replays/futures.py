"""The readings that a series would give from now on: if all went well, and with a fault."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.faults import Course, Fault
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.core.units import SAME

HORIZON = 3 * DAY
"""A fault is followed for this long."""
MOST_READINGS = 20_000
DAYS_TRIED = 3
SEAM = HOUR
"""A past day joins the present over about this time, so that the joint is no event."""
ASSUMED_PACE = MINUTE
"""A series with a single reading is taken to report this often."""
RARELY = 0.1
"""A counter falls in less than this share of its changes, and a switch that reports only those repeats."""
LEAST_CHANGES = 100
"""It takes so many rises to tell a counter from a level that is rising, unless it is known to be a meter."""


class Period(NamedTuple):
    from_ns: int
    length_ns: int


class Future:
    """A recent day, over and over, from the series' last reading on."""

    def __init__(self, history: Batch, own: int, series: Series, is_use: bool, period: Period) -> None:
        self._own, self._series = own, series
        past = history[history.series == own]
        self.start_ns, self._last = int(past.times_ns[-1]), float(past.values[-1])
        changes = np.diff(past.values)
        rises, falls = int((changes > 0).sum()), int((changes < 0).sum())
        self.is_counter = falls <= RARELY * rises and (is_use or rises >= LEAST_CHANGES)
        self._is_amounts = is_use and not self.is_counter
        self._is_binary = bool(np.isin(past.values, (0, 1)).all()) and not is_use
        self._reports_changes = self._is_binary and rises + falls > (1 - RARELY) * len(changes) > 0
        self._step = float(np.diff(np.unique(past.values)).min()) if rises + falls else 0.0
        self.past = past
        self.healthy = self._continued(history, period)
        self._is_own: Flags = self.healthy.series == own

    def levels(self, readings: Batch, until_ns: int) -> Floats:
        """Return the series' level at each minute. For a counter, that is its rise in the hour before."""
        readings = readings[readings.series == self._own]
        times_ns = np.arange(readings.times_ns[0] + (HOUR if self.is_counter else 0), until_ns + 1, MINUTE)
        levels = _held(readings, times_ns)
        return np.maximum(levels - _held(readings, times_ns - HOUR), 0) if self.is_counter else levels

    def with_fault(self, fault: Fault) -> Batch:
        """Return the readings from the start of the fault on. It must be one that has a shape."""
        assert fault.shape
        convert, healthy = fault.conversion_for(self._series) or SAME, self.healthy[self._is_own]
        gaps_h = np.diff(healthy.times_ns, prepend=self.start_ns) / HOUR
        usual, per_hour = healthy.values, 1.0
        if self.is_counter:
            usual = np.diff(usual, prepend=self._last) / gaps_h
        elif self._is_amounts:
            usual, per_hour = usual / gaps_h, 1 / float(np.median(gaps_h))
        levels = self.levels(self.past, self.start_ns)
        bounds = np.quantile(levels, (0, 0.5, 1), method="nearest") if len(levels) else np.zeros(3)
        course = Course(
            (healthy.times_ns - self.start_ns) / HOUR,
            usual * convert.scale + convert.offset,
            *(convert.level(float(level)) for level in (self._last, *(bounds * per_hour))),
        )
        faulty = (fault.shape(course) - convert.offset) / convert.scale
        if self._reports_changes:
            return Batch.of([self._own], [self.start_ns + 1], faulty[:1])
        if self.is_counter:
            # A meter that counts whole cubic metres shows a small leak only now and then.
            used = np.cumsum(faulty * gaps_h)
            faulty = self._last + (np.floor(used / self._step + 1e-6) * self._step if self._step else used)
        values = self.healthy.values.copy()
        values[self._is_own] = faulty * gaps_h if self._is_amounts else faulty
        return Batch.of(self.healthy.series, self.healthy.times_ns, values)

    def _continued(self, history: Batch, period: Period) -> Batch:
        past, start_ns = self.past, self.start_ns
        if len(past) == 1:
            times_ns = np.arange(ASSUMED_PACE, HORIZON, ASSUMED_PACE) + start_ns
            return Batch.of(np.full(len(times_ns), self._own), times_ns, np.full(len(times_ns), self._last))
        from_ns, length_ns = period
        pattern = history[(from_ns < history.times_ns) & (history.times_ns <= from_ns + length_ns)]
        before, parts = float(_held(past, np.array([from_ns]))[0]), []
        for series in np.unique(pattern.series):
            one = pattern[pattern.series == series]
            total = len(one) * -(-HORIZON // length_ns)
            laps, places = np.divmod(np.arange(0, total, _stride(total, MOST_READINGS)), len(one))
            since_ns, values = one.times_ns[places] - from_ns + laps * length_ns, one.values[places]
            if series == self._own and self.is_counter:
                used = np.cumsum(np.maximum(np.diff(one.values, prepend=before), 0))
                values = self._last + laps * used[-1] + used[places]
            elif series == self._own and not (self._is_binary or self._is_amounts):
                values = values + (self._last - before) * np.exp(-since_ns / SEAM)
            parts.append(Batch.of(one.series[places], start_ns + since_ns, values))
        joined = Batch.join(parts)
        return joined[np.argsort(joined.times_ns, kind="stable")]


def recent_days(times_ns: Ints) -> list[Period]:
    """Return the last days that had no outage, the latest first, or all there is of a younger series."""
    first_ns, last_ns = int(times_ns[0]), int(times_ns[-1])
    counts = {
        from_ns: int(((from_ns < times_ns) & (times_ns <= from_ns + DAY)).sum())
        for from_ns in range(last_ns - DAY, first_ns - 1, -DAY)[:DAYS_TRIED]
    }
    whole = [Period(from_ns, DAY) for from_ns, count in counts.items() if 2 * count > max(counts.values())]
    return whole or [Period(first_ns, last_ns - first_ns)]


def thinned(batches: Iterator[Batch], readings: int, most: int) -> Batch:
    """Join so many readings into no more than `most`. Each series keeps its last of every batch."""
    stride, kept = _stride(readings, most), []
    for batch in batches:
        wanted = np.zeros(len(batch), np.bool_)
        for series in np.unique(batch.series):
            wanted[np.flatnonzero(batch.series == series)[::-stride]] = True
        kept.append(batch[wanted])
    return Batch.join(kept)


def _stride(readings: int, most: int) -> int:
    """It is odd, so that both states of a switch are kept."""
    return -(-readings // most) | 1


def _held(readings: Batch, times_ns: Ints) -> Floats:
    """Return the newest value at each time."""
    return readings.values[np.maximum(np.searchsorted(readings.times_ns, times_ns, "right") - 1, 0)]
