"""A probe that is switched to Fahrenheit keeps its history, whichever way its readings come."""

import json

import pytest

from tests.support.dialects import Rig
from vedette.connect.home_assistant.entities import describe
from vedette.core.series import Series
from vedette.engine.screen import Screen
from vedette.formats.dialects import Message, read
from vedette.settings.site import SiteSettings


def publish(out, topic, payload):
    read(Message(topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode()), out)


def discovery(out, value, unit):
    config = {"state_topic": "sensors/box", "value_template": "{{ value_json.t }}", "unit_of_meas": unit}
    publish(out, "homeassistant/sensor/box/t/config", config)
    publish(out, "sensors/box", {"t": value})


def homie(out, value, unit):
    publish(out, "homie/box/probe/t/$unit", unit)
    publish(out, "homie/box/probe/t", str(value))


def senml(out, value, unit):
    publish(out, "sensors/box", [{"n": "t", "u": {"°C": "Cel"}.get(unit, unit), "v": value}])


def tasmota(out, value, unit):
    publish(out, "tele/box/SENSOR", {"DS18B20": {"Temperature": value}, "TempUnit": unit[1]})


def zwave(out, value, unit):
    topic = "zwave/box/sensor_multilevel/endpoint_0/Air_temperature"
    publish(out, topic, {"id": "4-49-0-Air temperature", "nodeId": 4, "unit": unit, "value": value})


def text(out, value, unit):
    """As a serial port or a polled address gives it."""
    out.add("box", {"t": f"{value} {unit}"})


def register(out, value, unit):
    """As Modbus gives it."""
    out.describe("box", "t", unit)
    out.add("box", {"t": value})


def home_assistant(out, value, unit):
    describe(out, Series("box", "sensor.t", unit=unit))
    out.add("box", {"sensor.t": value})


@pytest.mark.parametrize("send", [discovery, homie, senml, tasmota, zwave, text, register, home_assistant])
def test_a_switch_and_the_switch_back_are_converted(send):
    rig, stored = Rig(), []
    screen = Screen(rig.index, SiteSettings())
    for value, unit in (4, "°C"), (41, "°F"), (212, "°F"), (7, "°C"):
        send(rig.out, value, unit)
        batch = screen.apply(rig.out.drain()).batch
        stored += zip(batch.series.tolist(), batch.values.tolist(), strict=True)
    assert stored == [(0, 4), (0, 5), (0, 100), (0, 7)]
    assert [series.unit for _, series in rig.index.live()] == ["°C"]
