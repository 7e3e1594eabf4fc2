"""A front end's part in switching: it guards the relays' topics, and passes on their commands and words."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec

from vedette.cluster import carrier
from vedette.cluster.broadcasts import Broadcast
from vedette.cluster.carrier import Listeners, Order, Outcome, Report, Request, Roll, Said
from vedette.cluster.cluster import Cluster
from vedette.cluster.shared_map import CatchingUp, load_part
from vedette.connect.mqtt.access import MqttCaller, Owner
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.router import Router
from vedette.connect.mqtt.sessions import Errand
from vedette.engine.services import FrontServices
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.wires.presets import reserved_by, topics_of
from vedette.store.broker_log import Key

OWNER = "owner"
LOOK_EVERY_S, TELL_EVERY_S = 0.1, 1.0
LEAVES_WITHIN_S = 0.05
"""A command that a client is there to take leaves in the next turn of the loop."""


class Relays:
    """Lives on the event loop."""

    def __init__(self, services: FrontServices, cluster: Cluster, router: Router, roll: Roll) -> None:
        self._services, self._name, self._router, self._roll = services, cluster.process, router, roll
        self._requests, self._reports = carrier.requests(cluster.streams), carrier.reports(cluster.streams)
        self._changes = Broadcast[tuple[Key, str]](cluster.streams, "owners", tuple[Key, str])
        self._load = partial(load_part, cluster.common, OWNER)
        self._catching_up = CatchingUp(self._load, self._take_up)
        self._owners: dict[Key, Owner] = {}
        self._commands: set[str] = set()
        self._tokens: dict[int, int] = {}
        """The highest fencing token that each partition has given an order under."""
        self._told = Listeners("", -TELL_EVERY_S, {})
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        async with (
            self._changes.listening(lambda change: self._adopt(*change), self._catching_up.begin),
            self._reports.listening(self._overhear),
            self._requests.listening(self._obey),
        ):
            self._take_up(await asyncio.to_thread(self._load))
            self.follow_settings()
            self._tasks.add(asyncio.create_task(self._keep_telling()))
            try:
                yield
            finally:
                for task in self._tasks:
                    task.cancel()

    def follow_settings(self) -> None:
        actuators = self._services.settings[ActuatorsConfig].actuator
        topics = {one.name: topics_of(one) for one in actuators if one.is_mqtt and one.broker is None}
        keys: dict[str, Key] = {
            one.name: (OWNER, one.name, topics[one.name].command(ON, None)[0])
            for one in actuators
            if one.armed and one.name in topics
        }
        for disarmed in self._owners.keys() - keys.values():
            self._owners.pop(disarmed).set("")
        self._router.reserved = reserved_by(actuators, lambda name: self._owner(keys[name]))
        self._commands = {one.command(end, None)[0] for one in topics.values() for end in (ON, OFF)}
        heard = {topic for one in topics.values() for topic in (*one.states, one.presence) if topic}
        self._router.taps = {topic: [partial(self._pass_on, topic)] for topic in heard}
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
        if isinstance(request, Order):
            self._tasks.add(task := asyncio.create_task(self._deliver(request)))
            task.add_done_callback(self._tasks.discard)
        else:
            self._tell()
            self._router.recall(request.topics)

    async def _deliver(self, order: Order) -> None:
        newest = self._tokens[order.partition] = max(order.token, self._tokens.get(order.partition, 0))
        within_s = order.deadlines_s.get(self._name, 0) - time.monotonic()
        errand = Errand(within_s)
        if within_s > 0 and order.token == newest:
            self._router.route(Publication(order.topic, order.payload, 1, False), errand=errand)
            await _taken(errand, LEAVES_WITHIN_S)
            if errand.left or self._router.listeners_here(order.topic):
                await _taken(errand, errand.expires_s - time.monotonic())
        errand.expires_s = 0
        if errand.taken.is_set() or not errand.left:
            self._reports.send(Outcome(order.id, self._name, errand.taken.is_set()))

    async def _keep_telling(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_S if self._commands else TELL_EVERY_S)
            if time.monotonic() >= self._told.at_s + TELL_EVERY_S or self._listeners() != self._told.by_topic:
                self._tell()

    def _tell(self) -> None:
        self._told = Listeners(self._name, time.monotonic(), self._listeners())
        self._reports.send(self._told)

    def _listeners(self) -> dict[str, list[MqttCaller]]:
        return {topic: found for topic in self._commands if (found := self._router.listeners_here(topic))}


async def _taken(errand: Errand, within_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            await errand.taken.wait()
