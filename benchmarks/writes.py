"""Taking readings in, beside InfluxDB and VictoriaMetrics. The client runs on the same cores.

A run lasts from the first request until the server has stopped in good order, so that whatever it put off is
counted: scoring, archiving and snapshots, or a peer's flushes. It is then started again to count what it has.
"""

import gzip
import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import polars as pl
import psutil

from benchmarks.load import EVERY_S, as_json, as_lines, posts, readings, send_all
from benchmarks.measure import cpu_seconds, report
from benchmarks.peers import WRITE, Vedette, VictoriaMetrics, installed
from tests.support.databases import InfluxDB
from tests.support.folders import scratch


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_memory: int


@contextmanager
def memory_samples(process):
    samples, done = [0], threading.Event()

    def sample(watched):
        with suppress(psutil.Error):
            while not done.wait(0.05):
                samples.append(watched.memory_info().rss)

    threading.Thread(target=sample, args=[psutil.Process(process.pid)]).start()
    try:
        yield samples
    finally:
        done.set()


def cost_of(kind, requests, count, connections, untimed):
    """`untimed` are requests to send beforehand, and how many readings they hold."""
    earlier, earlier_count = untimed
    with scratch() as folder:
        with kind(folder / "data") as server, memory_samples(server.process) as memory:
            send_all(server.port, earlier, connections)
            server.settle()
            cpu_before, started = _cpu_of_ended() + cpu_seconds(server.process), time.perf_counter()
            send_all(server.port, requests, connections)
            server.settle()
            server.stop()
            cost = Cost(time.perf_counter() - started, _cpu_of_ended() - cpu_before, max(memory))
        with server:
            kept = server.count() - earlier_count
            assert kept == count, f"{kind.name} kept {kept:,} of {count:,} readings"
    return cost


def compare(what, peers, requests, count, connections, untimed=((), 0)):
    report(what, "")
    ours = None
    for kind in [Vedette, *peers]:
        cost = cost_of(kind, requests, count, connections, untimed)
        figures = f"{count / cost.seconds:,.0f}/s, {count / cost.cpu_seconds:,.0f} per CPU s"
        figures += f", {cost.peak_memory / 1e6:,.0f} MB at most"
        if ours:
            figures += f"; Vedette is {cost.seconds / ours.seconds:.1f} and "
            figures += f"{cost.cpu_seconds / ours.cpu_seconds:.1f} times as fast"
        report(f"    {kind.name}", figures)
        ours = ours or cost


def known_series(peers):
    """A series in its first hours is judged at nearly every reading. These have reported hourly for a day."""
    series, hours = 100_000, 24
    table = readings(hours + 100, series)
    earlier, later = table[: hours * series], table[hours * series :]
    earlier = earlier.with_columns(
        pl.col("time") - (later["time"][0] - pl.col("time")) * (3600 // EVERY_S - 1)
    )
    untimed = posts(WRITE, as_lines(earlier, 10_000)), len(earlier)
    what = "line protocol, 10 million readings of 100,000 series that are a day old"
    compare(what, peers, posts(WRITE, as_lines(later, 10_000)), len(later), 4, untimed)


def main():
    peers = installed(InfluxDB, VictoriaMetrics)
    for what, rows, series, per_request, connections in [
        ("10 million readings of 1,000 series", 10_000, 1000, 10_000, 4),
        ("the same, from one sender", 10_000, 1000, 10_000, 1),
        ("10 million readings of 100,000 new series", 100, 100_000, 10_000, 4),
        ("one reading a request, 32 connections", 200, 1000, 1, 32),
        ("one reading a request, one connection", 30, 1000, 1, 1),
        ("the same, where every third reading is a new series", 3, 1000, 1, 1),
    ]:
        requests = posts(WRITE, as_lines(readings(rows, series), per_request))
        compare(f"line protocol, {what}", peers, requests, rows * series, connections)

    known_series(peers)

    table = readings(2000, 1000)
    zipped = posts(WRITE, map(gzip.compress, as_lines(table, 5000)), "Content-Encoding: gzip\r\n")
    compare("line protocol with gzip, 2 million readings of 1,000 series", peers, zipped, len(table), 4)
    compare(
        "JSON, the same, 1,000 a request", [], posts("/api/readings", as_json(table, 1000)), len(table), 4
    )


def _cpu_of_ended():
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system
