"""A real server, with stand-ins for firmware on real brokers, and pymodbus's server."""

import json

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer

from tests.support.modbus import serve, unit
from tests.support.mqtt import Client, Mosquitto
from tests.support.relays import Plant
from tests.support.servers import eventually
from tests.support.sources import background_loop, refusal
from vedette.core.errors import InputError
from vedette.core.settings import decode_settings
from vedette.features.actuators.switching.state import Command
from vedette.features.actuators.wires.mqtt import MqttWire
from vedette.features.actuators.wires.presets import check_brokers
from vedette.features.actuators.wires.settings import ActuatorSettings

# By preset: its settings, the commands for on and off, and where and how it says on and off.
FIRMWARE = {
    "tasmota": (
        {},
        [("cmnd/plug/TimedPower1", "600000,ON"), ("cmnd/plug/POWER", "OFF")],
        ("stat/plug/POWER", "ON", "OFF"),
    ),
    "shelly": (
        {"channel": 1},
        [("plug/command/switch:1", "on,600"), ("plug/command/switch:1", "off")],
        ("plug/status/switch:1", '{"id":1,"output":true}', '{"id":1,"output":false}'),
    ),
    "shelly-gen1": (
        {},
        [("shellies/plug/relay/0/command", "on"), ("shellies/plug/relay/0/command", "off")],
        ("shellies/plug/relay/0", "on", "off"),
    ),
    "zigbee2mqtt": (
        {},
        [
            ("zigbee2mqtt/plug/set", '{"state":"ON"}'),
            ("zigbee2mqtt/plug/set", '{"state":"OFF"}'),
        ],
        ("zigbee2mqtt/plug", json.dumps({"state": "ON"}), json.dumps({"state": "OFF"})),
    ),
    "esphome": (
        {"channel": "Pond Aerator"},
        [("plug/switch/pond_aerator/command", "ON"), ("plug/switch/pond_aerator/command", "OFF")],
        ("plug/switch/pond_aerator/state", "ON", "OFF"),
    ),
}


@pytest.fixture
def plant(server):
    return Plant(server)


def switch_both_ways(plant, device, preset, **more):
    settings, commands, (topic, *words) = FIRMWARE[preset]
    assert all(device.subscribe(command) for command, _ in commands)
    entry = {
        "name": preset,
        "preset": preset,
        "device": "plug",
        "max_run": "10m",
        "timeout": "1m",
        "armed": True,
    }
    plant.put("actuator", preset, entry | settings | more)
    for state, command, word in zip(("on", "off"), commands, words, strict=True):
        plant.by_hand(preset, state)
        message = device.first(lambda one: one.payload not in (b"", b"status_update"))
        assert (message.topic, message.payload.decode()) == command and not message.retain
        assert plant.shows(preset, phase="switching")
        device.publish(topic, word)
        eventually(lambda state=state: plant.shows(preset, state=state, phase="confirmed"))
    plant.server.http.delete(f"/api/settings/actuator/{preset}").raise_for_status()


@pytest.mark.parametrize("preset", FIRMWARE)
def test_a_preset_is_switched_and_read_back_with_the_devices_own_token(plant, preset):
    with Client(plant.server.mqtt_port, plant.server.token("device", "plug")) as device:
        switch_both_ways(plant, device, preset)


@pytest.mark.parametrize(
    ("settings", "topic"),
    [
        *(
            ({"preset": name, "device": "plug", **more}, on[0])
            for name, (more, (on, _), _) in FIRMWARE.items()
        ),
        ({"preset": "tasmota", "device": "plug"}, "cmnd/plug/Backlog"),
        ({"preset": "shelly", "device": "plug"}, "plug/rpc"),
        ({"on": {"topic": "yard/horn/on"}, "off": {"topic": "yard/horn/off"}}, "yard/horn/on"),
    ],
)
def test_a_writers_token_can_not_switch_an_armed_actuator(plant, settings, topic):
    port, token = plant.server.mqtt_port, plant.server.token
    with Client(port, token("viewer")) as witness, Client(port, token("writer")) as writer:
        witness.subscribe(topic)
        witness.subscribe("cmnd/other/POWER")

        def passes():
            writer.publish(topic, "by a writer")
            writer.publish("cmnd/other/POWER", "ON")
            return (topic, "by a writer") in witness.until("cmnd/other/POWER")

        plant.put("actuator", "guarded", {"name": "guarded", "armed": True, **settings})
        eventually(lambda: not passes())
        plant.server.http.delete("/api/settings/actuator/guarded").raise_for_status()
        eventually(passes)


def test_the_way_back_is_repeated_where_only_an_onlooker_may_have_taken_it():
    class Onlooker(list):
        def command(self, topic, payload, errand):
            self.append(topic)
            errand.left = True
            errand.taken.set()

        def has_listener(self, topic):
            return True

    broker = Onlooker()
    wire = MqttWire(decode_settings({"name": "a", **TOPICS}, ActuatorSettings), print, print, lambda: broker)
    with background_loop() as run:
        run(wire.send(Command("1", "a", 0, 0, 0), 60))
        run(wire.look(None))
    assert broker == ["a/off", "a/off"]


