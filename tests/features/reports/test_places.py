"""Places, their records, and the watch page."""

import csv
import io
import re
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.pages import PHONE, WIDTHS, configure, report, signed_in

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)


def picture(size=(600, 300), kind="PNG", mode="RGB", **options):
    Image.new(mode, size, "white").save(written := io.BytesIO(), kind, **options)
    return written.getvalue()


def text_of(server, path, **query):
    html = server.http.get(path, params=query).raise_for_status().text
    return " ".join(re.sub("<[^>]*>", "", html).split())


def put_in(server, place, *devices):
    for device in devices:
        configure(server, "device", device, device=device, place=place)


@pytest.mark.parametrize("width", WIDTHS)
def test_a_place_gets_a_plan_with_a_device_on_it_and_its_record_is_signed(server, browser, width):
    device, place = f"cooler-{width}", f"<b>Dairy & co/{width}"
    configure(server, "rule", device, name=f"Warm {width}", device=device, above=5)
    report(server, device, "temperature", [3] * 20 + [9], unit="°C")
    with signed_in(browser, server, width=width, theme="dark" if width == PHONE else "light") as tab:
        page = tab.page
        page.goto("/places")
        page.get_by_role("button", name="Add a place").click()
        page.get_by_label("Name of the place").fill(place)
        page.get_by_label("A device that is there").fill(device)
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_role("link", name=place).click()
        page.get_by_role("button", name="Plan", exact=True).click()
        page.get_by_label("A floor plan").set_input_files(
            {"name": "plan.png", "mimeType": "image/png", "buffer": picture()}
        )
        page.get_by_role("button", name="Upload").click()
        expect(page.get_by_alt_text("The plan of")).to_have_js_property("naturalWidth", 600)
        page.get_by_role("button", name=f"Pin {device}").click()
        if width == PHONE:
            box = page.locator("#aim").bounding_box()
            page.locator("#aim").click(position={"x": 0.52 * box["width"], "y": 0.48 * box["height"]})
        else:
            for key in ("ArrowRight", "ArrowUp", "Enter"):
                page.keyboard.press(key)
        expect(page.get_by_role("link", name=f"{device}: 9 °C, alert")).to_be_visible()
        [entry] = [
            one["entry"] for one in server.get("/api/settings/device") if one["entry"]["device"] == device
        ]
        assert entry == {"device": device, "place": place, "position": pytest.approx([0.52, 0.48], abs=0.02)}
        expect(page.get_by_text("on average")).to_be_visible()
        tab.check()

        page.get_by_role("link", name="Record").click()
        expect(page.get_by_text("1 excursion", exact=True)).to_be_visible()
        page.get_by_label("Remark").fill("<i>Stock moved")
        page.get_by_role("button", name="Sign as Admin").click()
        expect(page.locator("#signatures")).to_contain_text(
            re.compile("signed by Admin.*<i>Stock moved", re.S)
        )
        tab.check()
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins
        expect(page.get_by_label("Remark")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_a_sign_off_says_when_the_readings_have_changed_since(server):
    report(server, "fridge", "temperature", [3, 85, 3], ago_s=3600)
    asked = {"device": "fridge", "start": "2026-01-01", "end": "2025-01-01"}
    assert server.http.post("/api/signoffs", json=asked).status_code == 400
    asked |= {
        "start": time.strftime("%F", time.gmtime(time.time() - 86_400)),
        "end": time.strftime("%F", time.gmtime()),
    }
    assert server.client(server.token("viewer")).post("/api/signoffs", json=asked).status_code == 403
    server.http.post("/api/signoffs", json=asked).raise_for_status()
    report(server, "fridge", "temperature", [4])
    assert "changed since" not in text_of(server, "/places/record", **asked)
    period = {"start": time.time() - 3690, "end": time.time() - 3630, "reason": "Cleaning"}
    server.http.post("/api/strikes", json={"device": "fridge", "metric": "temperature", **period})
    record = text_of(server, "/places/record", **asked)
    assert "changed since" in record
    assert re.search("1 reading, 85.0 .* Struck out by VEDETTE_ADMIN_TOKEN .*: Cleaning", record)


def test_names_stay_text_in_the_spreadsheet(server):
    report(server, "=1+1", "temperature", [-18, -20], every_s=0.01)
    text = server.http.get("/places/record.csv", params={"device": "=1+1"}).content.decode("utf-8-sig")
    [row] = [row for row in csv.DictReader(io.StringIO(text)) if row["readings"] != "0"]
    assert (row["series"], row["lowest"], row["mean"]) == ("'=1+1 temperature", "-20", "-19")


def test_power_is_added_up_temperatures_are_not_and_a_meter_is_counted(server):
    for device, power, warmth in ("plug-a", 100, 18), ("plug-b", 250, 24):
        report(server, device, "power", [power] * 3, every_s=900, unit="W")
        report(server, device, "temperature", [warmth], unit="°C")
        report(server, device, "energy", [500, 501, 503], every_s=900, unit="kWh")
    report(server, "plug-dead", "power", [9000], ago_s=5 * 86_400, unit="W")
    put_in(server, "Shop", "plug-a", "plug-b", "plug-dead")
    now = text_of(server, "/places/plan", name="Shop")
    assert "power total of 3 350 W without 1 stale" in now
    assert "temperature range of 2 18 to 24 °C" in now
    trends = text_of(server, "/places/trends", name="Shop", span="24h")
    assert "350 W on average" in trends
    assert "6 kWh counted in this day" in trends


def test_of_a_plan_only_the_pixels_are_kept(server):
    report(server, "lathe", "rpm", [1])
    put_in(server, "../hall", "lathe")

    def upload(content):
        return server.http.put("/api/plans", params={"place": "../hall"}, content=content).status_code

    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "taken at home"})
    assert upload(picture((3000, 1500), "JPEG", exif=exif) + b"<script>") == 204
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"/>'
    assert [upload(svg), upload(picture()[:200]), upload(picture((8000, 8000), mode="1"))] == [400, 400, 413]
    kept = server.http.get("/api/plans", params={"place": "../hall"}).content
    assert Image.open(io.BytesIO(kept)).size == (1200, 2400)
    assert b"taken at home" not in kept
    assert b"<script>" not in kept
    assert kept in [path.read_bytes() for path in (server.folder / "plans").iterdir()]


