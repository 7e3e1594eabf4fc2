"""Reading the history beside InfluxDB, and its size and upkeep. The client runs on the same cores.

A query is timed through HTTP until its last byte, on one connection. The servers take turns, and a query of a
day asks for another series each time.
"""

import http.client
import statistics
import time
from contextlib import ExitStack, closing
from urllib.parse import urlencode

import numpy as np
import polars as pl

from benchmarks.load import as_lines, posts, send_all
from benchmarks.measure import report, seconds, wait_for_quiet
from benchmarks.peers import WRITE, Vedette, installed
from tests.support.databases import InfluxDB
from tests.support.folders import scratch
from tests.support.servers import ADMIN
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.store.folder import Folder
from vedette.store.store import own_store

DAY_S, YEAR_S = 86_400, 365 * 86_400
YEARS = {"slow": 300, "fast": 30}
"""Series with a year of readings, and the seconds between those."""
NOW_S = int(time.time()) - 60


def walks(rows, series, step=0.1):
    """Two-decimal random walks, rows by series, in parts of about half a million."""
    random = np.random.default_rng(0)
    level, part = random.uniform(-20, 80, series), max(1, 2**19 // series + 1)
    for start in range(0, rows, part):
        values = level + random.normal(0, step, (min(part, rows - start), series)).cumsum(axis=0)
        level = values[-1]
        yield start + np.arange(len(values)), values.round(2)


def as_requests(devices, span_s, every_s):
    for rows, values in walks(span_s // every_s, len(devices)):
        table = {
            "device": pl.Series(devices).gather(np.tile(np.arange(len(devices)), len(rows))),
            "value": values.ravel(),
            "time": np.repeat(NOW_S - span_s + every_s * rows, len(devices)),
        }
        yield from posts(WRITE, as_lines(pl.DataFrame(table), 10_000))


def ours(device, span_s, **more):
    query = {"device": device, "metric": "air.heat", "start": NOW_S - span_s, "end": NOW_S, **more}
    return f"/api/readings?{urlencode(query)}"


def theirs(columns, device=None, span_s=None, rest=""):
    conditions = [f"device = '{device}'" if device else "true"]
    conditions += [f"time >= {NOW_S - span_s}s AND time <= {NOW_S}s"] if span_s else []
    statement = f"SELECT {columns} FROM air WHERE {' AND '.join(conditions)} {rest}"
    return f"/query?{urlencode({'db': 'bench', 'epoch': 's', 'q': statement})}"


QUERIES = {
    "the latest values of all series": lambda device: (
        "/api/series?limit=1000000",
        theirs("last(heat)", rest="GROUP BY device"),
    ),
    "the latest value of one": lambda device: (f"/api/series?device={device}", theirs("last(heat)", device)),
    "a day of one series": lambda device: (ours(device, DAY_S), theirs("heat", device, DAY_S)),
    "the same in InfluxQL": lambda device: 2 * [theirs("heat", device, DAY_S)],
} | {
    f"a year of readings every {every_s} s, thinned to 1,000": lambda device, name=name: (
        ours(name, YEAR_S, points=1000),
        theirs("min(heat), max(heat)", name, YEAR_S, f"GROUP BY time({YEAR_S // 500}s)"),
    )
    for name, every_s in YEARS.items()
}


def milliseconds(servers, paths_of, series):
    """For each server, the median of up to 200 calls, or of three slow ones. `paths_of` is given a device."""
    taken = [[] for _ in servers]
    with ExitStack() as stack:
        connections = [
            stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", one.port))) for one in servers
        ]
        for call in range(200):
            paths = paths_of(f"sensor-{7919 * call % series}")
            for connection, path, own in zip(connections, paths, taken, strict=False):
                started = time.perf_counter()
                connection.request("GET", path, headers={"Authorization": f"Bearer {ADMIN}"})
                body = connection.getresponse().read()
                own.append(time.perf_counter() - started)
                assert b"value" in body and b"error" not in body and b"[]" not in body, body[:200]
            if call >= 2 and sum(sum(own[1:]) for own in taken) > 2:
                break
    return [1e3 * statistics.median(own) for own in taken]


def report_beside(what, own, *others):
    beside = "".join(f"; InfluxDB {other:,.2f} ms, {other / own:.1f} times as long" for other in others)
    report(f"    {what}", f"{own:,.2f} ms{beside}")


def compare(servers, series):
    for what, paths_of in QUERIES.items():
        report_beside(what, *milliseconds(servers, paths_of, series))


def rest(server):
    """Wait until it has been nearly idle for longer than a merge waits."""
    wait_for_quiet(server, for_s=4, busy_share=0.15, patience_s=40)


def queries(series, every_s, peers):
    with scratch() as folder, ExitStack() as stack:
        servers = [stack.enter_context(kind(folder / kind.name)) for kind in [Vedette, *peers]]
        requests = [
            request for name, each_s in YEARS.items() for request in as_requests([name], YEAR_S, each_s)
        ]
        requests += as_requests([f"sensor-{number}" for number in range(series)], DAY_S, every_s)
        for server in servers[::-1]:
            send_all(server.port, requests, connections=1)
            server.settle()
        rest(servers[0])
        report(f"{series:,} series, every {every_s} s for a day, with a fresh tail", "")
        compare(servers, series)
        for server in servers:
            server.stop()
            server.start()
        rest(servers[0])
        report("the same, compacted and after a restart", "")
        compare(servers, series)


def fill(folder, rows, series, every_s, step=0.1, jitter_ms=0):
    """Without HTTP or scoring. Gives the CPU seconds that archiving and merging took, and their bytes."""
    random, cpu_s, written = np.random.default_rng(1), 0.0, {}
    with own_store(Folder(folder)) as store:

        def archive(now_ns):
            nonlocal cpu_s
            started_s = time.thread_time()
            while store.archiver.step(now_ns):
                written.update((file.name, file.size) for file in store.history.view.shelf.files)
            cpu_s += time.thread_time() - started_s

        ids = [store.series.add(Series(f"sensor-{number}", "air.heat")) for number in range(series)]
        for part, values in walks(rows, series, step):
            times_ns = np.repeat(NOW_S + every_s * (part - rows), series) * SECOND
            times_ns += random.integers(0, jitter_ms + 1, len(times_ns)) * 1_000_000
            position = store.journal.append(
                Readings(Batch.of(np.tile(ids, len(part)), times_ns, values.ravel()))
            )
            position = position.result()
            archive(NOW_S * SECOND)
            store.save_watchers({}, position)
        archive((NOW_S + DAY_S) * SECOND)
    return cpu_s, sum(written.values())


def upkeep(folder, what, rows, series, every_s, **walk):
    cpu_s, written = fill(folder, rows, series, every_s, **walk)
    stored, readings = sum(path.stat().st_size for path in (folder / "history").iterdir()), rows * series
    figures = f"{stored / readings:.2f} bytes a reading on disk, {written / readings:.2f} written"
    report(what, f"{figures}, {1e9 * cpu_s / readings:.0f} ns to archive and merge")


def main():
    peers = installed(InfluxDB)
    queries(1000, 10, peers)
    queries(20_000, 1800, peers)
    queries(100_000, 1800, peers)
    for what, rows, series, walk in [
        ("10 million readings of 1,000 walks, in steps of about 0.1", 10_000, 1000, {}),
        ("    in steps of about 1", 10_000, 1000, {"step": 1}),
        ("    at times that are up to 100 ms late", 10_000, 1000, {"jitter_ms": 100}),
        ("    of 100,000 walks", 100, 100_000, {}),
    ]:
        with scratch() as folder:
            upkeep(folder, what, rows, series, 10, **walk)
    with scratch() as folder:
        upkeep(data := folder / "data", "105 million: a year of 1,000, every 300 s", YEAR_S // 300, 1000, 300)
        with Vedette(data) as server:
            for what, path_of in [
                ("a day of one series", lambda device: [ours(device, DAY_S)]),
                ("a year thinned to 1,000", lambda device: [ours(device, YEAR_S, points=1000)]),
            ]:
                report_beside(what, *milliseconds([server], path_of, 1000))
            tail = as_requests([f"sensor-{number}" for number in range(1000)], 1000, 1)
            send_all(server.port, tail, connections=1)
            server.kill()
            report(
                "    ready after a kill, with a million more in the journal", f"{seconds(server.start):.1f} s"
            )
