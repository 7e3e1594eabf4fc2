"""SQL for some series' points: each time once, with the value stored last, and none that is struck out."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from vedette.core.batch import Batch
from vedette.core.partitions import IDS_PER_PARTITION
from vedette.core.times import EARLIEST, LATEST
from vedette.features.influxql.periods import Period
from vedette.features.influxql.session import Session, Table
from vedette.formats.parquet import Extent, Selection
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, reaching
from vedette.store.selects import renumbered

_FEW = 20_000


class Points:
    """`sql` gives `series`, `time_ns` and `value`, and may have other series than those asked for."""

    def __init__(
        self, session: Session, ids: Sequence[int], period: Period, listed: Batch, newest_only: bool
    ) -> None:
        """`ids` are the site's, in order. `listed` are further points, which are not in the history."""
        by_partition = {
            partition: [id_ % IDS_PER_PARTITION for id_ in own]
            for partition, own in groupby(ids, lambda id_: id_ // IDS_PER_PARTITION)
        }
        if listed or not ids:  # Their ids are negative, which only the first partition leaves as they are.
            by_partition.setdefault(0, [])
        parts = [
            _Part(session, partition, Selection(np.array(own, np.int32), *period), newest_only, listed)
            for partition, own in by_partition.items()
        ]
        self.whole = parts[0].whole if len(parts) == 1 else None
        """All the points of the history, if they are in memory."""
        self._parts = [one for one in parts if not one.is_empty]
        self.tables = {name: table for one in parts for name, table in one.tables.items()}
        self.is_empty, self.are_few = not self._parts, all(one.are_few for one in parts)

    @cached_property
    def period(self) -> Period:
        """Return a period outside which no selected point of the history lies."""
        starts, ends = zip(*(one.period for one in self._parts), strict=True)
        return Period(min(starts), max(ends))

    @cached_property
    def sql(self) -> str:
        return " UNION ALL ".join(renumbered(one.sql, one.partition) for one in self._parts)


class _Part:
    """One partition's points, under its own ids."""

    def __init__(
        self, session: Session, partition: int, selection: Selection, newest_only: bool, listed: Batch
    ) -> None:
        self.partition, self._selection, self._name = partition, selection, f"held_{partition}"
        self._view, self.whole = session.history_of(partition, selection, newest_only)
        if self.whole is None:
            session.waiting()
            self._tail = by_series_and_time(selection.pick(self._view.tail))
            files = reaching(self._view.segments, selection)
        else:
            self._tail, files = self.whole, []
        self._files = [one for one in files if self._view.soundness.holds(one)]
        self._held = held = Batch.join([self._tail, listed]) if listed and not partition else self._tail
        self.tables: dict[str, Table] = {}
        if held:
            self.tables[self._name] = {"series": held.series, "time_ns": held.times_ns, "value": held.values}
        self.is_empty = not (held or self._files)
        self.are_few = not self._files and len(held) < _FEW

    @cached_property
    def period(self) -> Period:
        spans = [Period(one.first_ns, one.last_ns) for one in self._files]
        starts, ends = zip(*spans, Period(*Extent.of(self._held)[1:]), strict=True)
        return Period(max(min(starts), self._selection.start_ns), min(max(ends), self._selection.end_ns))

    @cached_property
    def sql(self) -> str:
        selection = self._selection
        parts = [f"FROM {self._name}"] if self._held else []
        parts += [self._scan(self._files, selection)] if self._files else []
        sql = " UNION ALL ".join(parts)
        if late := [
            f"SELECT *, {rank} AS rank FROM ({one})"
            for rank, one in enumerate(self._late(self._tail, selection))
        ]:
            sql = f"""
                WITH late AS (
                    SELECT series, time_ns, arg_max(value, rank) FROM ({" UNION ALL ".join(late)})
                    GROUP BY ALL
                )
                FROM ({sql}) ANTI JOIN late USING (series, time_ns) UNION ALL FROM late
            """
        assert selection.series is not None
        struck = [
            f"series = {one.series:d} AND time_ns BETWEEN {one.start_ns:d} AND {one.end_ns:d}"
            for one in self._view.strikes
            if one.start_ns <= selection.end_ns
            and one.end_ns >= selection.start_ns
            and one.series in selection.series
        ]
        return f"FROM ({sql}) WHERE NOT ({' OR '.join(struck)})" if struck else sql

    def _scan(self, files: Sequence[Segment], selection: Selection) -> str:
        return self._view.parquet.scan([self._view.folder / one.name for one in files], selection)

    def _late(self, tail: Batch, selection: Selection) -> Iterator[str]:
        """Yield SQL for what each layer has in the time that older ones cover, where repeats can be."""
        covered = selection._replace(start_ns=LATEST, end_ns=EARLIEST)
        for _, files in groupby(self._files, lambda one: one.position):
            layer = list(files)
            if late := reaching(layer, covered):
                yield self._scan(late, covered)
            first_ns = min(covered.start_ns, *(one.first_ns for one in layer))
            last_ns = max(covered.end_ns, *(one.last_ns for one in layer))
            covered = Selection(
                selection.series, max(first_ns, selection.start_ns), min(last_ns, selection.end_ns)
            )
        if ((tail.times_ns >= covered.start_ns) & (tail.times_ns <= covered.end_ns)).any():
            yield f"FROM {self._name} WHERE time_ns BETWEEN {covered.start_ns} AND {covered.end_ns}"
