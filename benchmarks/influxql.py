"""A dashboard's InfluxQL over a month, beside InfluxDB. The client runs on the same cores.

Both get the same lines and the same queries, in turn. A query is timed through HTTP until its last byte.
"""

import http.client
import statistics
import time
from contextlib import ExitStack, closing
from urllib.parse import urlencode

from benchmarks.history import DAY_S, NOW_S, as_requests, report_beside, rest
from benchmarks.load import send_all
from benchmarks.measure import report
from benchmarks.peers import Vedette, installed
from tests.support.databases import InfluxDB
from tests.support.folders import scratch
from tests.support.servers import ADMIN

MONTH_S, DEVICES, CALLS = 30 * DAY_S, 20, 15
MONTH = f"time >= {NOW_S - MONTH_S}000ms and time <= {NOW_S}000ms"
ONE = f"FROM air WHERE device =~ /^$device$/ AND {MONTH}"
QUERIES = {
    "the mean of one device, by 30 minutes": f"SELECT mean(heat) {ONE} GROUP BY time(30m) fill(null)",
    "its least, mean and most": f"SELECT min(heat), mean(heat), max(heat) {ONE} GROUP BY time(30m)",
    "its rate of change": f"SELECT derivative(mean(heat), 1h) {ONE} GROUP BY time(30m)",
    "its 95th percentile by day": f"SELECT percentile(heat, 95) {ONE} GROUP BY time(1d) tz('Europe/Berlin')",
    "its highest reading": f"SELECT max(heat) {ONE}",
    "the mean of each device": f"SELECT mean(heat) FROM air WHERE {MONTH} GROUP BY time(30m), device",
    "the mean of all together": f"SELECT mean(heat) FROM air WHERE {MONTH} GROUP BY time(30m)",
    "the last value of each": f"SELECT last(heat) FROM air WHERE {MONTH} GROUP BY device",
    "a variable's values": "SHOW TAG VALUES FROM air WITH KEY = device",
}


def milliseconds(connections, query):
    """The median for each server. Each call asks for another device."""
    taken = [[] for _ in connections]
    for call in range(CALLS):
        asked = {"db": "bench", "epoch": "ms", "q": query.replace("$device", f"sensor-{call % DEVICES}")}
        path = f"/query?{urlencode(asked)}"
        for connection, own in zip(connections, taken, strict=True):
            started = time.perf_counter()
            connection.request("GET", path, headers={"Authorization": f"Bearer {ADMIN}"})
            body = connection.getresponse().read()
            own.append(time.perf_counter() - started)
            assert b'"values"' in body, body[:200]
    return [1e3 * statistics.median(own) for own in taken]


def compare(every_s, peers):
    with scratch() as folder, ExitStack() as stack:
        servers = [stack.enter_context(kind(folder / kind.name)) for kind in [Vedette, *peers]]
        requests = list(as_requests([f"sensor-{number}" for number in range(DEVICES)], MONTH_S, every_s))
        for server in servers[::-1]:
            send_all(server.port, requests, connections=1)
            server.settle()
        rest(servers[0])
        connections = [
            stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", one.port))) for one in servers
        ]
        report(f"{DEVICES} devices, every {every_s} s for 30 days", "")
        each = {what: milliseconds(connections, query) for what, query in QUERIES.items()}
        for what, taken in each.items():
            report_beside(what, *taken)
        report_beside("all of these", *map(sum, zip(*each.values(), strict=True)))


def main():
    peers = installed(InfluxDB)
    for every_s in (10, 60):
        compare(every_s, peers)
