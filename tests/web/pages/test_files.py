"""A file in the browser: its preview, the questions that it leaves, and its import."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in

pytestmark = pytest.mark.slow

expect.set_options(timeout=60_000)

# The order of its dates is unclear, and so is whether "Kast" tells devices apart.
HIVES = "Tijd,Kast,Gewicht (kg),Temp (°C)\n" + "".join(
    f"03/04/2026 {hour:02}:{20 * hive:02},{hive + 1},{40 + hour / 8},34.5\n"
    for hour in range(24)
    for hive in range(3)
)


def choose(page, name, content):
    page.set_default_timeout(60_000)
    page.get_by_label("File").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    )
    page.get_by_role("button", name="Preview").click()


def test_a_preview_asks_what_is_unclear_and_imports_what_it_shows(server, browser):
    with signed_in(browser, server, width=PHONE) as tab:
        page = tab.page
        again, store = (page.get_by_role("button", name=name) for name in ("Read it again", "Import"))
        page.goto("/scan")
        choose(page, "hives.csv", HIVES)
        expect(page.locator(".notice")).to_contain_text("hives.csv, line 2: the order of day and month")
        assert "--" not in page.locator("main").inner_text()
        expect(store).to_have_count(0)
        tab.check()

        page.get_by_label("Date order").select_option("dmy")
        again.click()
        expect(page.locator("#choices .notice")).to_contain_text('"Kast" may tell devices apart')
        assert "--" not in page.locator("main").inner_text()
        expect(store).to_be_disabled()

        page.get_by_label("Device column").select_option("Kast")
        again.click()
        expect(page.locator(".facts")).to_contain_text("144 in 6 series")
        expect(page.get_by_role("row", name="3 Gewicht (kg) 24 readings kg 40 42.875")).to_be_visible()

        page.get_by_text("Read it another way").click()
        page.get_by_label("Time zone").fill("Asia/Tokyo")
        page.get_by_role("checkbox", name="Temp (°C)").check()
        expect(store).to_be_hidden()
        tab.check()
        again.click()
        expect(page.locator(".facts")).to_contain_text("Asia/Tokyo")
        assert server.get("/api/series", device="hives") == []
        store.click()
        expect(page.get_by_text("Imported 72 readings")).to_be_visible()
        tab.check()

    stored = server.get("/api/series", device="hives")
    assert [(each["unit"], each["count"]) for each in stored] == [("kg", 24)] * 3
    assert min(each["last_time"] for each in stored) == 1775224800  # 3 April, 23:00 in Tokyo


def test_an_operator_finds_the_page_mends_a_wrong_choice_and_cannot_import(server, browser):
    with signed_in(browser, server, "operator") as tab:
        page = tab.page
        page.goto("/settings")
        page.get_by_role("link", name="Scan a file").click()
        choose(page, "cellar.csv", "Time (IST),temp\n2026-03-16 06:00,4.5\n2026-03-16 07:00,4.6\n")
        for zone, answer in ("India", '"India" is not a time zone'), ("Asia/Kolkata", "2 in 1 series"):
            page.get_by_label("Time zone").fill(zone)
            page.get_by_role("button", name="Read it again").click()
            expect(page.locator("#choices")).to_contain_text(answer)
        expect(page.get_by_role("button", name="Scan")).to_be_enabled()
        expect(page.get_by_role("button", name="Import")).to_have_count(0)
        tab.check()
        call = f"/api/uploads/{page.locator('#confirm').get_attribute('data-upload')}/import"
        assert page.evaluate("async call => (await fetch(call, {method: 'POST'})).status", call) == 403


def test_an_import_that_would_lose_readings_is_refused_without_the_page_too(server):
    content = "time,level\n2026-03-16 06:00,1.5\n2026-03-16 06:00,2.5\n"
    kept = server.http.post("/api/uploads", params={"name": "tank.csv"}, content=content).json()
    call = f"/api/uploads/{kept['id']}/import"
    assert "tank.csv: " in server.http.post(call, timeout=60).json()["message"]
    assert server.get("/api/series", device="tank") == []
    assert server.http.post(call, params={"keep_last": True}, timeout=60).is_success
    assert [each["last_value"] for each in server.get("/api/series", device="tank")] == [2.5]


LINES = "".join(
    f"°C,domain=sensor,entity_id=larder value=4 {1773640800 + 60 * n}000000000\n" for n in range(3)
)
PANEL = "entity_id,state,last_changed\n" + "".join(f"sensor.larder,{n},2026-03-15T0{n}:00Z\n" for n in (5, 6))


def test_exports_of_influxdb_and_home_assistant_join_the_live_series(server, browser):
    server.http.post("/write", content="°C,domain=sensor,entity_id=larder value=3".encode())
    with signed_in(browser, server) as tab:
        for name, content, readings in ("export.lp", LINES, 3), ("history.csv", PANEL, 2):
            tab.page.goto("/scan")
            choose(tab.page, name, content)
            tab.page.get_by_role("button", name="Import").click()
            expect(tab.page.get_by_text(f"Imported {readings} readings")).to_be_visible()
            tab.check()
    assert server.readings("larder", "sensor.larder")["values"] == [5, 6, 4, 4, 4, 3]


def test_a_scan_shows_the_sites_units(server):
    server.http.patch("/api/site", json={"units": "US"})
    try:
        page = server.http.post("/api/scans", content=LINES.encode(), timeout=120).json()["page"]
    finally:
        server.http.patch("/api/site", json={"units": None})
    assert "39.2" in server.http.get(f"{page}/report.html").text
