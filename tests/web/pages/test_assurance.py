"""Would I be told? Why didn't it tell me? Both in a browser."""

import time
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.lived import freezer
from tests.support.pages import PHONE, configure, report, signed_in
from tests.support.receivers import Webhook

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)

EVERY_S, A_DAY = 600, 144


def history(days=14):
    return freezer(np.arange(days * A_DAY) / 6)


def test_from_no_channel_to_a_rule_that_closes_the_gap(server, browser):
    name = 'ice <b>"[1]"/a'
    report(server, name, "temperature", history(), EVERY_S, unit="°C")
    with Webhook() as webhook, signed_in(browser, server, width=PHONE) as tab:
        page, panel = tab.page, tab.page.locator("#protection")
        page.goto('/device?name=ice <b>"[1]"/a')
        expect(panel).to_contain_text("but nobody would be told", timeout=30_000)
        expect(panel.get_by_role("link", name="Set up messages")).to_be_visible()
        expect(panel.get_by_role("button")).to_have_count(0)

        configure(server, "notify", "phone", url=f"json://{webhook.address}", name="Phone", severity="alarm")
        page.reload()
        gap = panel.get_by_role("listitem").filter(has_text="A dead compressor")
        expect(gap).to_contain_text("is above -12 °C for 30 minutes")
        tab.check()
        with signed_in(browser, server, role="viewer") as other:
            other.page.goto(page.url)
            expect(other.page.locator("#protection")).to_contain_text("An alert when")
            expect(other.page.locator("#protection").get_by_role("button")).to_have_count(0)

        gap.get_by_role("button", name="Add this rule").click()
        expect(gap).to_contain_text("A dead compressor would reach Phone in about")
        expect(gap.get_by_role("button")).to_have_count(0)
        assert [rule["series"] for rule in server.get("/api/rules")] == [1]
        tab.check()
        assert not webhook.messages
    server.http.delete("/api/settings/notify/phone").raise_for_status()


def test_a_device_with_many_series_is_tried_a_few_at_a_time(server, browser):
    for number in range(9):
        report(server, "rack", f"probe_{number}", [4.0, 4.1, 4.0], unit="°C")
    with signed_in(browser, server) as tab:
        panel = tab.page.locator("#protection")
        tab.page.goto("/device?name=rack")
        expect(panel).to_contain_text("still being learned")
        while not panel.get_by_text("typical faults").count():
            shown = panel.locator("h3").count()
            panel.get_by_role("button", name="Try more").click()
            expect(panel.locator("h3")).not_to_have_count(shown)
        expect(panel.locator("h3")).to_have_count(9)
        tab.check()


def test_adding_a_device_ends_with_the_answer(server, browser):
    with Webhook() as webhook, signed_in(browser, server, width=PHONE) as tab:
        page, panel = tab.page, tab.page.locator("#protection")
        page.goto("/add")
        page.get_by_role("link", name="Anything with HTTP").click()
        page.get_by_label("Device name").fill("new-freezer")
        page.get_by_role("button", name="Make its token").click()
        expect(page.get_by_text("Waiting for new-freezer")).to_be_visible()
        configure(server, "notify", "phone", url=f"json://{webhook.address}", name="Phone")
        report(server, "new-freezer", "temperature", [-18.5], unit="°C")
        door = panel.get_by_role("listitem").filter(has_text="A door left open")
        expect(door).to_contain_text("still being learned", timeout=30_000)
        page.get_by_role("button", name="Use these limits").first.click()
        expect(door).to_contain_text("would reach Phone in about")
        expect(door).not_to_contain_text("too late")
        tab.check()
    server.http.delete("/api/settings/notify/phone").raise_for_status()


def test_a_tap_explains_a_moment_and_offers_the_remedy(server, browser):
    values = history()
    values[-A_DAY // 2 - 1 : -A_DAY // 2 + 1] += 3.5
    report(server, "chest freezer", "temperature", values, EVERY_S, unit="°C")
    [series] = server.get("/api/series", device="chest freezer")
    with signed_in(browser, server, width=PHONE, theme="dark", has_touch=True, is_mobile=True) as tab:
        page, answer = tab.page, tab.page.locator("#why .answer")
        page.goto(f"/series/{series['id']}")
        area = page.locator(".plot .nsewdrag")
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        expect(page.locator(".legend .ahead")).to_be_visible()
        # The axis also holds a forecast, so the peak is looked up on it.
        peak = f"{datetime.fromtimestamp(time.time() - 12 * 3600, UTC):%Y-%m-%d %H:%M}"
        x = page.locator(".plot").evaluate("(plot, time) => plot._fullLayout.xaxis.d2p(time)", peak)
        page.touchscreen.tap(box["x"] + x + 5, box["y"] + 40)
        expect(answer).to_contain_text("too small or too brief")
        expect(answer).to_contain_text("°C too high")
        tab.check()
        answer.get_by_role("button", name="Tell me of the like").tap()
        expect(page.locator("#toast")).to_contain_text("Marked")
        expect(answer.get_by_role("button")).to_be_disabled()
        answer.get_by_role("link", name="Set a limit").tap()
        expect(page.get_by_role("combobox", name="Metric")).to_have_value("temperature")


def test_the_keyboard_asks_too_and_a_drag_does_not(server, browser):
    values = history()
    values[-40:] += 9
    report(server, "walk-in freezer", "temperature", values, EVERY_S, unit="°C")
    with signed_in(browser, server) as tab:
        page, answer = tab.page, tab.page.locator("#why .answer")
        page.goto("/device?name=walk-in freezer")
        area = page.locator(".plot .nsewdrag")
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        page.mouse.move(box["x"] + 50, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 400, box["y"] + 50, steps=4)
        page.mouse.up()
        page.wait_for_url("**start=**")
        expect(answer).to_be_empty()
        page.mouse.click(box["x"] + 200, box["y"] + 50)
        expect(answer).to_contain_text("nothing unusual")

        moment = page.get_by_label("Moment")
        moment.fill(f"{datetime.fromtimestamp(time.time() - 3600, UTC):%Y-%m-%dT%H:%M}")
        moment.press("Enter")
        expect(answer).to_contain_text("There is no channel")
        expect(answer.get_by_role("link", name="Set up messages")).to_be_visible()
        moment.fill("2003-01-01T00:00")
        moment.press("Enter")
        expect(answer).to_contain_text("no readings at that time")
        tab.check()


def test_odd_questions_get_a_plain_answer(server):
    report(server, "odd", "x", [1.0])
    [series] = server.get("/api/series", device="odd")
    for query, status in [
        ({"at": "noon"}, 400),
        ({"at": 0, "series": 10**9}, 404),
        ({"at": 0, "reach": "inf"}, 200),
        ({"at": "2262-01-01"}, 200),
        ({"at": time.time()}, 200),
    ]:
        assert server.http.get("/chart/why", params={"series": series["id"]} | query).status_code == status
