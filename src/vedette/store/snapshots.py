"""What the watchers have learned. It has a file of its own, so that saving it never holds up the journal."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import sqlalchemy as sa

from vedette.core.errors import SnapshotError, StoreError
from vedette.store.database import Database

CONSUMER = "watchers"

_POSITION = ("journal", "position")

_parts = sa.Table(
    "parts",
    sa.MetaData(),
    sa.Column("memory", sa.Text, primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("checksum", sa.BigInteger, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)


class Snapshots:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)

    def save(self, changed: Mapping[tuple[str, str], bytes], position: int) -> None:
        rows = [
            {"memory": memory, "part": part, "checksum": zlib.crc32(content), "content": content}
            for (memory, part), content in {**changed, _POSITION: b"%d" % position}.items()
        ]
        with self._database.write() as connection:
            _parts.create(connection, checkfirst=True)
            connection.execute(sa.insert(_parts).prefix_with("OR REPLACE"), rows)

    def load(self) -> tuple[dict[tuple[str, str], bytes], int]:
        """Every part, and the journal position at which they hold. Position 0 if nothing was ever saved."""
        try:
            with self._database.read() as connection:
                saved = sa.inspect(connection).has_table(_parts.name)
                rows = connection.execute(sa.select(_parts)).all() if saved else []
        except StoreError as error:
            raise SnapshotError(str(error)) from error
        if any(zlib.crc32(row.content) != row.checksum for row in rows):
            raise SnapshotError("a checksum is wrong")
        parts = {(row.memory, row.part): row.content for row in rows}
        return parts, int(parts.pop(_POSITION, 0))

    def set_aside(self) -> Path:
        """Start again with an empty file, and say where the old one went."""
        path = self._database.path
        self.close()
        for side_file in ("-wal", "-shm"):
            path.with_name(path.name + side_file).unlink(missing_ok=True)
        kept = path.replace(path.with_suffix(".set-aside"))
        self._database = Database(path)
        return kept

    def close(self) -> None:
        self._database.close()
