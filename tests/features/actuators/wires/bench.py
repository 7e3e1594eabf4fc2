"""The real wires and broker in this process, on a clock that a test can move, and stand-ins for firmware."""

import asyncio
import socket
import time
from contextlib import AsyncExitStack, ExitStack, contextmanager
from unittest.mock import patch

from tests.support.mqtt import Client
from tests.support.servers import eventually
from tests.support.sites import open_site
from tests.support.sources import background_loop
from vedette.connect.mqtt.broker import Broker
from vedette.connect.mqtt.keeper import Keeper
from vedette.connect.mqtt.remote import BrokerSettings, RemoteBroker
from vedette.connect.supervisor import Supervisor
from vedette.core.access import Grant, Role
from vedette.core.settings import decode_settings
from vedette.core.times import SECOND
from vedette.features.actuators.switching.evidence import FRESH_FOR
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.features.actuators.wires.wires import Wires
from vedette.features.base import Connections
from vedette.store.folder import Folder


class Bench:
    def __init__(self, path):
        self._folder, self.skipped_ns, self.settings = Folder(path), 0, []

    @contextmanager
    def started(self):
        """Actuators are looked at twenty times a second, and are left as they are at the end."""
        with ExitStack() as stack:
            pauses = {"LOOK_EVERY_S": 0.05, "LOOK_AFTER_A_MISS_S": 0.05}
            stack.enter_context(patch.multiple("vedette.features.actuators.wires.wires", **pauses))
            self.site = stack.enter_context(
                open_site(self._folder, uptime=lambda: time.monotonic_ns() + self.skipped_ns)
            )
            self.actuators, self.run = self.site.actuators, stack.enter_context(background_loop())
            self.actuators.hand_over()
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.port, serving = listener.getsockname()[1], AsyncExitStack()
            self.run(self._serve(serving, listener))
            stack.callback(lambda: self.run(serving.aclose()))
            yield self

    async def _serve(self, stack, listener):
        broker, self._links = (
            Broker(self.site, Keeper(self.site.messages, self.site.store.database)),
            Supervisor(),
        )
        self._wires = Wires(self.actuators, self.site.store, Connections(self._links, broker))
        stack.push_async_callback(self._links.run_only, {})
        await stack.enter_async_context(broker.serving(listener, None))
        await stack.enter_async_context(self._wires.running(self.settings))

    def link(self, port, topics=("#",)):
        """Connect to a user's broker, under the name "own"."""
        settings = BrokerSettings(host="127.0.0.1", port=port, name="own", topics=topics, announce=False)
        link = RemoteBroker(self.site, settings)
        self.run(self._links.run_only({"own": lambda: link}))
        self.run(_called(self._wires.listen))
        eventually(lambda: link._client)

    def configure(self, *entries):
        usual = {"name": "relay", "armed": True, "timeout": "1s"}
        self.settings = [decode_settings(usual | entry, ActuatorSettings) for entry in entries]
        self.actuators.configure(self.settings)
        self.run(asyncio.sleep(0))  # The wires have taken it up after this.

    def token(self, role, device=None):
        return self.site.store.tokens.create(Grant(Role(role), device=device), self.site.clock())[1]

    def status(self, name="relay"):
        self.actuators.step()
        return self.actuators.statuses[name]

    def switch(self, position, name="relay"):
        self.actuators.override(name, position, "owner")
        self.until_known(position, name)

    def until_known(self, position, name="relay"):
        eventually(lambda: (status := self.status(name)).position == position and status.phase == "confirmed")

    def look(self, name="relay"):
        """Look at it out of turn, and return why it was not heard."""
        return self.run(self._wires._look(self._wires._wires[name]))

    def skip(self, span_ns=FRESH_FOR + SECOND):
        self.skipped_ns += span_ns

    def alerts(self, only_open=True):
        return self.site.store.alerts.newest(only_open=only_open)

    def until_alert(self, cause):
        """Let the evidence grow old, and expect one alert, with this cause shown."""

        def is_told():
            self.skip()
            return cause in self.status().doubt and self.alerts()

        [alert] = eventually(is_told)
        status = self.status()
        assert (alert.kind, status.position, status.phase) == ("unknown state", None, "unknown")


async def _called(function):
    function()


# By firmware: its settings, where it listens, where it says its state and in which words, and its will.
FIRMWARE = {
    "tasmota": ({}, "cmnd/@/#", ("stat/@/POWER", "OFF", "ON"), ("tele/@/LWT", "Offline", "Online")),
    "shelly": (
        {},
        "@/command/#",
        ("@/status/switch:0", '{"output":false}', '{"output":true}'),
        ("@/online", "false", "true"),
    ),
    "shelly-gen1": (
        {},
        "shellies/@/+/+/command shellies/@/command",
        ("shellies/@/relay/0", "off", "on"),
        ("shellies/@/online", "false", "true"),
    ),
    "zigbee2mqtt": (
        {},
        "zigbee2mqtt/+/set zigbee2mqtt/+/get",
        ("zigbee2mqtt/@", '{"state":"OFF"}', '{"state":"ON"}'),
        None,
    ),
    "esphome": (
        {"channel": "Pond Aerator"},
        "@/switch/pond_aerator/command",
        ("@/switch/pond_aerator/state", "OFF", "ON"),
        ("@/status", "offline", "online"),
    ),
    "topics": ({}, "@/set", ("@/state", "off", "on"), None),
}
_COMMANDS = {"on": True, '{"state":"on"}': True, "off": False, '{"state":"off"}': False}


def entry(firmware, device="plug", **more):
    if firmware != "topics":
        return {"preset": firmware, "device": device, **FIRMWARE[firmware][0], **more}
    calls = {state: {"topic": f"{device}/set", "payload": state} for state in ("on", "off")}
    return {**calls, "state": {"topic": f"{device}/state"}, **more}


class Plug(Client):
    """It answers every message with its state. As ESPHome, it reports only changes, and retains them."""

    def __init__(self, port, token, firmware, device="plug"):
        _, patterns, (topic, *self.words), will = FIRMWARE[firmware]
        will = will and (will[0].replace("@", device), *will[1:])
        super().__init__(port, token, will=will and will[:2])
        self.topic, self.on, self.hangs, self.got = topic.replace("@", device), False, False, []
        self.only_changes = firmware == "esphome"
        self.paho.on_message = lambda _, __, message: self._answer(message)
        for pattern in patterns.replace("@", device).split():
            assert self.subscribe(pattern)
        if will:
            self.publish(will[0], will[2], retain=True)
        if self.only_changes:
            self.publish(self.topic, self.words[self.on], retain=True)

    def _answer(self, message):
        self.got.append((message.topic, message.payload.decode()))
        if not self.hangs:
            was, self.on = self.on, _COMMANDS.get(message.payload.decode().lower(), self.on)
            if self.on != was or not self.only_changes:
                self.paho.publish(self.topic, self.words[self.on], retain=self.only_changes)

    def until_asked(self, times):
        enough = len(self.got) + times
        eventually(lambda: len(self.got) >= enough)
