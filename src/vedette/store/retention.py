"""Deletes the readings that are older than the user wants to keep."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vedette.core.arrays import Structs
from vedette.core.batch import Batch
from vedette.core.times import DAY
from vedette.formats.parquet import Selection
from vedette.store import schema, segments
from vedette.store.archiver import Archiver
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.segments import Segment
from vedette.store.totals import TOTAL


class ExpiringHistory(History):
    def shorten(self, live: Sequence[Segment], totals: Structs) -> None:
        """Take up segments that hold fewer readings, with their totals. The tail is counted again."""
        with self._counting, self._changing:
            self.view = replace(self.view, segments=live)
            self._totals, self._counted = totals, 0


class ExpiringArchiver(Archiver):
    """Expires once a day, and when the retention changes, since it means rewriting a segment."""

    _history: ExpiringHistory

    def __init__(self, database: Database, history: ExpiringHistory, now_ns: int) -> None:
        super().__init__(database, history, now_ns)
        self.retention_ns: int | None = None
        self._done: tuple[int, int] | None = None

    def step(self, now_ns: int) -> bool:
        retention_ns = self.retention_ns
        if retention_ns is None or self._done == (retention_ns, now_ns // DAY):
            return super().step(now_ns)
        self.archive(now_ns)
        self._expire(now_ns - retention_ns, now_ns)
        self._done = retention_ns, now_ns // DAY
        return True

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
            for segment in old:
                segments.put_segment(connection, segment, retired_ns=now_ns)
            for segment in shortened:
                segments.put_segment(connection, segment, retired_ns=None)
            schema.put(connection, schema.meta, name="totals", value=totals.tobytes())
            live = segments.live_segments(connection)
        self._history.shorten(live, totals)
