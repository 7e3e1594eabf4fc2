"""Stand-ins for relays, on real sockets."""

import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HttpRelays(ThreadingHTTPServer):
    """POST /NAME/on and /NAME/off, and GET /NAME for the state. A motor takes POST /NAME/NUMBER."""

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.senders = defaultdict(list)
        self.got, self.arrived_s = defaultdict(list), {}
        self.at = defaultdict(int)
        self.broken, self.stuck, self.hanging = set(), set(), set()
        self.on, self.closed = defaultdict(bool), threading.Event()

    def entry(self, name, **more):
        calls = {state: {"url": f"{self.url}/{name}/{state}"} for state in ("on", "off")}
        return {"name": name, **calls, "armed": True, "timeout": "20s", **more}

    def motor(self, name, **more):
        calls = {
            "move": {"url": f"{self.url}/{name}/{{position}}"},
            "state": {"url": f"{self.url}/{name}", "path": "at"},
        }
        return {
            "name": name,
            "kind": "motor",
            "travel": "20s",
            **calls,
            "armed": True,
            "timeout": "20s",
            **more,
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        relays, (_, name, state) = self.server, self.path.split("/")
        relays.arrived_s[name] = time.perf_counter()
        is_broken = name in relays.broken
        if not is_broken and name not in relays.stuck:
            relays.on[name], relays.at[name] = state == "on", state
        relays.senders[name].append(self.client_address[0])
        relays.got[name].append(state)
        if name in relays.hanging:
            relays.closed.wait()
        else:
            self.answer(500 if is_broken else 200, b"")

    def do_GET(self):
        relays, name = self.server, self.path[1:]
        if name in relays.hanging:
            relays.closed.wait()
        else:
            state = json.dumps({"relays": [{"ison": relays.on[name]}], "at": relays.at[name]})
            self.answer(500 if name in relays.broken else 200, state.encode())

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Plant:
    """Sets up a server's actuators through its API, each with a rule and a device of the same name."""

    def __init__(self, server):
        self.server = server

    def put(self, section, key, entry):
        reply = self.server.http.put(f"/api/settings/{section}/{key}", json=entry)
        assert reply.status_code == 204, reply.text

    def add(self, actuator, rule={}, response={}):  # noqa: B006
        name = actuator["name"]
        self.put("actuator", name, actuator)
        self.put("rule", name, {"name": name, "device": name, "above": 10, "clear_after": "0s", **rule})
        self.put("response", name, {"rule": name, "switch": name, **response})

    def send(self, device, value, age_s=0):
        reading = {"device": device, "metric": "temperature", "value": value, "time": time.time() - age_s}
        self.server.http.post("/api/readings", json=[reading]).raise_for_status()

    def status(self, name):
        return next((one for one in self.server.get("/api/actuators") if one["name"] == name), {})

    def shows(self, name, **wanted):
        return wanted.items() <= self.status(name).items()

    def by_hand(self, name, state):
        self.server.http.post(f"/api/actuators/{name}/override", json={"state": state}).raise_for_status()

    def alerts(self, name):
        alerts = self.server.get("/api/alerts")
        return [(one["kind"], one["state"]) for one in alerts if one["metric"] == f"actuator {name}"]
