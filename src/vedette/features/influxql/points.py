"""SQL for some series' points: each time once, with the value stored last, and none that is struck out."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from vedette.core.batch import Batch
from vedette.features.influxql.periods import Period
from vedette.features.influxql.session import Table
from vedette.formats.parquet import Extent, Selection
from vedette.store.history import History
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, reaching

_MOST_OVERLAPS = 16
_FEW = 20_000


class Points:
    """`sql` gives `series`, `time_ns` and `value`, and may have other series than those asked for."""

    def __init__(self, history: History, selection: Selection, listed: Batch, newest_only: bool) -> None:
        """`listed` are further points, which are not in the history."""
        self._view = view = history.view
        newest = _newest(history, selection) if newest_only else None
        tail = by_series_and_time(selection.pick(view.tail)) if newest is None else newest
        files = reaching(view.segments, selection) if newest is None else []
        self._files = [one for one in files if view.soundness.holds(one)]
        held = Batch.join([tail, listed])
        self.tables: dict[str, Table] = {}
        if held:
            self.tables["held"] = {"series": held.series, "time_ns": held.times_ns, "value": held.values}
        self.is_empty = not (held or self._files)
        self.are_few = not self._files and len(held) < _FEW

        spans = [Period(one.first_ns, one.last_ns) for one in self._files] + [Period(*Extent.of(held)[1:])]
        starts, ends = zip(*spans, strict=True)
        self.period = Period(max(min(starts), selection.start_ns), min(max(ends), selection.end_ns))
        """No point of the history that is selected lies outside it."""

        parts = ["FROM held"] if held else []
        parts += [self._scan(self._files, selection)] if self._files else []
        self.sql = " UNION ALL ".join(parts)
        if overlaps := _overlaps(self._files, tail, selection):
            self.sql = self._without_repeats(overlaps, selection)
        assert selection.series is not None
        struck = [
            f"series = {one.series:d} AND time_ns BETWEEN {one.start_ns:d} AND {one.end_ns:d}"
            for one in view.strikes
            if one.start_ns <= selection.end_ns
            and one.end_ns >= selection.start_ns
            and one.series in selection.series
        ]
        if struck:
            self.sql = f"FROM ({self.sql}) WHERE NOT ({' OR '.join(struck)})"

    def _scan(self, files: Sequence[Segment], selection: Selection, numbered: bool = False) -> str:
        return self._view.parquet.scan([self._view.folder / one.name for one in files], selection, numbered)

    def _without_repeats(self, overlaps: list[Period], selection: Selection) -> str:
        """Looking for repeats costs far more than reading, so it is done only where there can be any."""
        inside = " OR ".join(f"time_ns BETWEEN {start_ns} AND {end_ns}" for start_ns, end_ns in overlaps)
        around = Selection(selection.series, overlaps[0].start_ns, overlaps[-1].end_ns)
        ranked = self._scan(reaching(self._files, around), around, numbered=True)
        if self.tables:
            ranked += f" UNION ALL SELECT *, {len(self._files)} FROM held"
        return f"""
            FROM ({self.sql}) WHERE NOT ({inside}) UNION ALL
            SELECT series, time_ns, arg_max(value, file_index) FROM ({ranked}) WHERE {inside} GROUP BY ALL
        """


def _newest(history: History, selection: Selection) -> Batch | None:
    """Return each series' last point from the totals, unless one of them has points after the period."""
    assert selection.series is not None
    totals = history.current()
    ids = selection.series[selection.series < len(totals)]
    ids = ids[totals["count"][ids] > 0]
    newest = Batch.of(ids, totals["last_ns"][ids], totals["last_value"][ids])
    return (
        None if (newest.times_ns > selection.end_ns).any() else newest[newest.times_ns >= selection.start_ns]
    )


def _overlaps(files: Sequence[Segment], tail: Batch, selection: Selection) -> list[Period]:
    """Return, in order, periods outside which no reading is stored twice. A layer has none twice itself."""
    layers = [list(layer) for _, layer in groupby(files, lambda one: one.position)]
    spans = [Period(min(one.first_ns for one in own), max(one.last_ns for one in own)) for own in layers]
    spans += [Period(*Extent.of(tail)[1:])] if tail else []
    clipped = (Period(max(start, selection.start_ns), min(end, selection.end_ns)) for start, end in spans)
    found = list(_shared(sorted(clipped)))
    if len(found) > _MOST_OVERLAPS:
        return [Period(found[0].start_ns, max(one.end_ns for one in found))]
    ends = np.maximum.accumulate([one.end_ns for one in found]).tolist()
    return [Period(one.start_ns, end_ns) for one, end_ns in zip(found, ends, strict=True)]


def _shared(spans: list[Period]) -> Iterator[Period]:
    """Yield the part of each span that an earlier one covers."""
    reached_ns = None
    for start_ns, end_ns in spans:
        if reached_ns is not None and start_ns <= reached_ns:
            yield Period(start_ns, min(end_ns, reached_ns))
        reached_ns = end_ns if reached_ns is None else max(reached_ns, end_ns)
