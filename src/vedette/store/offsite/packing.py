"""Sends what has changed in a data folder since the last round, and makes the index of the new one."""

import errno
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import structs

from vedette.store import schema
from vedette.store.backup.archive import PLAIN_NAME
from vedette.store.backup.listing import Listed, Sums, list_blocks, list_segments
from vedette.store.backup.moment import blocks_now, databases_in_step, loose_files
from vedette.store.bucket import Bucket
from vedette.store.folder import Folder
from vedette.store.keeper import holding_files
from vedette.store.last_settings import LAST_COPIES
from vedette.store.offsite import marks, rows
from vedette.store.offsite.parts import PIECE_BYTES, DamageError, Part, pieces, seal
from vedette.store.offsite.rounds import CHUNKS_A_PAGE, LOOSE, Chunk, File, fetch_files

SPOOL_BYTES = 32 << 20
"""Changed rows wait in memory up to this size, and beyond it in a nameless file."""

_LISTS: dict[str, Callable[[sa.Connection, str], list[Listed]]] = {
    "segments": list_segments,
    "blocks": list_blocks,
}


class Page(NamedTuple):
    part: Part
    chunks: list[Chunk]


Index = dict[str, list[Page]]
"""It has each table's pages."""


def chunks_in(pages: Iterable[Page]) -> dict[int, Chunk]:
    return {chunk.number: chunk for page in pages for chunk in page.chunks}


