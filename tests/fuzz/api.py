"""Runs schemathesis on a throwaway server. A fault is a 500, a broken or missing reply, or a traceback.

`python -m tests.fuzz.api [PART OF A PATH ...]`. No generated input may make the server reach another host,
port or device. So it has no links or channels, and the routes that make or use them are left out; the target
`settings` decodes their entries instead. Redirects are not followed.
"""

import json
import os
import random
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

import httpx
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from tests.fuzz.awkward import AWKWARD, spoiled
from tests.support import photos, samples
from tests.support.servers import ENVIRONMENT, Server

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 30))
HANG_S = 60
LEFT_OUT = re.compile(
    r"(PUT|DELETE) /api/(settings|sites)|POST /api/(channels|links|cameras|actuators/\{)"  # They reach out.
    r"|\w+ /(live|api/video)$|GET /api/v1/.*(rpc|updates)"  # They are meant not to end.
    r"|POST /api/(scans|uploads/)"  # Each takes seconds to start a process. The target `tables` stands in.
)
SETTINGS = """
device = [{device = "box", place = "Shed"}]
rule = [{name = "Hot", metric = "air.heat", above = 30}]
specialist = [{use = "bearing", device = "box", options = {bearing = "6205", rpm = 1480}}]
"""
HEADERS = ["Accept", "Authorization", "Content-Type", "Cookie", "Host", "If-None-Match", "Origin", "Range"]
PHOTO = photos.encoded(photos.scene())
BODIES = {
    "write": b'air,device=other heat=1.5,mode="on" 1773144060',
    "/api/devices": b'{"t":1.5,"ts":1773144060,"mode":"on","a":[1,2]}',
    "/telemetry": b'[{"ts":1773144060000,"values":{"t":1}}]',
    "/senml": b'[{"bn":"a:","bt":1773144060,"n":"t","u":"Cel","v":2}]',
    "bulk_update.json": b'{"updates":[{"delta_t":4,"field1":1},{"created_at":"2026-03-10","field2":"2"}]}',
    "bulk_update.csv": b"time_format=relative&updates=4,1.5,2|3,1,2",
    "/update": b'{"field1":1.5,"status":"on","created_at":"2026-03-10T12:00:00Z"}',
    "/reports": b'{"name":"box","status":{"position":[1,2],"battery":12},"looked":{"a":1}}',
    "/backtest": b'{"device":"box","metric":"air.heat","above":25,"for":"10m"}',
    "/api/blocks": json.dumps([number * 7 % 11 for number in range(12_000)]).encode(),
    "/signin": b'name="a"&password="b"&next="/"',
    "/api/photos": PHOTO,
    "/api/plans": PHOTO,
}
"""For routes whose bodies have no schema."""


def main(wanted):
    with TemporaryDirectory() as scratch:
        (config := Path(scratch, "vedette.toml")).write_text(SETTINGS)
        offline = ENVIRONMENT | {"HF_HUB_OFFLINE": "1"}
        with Server(Path(scratch, "data"), "--config", config, environment=offline) as server:
            client = Client(server)
            for result in schemathesis.openapi.from_dict(server.get("/openapi.json")).get_all_operations():
                if hasattr(result, "err"):
                    client.faults.add(error := result.err())
                    print(f"The description of {error.path} is wrong: {error}", flush=True)
                elif not LEFT_OUT.match(label := result.ok().label) and re.search(wanted, label):
                    client.exercise(result.ok())
            server.settle()
        print(f"{client.sent:,} requests, {client.taken:,} of them taken, {len(client.faults)} faults")
        for trace in dict.fromkeys(re.findall(r"Traceback.*\n((?:[ \n].*\n)+.*)", server.log)):
            print(*trace.splitlines()[-7:], "", sep="\n")
        return bool(client.faults) or "Traceback" in server.log


