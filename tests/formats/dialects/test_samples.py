"""Every sample through a running server, by HTTP or by its broker."""

import json
import re
import time
from pathlib import Path

import pytest
from paho.mqtt import publish

pytestmark = pytest.mark.slow

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
ARRIVAL_S = 1_773_144_060
# Their times count back from their arrival, which here is now.
RELATIVE = {"senml-relative-time"}


def send(server, case, payload):
    device = case.get("token_device")
    token = server.token("device", device) if device else server.token("writer")
    if case["transport"] == "mqtt":
        auth = {"username": token}
        publish.single(case["topic"], payload, 1, hostname="127.0.0.1", port=server.mqtt_port, auth=auth)
        return

    def signed(text):
        return re.sub("EXAMPLE-TOKEN|EXAMPLEKEY000001", token, text)

    headers = {name: signed(value) for name, value in case.get("headers", {}).items()}
    with server.client() as client:
        reply = client.request(
            case.get("method", "POST"), signed(case["path"]), content=signed(payload), headers=headers
        )
    assert reply.status_code == case["status"]


def counts(server):
    return {(series["device"], series["metric"]): series["count"] for series in server.get("/api/series")}


# A broker replays only to its subscribers. Replays from another broker are in `test_dialects.py`.
@pytest.mark.parametrize("case", [c for c in CASES if not c.get("retained")], ids=lambda case: case["name"])
def test_a_sample_gives_its_readings_and_no_others(server, case):
    if device := case.get("token_device"):  # Samples that share one have readings of the same time.
        case = json.loads(json.dumps(case).replace(device, case["name"]))
    for payload in case.get("previous", []):
        send(server, case, payload)
    before, sent_s = counts(server), time.time()
    send(server, case, case["payload"])
    done_s = time.time()
    gained = {key: count - before.get(key, 0) for key, count in counts(server).items()}
    new = [key for key, gain in gained.items() for _ in range(gain) if key[1] not in case.get("optional", [])]
    assert sorted(new) == sorted((one["device"], one["metric"]) for one in case["expect"])
    for one in case["expect"]:
        start_s = end_s = one.get("time", ARRIVAL_S)
        if "time" not in one or case["name"] in RELATIVE:
            start_s, end_s = start_s - ARRIVAL_S + sent_s, end_s - ARRIVAL_S + done_s
        found = server.readings(one["device"], one["metric"], start=start_s, end=end_s)
        assert found["values"] == [one["value"]]
