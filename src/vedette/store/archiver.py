"""Moves readings from the journal into Parquet segments, and merges small segments."""

import secrets
from collections.abc import Sequence

from vedette.core.batch import Batch
from vedette.core.times import HOUR, MINUTE
from vedette.formats.parquet import Extent, Selection
from vedette.store import journal, schema, segments
from vedette.store.database import Database
from vedette.store.history import CONSUMER, History
from vedette.store.ordering import by_series_and_time
from vedette.store.outlines import outline_of_fast, outline_path
from vedette.store.segments import Segment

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

    def step(self, now_ns: int) -> bool:
        """Do what is due, and say whether anything was."""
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
            for segment in run:
                segments.put_segment(connection, segment, retired_ns=now_ns)
            segments.put_segment(connection, merged, retired_ns=None)
            live = segments.live_segments(connection)
        self._history.replace(live)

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


def worth_merging(live: Sequence[Segment]) -> Sequence[Segment]:
    """The newest neighbours to merge, or none. No one of them dominates, so a reading is seldom rewritten."""
    for start in range(max(0, len(live) - 8 * MERGE_SEGMENTS), len(live) - 1):
        run = live[start:]
        total = sum(segment.readings for segment in run)
        enough = len(run) >= MERGE_SEGMENTS or (len(run) > 2 and total > MERGED_READINGS // 2)
        if enough and total <= MERGED_READINGS and run[0].readings <= total / 2:
            return run
    return ()
