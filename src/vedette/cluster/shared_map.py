"""What the front ends keep in common: retained messages, sensors' descriptions, and relays' tokens.

Each has a copy in memory. A change is broadcast at once, and stored here before it is acknowledged.
"""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress

import msgspec
import sqlalchemy as sa

from vedette.core.errors import BusyError
from vedette.engine.messages import Messages
from vedette.store import schema
from vedette.store.broker_log import Changes, Key
from vedette.store.database import Database

SETTLE_S = 2.0
"""By then, what was broadcast a moment ago is stored."""

_row = schema.meta.c
_decode = msgspec.msgpack.Decoder(tuple[Key, msgspec.Raw]).decode


def save_changes(common: Database, changes: Changes) -> None:
    with common.write() as connection:
        for key in sorted(changes, key=_name):  # In one order, so that two writers can't block each other.
            if (value := changes[key]) is None:
                connection.execute(sa.delete(schema.meta).where(_row.name == _name(key)))
            else:
                schema.put(
                    connection, schema.meta, name=_name(key), value=msgspec.msgpack.encode((key, value))
                )


def load_part(common: Database, part: str) -> dict[Key, bytes]:
    """Return the values, in MessagePack, of the keys that begin with `part`."""
    with common.read() as connection:
        rows = connection.scalars(sa.select(_row.value).where(_row.name.startswith(f"shared {part} ")))
        return {key: bytes(value) for key, value in map(_decode, rows)}


def _name(key: Key) -> str:
    """A key may be longer than PostgreSQL can index."""
    return f"shared {key[0]} {hashlib.sha256(msgspec.msgpack.encode(key)).hexdigest()}"


class CatchingUp:
    """Mends a copy that has missed broadcasts. It lives on the event loop."""

    def __init__(
        self,
        messages: Messages,
        load: Callable[[], dict[Key, bytes]],
        mend: Callable[[dict[Key, bytes]], None],
    ) -> None:
        self._messages, self._load, self._mend = messages, load, mend
        self._task: asyncio.Task[None] | None = None
        self._is_due = False
        self.newer: set[Key] = set()
        """The keys that have changed meanwhile, so that what is loaded may be older than the copy."""

    def begin(self) -> None:
        self._is_due = True
        self._task = self._task or asyncio.create_task(self._run())

    def note(self, key: Key) -> None:
        if self._task:
            self.newer.add(key)

    async def _run(self) -> None:
        try:
            while self._is_due:
                self._is_due, loaded = False, None
                self.newer.clear()
                with suppress(BusyError):
                    await self._messages.flush()  # An outage holds changes back, and they must not be undone.
                await asyncio.sleep(SETTLE_S)
                with suppress(BusyError):
                    loaded = await asyncio.to_thread(self._load)
                if loaded is None:
                    self._is_due = True
                else:
                    self._mend(loaded)
        finally:
            self._task = None
