"""Every stored reading: Parquet segments, and a tail of those that are so far only in the journal."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from weakref import ref

import numpy as np
import sqlalchemy as sa

from vedette.core.arrays import Structs
from vedette.core.batch import Batch
from vedette.core.errors import BusyError
from vedette.core.records import Readings
from vedette.formats.parquet import Parquet, Selection
from vedette.store import journal, schema, totals
from vedette.store.group_commit import Entry
from vedette.store.keeper import IN_PLACE, FileKeeper
from vedette.store.recall import Recall
from vedette.store.segments import Segment, damaged_segments, live_segments
from vedette.store.soundness import Soundness
from vedette.store.strikes import Strike, load_strikes
from vedette.store.view import Shelf, View

CONSUMER = "history"
# The system provides the memory only as it is written to, and a tail seldom outgrows this.
LEAST_ROOM = 1 << 20


class History:
    """Holds the stored readings, in files and in a tail in memory. Any thread may use it."""

    def __init__(
        self, connection: sa.Connection, folder: Path, parquet: Parquet, keeper: FileKeeper = IN_PLACE
    ) -> None:
        position, shelf = journal.position_of(connection, CONSUMER), Shelf(live_segments(connection))
        self.view = View(
            parquet,
            Soundness(folder, keeper),
            shelf,
            shelf.segments,
            Batch.empty(),
            position,
            load_strikes(connection),
        )
        self._shelves = [ref(shelf)]
        self._recall = Recall()
        parquet.meets_format_1 = any(
            one.checksum is None for one in [*shelf.files, *damaged_segments(connection)]
        )
        self._room = Batch.empty()  # The tail is the start of this, and grows into it.
        self._changing = threading.Lock()
        self._totals = np.frombuffer(schema.meta_value(connection, "totals"), totals.TOTAL)
        self._counted = 0  # How much of the tail is in the totals.
        self._counting = threading.Lock()
        self._standing: dict[int, tuple[tuple[int, int, float], Batch]] = {}
        """This maps a series whose newest reading is struck out to its totals and newest good reading."""
        for entry in journal.entries(connection, position):
            self.follow([entry])

    def follow(self, entries: list[Entry]) -> None:
        batches = [record.batch for _, record in entries if isinstance(record, Readings)]
        with self._changing:
            self.view = self.view.with_tail(self._extended(self.view.tail, batches), entries[-1][0])

    def at_hand(self, selection: Selection) -> Batch | None:
        """Return a few readings of one series if they are in memory. The event loop may call it."""
        return self._recall.read(self.view, selection)

    def bring_to_hand(self, selection: Selection) -> Batch | None:
        """Do as `at_hand` does, after decoding the series' files if there is room for them."""
        view = self.view
        self._recall.prepare(view, selection)
        return self._recall.read(view, selection)

    def counted(self, exactly: bool = False) -> tuple[View, Structs]:
        """Return the history as it is now, and its totals by series id. An empty series may have no row.

        While files are out of reach, late readings go uncounted, or with `exactly`, BusyError is raised.
        """
        with self._counting:
            view = self.view
            if fresh := view.tail[self._counted :]:
                counts = totals.grown(self._totals, int(fresh.series.max()) + 1)
                late = totals.add_newer(counts, fresh)
                if late.any():
                    others = Batch.join([view.tail[: self._counted], fresh[~late]])
                    try:
                        np.add.at(counts["count"], view.series_of_new(fresh[late], others), 1)
                    except BusyError:
                        if exactly:
                            raise
                        return view, counts
                self._totals, self._counted = counts, len(view.tail)
            return view, self._totals

    def current(self) -> Structs:
        """Return the totals with each series' newest reading that is not struck out.

        A series whose readings are all struck out has a count of 0.
        """
        known = self._standing  # Taken before the view, so that nothing outdated is kept past a new strike.
        view, counts = self.counted()
        hidden = {
            strike.series
            for strike in view.strikes
            if strike.series < len(counts)
            and strike.start_ns <= counts["last_ns"][strike.series] <= strike.end_ns
        }
        if not hidden:
            return counts
        counts = counts.copy()
        for series in hidden:
            if (total := counts[series].item()) != known.get(series, (None,))[0]:
                known[series] = total, view.newest(series, total[1])
            newest = known[series][1]
            counts[series] = (total[0], newest.times_ns[0], newest.values[0]) if len(newest) else 0
        return counts

    def newest(self, selection: Selection) -> Batch | None:
        """Return each series' last reading from the totals, unless one has readings after the period."""
        assert selection.series is not None
        totals = self.current()
        ids = selection.series[selection.series < len(totals)]
        ids = ids[totals["count"][ids] > 0]
        newest = Batch.of(ids, totals["last_ns"][ids], totals["last_value"][ids])
        if (newest.times_ns > selection.end_ns).any():
            return None
        return newest[newest.times_ns >= selection.start_ns]

    def replace(self, files: Sequence[Segment], moved: int = 0) -> None:
        """Take up a new list of files, into which the first `moved` readings of the tail have gone."""
        with self._counting, self._changing:
            tail = self.view.tail
            if moved:
                self._room = Batch.empty()
                tail = self._extended(Batch.empty(), [tail[moved:]])
                self._counted -= moved
            self._shelve(files, tail)

    def shorten(self, files: Sequence[Segment], totals: Structs) -> None:
        """Take up files that hold fewer readings, with their totals. The tail is counted again."""
        with self._counting, self._changing:
            self._shelve(files, self.view.tail)
            self._totals, self._counted = totals, 0

    def take_as_latest(self, latest: Structs) -> None:
        """Take these as the latest readings where they have a count, despite any a wrong clock left."""
        with self._counting:
            counts, series = totals.grown(self._totals, len(latest)), np.flatnonzero(latest["count"])
            for field in ("last_ns", "last_value"):
                counts[field][series] = latest[field][series]
            self._totals = counts

    def strike_out(self, strikes: Sequence[Strike]) -> None:
        with self._changing:
            self.view, self._standing = replace(self.view, strikes=strikes), {}

    def files_in_use(self) -> set[str]:
        """Return the names of the files that a view in this process may yet read."""
        with self._changing:
            shelves = [shelf for weak in self._shelves if (shelf := weak())]
            self._shelves = list(map(ref, shelves))
        return {file.name for shelf in shelves for file in shelf.files}

    def _shelve(self, files: Sequence[Segment], tail: Batch) -> None:
        shelf = Shelf(files)
        self._shelves.append(ref(shelf))
        self.view = replace(self.view, shelf=shelf, segments=shelf.segments, tail=tail)
        self._recall.let_go(shelf.segments)

    def _extended(self, tail: Batch, batches: list[Batch]) -> Batch:
        """Return the tail with the batches added. Earlier views share its memory, up to their own end."""
        length = len(tail)
        needed = length + sum(map(len, batches))
        if needed > len(self._room):
            self._room = Batch.of(
                *(np.empty(max(2 * needed, LEAST_ROOM), column.dtype) for column in tail.columns)
            )
            batches, length = [tail, *batches], 0
        for batch in batches:
            start, length = length, length + len(batch)
            for room, column in zip(self._room.columns, batch.columns, strict=True):
                room[start:length] = column
        return Batch(*(column[:length] for column in self._room.columns))
