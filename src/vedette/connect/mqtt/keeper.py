"""Has the broker's state written to the store's log, with as few syncs as its promises allow."""

import asyncio
from collections import Counter
from enum import StrEnum

from vedette.engine.messages import Messages
from vedette.store import broker_log
from vedette.store.broker_log import Key
from vedette.store.database import Database


class Part(StrEnum):
    """The first item of a key."""

    RETAINED = "retained"
    SESSION = "session"
    SUBSCRIPTION = "subscription"
    DELIVERY = "delivery"
    UNRELEASED = "unreleased"


ROOM_BYTES: dict[str | int, int] = {
    Part.RETAINED: 128 << 20,  # The limits of `retention` come first.
    Part.SESSION: 16 << 20,
    Part.SUBSCRIPTION: 16 << 20,
    Part.DELIVERY: 128 << 20,
    Part.UNRELEASED: 16 << 20,
}
ENTRY_BYTES = 100
"""About what an entry takes besides its texts and its payload."""
SLACK_BYTES = 1 << 20
SAVE_EVERY_S, SAVES_IN_A_ROW = 15, 10
PATIENCE_S = 2


class Keeper:
    """Gathers changes, of which only the last for each key is written. It lives on the event loop.

    A change that is to be acknowledged is committed in the transaction that has its readings.
    The others go along with it, or else are rationed, which spares a memory card.
    """

    def __init__(self, messages: Messages, database: Database) -> None:
        self._messages, self._database = messages, database
        self._changes: dict[Key, object] = {}
        self._sizes: dict[Key, int] = {}
        self._used: Counter[str | int] = Counter()
        self._logged_bytes = 0
        self._saves = float(SAVES_IN_A_ROW)
        self._committed: asyncio.Future[None] | None = None
        self._is_stalled = False
        self.revision = 0
        """Counts the changes."""

    async def load(self) -> dict[Key, bytes]:
        """Return what is stored, as MessagePack."""
        stored, self._logged_bytes = await asyncio.to_thread(broker_log.load, self._database)
        for key, value in stored.items():
            self._count(key, len(value))
        return stored

    def put(self, key: Key, value: object, size: int) -> bool:
        """Keep a value that won't be changed, and say whether there was room. `size` includes the key."""
        size += ENTRY_BYTES
        if self._used[key[0]] - self._sizes.get(key, 0) + size > ROOM_BYTES[key[0]]:
            self.drop(key)
            return False
        self._count(key, size)
        self._changes[key] = value
        self.revision += 1
        return True

    def drop(self, key: Key) -> None:
        if key in self._sizes:
            self._used[key[0]] -= self._sizes.pop(key)
            self._changes[key] = None
            self.revision += 1

    def commit(self, patient: bool = False) -> asyncio.Future[None]:
        """Return a future that is done once all changes so far are on disk."""
        changes, self._changes = self._changes, {}
        self._logged_bytes += sum(self._sizes.get(key, ENTRY_BYTES) for key in changes)
        self._committed = self._messages.keep(changes, patient)
        return self._committed

    async def settle(self, since: int) -> None:
        """Commit if anything has changed since a revision, and wait for that, but not for a full disk."""
        if self.revision != since:
            is_stalled = self._is_stalled and self._committed and not self._committed.done()
            _, late = await asyncio.wait([self.commit()], timeout=0 if is_stalled else PATIENCE_S)
            self._is_stalled = bool(late)

    def each_second(self) -> None:
        """Commit what nobody waits for: at once on a quiet broker, and every SAVE_EVERY_S on a busy one."""
        self._saves = min(self._saves + 1 / SAVE_EVERY_S, SAVES_IN_A_ROW)
        if self._changes and self._saves >= 1:
            self._saves -= 1
            self.commit()

    async def tidy(self) -> None:
        """Fold the log once most of it is outdated, so that folding at most doubles what is written."""
        if (outdated := self._logged_bytes - self._used.total()) > self._used.total() + SLACK_BYTES:
            await asyncio.to_thread(broker_log.fold, self._database)
            self._logged_bytes -= outdated

    def _count(self, key: Key, size: int) -> None:
        self._used[key[0]] += size - self._sizes.get(key, 0)
        self._sizes[key] = size
