import json

import pytest

from tests.support.dialects import NOW_S, Rig
from vedette.formats.dialects import topic_device


@pytest.mark.parametrize(
    ("topic", "payload", "readings"),
    [
        ("freezer/temperature", "1", {("freezer", "temperature"): 1}),
        ("farm/barn/temperature", "1", {("farm/barn", "temperature"): 1}),
        ("sensors/lathe/motor/rpm", "1", {("lathe", "motor.rpm"): 1}),
        ("devices/pump/telemetry", '{"flow":1}', {("pump", "flow"): 1}),
        ("sensors/pump/status", "1", {("pump", "status"): 1}),
        ("sensors/data", '[{"device":"a","x":1},{"device":"b","x":2}]', {("a", "x"): 1, ("b", "x"): 2}),
        ("tank", "1", {("tank", "value"): 1}),
        (
            "sensors/a/probes",
            '[{"id":7,"c":1},{"id":9,"c":2}]',
            {("a", "probes.0.c"): 1, ("a", "probes.1.c"): 2},
        ),
        ("zigbee2mqtt/hall/temperature", "1", {("hall", "temperature"): 1}),
        ("home/z2m/hall", '{"contact":true,"update":{"installed_version":3}}', {("hall", "contact"): 1}),
        ("stat/plug/STATUS10", '{"StatusSNS":{"ENERGY":{"Power":1}}}', {("plug", "ENERGY.Power"): 1}),
        ("stat/plug/RESULT", '{"TelePeriod":300}', {}),
        ("barn/attic/binary_sensor/door/state", "ON", {("barn/attic", "door"): 1}),
        ("attic/text_sensor/code/state", "1234", {}),
        ("shellies/ht/sensor/temperature", "1", {("ht", "sensor.temperature"): 1}),
        ("ht/status/temperature:0", '{"id":0,"tC":1}', {("ht", "temperature:0.tC"): 1}),
        ("ht/status/sys", '{"ram_free":9,"uptime":1}', {("ht", "sys.uptime"): 1}),
        ("ht/events/rpc", '{"method":"NotifyEvent","params":{"events":[{"id":0,"n":1}]}}', {}),
        (
            "sensors/a",
            '[{"n":"x","v":1},{"n":"y","v":2,"must_":1},{"n":"z","s":3}]',
            {("a", "x"): 1, ("a", "z"): 3},
        ),
    ],
)
def test_topics_name_the_device_and_the_metric(topic, payload, readings):
    assert Rig().send(topic, payload) == readings


@pytest.mark.parametrize(
    ("topic", "device"),
    [
        ("sensors/a/relay/set", "a"),
        ("a/cmd", "a"),
        ("a/relay/set", "a"),
        ("zigbee2mqtt/barn/fan/set/state", "barn/fan"),
        ("cmnd/a/POWER", "a"),
        ("a/cmnd/POWER", "a"),
        ("a/switch/pump/command", "a"),
        ("a/debug", "a"),
        ("shellies/a/relay/0/command", "a"),
        ("a/command/switch:0", "a"),
        ("a/rpc", "a"),
        ("v3/app@ttn/devices/a/down/push", "a"),
        ("application/1/device/a/command/down", "a"),
        ("v1/devices/me/attributes", None),
        ("v1/devices/me/rpc/request/1", None),
        ("vedette/0a1b2c3d/site/alerts", None),
        ("$SYS/broker/load", None),
        ("tasmota/discovery/AA/sensors", None),
        ("homeassistant/binary_sensor/vedette_problem/state", None),
    ],
)
def test_commands_and_the_like_are_neither_readings_nor_rejects(topic, device):
    rig = Rig()
    assert topic_device(topic) == device
    for payload in ("1", '{"x":1}'):
        assert rig.send(topic, payload, device=device or "a") == {}
        assert not rig.parsed.rejected


@pytest.mark.parametrize(
    ("topic", "payload", "online"),
    [
        ("a/status", "offline", False),
        ("a/online", "true", True),
        ("sensors/a/LWT", "Online", True),
        ("shellies/a/online", "false", False),
        ("zigbee2mqtt/a/availability", "online", True),
        ("v1/gateway/disconnect", '{"device":"a"}', False),
    ],
)
def test_availability_is_passed_on_unless_it_is_a_replay(topic, payload, online):
    rig = Rig()
    assert rig.send(topic, payload) == {}
    assert rig.parsed.availability == [("a", online)]
    rig.send(topic, payload, retained=True)
    assert rig.parsed.availability == []


def test_a_device_token_speaks_only_for_its_device():
    rig = Rig()
    assert rig.send("temperature", "1", device="a") == {("a", "temperature"): 1}
    assert rig.send("farm/a/motor/rpm", "1", device="a") == {("a", "motor.rpm"): 1}
    assert rig.send("v1/gateway/telemetry", '{"a":[{"x":1}],"b":[{"x":1}]}', device="a") == {("a", "x"): 1}
    for topic, payload in [("sensors/b/x", "1"), ("tele/b/LWT", "Offline"), ("a/x", '[{"bn":"b:","v":1}]')]:
        assert rig.send(topic, payload, device="a") == {}
        assert 'only write for the device "a"' in rig.reasons


