"""Gives each actuator a task of its own, so that one that hangs delays no other."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from vedette.connect.mqtt.access import Owner
from vedette.connect.mqtt.carriers import Carrier
from vedette.connect.mqtt.remote import RemoteBroker
from vedette.connect.mqtt.sessions import Tap
from vedette.core.errors import VedetteError
from vedette.core.times import SECOND
from vedette.core.worker import working_beside_the_loop
from vedette.features.actuators.service import Actuators
from vedette.features.actuators.switching.evidence import NO_ANSWER
from vedette.features.actuators.switching.state import Command
from vedette.features.actuators.wires.modbus import ModbusWire
from vedette.features.actuators.wires.mqtt import MqttWire
from vedette.features.actuators.wires.presets import reserved_by
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.features.actuators.wires.wire import UnsentError, Wire
from vedette.features.base import Connections
from vedette.store.store import Store

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

LOOK_EVERY_S = 30.0
LOOK_AFTER_A_MISS_S = 10.0
LOOK_ON_THE_WAY_S = 2.0


class Wires:
    """Made on the event loop. `follow` and `send` are for other threads."""

    def __init__(self, actuators: Actuators, store: Store, connections: Connections) -> None:
        self._actuators, self._store, (self._links, self._embedded) = actuators, store, connections
        self._loop = asyncio.get_running_loop()
        self._wires: dict[str, Wire] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._client: httpx.AsyncClient | None = None

    @asynccontextmanager
    async def running(self, settings: Sequence[ActuatorSettings]) -> AsyncIterator[None]:
        """Run the actuators. Brokers must outlast this, as it ends by bringing each to its safe state."""
        self._actuators.connect(self, ActuatorSettings, settings)
        try:
            async with working_beside_the_loop(self._actuators.running()):
                yield
        finally:
            self._follow([])
            if self._client:
                await self._client.aclose()

    def follow(self, actuators: Sequence[ActuatorSettings]) -> None:
        self._loop.call_soon_threadsafe(self._follow, actuators)

    def send(self, command: Command) -> None:
        self._loop.call_soon_threadsafe(self._start, command.actuator, command)

    def listen(self) -> None:
        """Tell each broker whose states to pass on. To be called when the links have changed."""
        taps: dict[str | None, dict[str, list[Tap]]] = defaultdict(lambda: defaultdict(list))
        for wire in self._wires.values():
            for topic, tap in wire.taps.items() if isinstance(wire, MqttWire) else ():
                taps[wire.settings.broker][topic].append(tap)
        for name, carrier in self._carriers().items():
            carrier.tap(dict(taps[name]))

    def _carriers(self) -> dict[str | None, Carrier]:
        carriers: dict[str | None, Carrier] = {None: self._embedded} if self._embedded else {}
        carriers.update((link.name, link) for link in self._links.running() if isinstance(link, RemoteBroker))
        return carriers

    def _follow(self, actuators: Sequence[ActuatorSettings]) -> None:
        wanted = {settings.name: settings for settings in actuators}
        for name, wire in list(self._wires.items()):
            if wire.settings != wanted.get(name):
                self._tasks.pop(name).cancel()
                self._wires.pop(name).close()
        for name in wanted.keys() - self._wires.keys():
            self._wires[name] = self._wire(wanted[name])
            self._start(name, None)
        if self._embedded:
            self._embedded.reserve(reserved_by(actuators, self._owner))
        self.listen()

    def _owner(self, name: str) -> Owner:
        return Owner(self._actuators.token_of(name), partial(self._actuators.keep_token, name))

    def _wire(self, settings: ActuatorSettings) -> Wire:
        heard = partial(self._actuators.heard, settings.name)
        if settings.modbus:
            return ModbusWire(settings, heard, settings.modbus)
        if settings.is_mqtt:
            refuted = partial(self._actuators.missed, settings.name, refutes=True)
            return MqttWire(settings, heard, refuted, lambda: self._carriers().get(settings.broker))
        from vedette.features.actuators.wires.http import HttpWire, open_client  # httpx is slow to import.

        self._client = self._client or open_client()
        return HttpWire(settings, heard, self._client, self._store.site[:8])

    def _start(self, name: str, command: Command | None) -> None:
        if earlier := self._tasks.get(name):
            earlier.cancel()
        self._tasks[name] = asyncio.create_task(self._attend(self._wires[name], command))

    async def _attend(self, wire: Wire, command: Command | None) -> None:
        if command:
            await self._carry(wire, command)
            await self._pause(command, LOOK_EVERY_S)
        while wire.settings.armed:
            if cause := await self._look(wire):
                self._actuators.missed(wire.settings.name, cause + self._if_renamed(wire.settings))
            elif not wire.settings.reads_back:
                self._actuators.reached(wire.settings.name)
            await self._pause(command, LOOK_AFTER_A_MISS_S if cause else LOOK_EVERY_S)

    async def _pause(self, command: Command | None, usual_s: float) -> None:
        is_travelling = command and command.travel_ns and self._actuators.is_under_way(command)
        await asyncio.sleep(min(LOOK_ON_THE_WAY_S, usual_s) if is_travelling else usual_s)

    def _if_renamed(self, settings: ActuatorSettings) -> str:
        """Commands don't follow a rename by themselves, since any writer could announce one."""
        index, device = self._store.series, settings.device
        if settings.preset != "zigbee2mqtt" or not device:
            return ""
        own = index.routes.get(device, device)
        others = [f'"{name}"' for name, to in index.routes.items() if to == own and name != device]
        return f" If Zigbee2MQTT now calls it {' or '.join(others)}, change its `device`." if others else ""

    async def _look(self, wire: Wire) -> str:
        """Return why it could not be heard, or nothing."""
        name = wire.settings.name
        standing = partial(asyncio.to_thread, self._actuators.standing, name)
        try:
            async with asyncio.timeout(wire.look_within_s):
                await wire.look(standing)
        except TimeoutError:
            return NO_ANSWER
        except VedetteError as error:
            return str(error)
        except Exception:
            log.exception("Asking %s for its state failed unexpectedly.", name)
            return "Asking for its state failed. The server's log has the cause."
        return ""

    async def _carry(self, wire: Wire, command: Command) -> None:
        within_s = (command.expires_ns - self._actuators.now()) / SECOND
        try:
            if within_s <= 0:
                raise UnsentError("The command expired before it could be sent.")
            with suppress(TimeoutError):  # The switchboard keeps that time itself.
                async with asyncio.timeout(within_s):
                    await wire.send(command, within_s)
        except VedetteError as error:
            self._actuators.failed(command, str(error), sent=not isinstance(error, UnsentError))
        except Exception:
            log.exception("A command to %s failed unexpectedly.", command.actuator)