class Client:
    def __init__(self, server):
        self.server, self.faults, self.sent, self.taken = server, set(), 0, 0
        self.key = server.token("device", "channel")
        times, values = samples.eventful(days=10, every_s=600)
        times += int(time.time()) - times[-1]
        http = server.http
        http.post("/write?precision=s", content=samples.lines("box", times, values)).raise_for_status()
        http.post(f"/update?api_key={self.key}&field1=1", headers={"Authorization": ""}).raise_for_status()
        photo = http.post("/api/photos?device=box", content=PHOTO).json()
        scenario = server.get("/api/drills/scenarios")[0]["name"]
        drill = http.post("/api/drills", json={"scenario": scenario}).json()
        server.settle()
        self.ids = {"photos": photo["id"], "drills": drill["id"], "series": 0, "strikes": 1}
        self.ids |= {kind: server.get(f"/api/{kind}")[0]["id"] for kind in ("incidents", "alerts")}
        self.known = {
            **dict.fromkeys(["device", "camera", "robot"], "box"),
            **dict.fromkeys(["name", "place"], "Shed"),
            **dict.fromkeys(["for", "horizon", "every"], "1h"),
            "metric": "air.heat",
            "series": 0,
            "section": "rule",
            "use": "bearing",
            "field": 1,
            "start": int(times[9]),
            "end": int(times[99]),
            "token": self.key,
            "scenario": scenario,
            "photo": photo["id"],
            "incident": self.ids["incidents"],
            "alert": self.ids["alerts"],
        }

    def exercise(self, operation):
        cases = st.one_of(
            [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        )

        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def run(case):
            for _ in range(3):
                with suppress(httpx.InvalidURL):
                    self._send(operation.label, self._request(case, random.Random(os.urandom(8))))

        try:
            run()
        except Unsatisfiable:
            print(f"{operation.label}: no input could be made")

    def _request(self, case, rng):
        """Made-up names get no further than a 404, so most are swapped for real ones."""
        known = self.known | {"id": next((id_ for kind, id_ in self.ids.items() if kind in case.path), "0")}
        shares = rng.choice([(0, 0), (1, 0), (1, 0.2), (1, 0.4)])

        def mixed(values):
            return {
                name: rng.choice(AWKWARD).strip(b'"').decode()
                if rng.random() < shares[1]
                else known.get(name, value)
                if shares[0]
                else value
                for name, value in (values.items() if isinstance(values, dict) else ())
            }

        # A slash or a dot in a value could lead to a route that is left out.
        steps = {name: unquote(str(value)) for name, value in mixed(case.path_parameters).items()}
        steps = {
            name: quote(re.sub(r"/|^\.*$", "-", value), errors="replace") for name, value in steps.items()
        }
        path = re.sub(r"\{(\w+)}", lambda name: steps.get(name[1], "-"), case.path)
        query = {one.name: None for one in case.operation.query if rng.random() < shares[1]} | (
            case.query or {}
        )
        query = {name: value for name, value in mixed(query).items() if value is not None}
        body = next(
            (body for part, body in BODIES.items() if part in case.path and case.method != "GET"), b""
        )
        if isinstance(case.body, dict | list) and not body:
            body = json.dumps(mixed(case.body) or case.body, default=str).encode()
        if case.path.startswith(("/update", "/channels")):
            query |= mixed({"results": 5, "days": 1}) | {"api_key": self.key}
        query |= mixed({"rate": 12_000, "rpm": 1480}) if "/blocks/" in case.path else {}
        request = self.server.http.build_request(
            case.method, path, content=spoiled(body, rng) if rng.random() < 0.5 else body, timeout=HANG_S,
            params=json.loads(json.dumps(query, default=str, ensure_ascii=False).encode(errors="replace")),
        )  # fmt: skip
        if rng.random() < 0.2:
            request.headers[rng.choice(HEADERS)] = rng.choice(AWKWARD).strip(b'"').decode("ascii", "ignore")
        if "api_key" in query or case.path.startswith("/api/v1"):
            del request.headers["Authorization"]
        return request

    def _send(self, label, request):
        self.sent += 1
        try:
            outcome = self.server.http.send(request).status_code
        except httpx.TransportError as error:
            outcome = type(error).__name__
        self.taken += outcome in range(400)
        if outcome not in [*range(500), 503] and (label, outcome) not in self.faults:
            self.faults.add((label, outcome))
            target = re.sub(r"(.)\1{30,}", r"\1...", request.url.raw_path.decode())
            print(f"{outcome}: {request.method} {target:.300} {request.content!r:.300}", flush=True)


if __name__ == "__main__":
    sys.exit(main("|".join(sys.argv[1:])))
