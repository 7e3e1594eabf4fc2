"""A front end's part in switching: it guards the relays' topics, and passes on their commands and words."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec

from vedette.cluster import carrier
from vedette.cluster.broadcasts import Broadcast
from vedette.cluster.carrier import (
    TELL_EVERY_S,
    InForce,
    Listeners,
    Order,
    Outcome,
    Recall,
    Report,
    Request,
    Roll,
    Said,
    Withdrawal,
)
from vedette.cluster.cluster import Cluster
from vedette.cluster.shared_map import CatchingUp, load_part
from vedette.connect.mqtt.access import MqttCaller, Owner, Reserved
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.router import Router
from vedette.connect.mqtt.sessions import Errand
from vedette.engine.services import FrontServices
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.actuators.wires.presets import reserved_by
from vedette.store.broker_log import Key

OWNER = "owner"
BY_SETTINGS = -1
"""It stands among the partitions' numbers for the armed actuators of the settings."""
LOOK_EVERY_S = 0.1
LEAVES_WITHIN_S = 0.05
"""A command that a client is there to take leaves in the next turn of the loop."""


class Relays:
    """Lives on the event loop."""

    def __init__(self, services: FrontServices, cluster: Cluster, router: Router, roll: Roll) -> None:
        self._services, self._name, self._router, self._roll = services, cluster.process, router, roll
        self._requests, self._reports = carrier.requests(cluster.streams), carrier.reports(cluster.streams)
        self._changes = Broadcast[tuple[Key, str]](cluster.streams, "owners", tuple[Key, str])
        self._load = partial(load_part, cluster.common, OWNER)
        self._catching_up = CatchingUp(services.messages, self._load, self._take_up)
        self._owners: dict[Key, Owner] = {}
        self._in_force: dict[int, InForce] = {}
        """By partition."""
        self._errands: dict[str, Errand] = {}
        """Those of the orders that are under way."""
        self._tokens: dict[int, int] = {}
        """The highest fencing token that each partition has spoken under."""
        self._told = Listeners("", -TELL_EVERY_S, {})
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with (
            self._changes.listening(lambda change: self._adopt(*change), self._catching_up.begin),
            self._reports.listening(self._overhear),
        ):
            self._take_up(await asyncio.to_thread(self._load))
            self.follow_settings()
            self._tasks.add(asyncio.create_task(self._keep_telling()))
            try:
                async with self._requests.listening(self._obey):
                    yield
            finally:
                for task in self._tasks:
                    task.cancel()

    def follow_settings(self) -> None:
        actuators = self._services.settings[ActuatorsConfig].actuator
        reserved = reserved_by(actuators, lambda _: Owner("", lambda _: None))
        self._in_force[BY_SETTINGS] = InForce.of(BY_SETTINGS, 0, reserved.reports, reserved)
        self._guard()

    def _guard(self) -> None:
        """Guard and tap the topics of all actuators that the settings or a worker have."""
        parts = self._in_force.values()
        firsts = {topic: first for one in parts for topic, first in one.commands.items()}
        commands = {topic: self._owner((OWNER, first)) for topic, first in firsts.items()}
        for disarmed in self._owners.keys() - {(OWNER, first) for first in firsts.values()}:
            self._owners.pop(disarmed).set("")
        reports: dict[str, list[tuple[str, Owner]]] = defaultdict(list)
        for one in parts:
            for topic, reporting in one.reports.items():
                reports[topic] += [(first, commands[first]) for first in reporting]
        devices = frozenset(device for one in parts for device in one.devices)
        self._router.reserved = Reserved(commands, devices, dict(reports))
        self._router.taps = {topic: [partial(self._pass_on, topic)] for one in parts for topic in one.heard}
        self._tell()

    def _owner(self, key: Key) -> Owner:
        return self._owners.setdefault(key, Owner("", partial(self._keep, key)))

    def _keep(self, key: Key, token: str) -> None:
        self._catching_up.note(key)
        self._changes.send((key, token))
        self._services.messages.keep({key: token or None})

    def _adopt(self, key: Key, token: str) -> None:
        self._catching_up.note(key)
        self._owner(key).token = token

    def _take_up(self, stored: dict[Key, bytes]) -> None:
        for key in (stored.keys() | self._owners.keys()) - self._catching_up.newer:
            self._owner(key).token = msgspec.msgpack.decode(stored[key]) if key in stored else ""

    def _pass_on(self, topic: str, payload: bytes, retained: bool) -> None:
        self._reports.send(Said(topic, payload, retained))

    def _overhear(self, report: Report) -> None:
        if isinstance(report, Listeners):
            self._roll.note(report)

    def _obey(self, request: Request) -> None:
        match request:
            case Order():
                within_s = request.deadlines_s.get(self._name, 0) - time.monotonic()
                errand = self._errands[request.id] = Errand(within_s if self._is_current(request) else 0)
                self._tasks.add(task := asyncio.create_task(self._deliver(request, errand)))
                task.add_done_callback(self._tasks.discard)
            case Withdrawal() if request.id in self._errands:
                self._errands[request.id].withdraw()
            case InForce() if self._is_current(request) and request != self._in_force.get(request.partition):
                self._in_force[request.partition] = request
                self._guard()
            case Recall():
                self._tell()
                self._router.recall(request.topics)

    def _is_current(self, request: Order | InForce) -> bool:
        """Return whether it is from the newest of the partition's workers that has been heard."""
        newest = self._tokens[request.partition] = max(request.token, self._tokens.get(request.partition, 0))
        return request.token == newest

    async def _deliver(self, order: Order, errand: Errand) -> None:
        if errand.expires_s > time.monotonic():
            self._router.route(Publication(order.topic, order.payload, 1, False), errand=errand)
            await _taken(errand, LEAVES_WITHIN_S)
            if errand.left or self._router.listeners_here(order.topic):
                await _taken(errand, errand.expires_s - time.monotonic())
        self._errands.pop(order.id).withdraw()
        if errand.taken.is_set() or not errand.left:
            self._reports.send(Outcome(order.id, self._name, errand.taken.is_set()))

    async def _keep_telling(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_S if self._router.reserved.commands else TELL_EVERY_S)
            if time.monotonic() >= self._told.at_s + TELL_EVERY_S or self._listeners() != self._told.by_topic:
                self._tell()

    def _tell(self) -> None:
        self._told = Listeners(self._name, time.monotonic(), self._listeners())
        self._reports.send(self._told)

    def _listeners(self) -> dict[str, list[MqttCaller]]:
        commands = self._router.reserved.commands
        return {topic: found for topic in commands if (found := self._router.listeners_here(topic))}


async def _taken(errand: Errand, within_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            await errand.taken.wait()
