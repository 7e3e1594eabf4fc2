"""What the broker keeps for a client, between its connections and over a restart too."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from vedette.connect.mqtt.access import MqttCaller
from vedette.connect.mqtt.keeper import Keeper, Part
from vedette.connect.mqtt.publications import Publication, Will

MAX_QUEUED = 50_000
"""With those that are on their way, it has to stay under the 65,535 packet ids."""
MAX_QUEUED_BYTES = 64 << 20


Tap = Callable[[bytes, bool], None]
"""Told each payload on a topic, and whether it is an old one that was retained."""

Note = Callable[[str, str, str], None]
"""Told the client, the topic and the reason whenever something is left undone."""


class Errand:
    """Goes with a command, which is better lost than late."""

    def __init__(self, within_s: float) -> None:
        self.expires_s = time.monotonic() + within_s
        self.left = False
        """Whether it has been sent to any client."""
        self.taken = asyncio.Event()
        self.on_withdrawal: Callable[[], None] = lambda: None

    def withdraw(self) -> None:
        """Have it sent to nobody from now on."""
        self.expires_s = 0
        self.on_withdrawal()


class Subscription(NamedTuple):
    qos: int
    labels: list[int]
    """The identifier that an MQTT 5 client gave it, if any."""
    no_echo: bool
    keeps_retain_flag: bool


class SavedSession(NamedTuple):
    caller: MqttCaller
    lifetime_s: int
    left_s: float | None
    will: Will | None


class SavedDelivery(NamedTuple):
    publication: Publication
    labels: list[int]
    packet_id: int
    is_released: bool


@dataclass(slots=True)
class Delivery:
    """A message on its way to one subscriber, with the QoS and the retain flag that it gets there."""

    publication: Publication
    labels: list[int]
    errand: Errand | None = None
    stored: asyncio.Future[None] | None = None
    """It is not sent before this is done, or else a kill could have it sent twice."""
    packet_id: int = 0
    number: int = 0
    """Its place in the order of the session's messages."""
    was_sent: bool = False
    is_released: bool = False
    """Whether the subscriber has it at QoS 2, so that only the last receipt is missing."""

    @property
    def is_ready(self) -> bool:
        return self.stored is None or self.stored.done()

    @property
    def is_stale(self) -> bool:
        return time.monotonic() >= self.errand.expires_s if self.errand else self.publication.has_expired


