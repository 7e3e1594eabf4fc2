"""A rename in Zigbee2MQTT, and the names that gateways' series had in 0.2.0, lose no history or rule."""

import asyncio
import json

import pytest

from tests.support.identities import SendingRig
from vedette.formats.dialects import Message

RULE = 'rule = [{ name = "Too warm", device = "freezer", metric = "temperature", above = -12 }]'


class Hub(SendingRig):
    def publish(self, topic, payload, **options):
        async def take():
            await self.site.messages.take(Message(topic, json.dumps(payload).encode(), **options))

        asyncio.run(take())
        self.site.application.renames.step()
        self.wait(60)

    def lists(self, **names):
        devices = [{"ieee_address": address, "friendly_name": name} for address, name in names.items()]
        self.publish("zigbee2mqtt/bridge/devices", devices, retained=True)

    def confirms(self, old, new, status="ok", **options):
        response = {"status": status, "data": {"from": old, "to": new, "homeassistant_rename": False}}
        self.publish("zigbee2mqtt/bridge/response/device/rename", response, **options)

    def reads(self, name, value):
        self.publish(f"zigbee2mqtt/{name}", {"temperature": value})

    def history(self, device, metric="temperature"):
        return self.stored(self.id_of(device, metric))


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path / "data", RULE)


def test_a_rename_is_followed_across_a_restart_and_back(hub):
    with hub.started():
        hub.lists(a="freezer")
        hub.reads("freezer", -18)
    with hub.started():
        hub.lists(a="chest")
        hub.reads("chest", -5)
        hub.confirms("freezer", "chest")
        assert list(hub.live_series()) == ["chest temperature"]
        assert hub.open_alerts("rule")
        hub.lists(a="freezer")
        hub.reads("freezer", -4)
        assert list(hub.live_series()) == ["freezer temperature"]
        assert hub.history("freezer") == [-18, -5, -4]


def test_a_rename_that_only_the_response_tells_of_is_followed(hub):
    with hub.started():
        hub.reads("freezer", -18)
        hub.lists(a="chest")
        hub.reads("chest", -17)
        hub.confirms("freezer", "chest", status="error")
        hub.confirms("freezer", "chest", device="chest")
        assert len(hub.live_series()) == 2
        hub.confirms("freezer", "chest")
        assert list(hub.live_series()) == ["chest temperature"]
        assert hub.history("freezer") == [-18, -17]


def test_a_sensor_that_takes_a_name_takes_its_place_and_never_shares_a_series(hub):
    with hub.started():
        hub.lists(a="freezer", b="b")
        hub.reads("freezer", -18)
        hub.reads("b", 20)
        hub.lists(a="spare", b="b")
        hub.lists(a="spare", b="freezer")
        hub.confirms("b", "freezer")
        hub.reads("freezer", -19)
        hub.reads("spare", 21)
        assert [hub.history(name) for name in ("freezer", "spare", "b")] == [[-18, -19], [21], [20]]


def test_a_former_name_passes_to_the_sensor_that_now_has_it(hub):
    with hub.started():
        hub.lists(a="freezer", b="shed")
        hub.reads("freezer", -18)
        hub.reads("shed", 9)
        hub.lists(a="north", b="shed")
        hub.lists(a="south", b="north")
        hub.reads("south", -19)
        hub.reads("north", 10)
        assert [hub.history(name) for name in ("freezer", "shed")] == [[-18, -19], [9, 10]]


@pytest.mark.parametrize(
    ("former", "topic", "payload", "name"),
    [
        (("omg", "BTtoMQTT.A4C1.tempc"), "home/omg/BTtoMQTT/A4C1", {"tempc": 9}, "A4C1 tempc"),
        (
            ("omg", "RTL_433toMQTT.Nexus.1.7.temperature_C"),
            "home/omg/RTL_433toMQTT/Nexus/1/7",
            {"model": "Nexus", "channel": 1, "id": 7, "temperature_C": 9},
            "Nexus/1/7 temperature_C",
        ),
        (
            ("zwave/shed/sensor_multilevel/endpoint_0", "Air_temperature.value"),
            "zwave/shed/sensor_multilevel/endpoint_0/Air_temperature",
            {"value": 9},
            "shed Air_temperature",
        ),
        (("zwave/shed/49/0", "Humidity"), "zwave/shed/49/0/Humidity", 9, "shed Humidity"),
        (("homie/dairy/probe", "temperature"), "homie/dairy/probe/temperature", 9, "dairy probe.temperature"),
    ],
)
def test_a_gateways_series_goes_on_from_its_former_name(tmp_path, former, topic, payload, name):
    rule = 'rule = [{{ name = "High", device = "{}", metric = "{}", above = 8 }}]'.format(*former)
    with Hub(tmp_path / "data", rule).started() as hub:
        hub.report(*former, 4)
        hub.publish(topic, payload)
        assert hub.history(*former) == [4, 9]
        assert list(hub.live_series()) == [name]
        assert hub.open_alerts("rule")
