"""Carries a partition's commands to the front ends' brokers, and what its relays say back."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from vedette.cluster.broadcasts import Broadcast
from vedette.cluster.streams import NatsStreams
from vedette.connect.mqtt.access import MqttCaller, Owner, Reserved
from vedette.connect.mqtt.sessions import Errand, Tap
from vedette.core.errors import BusyError

GONE_AFTER_S = 5.0
"""A front end that has said nothing for so long has no listeners."""
FIRST_WORD_WITHIN_S = 0.3
TELL_EVERY_S = 1.0


class Order(Struct, tag=True):
    id: str
    topic: str
    payload: bytes
    deadlines_s: dict[str, float]
    """By front end, each on its own steady clock. So no difference between clocks can make it late."""
    partition: int
    token: int


class Withdrawal(Struct, tag=True):
    """An order must not wait for its device any longer, as a newer one may have taken its place."""

    id: str


class InForce(Struct, tag=True):
    """The topics of a partition's actuators. One that has left the settings stays until it is safe."""

    partition: int
    token: int
    heard: list[str]
    commands: dict[str, str]
    """By each command topic of an armed actuator: its first one, which stands for the actuator."""
    devices: frozenset[str]
    reports: dict[str, list[str]]
    """By each topic of a state or a last will: the first command topic of each actuator there."""

    @classmethod
    def of(cls, partition: int, token: int, heard: Iterable[str], reserved: Reserved) -> "InForce":
        firsts: dict[Owner, str] = {}
        commands = {topic: firsts.setdefault(owner, topic) for topic, owner in reserved.commands.items()}
        reports = {topic: [first for first, _ in found] for topic, found in reserved.reports.items()}
        return cls(partition, token, sorted(heard), commands, reserved.devices, reports)


class Recall(Struct, tag=True):
    """Asks the front ends who is listening, and what is retained on these topics."""

    topics: list[str]


class Listeners(Struct, tag=True):
    front: str
    at_s: float
    by_topic: dict[str, list[MqttCaller]]


class Said(Struct, tag=True):
    topic: str
    payload: bytes
    retained: bool


class Outcome(Struct, tag=True):
    """A device has taken an order, or else this front end has given it to nobody, and never will."""

    id: str
    front: str
    is_taken: bool


Request = Order | Withdrawal | InForce | Recall
Report = Listeners | Said | Outcome


def requests(streams: NatsStreams) -> Broadcast[Request]:
    return Broadcast(streams, "requests", Request)


def reports(streams: NatsStreams) -> Broadcast[Report]:
    return Broadcast(streams, "reports", Report)


class Roll:
    """The last word of each front end on who listens there."""

    def __init__(self) -> None:
        self._heard: dict[str, tuple[Listeners, float]] = {}

    def note(self, said: Listeners) -> None:
        self._heard[said.front] = said, time.monotonic()

    def fresh(self) -> list[tuple[Listeners, float]]:
        """Return the word of each front end that is still there, and when it came."""
        since_s = time.monotonic() - GONE_AFTER_S
        self._heard = {front: one for front, one in self._heard.items() if one[1] > since_s}
        return list(self._heard.values())

    def listeners(self, topic: str) -> list[MqttCaller]:
        return [caller for said, _ in self.fresh() for caller in said.by_topic.get(topic, ())]


class _Sent(NamedTuple):
    errand: Errand
    fronts: set[str]
    """Those that may have passed it on."""


class FrontCarrier:
    """Stands in for the embedded broker, on a partition's event loop."""

    def __init__(self, streams: NatsStreams, partition: int, token: int) -> None:
        self._requests, self._reports = requests(streams), reports(streams)
        self._partition, self._token = partition, token
        self._taps: Mapping[str, Sequence[Tap]] = {}
        self._reserved: Reserved | None = None
        self._roll, self._has_heard = Roll(), asyncio.Event()
        self._sent: dict[str, _Sent] = {}

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with self._reports.listening(self._hear, self._doubt):
            self.recall()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_heard.wait(), FIRST_WORD_WITHIN_S)
            telling = asyncio.create_task(self._keep_telling())
            try:
                yield
            finally:
                telling.cancel()

    def command(self, topic: str, payload: bytes, errand: Errand) -> None:
        """It counts as sent until every front end has denied that, since a reply may be lost."""
        # A front end's clock has gone on for at least as long as this one, since its word came.
        deadlines_s = {said.front: said.at_s + errand.expires_s - came_s for said, came_s in self._fronts()}
        order = Order(secrets.token_hex(8), topic, payload, deadlines_s, self._partition, self._token)
        now_s = time.monotonic()
        self._sent = {id_: one for id_, one in self._sent.items() if one.errand.expires_s > now_s}
        self._sent[order.id] = _Sent(errand, set(deadlines_s))
        errand.left = self._requests.send(order)
        errand.on_withdrawal = partial(self._withdraw, order.id, errand)

    def tap(self, taps: Mapping[str, Sequence[Tap]]) -> None:
        self._taps = taps
        self._tell()

    def recall(self) -> None:
        self._requests.send(Recall(list(self._taps)))

    def has_listener(self, topic: str) -> bool:
        self._fronts()
        return bool(self._roll.listeners(topic))

    def reserve(self, reserved: Reserved) -> None:
        """The front ends also go by the settings, so they guard a relay that has no worker too."""
        self._reserved = reserved
        self._tell()

    def _withdraw(self, id_: str, errand: Errand) -> None:
        if errand.left and not errand.taken.is_set():
            self._requests.send(Withdrawal(id_))

    async def _keep_telling(self) -> None:
        while True:
            await asyncio.sleep(TELL_EVERY_S)
            self._tell()

    def _tell(self) -> None:
        if self._reserved is not None:
            self._requests.send(InForce.of(self._partition, self._token, self._taps, self._reserved))

    def _fronts(self) -> list[tuple[Listeners, float]]:
        if not (fresh := self._roll.fresh()):
            raise BusyError("No front end with `--mqtt-port` can be reached.")
        return fresh

    def _hear(self, report: Report) -> None:
        match report:
            case Listeners():
                self._roll.note(report)
                self._has_heard.set()
            case Said():
                for tap in self._taps.get(report.topic, ()):
                    tap(report.payload, report.retained)
            case Outcome() if sent := self._sent.get(report.id):
                if report.is_taken:
                    sent.errand.taken.set()
                else:
                    sent.fronts.discard(report.front)
                    sent.errand.left = bool(sent.fronts)

    def _doubt(self) -> None:
        """A change of state may have been missed, so a relay's last word counts only if it comes again."""
        for tap in chain.from_iterable(self._taps.values()):
            tap(b"", True)
        self.recall()
