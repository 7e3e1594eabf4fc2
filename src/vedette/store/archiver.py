"""Moves readings from the journal into Parquet segments, merges small ones, and applies a retention."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from vedette.core.batch import Batch
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.formats.parquet import Extent, Selection
from vedette.store import journal, schema, segments
from vedette.store.database import Database
from vedette.store.history import CONSUMER, History
from vedette.store.ordering import by_series_and_time
from vedette.store.outlines import outline_of_fast, outline_path
from vedette.store.segments import Segment
from vedette.store.totals import TOTAL

FLUSH_READINGS = 1 << 21
FLUSH_AFTER = HOUR
MERGE_SEGMENTS = 8
MERGED_READINGS = 1 << 22
# A reader, perhaps in another process, may still hold a view with a retired segment in it.
GRACE = 30 * MINUTE


class Archiver:
    """Used by one thread at a time."""

    def __init__(self, database: Database, history: History, now_ns: int) -> None:
        self._database = database
        self._history = history
        self._flushed_ns = now_ns
        self.retention_ns: int | None = None
        self._expired: tuple[int, int] | None = None

    def step(self, now_ns: int) -> bool:
        """Do what is due, and say whether anything was."""
        # Once a day and when it changes, since it means rewriting a segment.
        if (retention_ns := self.retention_ns) and self._expired != (retention_ns, now_ns // DAY):
            self.archive(now_ns)
            self._expire(now_ns - retention_ns, now_ns)
            self._expired = retention_ns, now_ns // DAY
            return True
        if len(self._history.view.tail) < FLUSH_READINGS and abs(now_ns - self._flushed_ns) < FLUSH_AFTER:
            return False
        self.archive(now_ns)
        return True

    def archive(self, now_ns: int) -> None:
        self._flush(now_ns)
        self._flushed_ns = now_ns
        while run := worth_merging(self._history.view.segments):
            self._merge(run, now_ns)
        self._sweep(now_ns)

    def _flush(self, now_ns: int) -> None:
        view, totals = self._history.counted()
        segment = self._write(view.tail, view.position, now_ns) if view.tail else None
        with self._database.write() as connection:
            if segment:
                segments.put_segment(connection, segment, retired_ns=None)
                schema.put(connection, schema.meta, name="totals", value=totals.tobytes())
            journal.save_position(connection, CONSUMER, view.position)
            live = segments.live_segments(connection)
        self._history.replace(live, moved=len(view.tail))

    def _merge(self, run: Sequence[Segment], now_ns: int) -> None:
        view = self._history.view
        readings = view.parquet.read([view.folder / segment.name for segment in run], Selection())
        merged = self._write(readings, run[-1].position, now_ns)
        with self._database.write() as connection:
            live = _swap(connection, run, [merged], now_ns)
        self._history.replace(live)

    def _expire(self, keep_ns: int, now_ns: int) -> None:
        """All segments change in one commit. Otherwise a value that had been replaced could come back."""
        view = replace(self._history.view, tail=Batch.empty(), strikes=())
        old = [segment for segment in view.segments if segment.first_ns < keep_ns]
        if not old:
            return
        with self._database.read() as connection:
            totals = np.frombuffer(schema.meta_value(connection, "totals"), TOTAL).copy()
        for gone in view.read(Selection(end_ns=keep_ns - 1)):
            totals["count"] -= np.bincount(gone.series, minlength=len(totals))
        kept = Selection(start_ns=keep_ns)
        shortened = [
            self._write(view.parquet.read([view.folder / segment.name], kept), segment.position, now_ns)
            for segment in old
            if segment.last_ns >= keep_ns
        ]
        with self._database.write() as connection:
            schema.put(connection, schema.meta, name="totals", value=totals.tobytes())
            live = _swap(connection, old, shortened, now_ns)
        self._history.shorten(live, totals)

    def _write(self, readings: Batch, position: int, now_ns: int) -> Segment:
        readings = by_series_and_time(readings)
        segment = Segment(f"{position:012d}-{secrets.token_hex(4)}.parquet", position, *Extent.of(readings))
        with self._database.write() as connection:
            segments.put_segment(connection, segment, retired_ns=now_ns)
        view = self._history.view
        view.parquet.write(view.folder / segment.name, readings)
        if outline := outline_of_fast(readings):
            view.parquet.write(outline_path(view.folder / segment.name), outline)
        return segment

    def _sweep(self, now_ns: int) -> None:
        with self._database.read() as connection:
            names = segments.retired_before(connection, now_ns - GRACE)
        if names:
            for name in names:
                for path in self._history.view.folder.glob(f"{name}*"):  # and its outline, and drafts
                    path.unlink()
            with self._database.write() as connection:
                segments.forget_segments(connection, names)


def _swap(
    connection: sa.Connection, old: Sequence[Segment], new: Sequence[Segment], now_ns: int
) -> list[Segment]:
    """Retire some segments and make others live. Gives all that are live then."""
    for segment in old:
        segments.put_segment(connection, segment, retired_ns=now_ns)
    for segment in new:
        segments.put_segment(connection, segment, retired_ns=None)
    return segments.live_segments(connection)


def worth_merging(live: Sequence[Segment]) -> Sequence[Segment]:
    """The newest neighbours to merge, or none. No one of them dominates, so a reading is seldom rewritten."""
    for start in range(max(0, len(live) - 8 * MERGE_SEGMENTS), len(live) - 1):
        run = live[start:]
        total = sum(segment.readings for segment in run)
        enough = len(run) >= MERGE_SEGMENTS or (len(run) > 2 and total > MERGED_READINGS // 2)
        if enough and total <= MERGED_READINGS and run[0].readings <= total / 2:
            return run
    return ()
