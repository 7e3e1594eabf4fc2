"""The example package, found by a real server through its entry points."""

import json
import time

import pytest

from tests.support.examples import Installed
from tests.support.mqtt import Client
from tests.support.pages import PHONE, signed_in
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

SETTINGS = """
[[specialist]]
use = "hum"
device = "mic-*"
model = "hum.model"
options = { too_loud = 50 }
"""


def hum(level):
    return bytes([level, 256 - level]) * 50


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = Installed("extension", tmp_path_factory.mktemp("extension"))
    for label, level in (("idle", 5), ("working", 30)):
        (package.folder / "sounds" / label).mkdir(parents=True)
        (package.folder / "sounds" / label / "1.hum").write_bytes(hum(level))
    package.output("vedette", "train", "sounds", "--out", "hum.model")
    return package


@pytest.fixture(scope="module")
def server(package):
    with package.server(SETTINGS) as running:
        yield running
    assert "Traceback" not in running.log


def send(server, device, content, **query):
    return server.http.post(f"/api/blocks/hum/{device}", content=content, params=query)


def alerts(server, device):
    return [alert for alert in server.get("/api/alerts") if alert["device"] == device]


def test_its_trainer_is_behind_train_and_predict(package):
    said = json.loads(package.output("vedette", "predict", "hum.model", "sounds", "--json"))
    assert [one["label"] for one in said] == ["idle", "working"]


def test_its_dialect_is_read_and_its_watcher_alerts(server):
    with Client(server.mqtt_port, server.token("writer")) as client:
        client.publish("hum/shed/battery", b"\x00")
    assert server.readings("shed", "charge")["values"] == [0]
    assert eventually(lambda: alerts(server, "shed"))[0]["summary"] == "The battery is flat."


def test_a_block_becomes_readings_and_a_state_at_its_own_time(server):
    reply = send(server, "mic-1", hum(14), gain=2, time=1_700_000_000).json()
    assert reply == {"values": {"loudness": 28}, "states": {"sound": "working"}, "concerns": []}
    assert server.readings("mic-1", "loudness") == {"times": [1_700_000_000], "values": [28]}


def test_a_device_needs_no_settings(server):
    assert send(server, "other", hum(60)).json() == {"values": {"loudness": 60}, "states": {}, "concerns": []}


def test_a_concern_is_one_alert_while_it_holds_and_the_blocks_around_it_are_kept(server):
    levels, start = [1, 2, 3, 4, 60, 61, 62, 63, 64, 5], time.time() - 20
    for second, level in enumerate(levels):
        send(server, "mic-2", hum(level), time=start + second).raise_for_status()
    [alert] = [alert for alert in alerts(server, "mic-2") if alert["kind"] == "loud"]
    assert (alert["summary"], alert["state"]) == ("mic-2 is too loud, at 60.", "cleared")
    blocks = server.get("/api/blocks", device="mic-2")[::-1]
    stored = [
        (server.http.get(f"/api/blocks/{one['id']}").content[0], bool(one["incidents"])) for one in blocks
    ]
    assert stored == [(1, False), *((level, True) for level in (3, 4, 60, 61, 62, 63))]


def test_blocks_come_over_mqtt_and_a_device_can_send_only_its_own(server):
    with Client(server.mqtt_port, server.token("device", "mic-3")) as client:
        client.publish("vedette-blocks/hum/mic-4", hum(9))
        client.publish("vedette-blocks/hum/mic-3", b"")
        client.publish("vedette-blocks/hum/mic-3/gain=3", hum(9))
    assert server.readings("mic-3", "loudness")["values"] == [27]
    assert "mic-4" not in {series["device"] for series in server.get("/api/series")}
    assert "The recording is empty." in server.http.get("/api/rejects").text
    with server.client(server.token("device", "mic-3")) as device:
        assert device.post("/api/blocks/hum/mic-4", content=hum(9)).status_code == 403


@pytest.mark.parametrize(
    ("query", "cause"),
    [({"too_loud": 999}, "It may have: time, gain"), ({"gain": "much"}, "gain"), ({"time": "soon"}, "soon")],
)
def test_a_block_with_bad_options_is_refused_with_the_cause(server, query, cause):
    reply = send(server, "mic-5", hum(9), **query)
    assert reply.status_code == 400
    assert cause in reply.text


def test_an_unknown_specialist_is_answered_with_those_there_are(server):
    reply = server.http.post("/api/blocks/humm/mic-5", content=hum(9))
    assert reply.status_code == 404
    assert "There are: " in reply.text


def test_the_picture_is_on_the_devices_page(server, browser):
    send(server, "mic-<b>6", hum(9)).raise_for_status()
    with signed_in(browser, server, width=PHONE) as tab:
        tab.page.goto("/device?name=mic-<b>6")
        tab.page.locator("[data-figure] .js-line").wait_for()
        assert tab.page.inner_text("figcaption") == "The start of the latest recording."
        tab.check()
