"""The demo, and its story in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in
from tests.support.servers import ENVIRONMENT, Server, eventually, run
from tests.support.walk import SMALLEST_PHONE, every_page, faults
from vedette.vision import dino

pytestmark = pytest.mark.slow


def test_without_the_pretrained_network_the_story_goes_on_and_says_what_is_missing(tmp_path, browser):
    without = ENVIRONMENT | {dino.WEIGHTS.folder_variable: str(tmp_path)}
    with Server(tmp_path / "demo", command="demo", environment=without) as server:
        page = browser.new_page()
        page.goto(re.search(r"http\S+/signin\S+", server.log)[0])
        expect(page.get_by_text("This is a demo.")).to_be_visible()
        expect(page.get_by_role("heading", name="This computer")).to_be_visible(timeout=60_000)
        server.http.post("/api/readings", json=[{"device": "<img src=x>", "metric": "m", "value": 1}])
        expect(page.get_by_role("heading", name="<img src=x>")).to_be_visible(timeout=60_000)
        expect(page.locator("#story")).to_contain_text("which has no model.safetensors", timeout=60_000)
        expect(page.locator("#story")).to_contain_text("The spare compressor runs", timeout=240_000)
        expect(page.get_by_alt_text("The message's photo")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("The connection is lost.")).to_be_visible(timeout=30_000)
    page.close()


def test_the_whole_story_has_one_message_a_freezer_that_cools_and_its_all_clear(tmp_path, browser):
    dino.WEIGHTS.find()
    with Server(tmp_path / "demo", command="demo") as server, signed_in(browser, server, width=PHONE) as tab:
        tab.page.goto("/")
        expect(tab.page.locator("#story").get_by_text("(done)")).to_have_count(6, timeout=240_000)
        assert [one["reason"] for one in server.get("/api/actuators")] == ["Seen: freezer door open"]
        alert = server.get("/api/alerts", open=True)[-1]
        since = {"device": "Simulated freezer", "metric": "temperature", "start": alert["time"]}
        eventually(lambda: server.readings(**since)["values"][-1] < -15.5, 180)

        look = server.get(f"/api/incidents/{alert['incident']}")["looks"][0]
        assert (look["kind"], look["found"]) == ("robot", ["freezer door open"])
        message = tab.page.locator("#phone article")
        expect(message).to_have_count(1)
        expect(message.get_by_role("img")).to_have_count(2)
        for part in ("Looks like: door left open", "freezer door open", "Time to the limit of -8 °C: about"):
            expect(message).to_contain_text(part)
        expect(message.get_by_role("heading")).to_have_text("Simulated freezer temperature is warming")
        tab.check()

        expect(message).to_have_count(2, timeout=240_000)
        expect(message.first).to_contain_text("All clear. Simulated freezer temperature is warming")
        expect(tab.page.locator("#story")).to_contain_text("That was the story")
        assert not server.get("/api/incidents", open=True)
    assert "Traceback" not in server.log


def test_every_page_fits_the_smallest_phone_and_speaks_plainly(tmp_path, browser):
    with (
        Server(tmp_path / "demo", command="demo") as server,
        signed_in(browser, server, has_touch=True) as tab,
    ):
        eventually(lambda: server.get("/api/incidents") and server.get("/api/photos"), 240)
        tab.page.set_viewport_size(SMALLEST_PHONE)
        found = {address: faults(tab.page) for address in every_page(tab.page)}
    assert {"/robots", "/actuators", "/settings/audit"} <= found.keys()
    assert {address: wrong for address, wrong in found.items() if wrong} == {}


def test_the_demo_keeps_out_of_real_data(server):
    server.http.post("/write", content="air heat=1")
    server.stop()
    assert "real readings" in run("demo", "--data", server.folder, "--port", "0").stderr
