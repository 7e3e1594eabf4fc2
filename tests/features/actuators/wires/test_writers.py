"""A writer's token can neither speak for an armed actuator nor reach it by another name."""

import pytest

from tests.features.actuators.wires.bench import FIRMWARE, Bench, Plug, entry
from tests.support.mqtt import Client
from tests.support.servers import eventually
from vedette.features.actuators.switching.positions import OFF, ON

pytestmark = pytest.mark.slow


def pose_as(plug, writer, firmware):
    """Listen as the plug does, and say that it is off and offline."""
    _, patterns, _, will = FIRMWARE[firmware]
    for pattern in patterns.replace("@", "plug").split():
        writer.subscribe(pattern)
    writer.publish(plug.topic, plug.words[False], retain=True)
    if will:
        writer.publish(will[0].replace("@", "plug"), will[1])


@pytest.mark.parametrize("role", [pytest.param("device", marks=pytest.mark.slow), "writer"])
@pytest.mark.parametrize("firmware", FIRMWARE)
def test_a_writer_can_not_release_an_interlock(bench, firmware, role):
    with (
        Plug(bench.port, bench.token(role, "plug" if role == "device" else None), firmware) as heater,
        Plug(bench.port, bench.token("device", "cooler"), "tasmota", "cooler") as cooler,
        Client(bench.port, bench.token("writer")) as writer,
    ):
        bench.configure(entry(firmware), entry("tasmota", "cooler", name="cooler", interlock=["relay"]))
        bench.switch(ON)
        heater.hangs = True
        bench.actuators.override("relay", OFF, "owner")
        bench.actuators.override("cooler", ON, "owner")
        pose_as(heater, writer, firmware)
        assert bench.status("cooler").hindrance == "It waits for relay to be off."
        assert heater.on and not cooler.on and "offline" not in bench.status().doubt
        heater.hangs = False
        eventually(lambda: cooler.on)
        assert not heater.on


def test_a_writer_is_not_believed_before_the_device_has_spoken(bench):
    bench.configure(entry("tasmota"))
    with Client(bench.port, bench.token("writer")) as writer:
        writer.publish("stat/plug/POWER", "OFF")
        assert bench.status().position is None
        with Client(bench.port, bench.token("device", "plug")) as silent_plug:
            silent_plug.subscribe("cmnd/plug/#")
            writer.subscribe("cmnd/plug/#")
            writer.publish("stat/plug/POWER", "OFF")
            assert bench.status().position is None


def test_the_owner_is_kept_across_a_restart_until_its_token_is_revoked(tmp_path):
    bench = Bench(tmp_path)
    with bench.started():
        first, second = bench.token("writer"), bench.token("writer")
        with Plug(bench.port, first, "tasmota"):
            bench.configure(entry("tasmota"))
            bench.until_known(OFF)
    with bench.started():
        bench.configure(entry("tasmota"))
        with Plug(bench.port, second, "tasmota") as plug:
            plug.publish(plug.topic, "OFF")
            assert bench.status().position is None
            bench.site.store.tokens.revoke(bench.actuators.token_of("relay"))
            bench.until_known(OFF)


@pytest.mark.parametrize(
    ("firmware", "alias"), [("tasmota", "cmnd/tasmotas/POWER"), ("zigbee2mqtt", "zigbee2mqtt/group/set")]
)
def test_a_writer_can_not_switch_it_through_a_group(bench, firmware, alias):
    with (
        Plug(bench.port, bench.token("writer"), firmware) as plug,
        Client(bench.port, bench.token("writer")) as lamp,
        Client(bench.port, bench.token("writer")) as writer,
    ):
        bench.configure(entry(firmware))
        bench.until_known(OFF)
        writer.publish(alias, "ON", retain=True)
        for client in (plug, lamp):
            client.subscribe(alias)
        writer.publish(alias, "ON")
        assert [lamp.next().payload, lamp.next().payload] == [b"ON", b"ON"]
        plug.until_asked(2)
        assert (alias, "ON") not in plug.got
