"""News from one process of a cluster to all that listen. It is never stored, so it may be lost."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

import msgspec

from vedette.cluster.messages import MOST_BYTES
from vedette.cluster.streams import NatsStreams

Item = TypeVar("Item")

PULSE_S = 1.0

_decode = msgspec.msgpack.Decoder(tuple[str, int, list[msgspec.Raw]]).decode


class Broadcast(Generic[Item]):
    """Lives on an event loop. A sender's items come in order, and are numbered so that a loss is noticed."""

    def __init__(self, streams: NatsStreams, subject: str, kind: Any) -> None:
        self._streams, self._subject = streams, subject
        self._decoder = msgspec.msgpack.Decoder(kind)
        self._name, self._number = secrets.token_hex(6), 0
        self._items: list[msgspec.Raw] = []
        self._bytes = 0

    def send(self, item: Item) -> bool:
        """Send an item with the others of this turn of the loop, and say whether NATS can carry that much."""
        if len(packed := msgspec.msgpack.encode(item)) > MOST_BYTES:
            return False
        if self._bytes + len(packed) > MOST_BYTES:
            self._flush()
        if not self._items:
            asyncio.get_running_loop().call_soon(self._flush)
        self._items.append(msgspec.Raw(packed))
        self._bytes += len(packed)
        return True

    @asynccontextmanager
    async def listening(
        self, hear: Callable[[Item], None], missed: Callable[[], None] = lambda: None
    ) -> AsyncIterator[None]:
        """Hear the other senders during the block. `missed` is called before what follows a gap."""
        loop, numbers = asyncio.get_running_loop(), dict[str, int]()

        def take(body: bytes) -> None:
            sender, number, items = _decode(body)
            if sender == self._name or pulsing.cancelling():
                return
            last, numbers[sender] = numbers.get(sender, 0), number
            if number != last + bool(items):
                missed()
            for item in items:
                hear(self._decoder.decode(item))

        def hand_over(body: bytes) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(take, body)

        pulsing = asyncio.create_task(self._pulse())
        try:
            leave = await asyncio.to_thread(self._streams.overhear, self._subject, hand_over)
            try:
                yield
            finally:
                leave()
        finally:
            pulsing.cancel()

    async def _pulse(self) -> None:
        """Repeat the last number, or the loss of the last items would never show."""
        while True:
            await asyncio.sleep(PULSE_S)
            if self._number:
                self._shout([])

    def _flush(self) -> None:
        if items := self._items:
            self._items, self._bytes, self._number = [], 0, self._number + 1
            self._shout(items)

    def _shout(self, items: list[msgspec.Raw]) -> None:
        self._streams.shout(self._subject, msgspec.msgpack.encode((self._name, self._number, items)))