def watch_address(server, device):
    return "/watch?series=" + re.search(r"/series/(\d+)", server.http.get(f"/device?name={device}").text)[1]


@pytest.mark.parametrize(
    ("metric", "values", "ago_s", "said"),
    [
        ("co2", [600], 0, "Good · Within its limits"),
        ("co2", [1200], 0, "Fair · Stuffy air"),
        ("co2", [1600], 0, "Poor · Poor air"),
        ("co2", [600], 2 * 86_400, "Unknown · No recent reading"),
        ("pm10", [10] * 9 + [90], 0, "Good · Within its limits"),
        ("rpm", [600], 0, "Unknown · Still learning"),
    ],
)
def test_the_watch_gives_the_band(server, metric, values, ago_s, said):
    report(server, device := f"room-{metric}-{values[0]}-{ago_s}", metric, values, ago_s=ago_s)
    assert said in re.sub("<[^>]*>", "", server.http.get(watch_address(server, device)).text)


def test_the_watch_fits_a_wrist_follows_ones_own_rule_and_shows_the_history(server, browser):
    report(server, "office", "co2", [500, 700, 650], every_s=900, unit="ppm")
    configure(server, "rule", "office", name="Open a window", device="office", above=800, severity="minor")
    with signed_in(browser, server, "viewer", theme="dark") as tab:
        page = tab.page
        page.set_viewport_size({"width": 184, "height": 224})
        page.goto(watch_address(server, "office"))
        report(server, "office", "co2", [850])
        expect(page.get_by_text("Fair · Open a window")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollHeight") <= 224
        tab.check()
        page.get_by_role("link", name="History").click()
        expect(page.get_by_role("img", name="A chart")).to_be_visible()
        tab.check()


def test_what_a_robot_measures_elsewhere_is_not_counted_for_its_home(server):
    put_in(server, "Dock", "rover")
    sent = [{"metric": "robot_online", "value": 1}]
    sent += [
        {"metric": "temperature", "value": value, "tags": {"place": place}}
        for place, value in [("Dock", 21.5), ("Cellar", 4.25)]
    ]
    server.http.post("/api/readings", json=[{"device": "rover", **one} for one in sent]).raise_for_status()
    server.settle()
    card = text_of(server, "/places").partition("Dock")[2]
    assert "21.5" in card and "4.25" not in card