class Session:
    def __init__(self, caller: MqttCaller, client_id: str, note: Note, keeper: Keeper | None = None) -> None:
        """A session that ends with its connection has no `keeper`."""
        self.caller = caller
        self.client_id = client_id
        self.subscriptions: dict[str, Subscription] = {}
        self.unconfirmed: dict[int, Delivery] = {}
        """Sent at QoS 1 or 2, by packet id."""
        self.unreleased: set[int] = set()
        """Packet ids of QoS 2 messages that were taken, and must not be taken again."""
        self.left_s: float | None = None
        """The Unix time at which its last connection ended, or None while it has one."""
        self.lifetime_s = 0
        self.will: Will | None = None
        """The will of its last connection, while that is delayed."""
        self.woken = asyncio.Event()
        self._note, self._keeper = note, keeper
        self._queue: deque[Delivery] = deque()
        self._queued_bytes = 0
        self._ids_in_use: set[int] = set()
        self._packet_id = self._number = 0

    def has_expired(self, now_s: float) -> bool:
        return self.left_s is not None and now_s >= self.left_s + self.lifetime_s

    def is_will_due(self, now_s: float) -> bool:
        if self.will is None or self.left_s is None:
            return False
        return now_s >= self.left_s + min(self.will.delay_s, self.lifetime_s)

    def save(self) -> None:
        saved = SavedSession(self.caller, self.lifetime_s, self.left_s, self.will)
        self._keep(Part.SESSION, "", saved, self.will.publication.size if self.will else 0)

    def erase(self) -> None:
        """Remove from the store all but its subscriptions, which go with `unsubscribe`."""
        for delivery in (*self.unconfirmed.values(), *self._queue):
            self._drop(Part.DELIVERY, delivery.number)
        for packet_id in self.unreleased:
            self._drop(Part.UNRELEASED, packet_id)
        self._drop(Part.SESSION, "")

    def subscribe(self, pattern: str, subscription: Subscription) -> None:
        if self.subscriptions.get(pattern) != subscription:
            self.subscriptions[pattern] = subscription
            self._keep(Part.SUBSCRIPTION, pattern, subscription, len(pattern))

    def unsubscribe(self, pattern: str) -> None:
        del self.subscriptions[pattern]
        self._drop(Part.SUBSCRIPTION, pattern)

    def await_release(self, packet_id: int) -> None:
        self.unreleased.add(packet_id)
        self._keep(Part.UNRELEASED, packet_id, True, 0)

    def release(self, packet_id: int) -> None:
        self.unreleased.discard(packet_id)
        self._drop(Part.UNRELEASED, packet_id)

    def queue(self, delivery: Delivery) -> None:
        """Queue a message, for which old ones may have to make room.

        It gets its packet id now, so that the id is stored with it and is the same after a kill.
        """
        queue = self._queue
        if delivery.publication.qos:
            self._number += 1
            delivery.number, delivery.packet_id = self._number, self._free_id()
            self._save_delivery(delivery)
        if delivery.stored and not (queue and queue[-1].stored is delivery.stored):
            delivery.stored.add_done_callback(lambda _: self.woken.set())
        if delivery.errand:  # It must not wait behind messages that wait for the disk.
            queue.insert(next((at for at, one in enumerate(queue) if not one.is_ready), len(queue)), delivery)
        else:
            queue.append(delivery)
        self._queued_bytes += delivery.publication.size
        self.woken.set()
        while len(queue) > MAX_QUEUED or self._queued_bytes > MAX_QUEUED_BYTES:
            self.finish(oldest := self._take_oldest())
            self._note(self.client_id, oldest.publication.topic, "its queue is full, so it misses a message")

    def restore(self, number: int, saved: SavedDelivery) -> None:
        """Take a stored message back, in the order of the numbers. Any of them may have been sent."""
        publication, labels, packet_id, is_released = saved
        delivery = Delivery(publication, labels, None, None, packet_id, number, True, is_released)
        self._number, self._packet_id = number, packet_id
        self._ids_in_use.add(packet_id)
        self._queue.append(delivery)
        self._queued_bytes += publication.size

    def rewind(self, may_stay: Callable[[Publication], bool]) -> None:
        """Ready the queue for a new connection: what is unconfirmed leads, and what may not stay goes."""
        self._queue.extendleft(reversed(self.unconfirmed.values()))
        self._queued_bytes += sum(delivery.publication.size for delivery in self.unconfirmed.values())
        self.unconfirmed.clear()
        for _ in range(len(self._queue)):
            if (oldest := self._take_oldest()).is_released or may_stay(oldest.publication):
                self._queue.append(oldest)
                self._queued_bytes += oldest.publication.size
            else:
                self.finish(oldest)

    def next_due(self, window: int) -> Delivery | None:
        """Take the oldest message that is not stale, unless it has to wait for the disk or for receipts."""
        while self._queue and (oldest := self._queue[0]).is_ready:
            if oldest.is_stale and not oldest.is_released:
                self.finish(self._take_oldest())
            elif not oldest.packet_id:
                return self._take_oldest()
            elif len(self.unconfirmed) < window or oldest.is_released:
                self.unconfirmed[oldest.packet_id] = oldest
                return self._take_oldest()
            else:
                break
        return None

    def mark_released(self, delivery: Delivery) -> None:
        delivery.is_released = True
        delivery.publication = delivery.publication._replace(payload=b"", properties=b"")
        self._save_delivery(delivery)

    def finish(self, delivery: Delivery) -> None:
        """Forget a message that has left the queue, since it has arrived or never will."""
        if delivery.packet_id:
            self.unconfirmed.pop(delivery.packet_id, None)
            self._ids_in_use.discard(delivery.packet_id)
            self._drop(Part.DELIVERY, delivery.number)
            self.woken.set()

    def _take_oldest(self) -> Delivery:
        oldest = self._queue.popleft()
        self._queued_bytes -= oldest.publication.size
        return oldest

    def _free_id(self) -> int:
        self._packet_id = self._packet_id % 0xFFFF + 1
        while self._packet_id in self._ids_in_use:
            self._packet_id = self._packet_id % 0xFFFF + 1
        self._ids_in_use.add(self._packet_id)
        return self._packet_id

    def _save_delivery(self, delivery: Delivery) -> None:
        if self._keeper and not delivery.errand:
            saved = SavedDelivery(
                delivery.publication, delivery.labels, delivery.packet_id, delivery.is_released
            )
            self._keep(Part.DELIVERY, delivery.number, saved, delivery.publication.size)

    def _keep(self, part: Part, name: str | int, value: object, size: int) -> None:
        key = part, self.caller.token, self.client_id, name
        if self._keeper and not self._keeper.put(key, value, size + len(self.client_id)):
            self._note(self.client_id, part, "there is no room to store it, so it won't outlive a restart")

    def _drop(self, part: Part, name: str | int) -> None:
        if self._keeper:
            self._keeper.drop((part, self.caller.token, self.client_id, name))
