"""The weekly summary in a browser, and from a running server."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, configure, report, signed_in
from tests.support.receivers import Webhook

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)


def test_the_summary_leads_to_what_it_tells_of_and_follows_the_answer(server, browser):
    configure(server, "rule", "warm", name="Too warm", metric="temperature", above=5)
    report(server, "<b>cooler", "temperature", [3] * 20 + [9], unit="°C")
    report(server, "lathe", "battery", [9], unit="%")
    assert "Too warm: <b>cooler" in server.get("/api/summary")["text"]
    assert "cooler" not in server.get("/api/summary", device="lathe")["text"]
    assert server.http.get("/api/summary", params={"end": "soon"}).status_code == 400
    assert server.client(server.token("writer")).get("/api/summary").status_code == 403
    with signed_in(browser, server, width=PHONE, theme="dark") as tab:
        page = tab.page
        page.goto("/incidents")
        page.get_by_role("link", name="Weekly summary").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("1 problem, still open")
        expect(page.get_by_text("lathe: the battery is at 9%.")).to_be_visible()
        tab.check()
        page.get_by_role("link", name="Nobody has acknowledged it").click()
        with page.expect_response("**/ack"):
            page.get_by_role("button", name="Acknowledge").first.click()
        page.goto("/summary")
        expect(page.get_by_role("link", name="Too warm: <b>cooler")).not_to_contain_text("Nobody")
        expect(page.get_by_role("link", name="The week before")).to_have_count(0)
        earlier = {"device": "lathe", "metric": "battery", "value": 20, "time": time.time() - 9 * 86_400}
        server.http.post("/api/readings", json=earlier).raise_for_status()
        page.reload()
        page.get_by_role("link", name="The week before").click()
        expect(page.get_by_text("is shown as it is now")).to_be_visible()
        page.get_by_role("link", name="Last month's records").click()
        tab.check()
        page.get_by_role("link", name="<b>cooler").click()
        expect(page.get_by_text("Nothing is recorded for that period")).to_be_visible()


def test_a_new_channel_gets_the_summary_until_it_is_switched_off(server, browser):
    with Webhook() as hook, signed_in(browser, server) as tab:
        page = tab.page
        page.goto("/settings/notifications")
        page.get_by_role("link", name="Add a channel").click()
        webhook = page.locator("#service-webhook")
        webhook.locator("summary").click()
        webhook.get_by_label("Web address").fill(f"http://{hook.address}")
        webhook.get_by_role("button", name="Add the channel").click()
        page.wait_for_url("**/settings/notifications")
        [stored] = server.get("/api/settings/notify")
        assert stored["entry"]["summary"] == "Mon 08:00"
        page.goto("/summary")
        expect(page.get_by_text("on Mon 08:00.")).to_be_visible()
        page.get_by_role("link", name="Change that").click()
        page.get_by_role("link", name="Edit").first.click()
        page.get_by_label("Weekly summary").fill("weekly")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("is not a time of the week")).to_be_visible()
        page.get_by_label("Weekly summary").fill("off")
        page.get_by_role("button", name="Save").click()
        page.wait_for_url("**/settings/notifications")
        page.goto("/summary")
        expect(page.get_by_text("No channel is sent this summary.")).to_be_visible()
