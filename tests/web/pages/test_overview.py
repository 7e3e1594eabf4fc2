"""The overview, and the frame that all pages share. The first test needs the server still empty."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, WIDTHS, configure, report, signed_in
from tests.support.receivers import Webhook
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

AS_BROWSER = {"Accept": "text/html"}


def headline(server):
    return re.search(r"<h1.*?>(.*?)</h1>", server.http.get("/").text)[1]


def test_it_turns_green_only_once_the_site_is_protected(server, browser):
    with signed_in(browser, server, width=PHONE) as tab, Webhook() as webhook:
        page = tab.page
        page.goto("/")
        expect(page.get_by_role("heading", name="No readings yet")).to_be_visible()
        tab.check()

        report(server, "freezer", "temperature", [-18, -19, -18.5], every_s=600, unit="°C")
        expect(page.get_by_role("link", name="temperature")).to_contain_text("-18.5 °C")
        expect(page.get_by_role("link", name="temperature")).to_contain_text("learning, 0%")
        expect(page.locator("polyline")).to_have_attribute("points", "0 0 100 100 200 50 200 50")
        gaps = page.get_by_role("list", name="Gaps in the protection")
        expect(gaps).to_contain_text("Alerts reach nobody.")
        expect(gaps).to_contain_text("Still learning, and with no limit: freezer")

        configure(server, "rule", "warm", name="Too warm", device="freezer*", above=-15)
        configure(server, "notify", "hook", url=f"json://{webhook.address}", device="pump")
        assert "Alerts of 1 device reach nobody." in server.http.get("/").text
        configure(server, "notify", "hook", url=f"json://{webhook.address}")
        assert headline(server) == "All is well"

        webhook.is_down = True
        [channel] = server.get("/api/channels")
        assert server.http.post(f"/api/channels/{channel['id']}/test").status_code == 400
        assert headline(server) == "Nothing unusual, but not fully protected"
        webhook.is_down = False
        server.http.post(f"/api/channels/{channel['id']}/test").raise_for_status()
        eventually(lambda: headline(server) == "All is well")

        pause = server.http.post("/api/pauses", json={"device": "freezer", "for": "1h"}).json()
        assert headline(server) == "Nothing unusual, but not fully protected"
        server.http.delete(f"/api/pauses/{pause['id']}")
        configure(server, "rule", "typo", name="Typo", metric="temprature", above=0)
        assert "Did you mean" in server.http.get("/").text
        server.http.delete("/api/settings/rule/typo")
        webhook.is_down = True
        configure(server, "heartbeat", "beat", url=f"http://{webhook.address}")
        assert eventually(lambda: "A connection fails" in server.http.get("/").text)
        server.http.delete("/api/settings/heartbeat/beat")
        server.http.delete("/api/settings/notify/hook")


@pytest.mark.parametrize("width", WIDTHS)
def test_an_incident_comes_first_and_stays_until_someone_has_seen_it(server, browser, width):
    device = f"<i>{width}</i>{'x' * 80}"
    configure(server, "rule", "hot", name="Too hot", device="<i>*", above=50, clear_after="0s")
    configure(server, "device", width, device=device, place=f"Boiler room {width}")
    with signed_in(browser, server, "operator", width, "dark") as tab:
        page = tab.page
        page.goto("/")
        report(server, device, "heat", [70])
        row = page.get_by_role("listitem").filter(has_text=f"Too hot: {device}")
        expect(page.get_by_role("heading", name="1 open incident")).to_be_visible()
        expect(row).to_contain_text(f"Boiler room {width} · since")
        tab.check()

        report(server, device, "heat", [20])
        expect(page.get_by_role("heading", name="Over, but not yet acknowledged")).to_be_visible()
        row.get_by_role("button", name="Acknowledge").click()
        expect(row).to_have_count(0)
        assert tab.errors == []


def test_a_minor_alert_is_listed_but_is_no_open_incident(server):
    configure(server, "rule", "low", name="Low battery", device="remote", below=10, severity="minor")
    report(server, "remote", "battery", [5])
    eventually(lambda: "Low battery: remote" in server.http.get("/").text.partition("Noticed, but minor")[2])
    assert "incident" not in headline(server)
    assert [alert["severity"] for alert in server.get("/api/alerts", open=True)] == ["minor"]
    server.http.delete("/api/settings/rule/low")


def test_a_large_site_is_searched_filtered_and_paged(server, browser):
    lines = (f"pump,device=pump-{number} flow=1,wear=2" for number in range(1, 101))
    server.http.post("/write", content="\n".join(lines))
    report(server, "old logger", "level", [1], ago_s=3 * 86_400)
    with signed_in(browser, server, "viewer") as tab:
        page, cards = tab.page, tab.page.get_by_role("article")
        page.goto("/")
        expect(cards).to_have_count(24)
        expect(page.get_by_text("No recent readings from 1 device: old logger")).to_be_visible()
        page.get_by_role("searchbox").press_sequentially("PUMP-10 wear")
        expect(cards.get_by_role("heading")).to_have_text(["pump-10", "pump-100"])
        expect(cards.get_by_text("pump.flow")).to_have_count(0)
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.get_by_role("searchbox").fill("")
        page.get_by_role("radiogroup").get_by_text("Stale").click()
        expect(cards).to_have_text([re.compile("old logger.*Stale.*3 days ago", re.S)])
        page.goto("/?q=pump")
        page.get_by_role("link", name="Next").click()
        expect(cards.first).to_contain_text("pump-25")
        assert tab.errors == []


def test_what_was_refused_is_shown_as_text(server):
    server.http.post("/write", content="<script>nonsense")
    assert eventually(lambda: "1 refused or mended" in server.http.get("/").text)
    assert "&lt;script&gt;nonsense" in server.http.get("/rejects").text


def test_a_signed_out_browser_is_led_to_sign_in_and_back(server):
    reply = server.client().get("/?q=a b", headers=AS_BROWSER)
    assert (reply.status_code, reply.headers["location"]) == (303, "/signin?next=%2F%3Fq%3Da%2520b")


def test_a_browser_gets_a_page_for_an_error_and_a_program_json(server):
    assert "<h1>Not found</h1>" in server.http.get("/nowhere", headers=AS_BROWSER).text
    assert server.http.get("/nowhere").json()["code"] == "not found"


def test_a_viewer_switches_the_theme_and_signs_out(server, browser):
    with signed_in(browser, server, "viewer", PHONE) as tab:
        page = tab.page
        assert "unsafe" not in page.goto("/").headers["content-security-policy"]
        expect(page.get_by_role("link", name="Add a device")).to_have_count(0)
        page.get_by_role("button", name="Switch between light and dark").click()
        page.reload()
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        tab.check()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        tab.check()


def test_a_card_leads_with_what_its_device_measures_in_plain_words(server):
    sent = [("robot_online", 1, ""), ("rssi", -60, "dBm"), ("battery", 90, "%"), ("fan_speed", 3, "")]
    items = [{"metric": metric, "value": value, "unit": unit} for metric, value, unit in sent]
    items += [{"metric": "temperature", "value": 4, "unit": "°C", "tags": {"place": "Office", "probe": "2"}}]
    server.http.post("/api/readings", json=[{"device": "rover", **item} for item in items]).raise_for_status()
    server.settle()

    def names():
        return re.findall(r'class="name">(.*?)<', server.http.get("/?q=rover").text)

    eventually(lambda: names() == ["temperature (Office, probe 2)", "fan speed", "rssi", "battery"])
