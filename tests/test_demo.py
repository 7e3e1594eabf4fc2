"""The demo and the live page, in a real browser."""

import re

from playwright.sync_api import expect

from tests.servers import Server, run


def test_a_fault_unfolds_on_the_live_page_within_a_minute(tmp_path, browser):
    with Server(tmp_path / "demo", command="demo") as server:
        page, errors = browser.new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        page.goto(re.search(r"http\S+/signin\S+", server.log)[0])
        expect(page.get_by_text("This is a demo.")).to_be_visible()
        expect(page.get_by_role("heading", name="This computer")).to_be_visible()
        server.http.post("/api/readings", json=[{"device": "<img src=x>", "metric": "m", "value": 1}])
        expect(page.get_by_role("heading", name="<img src=x>")).to_be_visible()
        expect(page.locator("#attention").get_by_text("Simulated freezer temperature").first).to_be_visible(
            timeout=60_000
        )
        assert errors == []
    expect(page.get_by_text("The connection is lost.")).to_be_visible(timeout=10_000)


def test_the_demo_keeps_out_of_real_data(server):
    server.http.post("/write", content="air heat=1")
    server.stop()
    assert "real readings" in run("demo", "--data", server.folder, "--port", "0").stderr
