"""Blocks, such as photos and waveforms, and finding them. Any process may do this, beside a server too."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from vedette.core.errors import NotFoundError
from vedette.core.times import EARLIEST, LATEST
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.keeper import IN_PLACE, FileKeeper

INCIDENT = "incident:"
"""This prefix and an incident's id make up the reason for which its blocks are kept."""

Kind = Literal["photo", "waveform", "pressure", "flows", "other"]

_SUFFIXES = {"image/jpeg": ".jpg", "image/png": ".png", "image/webp": ".webp"}
SUFFIXES = (*_SUFFIXES.values(), ".bin")
_row, _keep = schema.blocks.c, schema.keeps.c


class Block(Struct, frozen=True):
    id: str
    kind: Kind
    device: str
    time_ns: int
    place: str
    view: str
    """The checkpoint or scene that it shows, if the device has several."""
    content_type: str
    size: int
    digest: str
    """The content's SHA-256."""
    stored_ns: int
    facts: dict[str, Any]
    """The facts say what was made of the block, such as the state seen."""

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get(self.content_type, ".bin")

    @property
    def file(self) -> str:
        """Return its path within the folder of blocks."""
        return f"{self.id[:2]}/{self.id}{self.suffix}"


class Search(Struct, frozen=True):
    """Selects blocks. A field that is None matches every block."""

    kind: Kind
    device: str | None = None
    place: str | None = None
    view: str | None = None
    start_ns: int = EARLIEST
    end_ns: int = LATEST
    """The period ends just before this time."""
    kept_for: str | None = None

    def condition(self, names: Sequence[str]) -> sa.ColumnElement[bool]:
        """`names` are all those of the device."""
        wanted = (_row.time_ns >= self.start_ns) & (_row.time_ns < self.end_ns)
        if self.device is not None:
            wanted &= _row.device.in_(names)
        for name in ("kind", "place", "view"):
            if (value := getattr(self, name)) is not None:
                wanted &= _row[name] == value
        if self.kept_for is not None:
            wanted &= _row.id.in_(sa.select(_keep.block).where(_keep.reason == self.kept_for))
        return wanted


def load_blocks(connection: sa.Connection, query: sa.Select[Any]) -> list[Block]:
    rows = connection.execute(query)
    return [Block(**row._asdict() | {"facts": msgspec.json.decode(row.facts)}) for row in rows]


class Blocks:
    def __init__(self, database: Database, folder: Path, keeper: FileKeeper = IN_PLACE) -> None:
        self._database = database
        self._folder, self._keeper = folder, keeper

    def get(self, id_: str) -> Block | None:
        return next(iter(self._select(sa.select(schema.blocks).where(_row.id == id_))), None)

    def starting_with(self, prefix: str) -> Block | None:
        """Return a block whose id starts with the prefix, or None."""
        return next(
            iter(self._select(sa.select(schema.blocks).where(_row.id.between(prefix, prefix + "g")))), None
        )

    def with_digest(self, digest: str) -> Block | None:
        return next(iter(self._select(sa.select(schema.blocks).where(_row.digest == digest).limit(1))), None)

    def path(self, block: Block) -> Path:
        return self._folder / block.file

    def fetch(self, block: Block) -> Path:
        path = self._keeper.fetch(self.path(block))
        with suppress(FileNotFoundError):
            if path.stat().st_size != block.size and self._keeper.doubt(path):
                self._keeper.fetch(path)
        return path

    def read(self, block: Block) -> bytes:
        try:
            return self.fetch(block).read_bytes()
        except FileNotFoundError as error:
            raise NotFoundError(f'The {block.kind} "{block.id}" is no longer stored.') from error

    def search(self, search: Search, limit: int | None = None, offset: int = 0) -> list[Block]:
        """Return a page of the matching blocks, newest first."""
        query = sa.select(schema.blocks).where(self._wanted(search)).order_by(_row.time_ns.desc(), _row.id)
        return self._select(query.limit(limit).offset(offset))

    def count(self, search: Search) -> int:
        query = sa.select(sa.func.count()).where(self._wanted(search))
        with self._database.read() as connection:
            return connection.scalar(query) or 0

    def latest(self, kind: Kind, device: str | None = None, view: str | None = None) -> Block | None:
        return next(iter(self.search(Search(kind, device, view=view), limit=1)), None)

    def with_facts(self, kind: Kind, facts: dict[str, Any]) -> list[Block]:
        """Return the blocks that still have just the facts they were stored with, in order of arrival."""
        wanted = _row.kind == kind, _row.facts == msgspec.json.encode(facts).decode()
        return self._select(sa.select(schema.blocks).where(*wanted).order_by(_row.stored_ns, _row.time_ns))

    def names(self, kind: Kind, of: Literal["device", "place", "view"]) -> list[str]:
        """Return the devices, places or views that have blocks of a kind."""
        query = sa.select(_row[of]).distinct().where(_row.kind == kind, _row[of] != "").order_by(_row[of])
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def labels(self, reason: str) -> dict[str, str]:
        """Return the id and label of each block that is kept for a reason."""
        query = sa.select(_keep.block, _keep.label).where(_keep.reason == reason)
        with self._database.read() as connection:
            return {row.block: row.label for row in connection.execute(query)}

    def reasons(self, id_: str) -> dict[str, str]:
        """Return what a block is kept for, each with its label."""
        query = sa.select(_keep.reason, _keep.label).where(_keep.block == id_)
        with self._database.read() as connection:
            return {row.reason: row.label for row in connection.execute(query)}

    def _wanted(self, search: Search) -> sa.ColumnElement[bool]:
        """A block stays under the name that it came with, which is sealed, so each of a device's counts."""
        if search.device is None:
            return search.condition(())
        route = schema.routes.c
        with self._database.read() as connection:
            own = (
                connection.scalar(sa.select(route.device).where(route.name == search.device)) or search.device
            )
            others = list(connection.scalars(sa.select(route.name).where(route.device == own)))
        return search.condition([own, *others])

    def _select(self, query: sa.Select[Any]) -> list[Block]:
        with self._database.read() as connection:
            return load_blocks(connection, query)
