"""Finds the sensors whose key shows that they were switched to another unit, as from `tempc` to `tempf`."""

from collections.abc import Iterator

import numpy as np

from vedette.core.batch import Batch
from vedette.core.series import Tags
from vedette.core.times import DAY
from vedette.core.unit_names import unit_named, without_unit
from vedette.core.units import SAME, conversion
from vedette.formats.parquet import Selection
from vedette.store.store import Store

MISSED_TURNS = 1.5
"""A device that sends both keys is given this many of its usual intervals to send the old one again."""


class Switches:
    """Looks only at series that are new since the start, so that none is merged after a life of its own."""

    def __init__(self, store: Store) -> None:
        self._store, self._index = store, store.series
        self._seen = len(self._index)
        self._pairs: list[tuple[int, int]] = []

    def certain(self) -> list[tuple[int, int]]:
        """Return each new series and the old one whose place it has taken."""
        unseen = range(self._seen, len(self._index))
        self._seen = unseen.stop
        if not self._store.partitions.is_cluster:
            self._pairs += self._twins(unseen)
        verdicts = {pair: self._has_taken_over(*pair) for pair in self._pairs}
        self._pairs = [pair for pair, verdict in verdicts.items() if verdict is None]
        return [pair for pair, verdict in verdicts.items() if verdict]

    def _twins(self, unseen: range) -> Iterator[tuple[int, int]]:
        """Yield each of these series with an earlier one whose name differs only by the unit."""
        index = self._index
        named = {id_ for id_ in unseen if index[id_].unit and unit_named(index[id_].metric)}
        for device in {index[id_].device for id_ in named}:
            firsts: dict[tuple[str, Tags], int] = {}
            for id_ in index.of_device(device):
                if (series := index[id_]).unit and not series.is_imported:
                    first = firsts.setdefault((without_unit(series.metric), series.tags), id_)
                    if id_ in named and conversion(series.unit, index[first].unit) not in (None, SAME):
                        yield id_, first

    def _has_taken_over(self, new: int, old: int) -> bool | None:
        """Return None while it is too early to say."""
        view, totals = self._store.history.counted()
        if self._index[new].fate or self._index[old].fate:
            return False
        if new >= len(totals) or not totals["count"][new]:
            return None
        ended_ns, latest_ns = totals["last_ns"][[old, new]].tolist()
        began_ns = view.extent(Selection(np.array([new], np.int32))).first_ns
        if not totals["count"][old] or ended_ns >= began_ns:
            return False
        if latest_ns == began_ns:
            return None
        last_day = Batch.join(list(view.read(Selection(np.array([old], np.int32), ended_ns - DAY))))
        interval_ns = np.median(np.diff(last_day.times_ns)) if len(last_day) > 1 else 0
        return True if latest_ns - ended_ns > MISSED_TURNS * interval_ns else None
