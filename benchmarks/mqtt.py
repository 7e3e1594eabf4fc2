"""MQTT: JSON messages at QoS 1 from 1,000 devices. The devices and Mosquitto run on the same cores."""

import asyncio
import time
from contextlib import contextmanager, suppress

import psutil

from benchmarks.measure import cpu_seconds, report, sensor_values
from tests.support.folders import scratch
from tests.support.mqtt import Mosquitto, connect_packet, packet, publish_packet
from tests.support.mqtt_steps import Stepper
from tests.support.servers import ADMIN, Server, eventually

DEVICES = 1000
IN_FLIGHT = 10


class Fleet:
    """Bare clients, which leave the cores to the server. Each has a connection and a command subscription."""

    def __init__(self, port, tokens, each):
        self._port, self._tokens = port, tokens
        self.acknowledged = [0] * DEVICES
        self.total = DEVICES * each
        heat = sensor_values(each, DEVICES, every_s=10)
        self._messages = [
            [
                publish_packet(
                    f"sensors/d{device}", b'{"heat":%.2f,"count":%d}' % (heat[n, device], n), n + 1
                )
                for n in range(each)
            ]
            for device in range(DEVICES)
        ]

    def run(self, halfway=None):
        """Gives the seconds that connecting took, and the time when sending began."""
        return asyncio.run(self._run(halfway))

    async def _run(self, halfway):
        started = time.perf_counter()
        streams = []
        for first in range(0, DEVICES, 50):  # Mosquitto's backlog of connections is 100.
            streams += await asyncio.gather(*map(self._connect, range(first, first + 50)))
        connected = time.perf_counter()
        sending = asyncio.gather(*(self._send(device, *stream) for device, stream in enumerate(streams)))
        if halfway:
            while sum(self.acknowledged) < self.total / 2:
                await asyncio.sleep(0.01)
            halfway()
        await sending
        return connected - started, connected

    async def _connect(self, device):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(connect_packet(self._tokens[device], f"d{device}"))
        writer.write(packet(0x82, b"\0\1", f"cmnd/d{device}/#", b"\1"))
        assert await reader.readexactly(9) == b"\x20\2\0\0\x90\3\0\1\1"
        return reader, writer

    async def _send(self, device, reader, writer):
        messages = self._messages[device]
        with suppress(OSError, EOFError):
            for first in range(0, len(messages), IN_FLIGHT):
                burst = messages[first : first + IN_FLIGHT]
                writer.write(b"".join(burst))
                await reader.readexactly(4 * len(burst))
                self.acknowledged[device] += len(burst)
        writer.close()


@contextmanager
def embedded(each):
    with scratch() as folder, Server(folder / "data") as server:
        yield server, Fleet(server.mqtt_port, [server.token("device", f"d{n}") for n in range(DEVICES)], each)


@contextmanager
def from_mosquitto(each, version="5"):
    with scratch() as folder, Mosquitto(folder, "allow_anonymous true", "max_queued_messages 0") as broker:
        config = folder / "vedette.toml"
        config.write_text(
            f'[[broker]]\nhost = "127.0.0.1"\nport = {broker.port}\n'
            f'version = "{version}"\ntopics = ["sensors/#"]'
        )
        with Server(folder / "data", "--config", config) as server:
            eventually(lambda: server.get("/api/links")[0]["trouble"] is None)
            yield server, Fleet(broker.port, ["anyone"] * DEVICES, each)


def stored(server):
    return sum(each["count"] for each in server.get("/api/series", limit=2 * DEVICES)) // 2


def speed(what, server, fleet):
    cpu_before = cpu_seconds(server.process)
    connecting_s, started = fleet.run()
    while stored(server) < fleet.total:
        time.sleep(0.5)
    server.settle()
    taken, cpu = time.perf_counter() - started, cpu_seconds(server.process) - cpu_before
    memory = psutil.Process(server.process.pid).memory_info().rss
    report(
        f"{what}, {fleet.total:,} messages",
        f"{fleet.total / taken:,.0f}/s stored and scored, "
        f"{fleet.total / cpu:,.0f} per CPU s, {memory / 1e6:,.0f} MB",
    )
    report(f"    {DEVICES:,} devices connected and subscribed in", f"{connecting_s:.1f} s")


def losses(what, server, fleet):
    fleet.run(halfway=server.kill)
    server.start()
    count = -1
    while count < (count := stored(server)):
        time.sleep(2)
    lost = repeated = 0
    for device, acknowledged in enumerate(fleet.acknowledged):
        counts = server.readings(f"d{device}", "count")["values"] if acknowledged else []
        lost += len(set(range(acknowledged)) - set(counts))
        repeated += len(counts) - len(set(counts))
    report(
        f"{what}, server killed halfway",
        f"{lost:,} of {sum(fleet.acknowledged):,} acknowledged messages lost, {repeated:,} stored twice",
    )


def wear(server, qos, retain, seconds):
    """Bytes written for each message, while 200 sensors send a new value every ten seconds."""
    client, process = Stepper(server.mqtt_port, ADMIN, version=4), psutil.Process(server.process.pid)
    heat = sensor_values(seconds // 10, 200, every_s=10).ravel()
    before, started = process.io_counters().write_bytes, time.monotonic()
    for n, value in enumerate(heat):
        time.sleep(max(0, started + n / 20 - time.monotonic()))
        client.publish(f"room-{n % 200}/sensor/heat/state", b"%.3f" % value, qos, retain)
    client.leave()
    return (process.io_counters().write_bytes - before) / len(heat)


def retaining():
    with scratch() as folder, Server(folder / "data") as server:
        wear(server, 0, True, 20)  # This makes the series, and uses up the saves that a quiet broker has.
        for qos, seconds in [(0, 30), (1, 20)]:
            retained, plain = (wear(server, qos, retain, seconds) for retain in (True, False))
            report(
                f"written for a message at QoS {qos}", f"{plain:,.0f} bytes, or {retained:,.0f} if retained"
            )


def main():
    retaining()
    for measure, what, setting in [
        (speed, "embedded broker", embedded(each=200)),
        (speed, "from Mosquitto, MQTT 5", from_mosquitto(each=400)),
        (speed, "from Mosquitto, MQTT 3.1.1", from_mosquitto(each=100, version="3.1.1")),
        (losses, "embedded broker", embedded(each=100)),
        (losses, "from Mosquitto", from_mosquitto(each=100)),
    ]:
        with setting as (server, fleet):
            measure(what, server, fleet)
