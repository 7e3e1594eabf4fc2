"""The server, over HTTP. The client runs on the same cores."""

import asyncio
import json
import time
from functools import partial

import numpy as np
import polars as pl
import psutil

from benchmarks.measure import cpu_seconds, report, scratch, seconds, sensor_values
from tests.servers import ADMIN, Server

EVERY_S = 10


def readings(rows, series):
    start_s = int(time.time()) - EVERY_S * rows
    return pl.DataFrame(
        {
            "device": np.tile(np.arange(series), rows),
            "value": sensor_values(rows, series, EVERY_S).ravel(),
            "time": np.repeat(start_s + EVERY_S * np.arange(rows), series),
        }
    ).with_columns(device=pl.format("sensor-{}", "device"))


def as_lines(table, per_request):
    lines = table.select(pl.format("air,device={} heat={} {}", "device", "value", "time")).to_series()
    return [
        "\n".join(lines[start : start + per_request].to_list()).encode()
        for start in range(0, len(lines), per_request)
    ]


def as_json(table, per_request):
    table = table.with_columns(metric=pl.lit("air.heat"))
    return [json.dumps(part.to_dicts()).encode() for part in table.iter_slices(per_request)]


async def post_all(port, path, bodies, connections):
    """A bare client, which leaves the cores to the server. It sends again what was answered with 503."""
    head = f"POST {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {ADMIN}\r\n".encode()
    waiting = iter(bodies)

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in waiting:
            while True:
                writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
                reply = await reader.readuntil(b"\r\n\r\n")
                if reply.startswith(b"HTTP/1.1 204"):
                    break
                assert reply.startswith(b"HTTP/1.1 503"), reply
                await reader.readuntil(b"}")
                await asyncio.sleep(0.05)
        writer.close()

    await asyncio.gather(*(connection() for _ in range(connections)))


def ingest(server, what, path, bodies, count, connections):
    cpu_before, started = cpu_seconds(server.process), time.perf_counter()
    asyncio.run(post_all(server.port, path, bodies, connections))
    server.settle()
    taken, cpu = time.perf_counter() - started, cpu_seconds(server.process) - cpu_before
    memory = psutil.Process(server.process.pid).memory_info().rss
    report(
        what,
        f"{count / taken:,.0f}/s stored and scored, {count / cpu:,.0f} per CPU s, {memory / 1e6:,.0f} MB",
    )


def main():
    write = "/api/v2/write?precision=s"
    for rows, series in [(2000, 1000), (20_000, 1000), (200, 100_000)]:
        with scratch() as folder, Server(folder / "data") as server:
            table, size = readings(rows, series), f"{rows * series / 1e6:.0f} M readings of {series:,} series"
            ingest(
                server, f"line protocol, {size}", write, as_lines(table, 10_000), len(table), connections=4
            )
            for what, action in [
                ("the first 1,000 series", partial(server.get, "/api/series")),
                ("one series whole", partial(server.readings, "sensor-7", "air.heat")),
                ("one series thinned", partial(server.readings, "sensor-7", "air.heat", points=100)),
            ]:
                report(f"    {what}", f"{1e3 * seconds(action, repeats=5):.0f} ms")
            server.kill()
            report("    ready after a kill", f"{seconds(server.start):.1f} s")
            server.stop()
            stored = sum(path.stat().st_size for path in (server.folder / "history").iterdir())
            report("    history on disk", f"{stored / len(table):.1f} bytes a reading")

    for what, path, encode, rows, per_request, connections in [
        ("line protocol, one reading a request, 32 connections", write, as_lines, 50, 1, 32),
        ("line protocol, one reading a request, one connection", write, as_lines, 3, 1, 1),
        ("JSON, 1,000 readings a request", "/api/readings", as_json, 1000, 1000, 4),
    ]:
        with scratch() as folder, Server(folder / "data") as server:
            table = readings(rows, 1000)
            ingest(server, what, path, encode(table, per_request), len(table), connections)
