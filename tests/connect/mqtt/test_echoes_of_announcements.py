"""A stand-in for Home Assistant sends each announced sensor back to a real server, with only its id."""

import json
import re

import pytest

from tests.support.mqtt import Client
from tests.support.servers import ADMIN, eventually

pytestmark = pytest.mark.slow


def test_a_renamed_sensor_comes_back_once_and_no_more_follow(server):
    def devices():
        return {one["device"] for one in server.get("/api/series")}

    def stream(name):
        home.publish(f"homeassistant/binary_sensor/{name}/state", "off")

    def announced():
        config = json.loads(home.inbox.get(timeout=60).payload)
        assert config["default_entity_id"] == f"binary_sensor.{config['object_id']}"
        return re.sub(r"\W+", "_", config["object_id"].lower())

    with Client(server.mqtt_port, ADMIN) as home:
        assert home.subscribe("homeassistant/binary_sensor/+/config")
        stream(announced())
        for name in "la_vedette_door", "renamed":
            stream(name)
            own = announced()
            assert own == f"vedette_{name}_problem"
            stream(own)
        stream("last")  # Messages keep their order, so whatever came back is there before this is.
        eventually(lambda: "last" in devices())

    assert devices() == {"la_vedette_door", "renamed", "last"}
    assert server.log.count("binary_sensor.vedette_renamed_problem is not read") == 1
