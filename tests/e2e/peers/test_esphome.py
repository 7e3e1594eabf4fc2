"""ESPHome's own command reads the manual's settings, and uses Vedette's broker with them.

No firmware runs: ESPHome has no MQTT on its platform for PCs.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.e2e.peers.programs import installed, running
from tests.support.mqtt import Client
from tests.support.servers import eventually

pytestmark = pytest.mark.peers

MANUAL = Path(__file__).parents[3] / "docs" / "actuators.md"
BOARD = """
esphome: {name: pond}
esp8266: {board: d1_mini}
mdns: {disabled: true}
"""


@pytest.fixture
def settings(server, tmp_path):
    lines = re.search(r"### ESPHome.*?```yaml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    lines = lines.replace("HOST", f"127.0.0.1\n  port: {server.mqtt_port}")
    lines = lines.replace("TOKEN", f'"{server.token("admin")}"')
    lines = lines.replace("wifi:\n", "wifi:\n  ssid: barn\n  password: a-long-password\n")
    (path := tmp_path / "pond.yaml").write_text(BOARD + lines)
    return path


def esphome(*arguments):
    return [installed("esphome/bin/esphome"), *arguments]


def test_with_the_manuals_lines_nothing_restarts_the_relay(settings):
    checked = subprocess.run(esphome("config", settings), capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    # It prints the defaults too, so this would show a timeout that the manual lacks.
    assert re.findall(r"reboot_timeout: (\w+)", checked.stdout) == ["0s"] * 3
    assert "restore_mode: ALWAYS_ON" in checked.stdout
    assert "topic: pond/status" in checked.stdout


def test_its_search_finds_a_device_and_adds_nothing(server, settings, tmp_path):
    log, environment = tmp_path / "log", os.environ | {"PYTHONUNBUFFERED": "1"}
    with Client(server.mqtt_port, server.token("device", "pond")) as device:
        assert device.subscribe("esphome/discover")
        with running(esphome("discover", settings), log, lambda: not device.inbox.empty(), env=environment):
            device.publish("esphome/discover/pond", '{"name": "pond", "ip": "127.0.0.1", "port": 6053}')
            eventually(lambda: '"port": 6053' in log.read_text())
    assert server.get("/api/series") == server.get("/api/rejects") == []
