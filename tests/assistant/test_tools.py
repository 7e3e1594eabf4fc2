"""`vedette mcp` as an assistant uses it: the SDK's client, over standard streams, against a real server."""

import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.receivers import Webhook
from tests.support.servers import ENVIRONMENT, Server, eventually

pytestmark = pytest.mark.slow

SETTINGS = """
timezone = "Asia/Tokyo"
units = "US"

[[series]]
metric = "temperature"
unit = "°C"

[[rule]]
name = "Freezer too warm"
device = "freezer"
metric = "temperature"
above = -10
unit = "°C"

[[notify]]
name = "Kitchen phone"
url = "json://{address}"
"""


class Assistant:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def ask(self, tool, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [content] = result.content
        assert result.is_error == fails, content.text
        return content.text


@contextmanager
def assistant_of(address, token, *options):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "vedette", "mcp", "--address", address, *options],
        env=ENVIRONMENT | {"VEDETTE_TOKEN": token},
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:
        yield Assistant(portal, client)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its freezer has been at -20 °C for ten hours, and has just reached -5 °C."""
    folder = tmp_path_factory.mktemp("assistant")
    with Webhook() as phone:
        (folder / "site.toml").write_text(SETTINGS.format(address=phone.address), "utf-8")
        with Server(folder / "data", "--config", folder / "site.toml") as running:
            running.warmed_s = int(time.time())
            readings = [
                {
                    "device": device,
                    "metric": "temperature",
                    "time": running.warmed_s - 60 * age,
                    "value": value,
                }
                for age in reversed(range(600))
                for device, value in (("freezer", -20 if age else -5), ("cellar", 10))
            ]
            running.http.post("/api/readings", json=readings).raise_for_status()
            eventually(lambda: phone.about("reezer"), 120)
            eventually(lambda: "sent" in [act["action"] for act in running.get("/api/audit")])
            yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="module")
def assistant(server):
    with assistant_of(server.url, server.token("operator")) as connected:
        yield connected


def local(time_s):
    return f"{datetime.fromtimestamp(time_s, ZoneInfo('Asia/Tokyo')):%Y-%m-%d %H:%M}"


def test_two_calls_say_why_the_freezer_alerted_in_the_sites_time_and_units(server, assistant):
    story = assistant.ask("incidents", search="freezer", start="24h")
    assert f"at {local(server.warmed_s)} (rule “Freezer too warm”" in story
    assert re.search(r"reading 23(\.0)? °F, limit high 14(\.0)? °F", story)
    assert "sent alert to Kitchen phone" in story
    course = assistant.ask("history", device="freezer", start=local(server.warmed_s - 86_400), points=20)
    assert f"highest 23 °F at {local(server.warmed_s)}" in course
    assert "600 readings" in course
    assert "mean -3.96 °F, longest gap 1 minute" in course
    assert len(story + course) < 2000


def test_the_other_questions(server, assistant):
    assert "cellar: temperature 50 °F" in assistant.ask("devices")
    assert "freezer" not in assistant.ask("devices", search="CELL")
    assert "No such incident" in assistant.ask("incidents", search="cellar")
    assert server.get("/api/summary")["title"] in assistant.ask("summary")
    [prospect, *_] = server.get("/api/protection", device="freezer")
    assert prospect["text"] in assistant.ask("protection", device="freezer")
    assert "Kitchen phone was told" in assistant.ask("why_not_told", device="freezer", at="now")
    assert re.search("nothing unusual|learning", assistant.ask("why_not_told", device="cellar", at="1h"))
    assert "no readings" in assistant.ask("history", device="cellar", start="9d", end="8d")
    assert assistant.ask("sql", query="SELECT count(*) AS n FROM readings").endswith("n\n1200")


def test_a_mistake_says_how_to_go_on(assistant):
    assert "`devices`" in assistant.ask("history", fails=True, device="fridge")
    assert "temperature" in assistant.ask("history", fails=True, device="freezer", metric="temp")
    assert "not a time" in assistant.ask("incidents", fails=True, start="last night")
    assert "date alone" in assistant.ask("incidents", fails=True, start="2026-03-10", end="2026-03-10")
    assert "not after" in assistant.ask("history", fails=True, device="freezer", end="3d")
    assert "not an id" in assistant.ask("incident", fails=True, id="../tokens")


def test_it_only_reads_by_default_whatever_the_token_may_do(assistant):
    assert all(tool.annotations.read_only_hint for tool in assistant.tools.values())
    assistant.ask("acknowledge", fails=True, incident="any")


def test_it_responds_when_asked_to_and_within_the_tokens_rights(server):
    [alert] = [one for one in server.get("/api/alerts") if one["rule"]]
    with assistant_of(server.url, server.token("viewer"), "--respond") as viewer:
        assert "may not respond" in viewer.ask("acknowledge", fails=True, incident=alert["incident"])
    with assistant_of(server.url, server.token("operator"), "--respond") as operator:
        assert "acknowledged" in operator.ask("acknowledge", incident=alert["incident"])
        assert "judged real" in operator.ask("verdict", alert=alert["id"], real=True)
    answered = server.get(f"/api/alerts/{alert['id']}")
    assert (answered["acknowledged"], answered["real"]) == (True, True)


def test_a_server_that_is_down_is_no_all_clear():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with assistant_of(f"http://127.0.0.1:{unheard.getsockname()[1]}", "any") as assistant:
            assert "unknown" in assistant.ask("incidents", fails=True)


def test_other_commands_do_not_load_the_sdk():
    probe = "import sys, vedette.cli.main; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], env=ENVIRONMENT).returncode == 0
