"""A real rtl_433 decodes a simulated radio signal, and sends it by MQTT and as line protocol.

With `-y` or a file it exits before it has sent anything, so the signal comes from a stand-in for `rtl_tcp`.
"""

import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest

from tests.e2e.peers.programs import running
from tests.support.deadlines import within
from tests.support.mqtt import program

pytestmark = pytest.mark.peers

MICROSECONDS_A_SAMPLE = 4


def signal(id_, celsius, humidity):
    """Return a second of samples with the message of a Nexus thermometer on its first channel."""
    bits = f"{id_:08b}1000{round(celsius * 10) & 0xFFF:012b}1111{humidity:08b}"
    gaps_us = [*(2000 if bit == "1" else 1000 for bit in bits), 4000] * 4
    spans_us = [100_000, *(span for gap in gaps_us for span in (500, gap)), 700_000]
    carrier = np.repeat(np.arange(len(spans_us)) % 2, np.array(spans_us) // MICROSECONDS_A_SAMPLE)
    noise = np.random.default_rng(0).normal(128, 1, (len(carrier), 2))
    return (noise + np.outer(carrier, [100, 0])).astype(np.uint8).tobytes()


@contextmanager
def receiver(folder, output):
    """Give the socket to which the samples go."""
    with socket.create_server(("127.0.0.1", 0)) as radio:
        radio.settimeout(60)
        source = f"rtl_tcp:127.0.0.1:{radio.getsockname()[1]}"
        start = [program("rtl_433"), "-c", "/dev/null", "-d", source, "-R", "19", "-F", output]
        with running(start, folder / "log"), radio.accept()[0] as air:
            air.sendall(b"RTL0" + bytes(8))
            yield air


def hear(air, server):
    """Send both sensors' messages until all their series are there, and return those of the temperatures."""
    time.sleep(1)  # Its times are whole seconds, which must tell these readings from earlier ones.
    start_s = int(time.time())
    for _ in within(60):
        air.sendall(signal(181, -18.5, 45) + signal(7, 4.5, 80))
        found = [one for one in server.get("/api/series") if (one["last_time"] or 0) >= start_s]
        if len(found) >= 6:
            break
    assert sorted(one["last_value"] for one in found) == [-18.5, 1, 1, 4.5, 45, 80]
    assert server.get("/api/rejects") == []
    return sorted((one for one in found if one["unit"] == "°C"), key=lambda one: one["last_value"])


def test_by_mqtt_each_sensor_is_a_device(server, tmp_path):
    with receiver(tmp_path, f"mqtt://127.0.0.1:{server.mqtt_port},user={server.token('writer')}") as air:
        found = hear(air, server)
    assert [one["device"].partition("/devices/")[2] for one in found] == ["Nexus-TH/1/181", "Nexus-TH/1/7"]


@pytest.mark.parametrize(
    "path", ["write?db=radio&u=radio&p={}", "api/v2/write?org=home&bucket=radio,token={}"]
)
def test_as_line_protocol_tags_tell_a_models_sensors_apart(server, tmp_path, path):
    with receiver(tmp_path, f"influx://127.0.0.1:{server.port}/{path.format(server.token('writer'))}") as air:
        found = hear(air, server)
    assert [one["tags"] for one in found] == [{"channel": "1", "id": "181"}, {"channel": "1", "id": "7"}]
