"""A real Home Assistant, set up and used through the calls that its own pages make."""

import json
from contextlib import contextmanager
from pathlib import Path

import httpx
from websockets.sync.client import connect

from tests.e2e.peers.programs import free_port, installed, listens, running

CONFIGURATION = """
homeassistant: {time_zone: UTC, unit_system: metric, country: GB}
http:
api:
websocket_api:
config:
recorder: {commit_interval: 0}
history:
sensor:
binary_sensor:
mqtt_statestream:
  base_topic: homeassistant
  publish_attributes: true
  include: {entity_globs: ["*vedette*", "sensor.streamed_*"]}
"""


@contextmanager
def home_assistant(folder, broker_port, broker_token):
    (folder / "configuration.yaml").write_text(CONFIGURATION)
    port, script = free_port(), Path(__file__).with_name("run_home_assistant.py")
    arguments = [
        installed("home-assistant/bin/python"),
        "-P",
        script,
        folder,
        port,
        broker_port,
        broker_token,
    ]
    with running(arguments, folder / "log", lambda: (folder / "tokens.json").exists() and listens(port)):
        yield HomeAssistant(port, json.loads((folder / "tokens.json").read_text()))


class HomeAssistant:
    def __init__(self, port, tokens):
        self.url, self._admin, self.user_token = f"http://127.0.0.1:{port}", *tokens.values()
        self._headers = {"Authorization": f"Bearer {self._admin}"}

    def request(self, method, path, **options):
        reply = httpx.request(
            method, f"{self.url}/api/{path}", headers=self._headers, timeout=120, trust_env=False, **options
        )
        assert reply.is_success, reply.text
        return reply.json()

    def call(self, command, **fields):
        with connect(
            f"{self.url.replace('http', 'ws')}/api/websocket", proxy=None, open_timeout=60
        ) as socket:
            socket.recv(60)
            for message in (
                {"type": "auth", "access_token": self._admin},
                {"id": 1, "type": command, **fields},
            ):
                socket.send(json.dumps(message))
                reply = json.loads(socket.recv(60))
        assert reply["success"], reply
        return reply["result"]

    def set(self, entity_id, state, **attributes):
        self.request("POST", f"states/{entity_id}", json={"state": str(state), "attributes": attributes})

    def states(self):
        return {state["entity_id"]: state for state in self.request("GET", "states")}

    def state(self, entity_id):
        return self.states().get(entity_id, {}).get("state")

    def use_broker(self, port, token):
        [entry] = self.request("GET", "config/config_entries/entry", params={"domain": "mqtt"})
        others = {"set_client_cert": False, "set_ca_cert": "off"}
        answer = {"broker": "127.0.0.1", "port": port, "username": token, "other_settings": others}
        step = self._fill_in({"handler": "mqtt", "entry_id": entry["entry_id"]}, [answer])
        assert step.get("reason") == "reconfigure_successful", step

    def _fill_in(self, start, answers):
        step = self.request("POST", "config/config_entries/flow", json=start)
        for answer in answers:
            step = self.request("POST", f"config/config_entries/flow/{step['flow_id']}", json=answer)
        return step

    @contextmanager
    def integration(self, name, *answers):
        """Fill in an integration's forms, and remove it afterwards."""
        step = self._fill_in({"handler": name}, answers)
        assert step["type"] == "create_entry", step
        try:
            yield
        finally:
            self.request("DELETE", f"config/config_entries/entry/{step['result']['entry_id']}")