def test_another_devices_token_can_not_confirm_a_command(plant):
    plant.put("actuator", "own", {"name": "own", "preset": "tasmota", "device": "own", "armed": True})
    port, token = plant.server.mqtt_port, plant.server.token
    with Client(port, token("device", "own")) as own, Client(port, token("device", "other")) as other:
        own.subscribe("cmnd/own/#")
        plant.by_hand("own", "on")
        own.first(lambda one: one.payload == b"ON")
        other.publish("stat/own/POWER", "ON")
        other.publish("stat/other/POWER", "ON")
        assert plant.shows("own", state=None)
        own.publish("stat/own/POWER", "ON")
        eventually(lambda: plant.shows("own", state="on"))
        plant.by_hand("own", "off")
        own.publish("stat/own/POWER", "OFF")
        eventually(lambda: plant.shows("own", state="off"))


@pytest.mark.slow
@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_users_broker_carries_commands_and_keeps_none_for_an_absent_device(plant, tmp_path, version):
    with Mosquitto(tmp_path) as broker:
        plant.put(
            "broker", "own", {"name": version, "host": "127.0.0.1", "port": broker.port, "version": version}
        )
        eventually(lambda: {"name": version, "trouble": None} in plant.server.get("/api/links"))
        with Client(broker.port, name="plug", clean=False) as device:
            switch_both_ways(plant, device, "tasmota", broker=version)
            device.subscribe("horn/#")

        calls = {state: {"topic": "horn/set", "payload": state} for state in ("on", "off")}
        plant.put("actuator", "horn", {"name": "horn", "broker": version, "armed": True, **calls})
        with Client(broker.port) as witness:
            witness.subscribe("horn/#")
            for state in ("on", "off"):
                plant.by_hand("horn", state)
                assert witness.next().payload.decode() == state
                eventually(lambda state=state: plant.shows("horn", state=state))
        with Client(broker.port, name="plug", clean=False) as device:
            device.publish("horn/mark", "")
            assert ("horn/set", "on") not in device.until("horn/mark")
        for entry in ("actuator/horn", "broker/own"):
            plant.server.http.delete(f"/api/settings/{entry}").raise_for_status()


def test_a_modbus_coil_and_register_are_written_and_read_back(plant):
    with background_loop() as run:
        modbus = run(serve(ModbusTcpServer, [unit(1, 0)], address=("127.0.0.1", 0)))
        place = {"host": "127.0.0.1", "port": modbus.transport.sockets[0].getsockname()[1]}
        outputs = {"coil": {"address": 2}, "register": {"address": 0, "table": "holding", "on": 256}}
        for name, output in outputs.items():
            plant.put("actuator", name, {"name": name, "armed": True, "modbus": place | output})
        with ModbusTcpClient(**place) as client:
            for state, coil, register in (("on", True, 256), ("off", False, 0)):
                for name in outputs:
                    plant.by_hand(name, state)
                eventually(lambda state=state: all(plant.shows(name, state=state) for name in outputs))
                assert client.read_coils(2).bits[0] == coil
                assert client.read_holding_registers(0).registers == [register]
        plant.server.http.delete("/api/settings/actuator/register").raise_for_status()
        run(modbus.shutdown())
    plant.by_hand("coil", "on")
    eventually(lambda: plant.shows("coil", phase="failed"))
    plant.server.http.delete("/api/settings/actuator/coil").raise_for_status()
    plant.server.http.post("/api/actuators/coil/give-up")


URLS = {"on": {"url": "http://127.0.0.1/on"}, "off": {"url": "http://127.0.0.1/off"}}
TOPICS = {"on": {"topic": "a/on"}, "off": {"topic": "a/off"}}


def test_an_interlock_over_mqtt_needs_the_state_read_back():
    pair = [{"name": "a", **TOPICS}, {"name": "b", **URLS, "interlock": ["a"]}]
    with pytest.raises(InputError, match="needs `state`"):
        check_brokers([decode_settings(one, ActuatorSettings) for one in pair], [])


@pytest.mark.parametrize(
    ("section", "entry", "said"),
    [
        ("actuator", {"name": "a"}, "needs one of"),
        ("actuator", {"name": "a", **URLS, "off": URLS["on"]}, "toggle"),
        ("actuator", {"name": "a", **TOPICS, "state": TOPICS["on"]}, "confirm itself"),
        ("actuator", {"name": "a", **URLS, "off": {"topic": "a/#"}}, "can't be published to"),
        ("actuator", {"name": "a", **URLS, "min_on": "2h", "max_run": "1h"}, "longer than `max_run`"),
        ("actuator", {"name": "a", **URLS, "interlock": ["b"]}, "no such actuator"),
        ("actuator", {"name": "a", "preset": "tasmota", "device": "a", "broker": "b"}, "no such broker"),
        ("response", {"rule": "Nothing", "switch": "nobody"}, "no such actuator"),
        ("response", {"switch": "nobody"}, "exactly one of"),
    ],
)
def test_settings_that_can_not_work_are_refused(server, section, entry, said):
    assert said in refusal(server, section, **entry)
