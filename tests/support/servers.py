"""A real Vedette in a process of its own, for tests and benchmarks."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

ADMIN = "an-admin-token-for-tests"
VEDETTE = (sys.executable, "-m", "vedette")
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": str(Path(__file__).parents[2] / "src"),
    "TZ": "UTC",
    "VEDETTE_ADMIN_TOKEN": ADMIN,
}


def run(*arguments, input=""):
    return subprocess.run(
        [*VEDETTE, *map(str, arguments)], env=ENVIRONMENT, input=input, capture_output=True, text=True
    )


def eventually(probe, timeout_s=30.0):
    """The probe's first true result."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


class Server:
    patience_s = 300

    def __init__(self, folder, *options, command="serve", program=VEDETTE, environment=ENVIRONMENT):
        self.folder = folder
        self._arguments = [*program, command, "--data", folder, "--port", "0", "--mqtt-port", "0", *options]
        self._environment = environment
        self._log = Path(f"{folder}.log")

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, self._arguments)), env=self._environment, stdout=log, stderr=log
            )
        ready = eventually(
            lambda: re.search(r"ready at (\S+),", self.log) or self.process.poll(), self.patience_s
        )
        assert isinstance(ready, re.Match), self.log
        self.url = ready[1]
        self.port = httpx.URL(self.url).port
        self.mqtt_port = int(eventually(lambda: re.search(r"broker is at \S+:(\d+)\n", self.log))[1])
        self.http = self.client(ADMIN)
        return self

    @property
    def log(self):
        return self._log.read_text()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=self.patience_s, trust_env=False, verify=False
        )

    def token(self, role, device=None):
        return self.http.post("/api/tokens", json={"role": role, "device": device}).json()["token"]

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def readings(self, device, metric, **query):
        return self.get("/api/readings", device=device, metric=metric, **query)

    def settle(self):
        eventually(lambda: self.get("/health")["backlog"] == 0, self.patience_s)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.http.close()
        self.process.terminate()
        return self.process.wait(self.patience_s)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()
