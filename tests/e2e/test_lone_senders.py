"""A server whose patient writes would wait for an hour, so that only haste gets an answer."""

import socket
import sys
from contextlib import ExitStack

import pytest

from tests.support.mqtt import connect_packet, publish_packet
from tests.support.raw_http import post
from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, Server, eventually

pytestmark = pytest.mark.slow

WAYS = ["over_http", "by_webhook", "over_mqtt"]
ENDLESSLY_PATIENT = """
import runpy
from vedette.store import group_commit, senders
group_commit.PATIENCE_S, group_commit.SPARE_COMMITS = 3600, 0
senders.PROMPT_S = senders.OFTEN_S = senders.TELLING_WAIT_S = 3600
runpy.run_module("vedette", run_name="__main__")
"""


class Site:
    def __init__(self, server, webhook, stack):
        self.server, self.webhook, self._stack = server, webhook, stack

    def over_http(self, device, value):
        """Send on a new connection, and return what waits for the acknowledgement."""
        connection = self._connect(self.server.port, post(f"air,device={device} heat={value}"))
        return lambda: connection.read(12) == b"HTTP/1.1 204"

    def by_webhook(self, device, value):
        request = post(str(value), url=f"/api/devices/{device}/air.heat")
        connection = self._connect(self.server.port, request)
        return lambda: connection.read(11) == b"HTTP/1.1 20"

    def over_mqtt(self, device, value):
        message = publish_packet(f"sensors/{device}/air.heat", str(value).encode(), 1)
        connection = self._connect(self.server.mqtt_port, connect_packet(ADMIN) + message)
        return lambda: connection.read(8) == b"\x20\2\0\0\x40\2\0\1"

    def _connect(self, port, data):
        connection = self._stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30))
        connection.sendall(data)
        return self._stack.enter_context(connection.makefile("rb"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("lone"), (sys.executable, "-c", ENDLESSLY_PATIENT)
    with Webhook() as webhook, ExitStack() as stack:
        rule = '[[rule]]\nname = "Warm"\nmetric = "air.heat"\nabove = 10\n'
        (settings := folder / "vedette.toml").write_text(
            f'{rule}[[notify]]\nurl = "json://{webhook.address}"'
        )
        server = stack.enter_context(Server(folder / "data", "--config", settings, program=program))
        devices = [f"{way}-{number}" for way in WAYS for number in range(5)]
        lines = "\n".join(f"air,device={device} heat=0" for device in ["first", "second", *devices])
        server.http.post("/write", content=lines).raise_for_status()
        server.settle()
        site = Site(server, webhook, stack)
        assert site.over_http("second", 0)()  # The first patient commit is due at once.
        yield site


@pytest.mark.parametrize("way", WAYS)
def test_lone_senders_wait_unacknowledged_until_one_breaks_a_limit(site, way):
    send = getattr(site, way)
    acknowledgements = [send(f"{way}-{number}", 1) for number in range(3)]
    eventually(lambda: site.server.get("/health")["backlog"] == 3)
    assert site.server.readings(f"{way}-0", "air.heat")["values"] == [0]
    assert send(f"{way}-3", 11)()
    assert all(is_acknowledged() for is_acknowledged in acknowledgements)
    assert site.server.readings(f"{way}-0", "air.heat")["values"] == [0, 1]
    assert eventually(lambda: site.webhook.about(f"{way}-3"))


@pytest.mark.parametrize("way", WAYS)
def test_a_busy_sender_does_not_wait_though_each_write_has_a_new_connection(site, way):
    assert all(getattr(site, way)(f"{way}-4", value)() for value in range(11, 31))


def test_a_busy_connection_does_not_wait_whatever_it_writes_to(site):
    for device in ("over_http-0", "over_mqtt-0", "over_mqtt-1"):
        site.server.http.post("/write", content=f"air,device={device} heat=2", timeout=30).raise_for_status()
