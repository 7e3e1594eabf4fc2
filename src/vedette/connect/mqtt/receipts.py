"""Holds acknowledgements back until their messages are stored."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from vedette.core.errors import BusyError
from vedette.engine.messages import Messages
from vedette.formats.dialects import Message

MAX_WAITING = 5_000
MAX_WAITING_BYTES = 4 << 20
RETRY_S = 0.05

Receipt = TypeVar("Receipt")


class Receipts(Generic[Receipt]):
    """One connection's receipts. MQTT wants them in the order of the messages, even unwanted ones."""

    def __init__(
        self, messages: Messages, hand_out: Callable[[list[Receipt]], None], give_up: Callable[[], object]
    ) -> None:
        """`give_up` is called if storing fails. Nothing is handed out after that."""
        self._messages = messages
        self._hand_out = hand_out
        self._give_up = give_up
        self._groups: deque[tuple[asyncio.Future[None], list[Receipt]]] = deque()
        self._count = self._bytes = 0
        self._failed = self._lingering = self._patient = False
        self._empty = asyncio.Event()
        self._empty.set()

    @property
    def has_failed(self) -> bool:
        return self._failed

    async def add(self, message: Message | None, receipt: Receipt, awaited: bool = True) -> None:
        """Queue a receipt, which follows its message if it has one."""
        if message is None:
            await self.make_room()
        else:
            await self.take(message, awaited)
        self.give(receipt)

    async def make_room(self) -> None:
        """Wait while too much is on its way to the disk, which holds the sender back."""
        if self._count >= MAX_WAITING or self._bytes >= MAX_WAITING_BYTES:
            await self.settled()

    async def take(self, message: Message, awaited: bool, patient: bool = False) -> asyncio.Future[None]:
        """Have a message stored, hold later receipts back for it, and return the future of that."""
        await self.make_room()
        stored = await self._take(message, awaited, patient)
        self._bytes += len(message.payload)
        self._lingering, self._patient = not awaited, patient
        self.hold_for(stored)
        return stored

    def hold_for(self, stored: asyncio.Future[None]) -> None:
        if not self._groups or self._groups[-1][0] is not stored:
            self._groups.append((stored, []))
            self._empty.clear()
            stored.add_done_callback(self._release)

    def give(self, receipt: Receipt) -> None:
        """Hand a receipt out, once all before it is stored."""
        if self._groups:
            self._groups[-1][1].append(receipt)
            self._count += 1
        elif not self._failed:
            self._hand_out([receipt])

    async def settled(self) -> None:
        """Wait until all is on disk, what needs no acknowledgement too."""
        if self._lingering or (self._patient and self._groups):
            self._lingering = False
            with suppress(BusyError):
                await self._messages.flush()
        await self._empty.wait()

    async def _take(self, message: Message, awaited: bool, patient: bool) -> asyncio.Future[None]:
        while True:
            try:
                return self._messages.take(message, awaited, patient)
            except BusyError:
                await asyncio.sleep(RETRY_S)

    def _release(self, _: object) -> None:
        while self._groups and self._groups[0][0].done():
            stored, receipts = self._groups.popleft()
            if stored.cancelled() or stored.exception():
                self._failed = True
                self._give_up()
            if not self._failed:
                self._hand_out(receipts)
        if not self._groups:
            self._count = self._bytes = 0
            self._empty.set()
