"""Keeps a corrected time from replacing a stored reading that has another value."""

from abc import ABC, abstractmethod

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.times import MICROSECOND, SECOND


class Past(ABC):
    """What is stored already, as far as the one who corrects times can know it."""

    @abstractmethod
    def newest_ns(self, series: int) -> int:
        """Return the time of the series' newest reading, or 0."""

    @abstractmethod
    def between(self, series: int, start_ns: int, end_ns: int) -> Batch:
        """Return the series' readings between two times, in order."""

    @abstractmethod
    def note(self, corrected: Batch) -> None:
        """Hear of readings that are about to be stored with corrected times."""

    def set_apart(self, batch: Batch) -> Ints:
        """Return its times, each put off by microseconds until nothing is there, or its own value is."""
        times_ns = batch.times_ns.copy()
        for series in np.unique(batch.series).tolist():
            rows = np.flatnonzero(batch.series == series)
            kept = self.between(series, int(times_ns[rows].min()), int(times_ns[rows].max()) + SECOND)
            while len(rows) and len(kept):
                at = np.minimum(np.searchsorted(kept.times_ns, times_ns[rows]), len(kept) - 1)
                rows = rows[(kept.times_ns[at] == times_ns[rows]) & (kept.values[at] != batch.values[rows])]
                times_ns[rows] += MICROSECOND
        return times_ns


class RememberedPast(Past):
    """Stands in for the history in a process that has none, such as a cluster's front end.

    Each process measures its own offsets, to the microsecond, so a corrected time can only meet one that
    the same process has corrected. It remembers the latest `room` of those.
    """

    def __init__(self, room: int = 1 << 17) -> None:
        self._rows = Batch.of(*np.zeros((3, room)))
        self._count = self._rounds = 0
        self._newest_ns: dict[int, int] = {}
        self._forgotten_ns: dict[int, int] = {}

    def newest_ns(self, series: int) -> int:
        return self._newest_ns.get(series, 0)

    def between(self, series: int, start_ns: int, end_ns: int) -> Batch:
        rows = self._rows[: self._count]
        own = rows[(rows.series == series) & (rows.times_ns >= start_ns) & (rows.times_ns <= end_ns)]
        return own[np.argsort(own.times_ns)]

    def note(self, corrected: Batch) -> None:
        _raise_to(self._newest_ns, corrected)
        start, room = self._count, len(self._rows)
        if start + len(corrected) > room:
            rows = Batch.join([self._rows[:start], corrected])
            _raise_to(self._forgotten_ns, rows[: -(room // 2)])
            start, corrected = 0, rows[-(room // 2) :]
            self._rounds += 1
        self._count = start + len(corrected)
        for column, new in zip(self._rows.columns, corrected.columns, strict=True):
            column[start : self._count] = new

    def set_apart(self, batch: Batch) -> Ints:
        """A time that may be forgotten counts as taken, since a double is better than a loss."""
        forgotten_ns = np.array([self._forgotten_ns.get(series, 0) for series in batch.series.tolist()])
        # Nanoseconds, and others after each round of forgetting, meet nothing that was set apart before.
        times_ns = batch.times_ns + (batch.times_ns <= forgotten_ns) * (1 + self._rounds % (MICROSECOND - 1))
        return super().set_apart(Batch(batch.series, times_ns, batch.values))


def _raise_to(newest_ns: dict[int, int], batch: Batch) -> None:
    series, which = np.unique(batch.series, return_inverse=True)
    times_ns = np.array([newest_ns.get(one, 0) for one in series.tolist()], np.int64)
    np.maximum.at(times_ns, which, batch.times_ns)
    newest_ns.update(zip(series.tolist(), times_ns.tolist(), strict=True))
