"""A flow in a real Node-RED, which writes through each of its InfluxDB node's three kinds of connection."""

import json
import time

import pytest

from tests.e2e.peers.programs import free_port, installed, running
from tests.support.mqtt import program
from tests.support.servers import eventually
from tests.support.sources import latest

pytestmark = pytest.mark.peers

FIELDS = {"heat": -18.5, "door open": True, "starts": "7i", "mode": 'eco, "quiet"'}
STORED = {"room.heat": -18.5, "room.door open": 1, "room.starts": 7}


def nodes(server, version, kind, payload):
    """Return nodes that write the payload once, when the flow starts."""
    name = f"{version} {kind}"
    return [
        {"id": f"{name} server", "type": "influxdb", "influxdbVersion": version, "url": server.url}
        | {"hostname": "127.0.0.1", "port": server.port, "database": "home"},
        {"id": f"{name} start", "z": "flow", "type": "inject", "once": True, "wires": [[name]]}
        | {"props": [{"p": "payload"}], "payloadType": "json", "payload": json.dumps(payload)},
        {"id": name, "z": "flow", "type": f"influxdb {kind}", "influxdb": f"{name} server", "wires": []}
        | {"measurement": "room", "database": "home", "org": "home", "bucket": "home"}
        | {
            "precision": "ms",
            "precisionV18FluxV20": "ms",
            "retentionPolicy": "",
            "retentionPolicyV18Flux": "",
        },
    ]


def test_every_kind_of_connection_writes_single_points_and_batches(server, tmp_path):
    token, then_s, flow = server.token("writer"), int(time.time()) - 60, [{"id": "flow", "type": "tab"}]
    versions = "1.x", "1.8-flux", "2.0"
    for version in versions:
        point = {"measurement": "room", "tags": {"device": f"{version} batch"}}
        batch = [point | {"fields": {"heat": step}, "timestamp": (then_s + step) * 1000} for step in range(3)]
        flow += nodes(server, version, "out", [FIELDS, {"device": f"{version} out"}])
        flow += nodes(server, version, "batch", batch)
    secrets = {"username": "home", "password": token, "token": token}
    port, modules = free_port(), installed("node-red/node_modules")
    settings = {"uiHost": "127.0.0.1", "uiPort": port, "httpAdminRoot": False, "httpNodeRoot": False}
    settings |= {"credentialSecret": False, "externalModules": {"autoInstall": False}}
    (tmp_path / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
    (tmp_path / "flows.json").write_text(json.dumps(flow))
    (tmp_path / "flows_cred.json").write_text(
        json.dumps({node["id"]: secrets for node in flow if node["type"] == "influxdb"})
    )
    start = [
        program("node"),
        modules / "node-red/red.js",
        "--no-telemetry",
        "--userDir",
        tmp_path,
        "flows.json",
    ]

    with running(start, log := tmp_path / "log", lambda: "Started flows" in log.read_text()):
        eventually(lambda: len(server.get("/api/series")) >= len(versions) * (len(STORED) + 1), 60)

    assert "[error]" not in log.read_text()
    for version in versions:
        assert latest(server, f"{version} out") == STORED
        assert server.readings(f"{version} batch", "room.heat") == {
            "times": [then_s, then_s + 1, then_s + 2],
            "values": [0, 1, 2],
        }
