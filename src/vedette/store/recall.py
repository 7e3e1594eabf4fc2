"""Short reads of one series from memory. Opening a file in DuckDB costs as much as fifty of them."""

import threading
import time
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.errors import StoreError
from vedette.formats.parquet import Selection
from vedette.store.budget import decoded_readings
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, reaching
from vedette.store.view import Shelf, View

MOST_READINGS = 1 << 16
"""A longer read is left to the query engine."""
MOST_DECODED_AT_ONCE = 1 << 21
"""Decoding so many readings delays the read that asks for it by about a tenth of a second."""
IDLE_S = 120
"""A file keeps its place until it has gone unread for this long, so files never crowd each other out."""
BLOCK = 1 << 16
"""The tail is indexed in blocks of so many readings, and what is left over is searched."""

_ROW_BITS = 32


class Recall:
    """Holds the decoded files that were lately asked for, and an index of the tail. Any thread may use it.

    It is given the history's own views, whose tail only grows for as long as they have the same shelf.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._files: dict[str, Batch] = {}
        self._read_s: dict[str, float] = {}
        self._blocks: WeakKeyDictionary[Shelf, list[Ints]] = WeakKeyDictionary()
        """Each block has a sorted key for each of its readings: the series, and below it the row."""
        self._lock = threading.Lock()

    @property
    def held(self) -> int:
        """Return how many decoded readings are in memory."""
        return sum(map(len, list(self._files.values())))

    def read(self, view: View, selection: Selection) -> Batch | None:
        """Return what `view.read` gives of one series, or None unless that is at hand. It never waits."""
        assert selection.series is not None
        [series], parts, now_s = selection.series, [], self._clock()
        for one in _sound(view, selection):
            if (file := self._files.get(one.name)) is None:
                return None
            self._read_s[one.name] = now_s
            first, end = file.series.searchsorted(series), file.series.searchsorted(series, "right")
            times_ns = file.times_ns[first:end]
            end = first + times_ns.searchsorted(selection.end_ns, "right")
            first += times_ns.searchsorted(selection.start_ns)
            parts.append(Batch(file.series[first:end], file.times_ns[first:end], file.values[first:end]))
        rows = self._rows_in_tail(view, int(series))
        if rows is None or len(rows) + sum(map(len, parts)) > MOST_READINGS:
            return None
        if len(rows):
            times_ns = view.tail.times_ns[rows]
            rows = rows[(times_ns >= selection.start_ns) & (times_ns <= selection.end_ns)]
            parts.append(Batch(*(column[rows] for column in view.tail.columns)))
        return view.unstruck(by_series_and_time(Batch.join(parts)))

    def prepare(self, view: View, selection: Selection) -> None:
        """Bring a series to hand, and with it all that share its files, if there is room for those."""
        with self._lock:
            blocks = self._blocks.setdefault(view.shelf, [])
            for start in range(len(blocks) * BLOCK, len(view.tail) - BLOCK + 1, BLOCK):
                series = view.tail.series[start : start + BLOCK].astype(np.int64)
                blocks.append(np.sort(series << _ROW_BITS | np.arange(start, start + BLOCK)))
            needed = _sound(view, selection)
            if not (missing := [one for one in needed if one.name not in self._files]):
                return
            self._read_s.update((one.name, self._clock()) for one in needed)
            self.let_go(view.segments)
            room = decoded_readings(max(one.last_series for one in view.segments) + 1) - self.held
            if sum(one.readings for one in missing) <= min(room, MOST_DECODED_AT_ONCE):
                for one in missing:
                    self._decode(view, one)

    def let_go(self, live: Sequence[Segment]) -> None:
        """Forget the files that are idle, or no longer live."""
        names, idle_s = {one.name for one in live}, self._clock() - IDLE_S
        for name in {*self._files.copy(), *self._read_s.copy()}:
            if name not in names or self._read_s.get(name, idle_s) <= idle_s:
                self._files.pop(name, None)
                self._read_s.pop(name, None)

    def _decode(self, view: View, segment: Segment) -> None:
        """The file is checked after it is read, so that damage is never kept."""
        try:
            readings = view.parquet.read(view.of([segment]).paths(Selection()), Selection())
        except StoreError:
            if view.are_sound([segment]):
                raise
        else:
            if view.are_sound([segment]):
                self._files[segment.name] = readings

    def _rows_in_tail(self, view: View, series: int) -> Ints | None:
        """Return them in order, or None if much of the tail has no index yet."""
        blocks = self._blocks.get(view.shelf, [])[: len(view.tail) // BLOCK]
        rest = view.tail.series[len(blocks) * BLOCK :]
        if len(rest) >= 2 * BLOCK:
            return None
        rows: Ints = (rest == series).nonzero()[0]
        if not blocks:
            return rows
        first, end = series << _ROW_BITS, (series + 1) << _ROW_BITS
        keys = [block[block.searchsorted(first) : block.searchsorted(end)] for block in blocks]
        return np.concatenate([*keys, rows + (first + len(blocks) * BLOCK)]) - first


def _sound(view: View, selection: Selection) -> list[Segment]:
    """Return the segments that may hold some of the selection, and are not known to be damaged."""
    return [one for one in reaching(view.segments, selection) if one.name not in view.soundness.damaged]
