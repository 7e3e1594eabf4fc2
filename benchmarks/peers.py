"""Vedette and the databases that it is measured beside, behind one interface.

The peers are Debian's `influxdb` and `victoria-metrics`. They listen on loopback only, report to nobody,
don't monitor themselves and log no requests; all else is as they come.
"""

import shutil

from benchmarks.measure import report
from tests.support.databases import Peer
from tests.support.servers import Server

WRITE = "/write?db=bench&precision=s"
"""All three take line protocol here."""


class Vedette(Server):
    name = "Vedette"

    def count(self):
        return sum(series["count"] for series in self.get("/api/series", limit=1_000_000))


class VictoriaMetrics(Peer):
    """It acknowledges before it syncs. It calls the field `heat` of the measurement `air` `air_heat`."""

    name, program = "VictoriaMetrics", "victoria-metrics"

    def settle(self):
        self.http.get("/internal/force_flush").raise_for_status()

    def count(self):
        found = self.get("/api/v1/query", query='sum(count_over_time({__name__!=""}[10y]))', nocache=1)
        return sum(int(one["value"][1]) for one in found["data"]["result"])

    def _arguments(self):
        return [
            f"-httpListenAddr=127.0.0.1:{self.port}",
            f"-storageDataPath={self.folder}",
            "-retentionPeriod=10y",
            "-selfScrapeInterval=0",
            "-search.latencyOffset=0s",
            "-search.maxQueryDuration=5m",
        ]


def installed(*peers):
    """Those that are here. The others are reported as skipped."""
    for peer in peers:
        if not shutil.which(peer.program):
            report(peer.name, f"skipped: {peer.program} is not installed")
    return [peer for peer in peers if shutil.which(peer.program)]
