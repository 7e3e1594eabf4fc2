"""Stores what a user's broker sends: first its queue, then its retained values, and then what is live."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct, field

from vedette.connect.mqtt.arrivals import Arrivals, Dated
from vedette.connect.mqtt.client import Arrival, StreamClient
from vedette.connect.mqtt.receipts import Receipts
from vedette.connect.mqtt.retained import RetainedValue, RetainedValues
from vedette.core.errors import BusyError, StoreError
from vedette.core.times import MINUTE
from vedette.engine.services import Services
from vedette.formats.dialects import Message
from vedette.store.notes import load_note, save_note

SAVE_EVERY_S = 10
IDLE_SAVE_EVERY_S = 300
CONFIRM_EVERY_S = 1
STOP_WITHIN_S = 3


class _Memory(Struct):
    address: tuple[str, int]
    heard_ns: int = 0
    pace_ns: int = 0
    """The usual time between messages that the broker would queue, or 0."""
    retained: RetainedValue = field(default_factory=RetainedValue)


class Inflow:
    """Takes in one connection's messages. Making one reads the catalog, so do that on a thread."""

    def __init__(
        self,
        services: Services,
        name: str,
        address: tuple[str, int],
        client: StreamClient,
        overhear: Callable[[Arrival], None],
    ) -> None:
        self._services, self._name, self._client, self._overhear = services, name, client, overhear
        self._memory_note, self._times_note = f"broker {name}", f"deliveries {name}"
        saved = load_note(services.store.database, self._memory_note)
        memory = msgspec.msgpack.decode(saved, type=_Memory) if saved else None
        self._memory = memory = memory if memory and memory.address == address else _Memory(address)
        self._times = load_note(services.store.database, self._times_note) if client.resumed else b""
        self._began_ns = services.clock()
        self._arrivals = Arrivals(self._times, memory.heard_ns, memory.pace_ns, self._began_ns)
        self._retained = RetainedValues(memory.retained)
        self._receipts = Receipts[tuple[int, bytes]](
            services.hub_messages, self._acknowledge, client.disconnect
        )
        self._acknowledged: list[bytes] = []
        self._confirming: list[bytes] = []
        self._saved_s = self._pinged_s = time.monotonic()
        self._count, self._has_news = 0, False

    @property
    def needs_new_subscriptions(self) -> bool:
        """Mosquitto keeps the options of a subscription that is made again."""
        return self._client.has_labels and not self._memory.retained.is_exact

    async def take_queue(self, arrived: list[Arrival]) -> None:
        """Take what the broker has queued, beginning with what `arrived` along with its answer."""
        while self._client.resumed:
            arrived, goes_on = await self._client.receive_waiting(arrived)
            await self._take(arrived, self._arrivals.queued(arrived, self._services.clock(), goes_on))
            await self._receipts.settled()
            if not goes_on or self._arrivals.has_caught_up:
                return
            arrived = []

    async def take_retained(self, filters: Sequence[str]) -> None:
        """Take the retained values of these filters, after subscribing to them."""
        known, is_replaying = self._memory.retained, True
        known.is_exact = self._client.has_labels
        while is_replaying:
            arrived, _ = await self._client.receive_waiting([])
            await self._take(arrived, self._arrivals.live(arrived, self._services.clock()))
            await self._receipts.settled()
            is_replaying = any(arrival.replayed for arrival in arrived)
        answers = zip(filters, self._client.grants or [], strict=False)
        known.filters = [pattern for pattern, grant in answers if not grant.is_failure]
        self._memory.heard_ns = self._services.clock()
        await self._save()

    async def take_live(self, filters: Sequence[str]) -> None:
        """Take the messages that come within a second."""
        arrived = await self._client.receive_all()
        self._memory.heard_ns = now_ns = self._services.clock()
        self._count += sum(1 for arrival in arrived if arrival.packet_id)
        await self._take(arrived, self._arrivals.live(arrived, now_ns))
        self._confirm()
        if time.monotonic() - self._saved_s >= (SAVE_EVERY_S if self._has_news else IDLE_SAVE_EVERY_S):
            if self._count and now_ns - self._began_ns >= MINUTE:
                self._memory.pace_ns = (now_ns - self._began_ns) // self._count
            self._arrivals.forget_earlier()
            await self._save()
            await self._save_times()
            if self._retained.should_ask():
                self._client.subscribe_to(filters)

    async def close(self) -> None:
        """Whatever is stored and not acknowledged would come a second time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_WITHIN_S):
                await self._save()

    async def _take(self, arrived: list[Arrival], dates: list[Dated]) -> None:
        self._has_news |= bool(arrived)
        for arrival in arrived:
            self._overhear(arrival)
        if any(entry for _, _, entry in dates):
            await self._save_times()
        for arrival, (time_ns, is_estimate, entry) in zip(arrived, dates, strict=True):
            if is_news := arrival.replayed and self._retained.is_news(arrival):
                time_ns = self._arrivals.of_retained(arrival, time_ns)
            message = Message(
                arrival.topic,
                arrival.payload,
                retained=arrival.replayed and not is_news,
                sender=self._name,
                time_ns=time_ns,
                estimated=self._arrivals.absence if is_estimate or is_news else "",
                may_repeat=is_news,
            )
            await self._receipts.add(message, (arrival.packet_id, entry), awaited=bool(arrival.packet_id))
            self._retained.note(arrival)

    def _acknowledge(self, receipts: list[tuple[int, bytes]]) -> None:
        for packet_id, entry in receipts:
            if packet_id:
                self._client.ack(packet_id, qos=1)
            if entry:
                self._acknowledged.append(entry)

    def _confirm(self) -> None:
        """A broker that answers a ping has read the acknowledgements before it."""
        if self._client.pings:
            return
        self._arrivals.confirm(self._confirming)
        self._confirming = []
        if self._acknowledged and time.monotonic() - self._pinged_s >= CONFIRM_EVERY_S:
            self._confirming, self._acknowledged, self._pinged_s = self._acknowledged, [], time.monotonic()
            self._client.ping()

    async def _save(self) -> None:
        """A retained value counts as seen only once it is stored."""
        await self._receipts.settled()
        self._saved_s, self._has_news = time.monotonic(), False
        if not self._receipts.has_failed:
            await self._write(self._memory_note, msgspec.msgpack.encode(self._memory))

    async def _save_times(self) -> None:
        if (times := self._arrivals.save()) != self._times:
            self._times = times
            await self._write(self._times_note, times)

    async def _write(self, note: str, content: bytes) -> None:
        """Save a note. If that fails, readings must still be tried, and the worst result is a repeat."""
        with suppress(StoreError, BusyError):
            await asyncio.to_thread(save_note, self._services.store.database, note, content)
