"""From an empty server to a message on the phone; and a dropped file."""

import re
import shlex
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from paho.mqtt import publish
from playwright.sync_api import expect

from tests.support.pages import PHONE, Tab, report, signed_in, tracker
from tests.support.servers import Server, eventually
from vedette.features.reports.pages.scan import LARGEST_FILE
from vedette.web.pages.add import SENDERS

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def phone():
    """Takes whatever is sent to it, and keeps the paths."""

    class Handler(BaseHTTPRequestHandler):
        def take(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.server.paths.append(self.path)
            self.send_response(200)
            self.end_headers()

        do_GET = do_POST = take

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.paths, listener.address = [], f"127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        yield listener
        listener.shutdown()


def run(snippet):
    command = shlex.split(snippet.replace("\\\n", ""))
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, check=True, capture_output=True, env={"PATH": "/usr/local/bin:/usr/bin:/bin"})


def test_the_first_visit_leads_from_the_printed_link_to_a_message_on_the_phone(tmp_path, browser, phone):
    size = {"width": PHONE, "height": 844}
    with (
        Server(tmp_path / "data") as site,
        browser.new_context(base_url=site.url, viewport=size, timezone_id="America/Chicago") as context,
    ):
        context.set_default_timeout(15_000)
        tab, owner = Tab(context.new_page()), {"name": "Owner", "password": "a long password"}
        assert site.client().post("/api/welcome", json=owner).status_code == 401
        assert site.client(site.token("operator")).post("/api/welcome", json=owner).status_code == 403
        make_an_account(tab, site, owner)
        assert site.http.post("/api/welcome", json=owner | {"name": "second"}).status_code == 400
        connect_a_pond(tab, site)
        set_a_limit(tab, site)
        get_a_message(tab, site, phone)

        tab.page.goto("/settings/audit")
        log = tab.page.locator("ol.list")
        expect(log).to_contain_text("owner saved a rule")
        expect(log).to_contain_text("Alert above: 77")
        expect(log).to_contain_text("Time zone: America/Chicago")
        assert not re.search(r'[{}"*]|entry|link token|[0-9a-f]{16}', log.inner_text())
        tab.check()
    assert "Traceback" not in site.log


def make_an_account(tab, site, owner):
    page = tab.page
    page.goto(eventually(lambda: re.search(r"works once: (\S+)", site.log))[1])
    expect(page.get_by_label("Time zone")).to_have_value("America/Chicago")
    page.get_by_label("Your name").fill(owner["name"])
    page.get_by_label("Password").fill(owner["password"])
    tab.check()
    page.get_by_role("button", name="Make my account").click()
    page.wait_for_url("**/add")
    assert (site.get("/api/site")["timezone"], site.get("/api/site")["units"]) == ("America/Chicago", "US")
    assert [one["name"] for one in site.get("/api/tokens") if one["use"] != "api"] == ["owner"]


def connect_a_pond(tab, site):
    page = tab.page
    tab.check()
    page.get_by_role("link", name="Anything with HTTP").click()
    page.get_by_label("Device name").fill("pond")
    page.get_by_role("button", name="Make its token").click()
    expect(page.get_by_text("Waiting for pond")).to_be_visible()
    run(trial := page.locator("#secret").inner_text())
    expect(page.locator("#arrivals")).to_contain_text("The trial has arrived")
    assert site.get("/api/series") == []
    run(trial.replace('"vedette_trial": "hello"', '"temperature": "20 °C", "humidity": "90 %"'))
    expect(page.locator("#arrivals")).to_contain_text("68 °F")


def set_a_limit(tab, site):
    page = tab.page
    page.get_by_text("Set a limit of your own").click()
    page.get_by_label("On what").select_option(label="temperature, in °F")
    page.get_by_label("Alert above").fill("77")
    page.get_by_label("For at least").fill("1 minute")
    tab.check()
    page.get_by_role("button", name="Set the limit").click()
    expect(page.get_by_text("is held to: Limit for pond temperature")).to_be_visible()
    [rule] = [one["entry"] for one in site.get("/api/settings/rule")]
    assert (rule["metric"], rule["above"], rule["unit"]) == ("temperature", 77, "°F")


def get_a_message(tab, site, phone):
    page, step = tab.page, tab.page.locator("#channels")
    page.get_by_label("Address to call").fill(f"http://{phone.address}/beat")
    page.get_by_role("button", name="Send a heartbeat").click()
    eventually(lambda: "/beat" in phone.paths)

    def add_webhook(address):
        step.get_by_text("Any web address").click()
        page.get_by_label("Web address").fill(address)
        page.get_by_role("button", name="Add the channel").click()

    add_webhook(f"{phone.address}/told")
    expect(step).to_contain_text("must begin with http://")
    tab.expect_refusal()
    page.evaluate("import('/static/live.js').then((live) => live.refresh())")
    assert "must begin with http://" in step.inner_text()
    tab.check()
    page.get_by_label("Web address").fill(f"http://{phone.address}/told")
    page.get_by_role("button", name="Add the channel").click()
    page.get_by_role("button", name="Send a test").wait_for()
    expect(step.get_by_role("heading")).not_to_contain_text("Done")
    page.get_by_role("button", name="Send a test").click()
    expect(step.get_by_role("heading")).to_contain_text("Done")
    assert "/told" in phone.paths

    page.get_by_text("Add another channel").click()
    add_webhook(f"http://{phone.address}/also")
    page.get_by_role("button", name="Send a test to Webhook 2").click()
    eventually(lambda: "/also" in phone.paths)
    assert [one["entry"]["summary"] for one in site.get("/api/settings/notify")] == ["Mon 08:00"] * 2
    assert phone.address not in site.http.get(page.url).text
    tab.check()


