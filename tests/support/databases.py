"""Other databases, each in a process of its own, on loopback and reporting to nobody."""

import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.servers import Server, eventually


class Peer(Server):
    """Another program, which is asked, stopped and started again as Vedette is."""

    def __init__(self, folder):
        self.folder = folder
        self._log = Path(f"{folder}.log")

    def start(self):
        self.folder.mkdir(exist_ok=True)
        self.port = _free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [self.program, *self._arguments()], env={"PATH": os.environ["PATH"]}, stdout=log, stderr=log
            )
        eventually(self._answers, 300)
        return self

    def settle(self):
        """Return once all that was acknowledged shows in queries."""

    def _answers(self):
        assert self.process.poll() is None, self._log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/ping").is_success


class InfluxDB(Peer):
    name, program = "InfluxDB", "influxd"

    def start(self):
        super().start()
        self.http.post("/query", params={"q": "CREATE DATABASE bench"}).raise_for_status()
        return self

    def query(self, statement):
        return self.get("/query", db="bench", epoch="s", q=statement)["results"][0].get("series", [])

    def count(self):
        return sum(sum(table["values"][0][1:]) for table in self.query("SELECT count(*) FROM /./"))

    def _arguments(self):
        settings = self.folder / "influxdb.conf"
        settings.write_text(f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:{_free_port()}"  # For backups.
            [meta]
            dir = '{self.folder / "meta"}'
            [data]
            dir = '{self.folder / "data"}'
            wal-dir = '{self.folder / "wal"}'
            query-log-enabled = false
            max-values-per-tag = 0
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
        """)
        return ["run", "-config", settings]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
