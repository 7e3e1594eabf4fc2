"""Moves readings from the journal into Parquet segments, and looks after those."""

import threading
from collections.abc import Iterator, Mapping, Sequence

import sqlalchemy as sa

from vedette.core.events import Events
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, SECOND
from vedette.store import journal, merging, moving, old_states, outlines, retention, schema
from vedette.store.damage import Damage
from vedette.store.database import Database
from vedette.store.history import CONSUMER, History
from vedette.store.ordering import by_series_and_time
from vedette.store.retention import Calendar, Keeping
from vedette.store.segments import Segment
from vedette.store.shelving import Shelver

FLUSH_READINGS = 1 << 19
FLUSH_PER_SERIES, MOST_FLUSH_READINGS = 20, 1 << 20  # Each series has a cost in every segment.
FLUSH_RECORDS = 20_000  # A start reads the tail back one record at a time.
FLUSH_AFTER = HOUR
CALM_AFTER = 3 * SECOND
"""Until this long after a full tail, more is likely to follow, and one large merge will do for all of it."""


class Archiver:
    """Moves readings into files, and merges and expires those. Any thread may call `move`."""

    def __init__(self, database: Database, history: History, events: Events, now_ns: int) -> None:
        self._database, self._history = database, history
        self._shelver = Shelver(database, history)
        self.damage = Damage(database, history, self._shelver, events)
        self.keeping = Keeping()
        self.flush_records = FLUSH_RECORDS
        self._calendar = Calendar(database)
        with database.read() as connection:
            self._flushed = journal.position_of(connection, CONSUMER)
        self._flushed_ns, self._filled_ns = now_ns, now_ns - CALM_AFTER
        self._full_tail = FLUSH_READINGS
        self._expired: tuple[Keeping, int] | None = None
        self._fitted: tuple[int, int] | None = None
        self._room = 0
        self._merging: Iterator[bool] | None = None
        self._is_settled = False
        self._lock = threading.Lock()

    @property
    def has_full_tail(self) -> bool:
        return len(self._history.view.tail) >= self._full_tail

    def step(self, now_ns: int) -> bool:
        """Do a little of what is due, and say whether anything was."""
        with self._lock:
            return self._step(now_ns)

    def move(self, moves: Mapping[int, moving.Move], now_ns: int) -> None:
        """Move or delete the whole history of some series. A merge of files that is under way starts over."""
        with self._lock:
            self._shelver.now_ns, self._merging = now_ns, None
            self._flush(now_ns)
            moving.move(self._history, self._shelver, moves)

    def _step(self, now_ns: int) -> bool:
        self._shelver.now_ns = now_ns
        if not self._merging:
            self._shelver.sweep()
        if self.damage.step(now_ns):
            self._merging, self._is_settled = None, False
            return True
        if self._flush_if_due(now_ns):
            return True
        if self._merging:
            merge, self._merging = self._merging, None  # One that raises is given up.
            self._merging = merge if next(merge, False) else None
            return True
        return self._expire_by_age(now_ns) or self._settle(now_ns)

    def archive(self, now_ns: int) -> None:
        """Store the tail, as at a stop. A long merge is left for the next start."""
        self._shelver.now_ns, self._merging = now_ns, None
        self._flush(now_ns)
        if (run := self._worth_merging(hurried=False)) and sum(
            one.readings for one in run
        ) <= 2 * merging.PIECE:
            all(self._merge(run))
        self._shelver.sweep()

    def _flush_if_due(self, now_ns: int) -> bool:
        records = self._history.view.position - self._flushed
        if self.has_full_tail:
            self._filled_ns = now_ns
        elif records < self.flush_records and abs(now_ns - self._flushed_ns) < FLUSH_AFTER:
            return False
        self._flush(now_ns)
        return True

    def _flush(self, now_ns: int) -> None:
        view, totals = self._history.counted(exactly=True)
        if view.tail:
            view.soundness.keeper.check_reach()  # In an outage the tail grows long, and slow to sort.
        readings, written = by_series_and_time(view.tail), []
        pieces = max(1, len(readings) // merging.PIECE)
        for piece in range(pieces if readings else 0):
            part = readings[piece * len(readings) // pieces : (piece + 1) * len(readings) // pieces]
            written += self._shelver.write(part, view.position, "readings")

        def advance(connection: sa.Connection) -> None:
            if written:
                schema.put(connection, schema.meta, name="totals", value=totals.tobytes())
            journal.save_position(connection, CONSUMER, view.position)

        self._history.replace(self._shelver.swap([], written, advance), moved=len(view.tail))
        self._flushed, self._flushed_ns, self._is_settled = view.position, now_ns, False
        self._full_tail = min(max(FLUSH_READINGS, FLUSH_PER_SERIES * len(totals)), MOST_FLUSH_READINGS)

    def _expire_by_age(self, now_ns: int) -> bool:
        """Delete what is old, only daily and when the setting changes, as that rewrites a layer."""
        keeping = self.keeping
        if self._expired == (keeping, now_ns // DAY) or (keeping.age_ns and self._calendar.doubts(now_ns)):
            return False
        self._calendar.believe(now_ns if keeping.age_ns else LATEST)
        keep_ns = now_ns - keeping.age_ns if keeping.age_ns else EARLIEST
        if keeping.age_ns:
            self._flush(now_ns)
            old_states.expire(self._database, keep_ns)
        self._is_settled = False
        if retention.expire(self._history, self._shelver, keep_ns, EARLIEST if keeping.rollups else LATEST):
            return True
        self._expired = keeping, now_ns // DAY
        return False

    def _settle(self, now_ns: int) -> bool:
        """Start on what the latest change of the files calls for."""
        if self._is_settled:
            return False
        if size := self.keeping.size:
            # Measuring the states reads them all, so it is done only once for each flush.
            if self._fitted != (size, self._flushed):
                self._room = retention.fit_states(self._database, self._history.view, size)
                self._fitted = size, self._flushed
            keep_ns, keep_rollups_ns = retention.cuts_for_size(self._history.view, self._room)
            keep_rollups_ns = keep_rollups_ns if self.keeping.rollups else LATEST
            if retention.expire(self._history, self._shelver, keep_ns, keep_rollups_ns):
                return True
        hurried = abs(now_ns - self._filled_ns) < CALM_AFTER
        if run := self._worth_merging(hurried) or ([] if hurried else self._worth_rewriting()):
            self._merging = self._merge(run)
            return True
        self._is_settled = not hurried
        return False

    def _worth_merging(self, hurried: bool) -> list[Segment]:
        # Not across a file that is set aside: if it came back, it would be out of turn.
        lost = max((one.position for one in self.damage.set_aside if one.kind == "readings"), default=-1)
        shelf = self._history.view.shelf
        newer = [one for one in shelf.segments if one.position > lost]
        return merging.worth_merging(newer, hurried) or merging.worth_merging(shelf.rollups, hurried)

    def _worth_rewriting(self) -> list[Segment]:
        """Return at most one segment that is of format 1, or whose outline is damaged."""
        names = {one.name.removesuffix(outlines.SUFFIX) for one in self.damage.set_aside}
        return [one for one in self._history.view.segments if one.checksum is None or one.name in names][:1]

    def _merge(self, run: Sequence[Segment]) -> Iterator[bool]:
        """Merge the segments, pausing after each file so that the tail doesn't have to wait."""
        view, written = self._history.view.of(run), []
        for piece in view.in_pieces(merging.PIECE):
            written += self._shelver.write(piece, run[-1].position, run[-1].kind)
            del piece
            yield True
        if view.are_sound(run):
            self._history.replace(self._shelver.swap(run, written))
