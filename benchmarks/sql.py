"""`POST /api/sql` on a small and a large history, and small writes while two queries are at work."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.history import fill
from benchmarks.measure import report, seconds
from tests.support.folders import scratch
from tests.support.servers import Server

QUERIES = {
    "the mean of one device": "SELECT avg(value) FROM readings WHERE device = 'sensor-7'",
    "the highest of each device": "SELECT device, max(value) FROM readings GROUP BY ALL",
}
LONG = "SELECT sum(hash(range) % 7) FROM range(500000000)"


def write_ms(server):
    time.sleep(0.02)
    return 1e3 * seconds(lambda: server.http.post("/write", content="probe value=1").raise_for_status())


def main():
    for rows in (100, 30_000):
        with scratch() as folder:
            fill(folder / "data", rows, 1000, 10)
            with Server(folder / "data") as server:

                def ask(query):
                    return server.http.post("/api/sql", content=query)

                for what, query in QUERIES.items():
                    taken_s = seconds(lambda query=query: ask(query).raise_for_status())
                    report(f"{1000 * rows:,} readings: {what}", f"{taken_s:.2f} s")
                alone = statistics.median(write_ms(server) for _ in range(50))
                with ThreadPoolExecutor() as pool:
                    for _ in range(2):
                        pool.submit(ask, LONG)
                    beside = statistics.median(write_ms(server) for _ in range(50))
                report("    a write, median", f"{alone:.1f} ms alone, {beside:.1f} ms beside two queries")
