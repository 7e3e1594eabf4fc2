"""Motors and dimmers on real wires: stand-ins for firmware on both brokers, HTTP, and pymodbus's server."""

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer

from tests.support.modbus import serve, unit
from tests.support.mqtt import Client, Mosquitto
from tests.support.relays import HttpRelays
from tests.support.servers import eventually
from vedette.core.settings import decode_settings
from vedette.core.times import MINUTE
from vedette.features.actuators.wires.answers import Scale
from vedette.features.actuators.wires.presets import topics_of
from vedette.features.actuators.wires.settings import ActuatorSettings

# The commands for 40% and for 0%, and where and how the device says that it is there.
FIRMWARE = {
    "tasmota motor": (
        ["cmnd/d/ShutterPosition1 40", "cmnd/d/ShutterPosition1 0"],
        "stat/d/RESULT",
        ['{"Shutter1":{"Position":41,"Direction":0,"Target":40}}', '{"Shutter1":{"Position":0}}'],
    ),
    "tasmota dimmer": (
        ["cmnd/d/Dimmer 40", "cmnd/d/POWER OFF"],
        "stat/d/RESULT",
        ['{"POWER":"ON","Dimmer":40}', '{"POWER":"OFF"}'],
    ),
    "shelly motor": (
        ["d/command/cover:0 pos,40", "d/command/cover:0 pos,0"],
        "d/status/cover:0",
        ['{"state":"stopped","current_pos":40}', '{"state":"closed","current_pos":0}'],
    ),
    "shelly dimmer": (
        ["d/command/light:0 set,true,40", "d/command/light:0 set,false"],
        "d/status/light:0",
        ['{"output":true,"brightness":40}', '{"output":false,"brightness":40}'],
    ),
    "shelly-gen1 motor": (
        ["shellies/d/roller/0/command/pos 40", "shellies/d/roller/0/command/pos 0"],
        "shellies/d/roller/0/pos",
        ["40", "0"],
    ),
    "shelly-gen1 dimmer": (
        ['shellies/d/light/0/set {"turn":"on","brightness":40}', 'shellies/d/light/0/set {"turn":"off"}'],
        "shellies/d/light/0/status",
        ['{"ison":true,"brightness":40}', '{"ison":false,"brightness":40}'],
    ),
    "zigbee2mqtt motor": (
        ['zigbee2mqtt/d/set {"position":40}', 'zigbee2mqtt/d/set {"position":0}'],
        "zigbee2mqtt/d",
        ['{"state":"OPEN","position":40}', '{"state":"CLOSE","position":0}'],
    ),
    "zigbee2mqtt dimmer": (
        ['zigbee2mqtt/d/set {"state":"ON","brightness":102}', 'zigbee2mqtt/d/set {"state":"OFF"}'],
        "zigbee2mqtt/d",
        ['{"state":"ON","brightness":102}', '{"state":"OFF","brightness":102}'],
    ),
    "esphome motor": (
        ["d/cover/roof/position/command 40", "d/cover/roof/position/command 0"],
        "d/cover/roof/position/state",
        ["40", "0"],
    ),
    "esphome dimmer": (
        ['d/light/roof/command {"state":"ON","brightness":102}', 'd/light/roof/command {"state":"OFF"}'],
        "d/light/roof/state",
        ['{"state":"ON","brightness":102}', '{"state":"OFF","brightness":102}'],
    ),
}


def entry(firmware, **more):
    preset, kind = firmware.split()
    channel = {"channel": "Roof"} if preset == "esphome" else {}
    return {"preset": preset, "kind": kind, "device": "d", "travel": "1m", "timeout": "1m", **channel, **more}


def move_there_and_back(bench, device, firmware, **more):
    commands, topic, answers = FIRMWARE[firmware]
    assert all(device.subscribe(command.split()[0]) for command in commands)
    bench.configure(entry(firmware, **more))
    for position, command, answer in zip((40, 0), commands, answers, strict=True):
        bench.actuators.override("relay", position, "owner")
        message = device.first(lambda one, command=command: f"{one.topic} {one.payload.decode()}" == command)
        assert not message.retain and bench.status().phase == "switching"
        device.publish(topic, answer)
        bench.until_known(position)
    bench.configure()


