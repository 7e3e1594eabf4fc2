"""What the watchers have learned. It has a file of its own, so that saving it never holds up the journal."""

import zlib
from collections import UserDict
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import sqlalchemy as sa
import zstandard

from vedette.core.errors import SnapshotError, StoreError
from vedette.store.database import Database, execute_many

CONSUMER = "watchers"

Name = tuple[str, str]
"""A name is that of a memory, and of a part of it."""

_POSITION = ("journal", "position")
_QUICK_LEVEL = -20
PAGE_BYTES = 1 << 16

TABLE = sa.Table(
    "parts",
    sa.MetaData(),
    sa.Column("memory", sa.Text, primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("checksum", sa.BigInteger, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
_PUT = """
    INSERT INTO parts (memory, part, checksum, content) VALUES (?, ?, ?, ?)
    ON CONFLICT (memory, part) DO UPDATE SET checksum = excluded.checksum, content = excluded.content
"""


class _Unpacking(UserDict[Name, bytes]):
    """Unpacks a part when it is asked for. The first release stored them plain."""

    def __getitem__(self, name: Name) -> bytes:
        content = self.data[name]
        return zstandard.decompress(content) if content.startswith(zstandard.FRAME_HEADER) else content


def saved_position(connection: sa.Connection) -> int:
    """Return the journal position at which a file's parts hold, without reading them."""
    if not sa.inspect(connection).has_table(TABLE.name):
        return 0
    query = sa.select(TABLE.c.content).where(sa.tuple_(TABLE.c.memory, TABLE.c.part) == _POSITION)
    return int(_Unpacking({_POSITION: connection.scalar(query) or b"0"})[_POSITION])


class Snapshots:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, PAGE_BYTES)

    def save(self, changed: Iterable[tuple[Name, bytes]], position: int) -> None:
        """Save the changed parts one at a time, so that there is never a second copy of everything."""
        compress = zstandard.ZstdCompressor(_QUICK_LEVEL).compress
        with self._database.write() as connection:
            TABLE.create(connection, checkfirst=True)
            for name, part in chain(changed, [(_POSITION, b"%d" % position)]):
                content = compress(part)
                execute_many(connection, _PUT, [(*name, zlib.crc32(content), content)])

    def load(self) -> tuple[Mapping[Name, bytes], int]:
        """Return every part, and the journal position at which they hold: 0 if nothing was ever saved."""
        try:
            with self._database.read() as connection:
                saved = sa.inspect(connection).has_table(TABLE.name)
                rows = connection.execute(sa.select(TABLE)).all() if saved else []
        except StoreError as error:
            raise SnapshotError(str(error)) from error
        if any(zlib.crc32(row.content) != row.checksum for row in rows):
            raise SnapshotError("a checksum is wrong")
        parts = _Unpacking({(row.memory, row.part): row.content for row in rows})
        return parts, int(parts.pop(_POSITION, 0))

    def set_aside(self) -> Path:
        """Start again with an empty file, and say where the old one went."""
        path = self._database.path
        self.close()
        for side_file in ("-wal", "-shm"):
            path.with_name(path.name + side_file).unlink(missing_ok=True)
        kept = path.replace(path.with_suffix(".set-aside"))
        self._database = Database(path, PAGE_BYTES)
        return kept

    def close(self) -> None:
        self._database.close()
