"""Every stored reading: Parquet segments, and a tail of those that are so far only in the journal."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from vedette.core.arrays import Ints, Structs
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.formats.parquet import Extent, Parquet, Selection
from vedette.store import journal, schema, totals
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, live_segments
from vedette.store.strikes import Strike, load_strikes, struck

CONSUMER = "history"
SLICE = 1 << 21


@dataclass(frozen=True)
class View:
    """The history at one position of the journal. It never changes, so it is read without a lock."""

    folder: Path
    parquet: Parquet
    segments: Sequence[Segment]
    """Oldest first: where two hold the same reading, the later one is right."""
    tail: Batch
    position: int
    strikes: Sequence[Strike]

    def paths(self, selection: Selection) -> list[Path]:
        return [
            self.folder / segment.name
            for segment in self.segments
            if segment.first_ns <= selection.end_ns and segment.last_ns >= selection.start_ns
        ]

    def extent(self, selection: Selection) -> Extent:
        """The first and last time, and at least as many readings as there are."""
        old, new = self.parquet.extent(self.paths(selection), selection), Extent.of(selection.pick(self.tail))
        return Extent(
            old.readings + new.readings, min(old.first_ns, new.first_ns), max(old.last_ns, new.last_ns)
        )

    def read(self, selection: Selection) -> Iterator[Batch]:
        """In order of time, in slices that fit in memory, without what was struck out."""
        if len(self.tail) + sum(segment.readings for segment in self.segments) > SLICE:
            readings, first_ns, last_ns = self.extent(selection)
            if readings > SLICE and last_ns > first_ns:
                step_ns = (last_ns - first_ns) // (2 * readings // SLICE) + 1
                for start_ns in range(first_ns, last_ns + 1, step_ns):
                    end_ns = min(start_ns + step_ns - 1, last_ns)
                    yield from self.read(selection._replace(start_ns=start_ns, end_ns=end_ns))
                return
        old = self.parquet.read(self.paths(selection), selection)
        batch = by_series_and_time(Batch.join([old, selection.pick(self.tail)]))
        if self.strikes:
            batch = batch[~struck(batch, self.strikes)]
        if len(batch):
            one_series = batch.series[0] == batch.series[-1]
            yield batch if one_series else batch[np.argsort(batch.times_ns, kind="stable")]


class History:
    """Usable from any thread."""

    def __init__(self, connection: sa.Connection, folder: Path, parquet: Parquet) -> None:
        position = journal.position_of(connection, CONSUMER)
        self.view = View(
            folder, parquet, live_segments(connection), Batch.empty(), position, load_strikes(connection)
        )
        self._room = Batch.empty()  # The tail is the start of this, and grows into it.
        self._changing = threading.Lock()
        self._totals = np.frombuffer(schema.meta_value(connection, "totals"), totals.TOTAL)
        self._counted = 0  # How much of the tail is in the totals.
        self._counting = threading.Lock()
        for entry in journal.entries(connection, position):
            self.follow([entry])

    def follow(self, entries: list[journal.Entry]) -> None:
        batches = [record.batch for _, record in entries if isinstance(record, Readings)]
        with self._changing:
            self.view = replace(
                self.view, tail=self._extended(self.view.tail, batches), position=entries[-1][0]
            )

    def counted(self) -> tuple[View, Structs]:
        """The history as it is now, and its totals by series id. An empty series may have no row."""
        with self._counting:
            view = self.view
            if fresh := view.tail[self._counted :]:
                counts = totals.grown(self._totals, int(fresh.series.max()) + 1)
                late = totals.add_newer(counts, fresh)
                if late.any():
                    others = Batch.join([view.tail[: self._counted], fresh[~late]])
                    np.add.at(counts["count"], _series_of_new(view, fresh[late], others), 1)
                self._totals, self._counted = counts, len(view.tail)
            return view, self._totals

    def replace(self, segments: Sequence[Segment], moved: int = 0) -> None:
        """Take up a new list of segments, into which the first `moved` readings of the tail have gone."""
        with self._counting, self._changing:
            tail = self.view.tail
            if moved:
                self._room = Batch.empty()
                tail = self._extended(Batch.empty(), [tail[moved:]])
                self._counted -= moved
            self.view = replace(self.view, segments=segments, tail=tail)

    def shorten(self, segments: Sequence[Segment], totals: Structs) -> None:
        """Take up segments that hold fewer readings, with their totals. The tail is counted again."""
        with self._counting, self._changing:
            self.view = replace(self.view, segments=segments)
            self._totals, self._counted = totals, 0

    def strike_out(self, strikes: Sequence[Strike]) -> None:
        with self._changing:
            self.view = replace(self.view, strikes=strikes)

    def _extended(self, tail: Batch, batches: list[Batch]) -> Batch:
        """Earlier views share the memory, and don't see what is written past their end."""
        length = len(tail)
        needed = length + sum(map(len, batches))
        if needed > len(self._room):
            self._room = Batch.of(*(np.empty(2 * needed, column.dtype) for column in tail.columns))
            batches, length = [tail, *batches], 0
        for batch in batches:
            for room, column in zip(self._room.columns, batch.columns, strict=True):
                room[length : length + len(batch)] = column
            length += len(batch)
        return self._room[:length]


def _series_of_new(view: View, late: Batch, others: Batch) -> Ints:
    _, first_ns, last_ns = Extent.of(late)
    around = Selection(np.unique(late.series), first_ns, last_ns)
    return view.parquet.series_of_new(late, view.paths(around), around, around.pick(others))
