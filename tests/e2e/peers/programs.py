"""Where `make test-peers` puts the neighbours, and how to run one."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.servers import eventually

PEERS = Path(__file__).parents[3] / "build" / "peers"


def installed(path):
    return PEERS / path if (PEERS / path).exists() else pytest.skip(f"`make test-peers` installs {path}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def running(arguments, log, is_ready=lambda: True, **options):
    """Run a program until the block ends. Its output is shown if a test fails."""
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, arguments)), stdout=output, stderr=output, **options)
    try:
        eventually(lambda: process.poll() is not None or is_ready(), 300)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.kill()
        process.wait()
        print(log.read_text())


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
