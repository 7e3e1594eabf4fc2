"""What a catalog says must be beside it. A backup is held to this when it is written and when it is read."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from vedette.core import words
from vedette.core.errors import StoreError
from vedette.core.times import to_datetime
from vedette.store import journal, schema
from vedette.store.blocks import Block, load_blocks
from vedette.store.database import Database
from vedette.store.segments import Segment


class Sums(NamedTuple):
    sha256: str
    crc32: int


class Listed(NamedTuple):
    name: str
    """The file's path within the data folder."""
    entry: Segment | Block

    @property
    def is_needed(self) -> bool:
        """Say whether anything is lost without it. The server writes an outline again."""
        return self.entry.kind != "outline"

    @property
    def described(self) -> str:
        if isinstance(one := self.entry, Block):
            return f"{self.name} ({one.kind} of {one.device}, {to_datetime(one.time_ns):%Y-%m-%d})"
        period = f"{to_datetime(one.first_ns):%Y-%m-%d} to {to_datetime(one.last_ns):%Y-%m-%d}"
        return f"{self.name} ({words.count(one.readings, 'reading')} from {period})"

    def matches(self, sums: Sums) -> bool:
        if isinstance(self.entry, Block):
            return self.entry.digest == sums.sha256
        return self.entry.checksum in (None, sums.crc32)


def read_listing(copy: Path) -> list[Listed]:
    """Check a copy of a catalog of any format, and return its files, with those set aside as damaged."""
    with closing(Database(copy)) as catalog, catalog.read() as connection:
        if (verdict := connection.scalar(sa.text("PRAGMA integrity_check(1)"))) != "ok":
            raise StoreError(" ".join(verdict.split()))
        try:
            for _ in journal.entries(connection, 0):
                pass
        except Exception as error:  # Each layer of the encoding has its own.
            raise StoreError(f"a record of its journal can't be read ({error})") from error
        return list_segments(connection) + list_blocks(connection)


def list_blocks(connection: sa.Connection, where: str = "true") -> list[Listed]:
    if not sa.inspect(connection).has_table(schema.blocks.name):
        return []
    blocks = load_blocks(connection, sa.select(schema.blocks).where(sa.text(where)))
    return [Listed(f"media/{one.file}", one) for one in blocks]


def list_segments(connection: sa.Connection, where: str = "true") -> list[Listed]:
    """Return the segments that are not retired, with defaults for the columns that format 1 lacks."""
    query = sa.text(f"SELECT * FROM segments WHERE retired_ns IS NULL AND {where} ORDER BY name")
    listed = []
    for row in connection.execute(query).mappings():
        given = {"kind": "readings", "first_series": 0, "last_series": 1 << 31, **row}
        segment = Segment(**{field: given[field] for field in Segment._fields if field in given})
        listed.append(Listed(f"history/{segment.name}", segment))
    return listed