@pytest.mark.slow
def test_each_preset_is_moved_and_read_back_with_the_devices_own_token(bench):
    for firmware in FIRMWARE:
        with Client(bench.port, bench.token("device", "d")) as device:
            move_there_and_back(bench, device, firmware)


@pytest.mark.slow
def test_each_preset_is_moved_and_read_back_through_mosquitto(bench, tmp_path):
    with Mosquitto(tmp_path) as broker:
        bench.link(broker.port)
        for firmware in FIRMWARE:
            with Client(broker.port) as device:
                move_there_and_back(bench, device, firmware, broker="own")


@pytest.mark.slow
def test_a_writers_token_moves_none(bench):
    with (
        Client(bench.port, bench.token("viewer")) as witness,
        Client(bench.port, bench.token("writer")) as writer,
    ):
        witness.subscribe("#")
        for firmware, (commands, _, _) in FIRMWARE.items():
            bench.configure(entry(firmware))
            writer.publish(topic := commands[0].split()[0], "99")
            writer.publish("cmnd/other/POWER", "ON")
            assert (topic, "99") not in witness.until("cmnd/other/POWER")


@pytest.mark.parametrize(
    ("firmware", "answer"),
    [
        ("shelly-gen1 motor", b"-1"),  # It is not calibrated.
        ("shelly motor", b'{"current_pos":null}'),
        ("tasmota motor", b'{"Shutter2":{"Position":40}}'),
        ("tasmota dimmer", b'{"Dimmer":40}'),
        *(("esphome motor", answer) for answer in (b"nan", b"inf", b"101", b"open", b"", b"\xff")),
    ],
)
def test_an_answer_without_a_position_confirms_nothing(firmware, answer):
    assert topics_of(decode_settings(entry(firmware, name="a"), ActuatorSettings)).read(answer) is None


@pytest.mark.parametrize("scale", [Scale(), Scale(0, 1), Scale(170, 10), Scale(4, 20), Scale(0, 65535)])
def test_every_position_survives_a_devices_scale(scale):
    assert [scale.position(scale.text(position)) for position in range(101)] == list(range(101))


def test_a_motor_behind_urls_is_followed_on_its_way_and_a_jam_is_told(bench):
    with HttpRelays() as motors:
        bench.configure(motors.motor("relay", scale=[0, 1000], travel="1h", timeout="1s"))
        motors.stuck.add("relay")
        bench.actuators.override("relay", 40, "owner")
        eventually(lambda: "400" in motors.got["relay"])
        motors.at["relay"] = 250
        eventually(lambda: bench.status().reported == 25)
        assert bench.status().position is None
        eventually(lambda: bench.skip(10 * MINUTE) or (bench.status() and bench.alerts()))
        motors.at["relay"] = 390
        eventually(lambda: bench.status().position == 40 and not bench.alerts())


def test_a_modbus_valve_is_confirmed_by_its_feedback_and_not_by_its_set_point(bench):
    modbus = bench.run(serve(ModbusTcpServer, [unit(1, 0)], address=("127.0.0.1", 0)))
    place = {"host": "127.0.0.1", "port": modbus.transport.sockets[0].getsockname()[1]}
    output = place | {"address": 0, "table": "holding"}
    valve = {"kind": "motor", "travel": "1h", "scale": [0, 10000], "timeout": "1m"}
    bench.configure(valve | {"modbus": output | {"feedback": {"address": 1, "table": "holding"}}})
    with ModbusTcpClient(**place) as client:
        bench.actuators.override("relay", 40, "owner")
        eventually(lambda: client.read_holding_registers(0).registers == [4000])
        eventually(lambda: (bench.status().phase, bench.status().reported) == ("switching", 0))
        client.write_register(1, 3950)
        bench.until_known(40)
        client.write_register(1, 65535)
        assert "off its scale" in bench.look()
    assert not decode_settings(valve | {"name": "a", "modbus": output}, ActuatorSettings).reads_back
    bench.run(modbus.shutdown())