@dataclass
class Packer:
    """Makes one round."""

    folder: Folder
    bucket: Bucket
    secret: bytes = field(repr=False)
    present: set[str]
    """The names of the parts that the store has. Those that are sent are added, so a round can be resumed."""
    earlier: Index
    sent_bytes: int = 0

    def pack(self, outside: Mapping[str, Path]) -> Index:
        """Send the folder, and further files under the given names."""
        tables = {LOOSE: {0: self._loose(outside)}}
        with (
            holding_files(self.folder.history),
            SpooledTemporaryFile(SPOOL_BYTES, dir=str(self.folder.path)) as spool,
        ):
            # Nothing is sent while the databases are held, or their logs would grow all the while.
            rows_waiting = _Spool(spool)
            listed = self._read_changes(tables, rows_waiting)
            for name, sealed in rows_waiting.emptied():
                self._put(name, sealed)
            for (table, number), files in listed.items():
                tables[table][number] = self._with_files(table, tables[table][number], files)
        return {table: self._pages(table, chunks) for table, chunks in tables.items() if chunks}

    def _read_changes(
        self, tables: dict[str, dict[int, Chunk]], spool: "_Spool"
    ) -> dict[tuple[str, int], list[Listed]]:
        """Fill in each table's chunks, and return the files that the changed ones list."""
        listed = {}
        with databases_in_step(self.folder) as held:
            for database, connection in held.items():
                for name, now in marks.marks_of(connection, database == self.folder.catalog.name):
                    earlier = chunks_in(self.earlier.get(table := f"{database}/{name}", ()))
                    chunks = tables[table] = {}
                    for number, mark in now.items():
                        if (old := earlier.get(number)) and old.mark == mark and not old.lacking:
                            chunks[number] = old
                            continue
                        contents = rows.contents_of(connection, name, number)
                        parts = self._parts(contents, old.parts if old else (), spool.add)
                        chunks[number] = Chunk(number, mark, parts, old.files if old else None)
                        if name in _LISTS:
                            listed[table, number] = _LISTS[name](connection, marks.within_chunk(name, number))
        return listed

    def _with_files(self, table: str, chunk: Chunk, listed: list[Listed]) -> Chunk:
        """Send a chunk's new files. One that was saved stays so, even if it has since gone bad here."""
        saved, files, absent = self._saved_files(table, chunk), {}, []
        for one in listed:
            if file := saved.get(one.name) or self._listed_file(one):
                files[one.name] = file
            elif one.is_needed:
                absent.append(one.name)
        if absent and table.endswith(f"/{schema.blocks.name}"):  # The retention may just have deleted them.
            absent = sorted(blocks_now(self.folder, marks.within_chunk("blocks", chunk.number)) & set(absent))
        return structs.replace(chunk, files=self._value(files), lacking=absent)

    def _listed_file(self, listed: Listed) -> File | None:
        try:
            content = (self.folder.path / listed.name).read_bytes()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):
                raise
            return None
        if not listed.matches(Sums(sha256(content).hexdigest(), zlib.crc32(content))):
            return None
        cut = (content[start : start + PIECE_BYTES] for start in range(0, len(content), PIECE_BYTES))
        return File(self._parts(cut))

    def _loose(self, outside: Mapping[str, Path]) -> Chunk:
        old = chunks_in(self.earlier.get(LOOSE, ())).get(0)
        saved, files = self._saved_files(LOOSE, old) if old else {}, {}
        for name, path in self._loose_paths(outside):
            try:
                with path.open("rb") as opened:
                    stamp = "{0.st_size} {0.st_mtime_ns} {0.st_ino}".format(os.fstat(opened.fileno()))
                    is_saved = name in saved and saved[name].stamp == stamp
                    files[name] = saved[name] if is_saved else File(self._parts(pieces(opened)), stamp)
            except (FileNotFoundError, IsADirectoryError):
                if name in outside and name in saved:  # The settings still need it.
                    files[name] = saved[name]
        return Chunk(0, "", [], self._value(dict(sorted(files.items()))))

    def _loose_paths(self, outside: Mapping[str, Path]) -> Iterator[tuple[str, Path]]:
        yield from (
            (one.name, one.path) for one in loose_files(self.folder) if PLAIN_NAME.fullmatch(one.name)
        )
        yield from ((path.name, path) for path in self.folder.path.glob(LAST_COPIES))
        yield from outside.items()

    def _saved_files(self, table: str, chunk: Chunk) -> dict[str, File]:
        try:
            files = fetch_files(self.bucket, chunk, table)
        except DamageError:
            self.present.discard(chunk.files.name if chunk.files else "")
            return {}
        return {name: one for name, one in files.items() if all(map(self._has, one.parts))}

    def _pages(self, table: str, chunks: dict[int, Chunk]) -> list[Page]:
        earlier = {page.chunks[0].number: page for page in self.earlier.get(table, ())}
        pages = []
        for _, numbers in groupby(sorted(chunks), lambda number: number // CHUNKS_A_PAGE):
            some = [chunks[number] for number in numbers]
            old = earlier.get(some[0].number)
            pages.append(
                old if old and old.chunks == some and self._has(old.part) else Page(self._value(some), some)
            )
        return pages

    def _value(self, value: object) -> Part:
        return self._parts([msgspec.msgpack.encode(value)])[0]

    def _parts(
        self,
        contents: Iterable[bytes],
        earlier: Iterable[Part] = (),
        put: Callable[[str, bytes], None] | None = None,
    ) -> list[Part]:
        """Return a part for each content, and `put` those that the store lacks."""
        known = {
            part.digest: part for part in earlier if self._has(part)
        }  # They may be of an earlier secret.
        parts = []
        for content in contents:
            part = Part.of(content, self.secret)
            parts.append(part := known.get(part.digest, part))
            if not self._has(part):
                (put or self._put)(part.name, seal(part.key, part.name, content))
        return parts

    def _has(self, part: Part) -> bool:
        return part.name in self.present

    def _put(self, name: str, sealed: bytes) -> None:
        self.bucket.put(name, sealed)
        self.present.add(name)
        self.sent_bytes += len(sealed)


class _Spool:
    """Sealed parts that wait to be sent."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[tuple[str, int]] = []

    def add(self, name: str, sealed: bytes) -> None:
        self._sizes.append((name, self._file.write(sealed)))

    def emptied(self) -> Iterator[tuple[str, bytes]]:
        self._file.seek(0)
        return ((name, self._file.read(size)) for name, size in self._sizes)