def test_a_set_of_limits_is_offered_and_taken(server, browser):
    report(server, "freezer", "temperature", [-18.5], unit="°C")
    with signed_in(browser, server, theme="dark") as tab:
        tab.page.goto("/add?kind=http&device=freezer")
        tab.page.get_by_role("button", name="Use these limits").click()
        expect(tab.page.get_by_text("is held to: Freezer too warm")).to_be_visible()
        tab.check()


@pytest.mark.parametrize("kind", ["mqtt", "thingsboard"])
def test_a_command_to_copy_arrives_and_stores_nothing(server, kind):
    snippet = SENDERS[kind].snippet.format(url=server.url, host="127.0.0.1", mqtt_port=server.mqtt_port)
    run(snippet.replace("TOKEN", server.token("device", kind)).replace("DEVICE", kind))
    eventually(lambda: "trial has arrived" in server.http.get(f"/add?kind={kind}&device={kind}").text)
    assert server.get("/api/series", device=kind) == []


def test_after_a_hub_is_connected_only_its_new_devices_show(server):
    server.http.post("/api/devices/earlier/level", content="1")
    since = len(server.get("/api/series"))
    publish.single(
        *("zigbee2mqtt/Cellar door", '{"contact": true}', 1),
        hostname="127.0.0.1",
        port=server.mqtt_port,
        auth={"username": "vedette", "password": server.token("writer")},
    )
    shown = server.http.get("/add", params={"kind": "zigbee2mqtt", "since": since}).text
    assert "<strong>Doors and windows</strong>for Cellar door" in shown
    assert "earlier" not in shown
    assert f"mqtt://127.0.0.1:{server.mqtt_port}" in shown


def test_a_source_that_vedette_reads_leads_on_to_its_first_reading(server, browser):
    with signed_in(browser, server) as tab:
        tab.page.goto("/add")
        tab.page.get_by_role("link", name="This computer").click()
        tab.page.get_by_label("Device").fill("the server")
        tab.page.get_by_role("button", name="Save").click()
        expect(tab.page.locator("#links")).to_contain_text("Working")
        expect(tab.page.locator("#arrivals")).to_contain_text("the server")


def test_a_dropped_file_is_scanned_and_its_report_has_a_sandbox(server, browser):
    rows = [f"{1_770_000_000 + 600 * n},{40 if n == 1900 else 4 + n % 7 / 10}" for n in range(2000)]
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "<i>cellar.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    with signed_in(browser, server, "operator", tracker) as tab:
        page = tab.page
        page.goto("/settings")
        page.evaluate(drop, "\n".join(["time,<script>alert(1)</script>", *rows]))
        page.get_by_role("button", name="Scan").click(timeout=60_000)
        page.wait_for_url("**/scan/*", timeout=60_000)
        expect(page.get_by_role("heading", name="<i>cellar.csv")).to_be_visible()
        report = page.frame_locator("iframe")
        expect(report.get_by_role("heading", name="1 alert")).to_be_visible()
        expect(report.locator(".scatterlayer path").first).to_be_attached()
        tab.check()
        policy = server.http.get(f"{page.url}/report.html").headers["content-security-policy"]
        assert policy.startswith("sandbox allow-scripts;")
        assert re.search(r"script-src( 'sha256-[^']+'){2};", policy)
        assert "unsafe" not in server.http.get(page.url).headers["content-security-policy"]
    assert server.get("/api/series", device="<i>cellar") == []


def test_a_file_that_cannot_be_scanned_is_refused_by_its_own_name(server):
    def refusal(content):
        reply = server.http.post("/api/scans", params={"name": "../notes.txt"}, content=content)
        assert "../notes.txt" in reply.json()["message"]
        assert "sent-file" not in reply.json()["message"]
        return reply.status_code

    assert [refusal(b""), refusal(bytes(LARGEST_FILE + 1))] == [400, 413]


def test_a_phone_can_install_it(server, browser):
    with signed_in(browser, server, "viewer", PHONE) as tab:
        tab.page.goto("/settings/account")
        tools = tab.page.context.new_cdp_session(tab.page)
        assert tools.send("Page.getAppManifest")["errors"] == []
        errors = tools.send("Page.getInstallabilityErrors")["installabilityErrors"]
        assert {error["errorId"] for error in errors} <= {"in-incognito"}
        tab.check()


def test_every_kind_of_sender_has_a_page_with_its_addresses_filled_in(server):
    for kind, sender in SENDERS.items():
        shown = server.http.get("/add", params={"kind": kind}).raise_for_status().text
        assert ("TOKEN" in shown, "{host}" in shown, "{port}" in shown) == (True, False, False), sender.title


def test_a_series_page_calibrates_the_sensor_that_has_taken_over(server, browser):
    for device in "vat", "new-probe":
        report(server, device, "temperature", [4.0], unit="°C")
    [old], [new] = (server.get("/api/series", device=device) for device in ("vat", "new-probe"))
    server.http.post(f"/api/series/{new['id']}/merge", json={"into": old["id"]}).raise_for_status()
    with signed_in(browser, server) as tab:
        tab.page.goto(f"/series/{old['id']}")
        tab.page.get_by_role("button", name="Edit", exact=True).click()
        tab.page.get_by_label("Then add").fill("-1.5")
        tab.page.get_by_role("button", name="Calibrate it").click()
        expect(tab.page.get_by_text("Times 1, plus -1.5")).to_be_visible()
        tab.check()
    report(server, "new-probe", "temperature", [5.0], unit="°C")
    eventually(lambda: server.get("/api/series", device="vat")[0]["last_value"] == 3.5)
