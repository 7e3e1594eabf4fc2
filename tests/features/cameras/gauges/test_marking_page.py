"""Marking a gauge, in a browser."""

import re
import tomllib

import pytest
from msgspec import to_builtins
from playwright.sync_api import expect

from tests.support.cameras import WebCamera
from tests.support.gauges import RoundDial, SightGlass
from tests.support.pages import PHONE, signed_in
from tests.support.servers import Server, eventually
from tests.support.sources import linked

pytestmark = pytest.mark.slow
SOON = {"timeout": 30_000}


def tap(page, spot, by="click"):
    photo = page.get_by_alt_text("The photo to mark")
    expect(photo).to_have_js_property("complete", True)
    box = photo.bounding_box()
    getattr(photo, by)(position={"x": spot[0] * box["width"], "y": spot[1] * box["height"]})


def reads(page):
    return float(page.locator(".reading").inner_text().split()[0].replace(",", ""))


def upload(server, device, content):
    return server.http.post(f"/api/photos?device={device}", content=content).raise_for_status().json()["id"]


def test_an_owner_marks_a_dial_mends_mistakes_renames_it_and_removes_it(server, browser):
    dial = RoundDial(1)
    marking = dial.marking(0.4, slip=0)

    def look(share, **how):
        camera.picture = dial.photo(share, **how)
        return server.http.post("/api/cameras/look?name=boiler").raise_for_status().json()["gauges"]

    def values(metric):
        return server.get("/api/readings", device="boiler", metric=metric)["values"]

    with (
        WebCamera() as camera,
        linked(server, "camera", "boiler", name="boiler", url=camera.url("/capture"), on_demand=True),
        signed_in(browser, server) as tab,
    ):
        page, camera.picture = tab.page, dial.photo(0.4)
        eventually(lambda: server.http.post("/api/cameras/look?name=boiler").is_success)
        page.goto("/cameras/view?camera=boiler")
        page.get_by_role("link", name="Add a gauge").click()
        page.wait_for_url("**/mark?*")
        expect(page.locator("#prompt")).to_have_text("1 of 4: tap the needle's pivot.")
        tap(page, (0.1, 0.1))
        page.get_by_role("button", name="Undo a mark").click()
        for spot in (marking.marks[0], dial.marking(0.65).marks[1], *marking.known):
            tap(page, spot)
        page.get_by_label("Value at A").fill("0")
        page.get_by_label("Value at B").fill("10")
        page.get_by_label("Name", exact=True).fill("brightness")
        page.get_by_label("Unit").fill("bar")
        expect(page.locator("#result")).to_contain_text("No needle can be seen", **SOON)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert").last).to_contain_text("No needle can be seen", **SOON)

        box, (x, y) = page.get_by_alt_text("The photo to mark").bounding_box(), marking.marks[1]
        page.get_by_role("button", name="Mark: the needle's tip").hover()
        page.mouse.down()
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        page.mouse.up()
        assert reads(page) == pytest.approx(4, abs=0.2)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert").last).to_contain_text("Name the gauge otherwise", **SOON)
        assert all("Failed to load resource" in error for error in tab.errors)
        tab.errors.clear()
        tab.check()
        page.get_by_label("Name", exact=True).fill("<b>pressure")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("heading", name="<b>pressure")).to_be_visible(**SOON)
        expect(page.get_by_role("link", name="Chart and limits")).to_be_visible(**SOON)

        assert look(0.75)["<b>pressure"]["value"] == pytest.approx(7.5, abs=0.2)
        expect(page.locator("#gauge")).to_contain_text(re.compile(r"7\.\d+ bar"), **SOON)
        look(0.75, light=0.04)
        expect(page.locator("#gauge")).to_contain_text("no value: the view is dark", **SOON)
        tab.check()
        assert "pressure has no value" in server.http.get("/").text

        page.get_by_role("link", name="Edit").click()
        expect(page.locator("#result")).to_contain_text("no value, as the view is dark", **SOON)
        page.get_by_role("button", name="Mark: the needle's tip").press("ArrowLeft")
        page.get_by_label("Name", exact=True).fill("steam")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("heading", name="steam")).to_be_visible(**SOON)
        look(0.2)
        assert values("steam") == pytest.approx([4, 7.5, 2], abs=0.2)
        assert [one["unit"] for one in server.get("/api/series") if one["metric"] == "steam"] == ["bar"]

        with signed_in(browser, server, "viewer", PHONE, "dark") as viewer:
            viewer.page.goto(page.url)
            viewer.check()
            assert viewer.page.locator("main button").count() == 0
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove").click()
        page.wait_for_url("**/view?*")
        assert [one for one in server.get("/api/gauges") if one["camera"] == "boiler"] == []


def test_on_a_phone_a_level_is_marked_with_zoom_and_a_third_value(server, browser):
    glass = SightGlass(0)
    upload(server, "tank", glass.photo(0.3))
    marking = glass.marking(0.3, slip=0)
    server.http.post("/api/readings", json=[{"device": "tank", "metric": "warmth", "value": 5}])
    with signed_in(browser, server, width=PHONE, has_touch=True) as tab:
        page = tab.page
        page.goto("/cameras/mark?camera=tank")
        page.get_by_label("What is to be read").select_option("level")
        tap(page, marking.marks[0], "tap")
        page.get_by_role("button", name="Zoom in").tap()
        for spot in marking.known:
            tap(page, spot, "tap")
        page.get_by_label("Value at A").fill("0")
        page.get_by_label("Value at B").fill("200")
        assert reads(page) == pytest.approx(60, abs=4)

        page.get_by_role("button", name="Add a known value").tap()
        tap(page, glass.spot(glass.height(0.6)), "tap")
        page.get_by_label("Value at C").fill("60")
        assert reads(page) == pytest.approx(30, abs=4)
        page.get_by_label("Name", exact=True).fill("warmth")
        page.get_by_role("button", name="Save").tap()
        expect(page.get_by_role("alert").last).to_contain_text('already has a "warmth"', **SOON)
        page.get_by_label("Name", exact=True).fill("oil")
        tab.check()
        page.get_by_role("button", name="Save").tap()
        page.get_by_role("link", name="Edit").tap()
        expect(page.get_by_label("Value at C")).to_have_value("60", **SOON)
        assert reads(page) == pytest.approx(30, abs=4)


def test_a_gauge_of_the_settings_file_shows_the_lines_to_paste(tmp_path, browser):
    glass, file = SightGlass(0), tmp_path / "site.toml"
    file.write_text("")
    with Server(tmp_path / "data", "--config", file) as server, signed_in(browser, server) as tab:
        entry = {"camera": "tank", "name": "oil", "photo": upload(server, "tank", glass.photo(0.3))}
        entry |= to_builtins(glass.marking(0.3))
        lines = (f"{key} = {value!r}".replace("(", "[").replace(")", "]") for key, value in entry.items())
        file.write_text("\n".join(["[[gauge]]", *lines]))
        eventually(lambda: server.get("/api/gauges"))
        tab.page.goto("/cameras/mark?camera=tank&name=oil")
        tab.page.get_by_label("Value at B").fill("50")
        assert reads(tab.page) == pytest.approx(15, abs=1)
        [shown] = tomllib.loads(tab.page.locator("#lines").inner_text())["gauge"]
        assert shown["scale"][1][2] == 50 and shown["photo"] == entry["photo"]
        expect(tab.page.get_by_role("button", name="Save")).to_have_count(0)
