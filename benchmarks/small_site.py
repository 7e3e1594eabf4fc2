"""A small site: 200 devices that each report every 10 s, beside InfluxDB.

A real server is watched in real time, with a day's readings in store and a limit on every series. What it
writes is counted by the operating system. Archiving and snapshots seldom come round in that time, so some
hours of shared commits are also run in simulated time.
"""

import asyncio
import random
import time
from contextlib import AsyncExitStack, closing
from functools import partial

import numpy as np
import psutil

from benchmarks.load import EVERY_S, as_lines, posts, readings, send_all
from benchmarks.measure import cpu_seconds, report, sensor_values
from benchmarks.peers import WRITE, Vedette, installed
from tests.support.databases import InfluxDB
from tests.support.folders import scratch
from tests.support.mqtt import connect_packet, publish_packet
from tests.support.servers import ADMIN
from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.times import DAY, SECOND
from vedette.detect.rules.settings import Rule
from vedette.store.folder import Folder
from vedette.store.group_commit import PATIENCE_S

SERIES, ROUNDS, SIMULATED_HOURS = 200, 4, 3
DAY_S = DAY // SECOND
DAY_ROWS = DAY_S // EVERY_S
LIMIT = {"name": "warm", "metric": "air.heat", "above": 200}


async def connect(stack, port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    stack.enter_context(closing(writer))
    return reader, writer


async def over_http(server, stack, devices):
    """Return what sends the devices' values in one request, on a connection that stays open."""
    reader, writer = await connect(stack, server.port)

    async def send(values):
        lines = "\n".join(f"air,device=sensor-{one} heat={values[one]}" for one in devices)
        writer.write(posts(WRITE, [lines.encode()])[0])
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")

    return send


async def on_new_connections(server, _, devices):
    async def send(values):
        async with AsyncExitStack() as stack:
            await (await over_http(server, stack, devices))(values)

    return send


async def over_mqtt(qos, server, stack, devices):
    async def send(values):
        topic, payload = f"sensors/sensor-{devices[0]}/air.heat", str(values[devices[0]]).encode()
        writer.write(publish_packet(topic, payload, qos, qos))
        assert await reader.readexactly(4 * qos) == b"\x40\2\0\1" * qos

    reader, writer = await connect(stack, server.mqtt_port)
    writer.write(connect_packet(ADMIN, f"sensor-{devices[0]}"))
    assert await reader.readexactly(4) == b"\x20\2\0\0"
    return send


async def watch(server, sender, per_sender):
    """Each sender keeps to a moment of its own. All have one address and one token, as behind a router."""
    values, waits_s = sensor_values(1 + ROUNDS, SERIES, EVERY_S), []
    moments, process = random.Random(0), psutil.Process(server.process.pid)

    async def keep_sending(send, first_s):
        for number, row in enumerate(values):
            await asyncio.sleep(first_s + number * EVERY_S - time.monotonic())
            sent_s = time.monotonic()
            await send(row)
            waits_s.append(time.monotonic() - sent_s)

    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        starts = range(0, SERIES, per_sender)
        sends = [await sender(server, stack, range(start, start + per_sender)) for start in starts]
        for send in sends:
            group.create_task(keep_sending(send, time.monotonic() + moments.uniform(0, EVERY_S)))
        await asyncio.sleep(EVERY_S)  # In the first round, the early warnings meet the series.
        cpu_before, bytes_before = cpu_seconds(server.process), process.io_counters().write_bytes
        await asyncio.sleep(span_s := ROUNDS * EVERY_S)
        share = (cpu_seconds(server.process) - cpu_before) / span_s
        written = (process.io_counters().write_bytes - bytes_before) * DAY_S / span_s
    return f"{share:.1%} of a core, {written / 1e6:,.0f} MB a day, {max(waits_s) * 1000:,.0f} ms at most"


def in_real_time(kind, ways):
    with scratch() as folder, kind(folder / "data") as server:
        send_all(server.port, posts(WRITE, as_lines(readings(DAY_ROWS, SERIES), 10_000)), 1)
        if kind is Vedette:
            server.http.put("/api/settings/rule/warm", json=LIMIT).raise_for_status()
        server.settle()
        for what, sender, per_sender in ways:
            report(f"{kind.name}, {what}", asyncio.run(watch(server, sender, per_sender)))
        report(f"{kind.name}, memory", f"{psutil.Process(server.process.pid).memory_info().rss / 1e6:.0f} MB")


def written_in_a_day(per_commit):
    now_ns, rows = time.time_ns(), DAY_ROWS * SIMULATED_HOURS // 24
    values = sensor_values(rows, SERIES, EVERY_S).ravel()
    with scratch() as folder, open_site(Folder(folder / "data"), lambda: now_ns) as site:
        site.configure(SiteSettings(rules=(Rule(**LIMIT),)))
        ids = [site.store.series.add(Series(f"sensor-{one}", "air.heat")) for one in range(SERIES)]
        ids, step_ns = np.tile(ids, rows), EVERY_S * SECOND // SERIES
        late_ns = np.random.default_rng(0).integers(0, step_ns, len(ids))
        times_ns = (now_ns + step_ns * np.arange(len(ids)) + late_ns) // 1000 * 1000
        before = psutil.Process().io_counters().write_bytes
        for start in range(0, len(ids), per_commit):
            now_ns += step_ns * per_commit
            part = slice(start, start + per_commit)
            site.intake.submit(Parsed(Batch.of(ids[part], times_ns[part], values[part])), "bench").result()
            site.catch_up()
        return (psutil.Process().io_counters().write_bytes - before) * 24 / SIMULATED_HOURS


HTTP = [
    ("in one request", over_http, SERIES),
    ("in a request each, on a new connection", on_new_connections, 1),
    ("in a request each, on a connection that stays open", over_http, 1),
]
MQTT = [(f"in an MQTT message each, at QoS {qos}", partial(over_mqtt, qos), 1) for qos in (0, 1)]


def main():
    in_real_time(Vedette, HTTP + MQTT)
    for peer in installed(InfluxDB):
        in_real_time(peer, HTTP)
    written = written_in_a_day(round(SERIES * PATIENCE_S / EVERY_S))
    report(f"simulated, with a commit every {PATIENCE_S} s", f"{written / 1e6:,.0f} MB a day")