def test_the_cache_that_zigbee2mqtt_republishes_is_no_reading():
    rig = Rig()
    for name in "ab":
        rig.send(f"zigbee2mqtt/{name}", '{"temperature":4,"state":"ON","linkquality":80}')
    rig.send("zigbee2mqtt/bridge/state", '{"state":"online"}')
    assert not rig.send("zigbee2mqtt/a", '{"temperature":4,"state":"ON","linkquality":null}', after_s=1)
    assert rig.send("zigbee2mqtt/b", '{"temperature":5,"state":"ON"}', after_s=1)
    assert rig.send("zigbee2mqtt/a", '{"temperature":4,"state":"ON"}', after_s=1)


def test_a_repeated_last_seen_is_no_reading():
    rig = Rig()
    sent = [json.dumps({"x": 1, "last_seen": seen_s * 1000}) for seen_s in (NOW_S, NOW_S, NOW_S + 100)]
    assert [bool(rig.send("zigbee2mqtt/a", payload)) for payload in sent] == [True, False, True]


def test_a_value_that_arrives_on_two_topics_counts_once():
    rig = Rig()
    event = '{"method":"NotifyStatus","params":{"switch:0":{"id":0,"apower":5}}}'
    for _ in range(2):
        assert rig.values(event, "a/events/rpc") == {"switch:0.apower": 5}
        whole = '{"id":0,"apower":5,"voltage":230}'
        assert rig.values(whole, "a/status/switch:0", after_s=0) == {"switch:0.voltage": 230}
    assert rig.values('{"POWER":"ON"}', "stat/b/RESULT") == {"POWER": 1}
    assert rig.values("ON", "stat/b/POWER", after_s=0) == {}


@pytest.mark.parametrize(
    ("topic", "payload", "units"),
    [
        ("tele/a/SENSOR", '{"SI":{"Temperature":70},"ENERGY":{"Power":[1]},"TempUnit":"F"}', ["°F", "W"]),
        (
            "a/status/switch:0",
            '{"apower":1,"aenergy":{"total":1},"temperature":{"tF":90}}',
            ["W", "Wh", "°F"],
        ),
        ("zigbee2mqtt/a", '{"temperature":1,"voltage":2900}', ["°C", ""]),
        ("sensors/a", '[{"n":"x","u":"Cel","v":1}]', ["°C"]),
    ],
)
def test_dialects_give_the_units_that_they_know(topic, payload, units):
    rig = Rig()
    rig.send(topic, payload)
    assert [series.unit for series in rig.index] == units


ENTITY = {"name": "Barn Air", "unit_of_meas": "°F", "dev_cla": "temperature"}


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("config", "topic", "payload"),
    [
        (ENTITY | {"~": "a/sensor", "stat_t": "~/air/state"}, "a/sensor/air/state", "70"),
        (
            ENTITY | {"state_topic": "zigbee2mqtt/a", "value_template": "{{ value_json.temperature }}"},
            "zigbee2mqtt/a",
            '{"temperature":70}',
        ),
        (
            {
                "stat_t": "homeassistant/sensor/a/state",
                "cmps": {"t": ENTITY | {"val_tpl": "{{ value_json['t'].air[0] | float(0) | round(1) }}"}},
            },
            "homeassistant/sensor/a/state",
            '{"t":{"air":[70]}}',
        ),
    ],
)
def test_discovery_gives_names_and_units_before_or_after_the_first_reading(config, topic, payload, first):
    rig = Rig()
    if not first:
        rig.send(topic, payload)
    rig.send("homeassistant/sensor/a/config", json.dumps(config | {"dev": {"name": "Barn"}}), retained=True)
    assert rig.send(topic, payload)
    assert [(series.name, series.unit) for series in rig.index] == [("Barn Air", "°F")]
    assert rig.index[0].device_class == "temperature"


def test_a_template_that_calculates_gives_no_unit():
    rig = Rig()
    config = {"stat_t": "sensors/box", "val_tpl": "{{ value_json.x | float / 1000 }}", "unit_of_meas": "kW"}
    rig.send("homeassistant/sensor/a/config", json.dumps(config))
    rig.values('{"x":1500}')
    assert rig.series("box", "x").unit == ""


def test_an_uplink_that_is_not_decoded_says_what_to_do():
    rig = Rig()
    rig.send("v3/app/devices/a/up", '{"uplink_message":{"frm_payload":"AQI="}}')
    assert "payload formatter" in rig.reasons


def test_a_retained_replay_is_no_reading():
    assert Rig().send("plant-room/sensor/return_temperature/state", "39.8", retained=True) == {}
