"""The robots' pages, in a browser."""

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in
from tests.support.servers import eventually
from vedette.features.robots.patrol.messages import RobotReport, RobotStatus
from vedette.simulate.robot.world import building


def orders(server):
    report = msgspec.json.encode(RobotReport("rover", RobotStatus(), building()), enc_hook=str)
    reply = server.http.post("/api/robots/reports", content=report).raise_for_status().json()
    return [one["order"]["action"] for one in reply["orders"]]


@pytest.mark.slow
def test_a_robot_is_found_before_it_reports_and_stopped_while_away_after_a_restart(server, browser):
    with signed_in(browser, server, width=PHONE) as tab:
        tab.page.goto("/add")
        tab.page.get_by_role("link", name="A patrol robot").click()
        expect(tab.page.get_by_text("No robot has reported yet")).to_be_visible()
        assert orders(server) == []
        expect(tab.page.get_by_role("link", name="rover")).to_be_visible(timeout=15_000)
    server.stop()
    server.start()
    with signed_in(browser, server, width=PHONE) as tab:
        page, sent = tab.page, []
        page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
        page.goto("/robots")
        expect(page.get_by_text("rover is out of touch")).to_be_visible()
        for way in ("Forward", "Turn left", "Back", "Turn right"):
            page.get_by_role("button", name=way).click(trial=True)
        page.get_by_role("button", name="More").click()
        page.keyboard.press("Escape")
        expect(page.locator("#more-pages")).to_be_hidden()
        tab.check()
        assert sent == []
        page.get_by_role("button", name="Emergency stop").click()
        expect(page.get_by_text("It will stop as soon as it is back.")).to_be_visible()
        assert eventually(lambda: orders(server)) == ["stop"]
        expect(page.get_by_text("rover is out of touch")).to_be_hidden()
