"""A site that shows other units than it stores."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.pages import signed_in
from tests.support.servers import Server, eventually

pytestmark = pytest.mark.slow

FILE = 'timezone = "UTC"\nsensitivity = 0.5\n[[device]]\ndevice = "fridge"\nplace = "Kitchen"'
RULE = {"name": "Warm", "device": "fridge", "metric": "temperature", "above": 8}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("units")
    (folder / "vedette.toml").write_text(FILE)
    with Server(folder / "data", "--config", folder / "vedette.toml") as running:
        reading = {"device": "fridge", "metric": "temperature", "value": 5, "unit": "°C"}
        readings = [reading | {"time": time.time() - age_s} for age_s in (3600, 2400, 1200, 1)]
        running.http.post("/api/readings", json=readings).raise_for_status()
        running.http.put("/api/settings/rule/warm", json=RULE).raise_for_status()
        running.http.patch("/api/site", json={"units": "US"}).raise_for_status()
        eventually(lambda: running.get("/api/series", device="fridge"))
        yield running
    assert "Traceback" not in running.log


def test_the_site_is_set_unless_the_file_sets_it(server):
    site = server.http.patch("/api/site", json={"retention": "400d", "timezone": "UTC"}).json()
    assert (site["units"], site["retention"], site["in_file"]) == ("US", "400d", ["timezone", "sensitivity"])
    assert server.http.patch("/api/site", json={"retention": None}).json()["retention"] is None
    for change in {"sensitivity": 0.8}, {"units": "furlongs"}, {"retention": "6m"}, {"known": ["file"]}:
        assert server.http.patch("/api/site", json=change).status_code == 400
    refusal = server.http.patch("/api/site", json={"public_url": "example.org"}).json()["message"]
    assert "like https://" in refusal
    assert server.client(server.token("operator")).patch("/api/site", json={}).status_code == 403
    assert server.get("/api/site") == site | {"retention": None}


def test_the_api_gives_the_stored_unit_unless_asked(server):
    [series] = server.get("/api/series", device="fridge")
    assert (series["unit"], series["display_unit"], series["last_value"]) == ("°C", "°F", 5)
    for asked, unit, value in ("", "°C", 5), ("°F", "°F", 41):
        reply = server.get("/api/readings", device="fridge", metric="temperature", unit=asked)
        assert (reply["unit"], reply["values"]) == (unit, [value] * 4)
    assert server.http.get("/api/readings?device=fridge&metric=temperature&unit=W").status_code == 400


def test_pages_charts_and_records_show_no_stored_unit(server):
    [series] = server.get("/api/series", device="fridge")
    eventually(lambda: server.http.get("/places/plan?name=Kitchen").is_success)
    id_ = series["id"]
    for path, number in {
        "/device?name=fridge": "41",
        "/places/plan?name=Kitchen": "41",
        "/places/trends?name=Kitchen&span=24h": "41 °F",
        f"/watch?series={id_}": "41",
        "/places/record?device=fridge": "at most 46.4 °F",
        "/places/record.csv?device=fridge": ",41,41,41,",
        "/settings/rules": "above 46.4 °F",
        f"/chart/readings.csv?series={id_}": "°F,41",
        f"/chart?series={id_}": "Warm, 46.4 °F",
    }.items():
        text = server.http.get(path).raise_for_status().text
        assert (number in text, "°F" in text, "°C" in text) == (True, True, False), path
    assert server.get("/chart", series=id_)["words"].startswith("Fridge temperature: from 41 °F")
    page = server.http.get(f"/series/{id_}").text
    assert "above 46.4 °F" in page
    assert "by 7.2 °F for half an hour" in page


def test_forms_take_limits_in_the_shown_unit_and_write_it(server, browser):
    def rules():
        return {one["entry"]["name"]: one["entry"] for one in server.get("/api/settings/rule")}

    with signed_in(browser, server) as tab:
        page = tab.page
        page.goto("/settings/edit?list=rule&key=warm")
        expect(page.get_by_label("Alert above")).to_have_value("46.4")
        page.get_by_role("button", name="Save").click()
        page.wait_for_url("**/settings/rules")
        assert rules()["Warm"] == RULE | {"above": 46.4, "unit": "°F"}

        page.goto("/settings/edit?list=rule")
        for name, text in {
            "name": "Cold",
            "device": "fridge",
            "metric": "temperature",
            "below": "32",
        }.items():
            page.locator(f"[data-name={name}]").first.fill(text)
        page.get_by_role("button", name="Save").click()
        page.wait_for_url("**/settings/rules")
        limits = server.get("/api/rules/limits", device="fridge")
        assert {(one["low"], one["high"], one["unit"]) for one in limits} == {
            (None, 8, "°C"),
            (0, None, "°C"),
        }

        page.goto("/settings/site")
        expect(page.get_by_label("Time zone")).to_be_disabled()
        tab.check()
        page.locator("[name=units]").select_option("")
        page.get_by_role("button", name="Save").click()
        eventually(lambda: server.get("/api/site")["units"] is None)
    server.http.patch("/api/site", json={"units": "US"})
