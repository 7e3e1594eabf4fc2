"""The life of a history file: written, live, then retired and deleted, or set aside as damaged."""

import secrets
import zlib
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from vedette.core.batch import Batch
from vedette.core.files import DRAFT_SUFFIX
from vedette.formats.parquet import Extent
from vedette.store import outlines, segments
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.segments import Kind, Segment


class Shelver:
    """Writes, swaps and deletes the history's files. One thread uses it at a time."""

    def __init__(self, database: Database, history: History) -> None:
        self._database = database
        self._history = history
        self._folder, self._keeper = history.view.folder, history.view.soundness.keeper
        self._is_tidy = False
        self.now_ns = 0

    def write(self, readings: Batch, position: int, kind: Kind) -> list[Segment]:
        """Write a segment and its outline, not yet live, from readings sorted by series and time."""
        self._keeper.check_reach()
        name = f"{position:012d}-{secrets.token_hex(4)}.parquet"
        first, last = readings.series[[0, -1]].tolist()
        segment = Segment(name, position, *Extent.of(readings), first, last, kind)
        contents = {segment: readings}
        if kind == "readings" and (outline := outlines.outlines_of_fast(readings)):
            contents[segment._replace(name=name + outlines.SUFFIX, readings=len(outline), kind="outline")] = (
                outline
            )
        self._is_tidy = False
        with self._database.write() as connection:
            segments.put_segments(connection, contents, retired_ns=self.now_ns)
        written = []
        for file, batch in contents.items():
            self._history.view.parquet.write(self._folder / file.name, batch)
            content = (self._folder / file.name).read_bytes()
            self._keeper.keep(self._folder / file.name)
            written.append(file._replace(size=len(content), checksum=zlib.crc32(content)))
        return written

    def swap(
        self,
        old: Sequence[Segment],
        new: Sequence[Segment],
        along: Callable[[sa.Connection], None] = lambda connection: None,
    ) -> list[Segment]:
        """Retire some segments and make others live, in one commit. Return all live files."""
        self._is_tidy = False
        with self._database.write() as connection:
            segments.put_segments(connection, [*old, *self._outlines_of(old)], retired_ns=self.now_ns)
            segments.put_segments(connection, new)
            along(connection)
            return segments.live_segments(connection)

    def set_aside(self, damaged: Sequence[Segment]) -> list[Segment]:
        """Mark files as damaged, retire their outlines, and return all live files."""
        self._is_tidy = False
        with self._database.write() as connection:
            segments.put_segments(connection, self._outlines_of(damaged), retired_ns=self.now_ns)
            segments.put_segments(connection, damaged, damaged_ns=self.now_ns)
            return segments.live_segments(connection)

    def move_away(self, damaged: Segment) -> None:
        self._keeper.move_away(self._folder / damaged.name)

    def sweep(self) -> None:
        """Delete the retired files that nobody reads. Not while written ones wait to go live."""
        if self._is_tidy:
            return
        with self._database.read() as connection:
            retired = segments.retired_names(connection)
        if not (unused := retired - self._history.files_in_use()):
            self._is_tidy = not retired
            return
        # Whoever starts to read from now on finds these retired, so one moment without readers is enough.
        if self._keeper.has_readers(self._folder):
            return
        for name in unused:
            self._keeper.delete(self._folder / name)
            self._history.view.soundness.forget(name)
        for path in list(self._folder.iterdir()):
            name = path.name.rsplit(".", 2)[0] if path.suffix == DRAFT_SUFFIX else path.name
            # Drafts are not listed, and nor were the outlines of format 1.
            if name in unused or name.removesuffix(outlines.SUFFIX) in unused:
                path.unlink(missing_ok=True)
        with self._database.write() as connection:
            segments.forget_segments(connection, unused)

    def _outlines_of(self, files: Sequence[Segment]) -> list[Segment]:
        known = self._history.view.shelf.outlines
        return [known[file.name] for file in files if file.name in known]
