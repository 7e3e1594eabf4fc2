"""An incident's page, and their history."""

import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, WIDTHS, configure, report, signed_in
from tests.support.walk import SMALLEST_PHONE, faults

pytestmark = pytest.mark.slow


def open_door_twice(server, device):
    """Two days ago, and now. Gives the two incidents."""
    configure(server, "rule", "warm", name="Too warm", metric="heat", above=-15, clear_after="0s")
    noise = np.random.default_rng(0).normal(0, 0.1, 40)
    report(server, device, "heat", [-18, -9, -18], every_s=600, ago_s=2 * 86_400)
    report(server, device, "door", [0] * 39 + [1], every_s=600)
    report(server, device, "volts", 230 + noise, every_s=600)
    report(server, device, "heat", [-18, -18, -8], every_s=600)
    now, earlier = (one["id"] for one in server.get("/api/incidents", text=f"{device} heat is"))
    return earlier, now


@pytest.mark.parametrize("width", WIDTHS)
def test_an_operator_looks_into_an_incident_and_answers_it(server, browser, width):
    earlier, now = open_door_twice(server, device := f"<freezer {width}>")
    server.http.post(f"/api/incidents/{earlier}/notes", json={"text": "A crate <held> the door"})
    with signed_in(browser, server, "operator", width) as tab:
        page, head = tab.page, tab.page.locator("#head")
        page.goto("/incidents")
        page.get_by_role("searchbox").fill(f"{width}> heat is")
        expect(page.locator(".incident")).to_have_count(2)
        tab.check()
        page.get_by_role("link", name=f"Too warm: {device}").first.click()
        expect(head).to_contain_text("above the limit of -15")
        expect(page.get_by_text(f"{device} door rose from 0 to 1.")).to_be_visible()
        expect(page.get_by_text("volts")).to_have_count(0)
        expect(page.locator("#alikes")).to_contain_text("A crate <held> the door")
        expect(page.locator(".plot").get_by_text("Too warm, -15")).to_be_visible(timeout=15_000)
        tab.check()

        head.get_by_role("button", name="Acknowledge").press("Enter")
        head.get_by_text("Shelve", exact=True).click()
        head.get_by_role("button", name="For 4 hours").click()
        expect(head).to_contain_text("Shelved until")
        head.get_by_role("button", name="Real").click()
        expect(head.get_by_role("button", name="Real")).to_have_attribute("aria-pressed", "true")
        page.get_by_label("What was found").fill("Closed <it>")
        page.get_by_role("button", name="Add the note").click()
        expect(page.locator("#timeline li")).to_contain_text(
            ["Began", "Acknowledged by Operator", "for 4 hours", "Confirmed as real", "Closed <it>"]
        )
        assert tab.errors == []
    incident = server.get(f"/api/incidents/{now}")
    assert incident["state"] == "shelved" and any(alert["real"] for alert in incident["alerts"])


def test_the_history_is_searched_by_day_and_a_viewer_gets_no_buttons(server):
    earlier, now = open_door_twice(server, "chiller")
    viewer = server.client(server.token("viewer"))
    day = f"{datetime.fromtimestamp(time.time() - 2 * 86_400 - 600, UTC):%F}"
    found = viewer.get("/incidents", params={"from": day, "to": day}).text
    assert earlier in found and now not in found
    assert "is not a date" in viewer.get("/incidents?from=Tuesday").json()["message"]
    assert "data-api" not in viewer.get(f"/incidents/{now}").raise_for_status().text


def test_a_double_tap_answers_once_and_the_incident_is_found_again_by_title_and_note(server, browser):
    configure(server, "rule", "wet", name="Flooded", metric="depth", above=1)
    for device in ("cellar", "sump", "drain"):
        report(server, device, "depth", [0, 2])

    def flooded():
        return [one for one in server.get("/api/alerts") if one["metric"] == "depth"]

    def tap_twice(button):
        box = button.bounding_box()
        with page.expect_response("**/ack"):
            page.touchscreen.tap(*(spot := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
        page.wait_for_function("() => document.getElementById('toast').textContent", polling=10)
        page.touchscreen.tap(*spot)
        expect(page.locator(".shield")).to_have_count(0)

    with signed_in(browser, server, "operator", PHONE, has_touch=True) as tab:
        page = tab.page
        page.goto("/")
        tap_twice(page.locator(".incident", has_text="Flooded").get_by_role("button").first)
        assert urlsplit(page.url).path == "/"
        [one, _] = [one for one in server.get("/api/incidents", text="Flooded") if one["state"] == "open"]
        page.goto(f"/incidents/{one['id']}")
        tap_twice(page.get_by_role("button", name="Acknowledge"))
        assert [alert["real"] for alert in flooded()] == [None] * 3
        expect(page.locator("details[open]")).to_have_count(0)
        page.get_by_label("What was found").fill("A 100% blocked gully")
        page.get_by_role("button", name="Add the note").tap()
        expect(page.locator("#timeline")).to_contain_text("blocked gully")

        page.goto("/incidents")
        for text, found in [(f"flooded: {one['device']}", 1), ("1_0%", 0), ("100% BLOCKED", 1)]:
            page.get_by_role("searchbox").fill(text)
            expect(page.locator(".incident")).to_have_count(found)
        page.goto("/")
        page.set_viewport_size(SMALLEST_PHONE)
        assert faults(page) == []


def test_the_strike_dialog_counts_what_it_would_hit(server, browser):
    report(server, "tank", "level", [5, 6, 99, 7], every_s=3600, ago_s=60, unit="cm")
    [series] = server.get("/api/series", device="tank")
    odd = f"{datetime.fromtimestamp(server.readings('tank', 'level')['times'][2], UTC):%FT%T}"

    def open_dialog():
        expect(page.locator(".period")).not_to_be_empty(timeout=15_000)
        page.get_by_role("button", name="Mark a period").click()
        page.get_by_role("button", name="Strike them out").click()

    with signed_in(browser, server, "operator") as tab:
        page, dialog = tab.page, tab.page.locator("#strike")
        page.goto(f"/series/{series['id']}")
        open_dialog()
        expect(dialog).to_contain_text("This strikes out 4 readings: 5 cm to 99 cm.")
        for name in ("start", "end"):
            dialog.locator(f"[name={name}]").fill(odd.removesuffix(":00"))
        expect(dialog).to_contain_text("This strikes out 1 reading: 99 cm.")
        dialog.get_by_label("Reason").fill("A splash")
        dialog.get_by_role("button", name="Strike out").click()
        expect(page.get_by_role("button", name="Restore")).to_be_visible()
        assert server.readings("tank", "level")["values"] == [5, 6, 7]
        page.reload()
        open_dialog()
        expect(dialog).to_contain_text("This strikes out 3 readings: 5 cm to 7 cm.")
