"""Devices and series are renamed, merged and deleted, on their pages and through the API."""

import io
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.pages import PHONE, configure, report, signed_in
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)


def id_of(server, device, metric="temperature"):
    [id_] = [one["id"] for one in server.get("/api/series", device=device) if one["metric"] == metric]
    return id_


def sign(server, **subject):
    days = [time.strftime("%F", time.gmtime(time.time() - ago_s)) for ago_s in (86_400, 0)]
    asked = subject | dict(zip(("start", "end"), days, strict=True))
    server.http.post("/api/signoffs", json=asked).raise_for_status()
    return asked


def test_a_device_is_renamed_twice_replaced_and_deleted_on_a_phone(server, browser):
    report(server, "cold/1", "temperature", [3, 4, 3], ago_s=3600, unit="°C")
    report(server, "spare", "temperature", [41], unit="°F")
    report(server, "spare", "signal", [7])
    with signed_in(browser, server, width=PHONE) as tab:
        page = tab.page

        def choose(role, name):
            page.locator("summary", has_text="More").last.click()
            page.get_by_role(role, name=name).click()

        def rename(name):
            page.get_by_label("New name").fill(name)
            page.get_by_role("dialog").get_by_role("button", name="Rename").click()

        page.goto("/device?name=cold/1")
        choose("button", "Rename")
        rename("spare")
        expect(page.get_by_text('Another device is called "spare"')).to_be_visible()
        tab.expect_refusal()
        rename("<b>Dairy")
        expect(page.get_by_role("heading", level=1)).to_have_text("<b>Dairy")
        configure(
            server, "rule", "dairy", name="Dairy warm", device="<b>Dairy", metric="temperature", above=8
        )
        choose("button", "Rename")
        rename("Cheese")
        expect(page.get_by_text("It also goes by <b>Dairy")).to_be_visible()
        tab.check()

        choose("link", "Replace or merge")
        page.get_by_role("link", name="spare").click()
        expect(page.get_by_text("Only one of the devices has: signal")).to_be_visible()
        tab.check()
        page.get_by_role("region", name="Cheese").get_by_role("button").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Cheese")
        page.goto("/device?name=spare")
        expect(page.get_by_role("heading", level=1)).to_have_text("Cheese")
        report(server, "spare", "temperature", [50], unit="°F")
        assert server.get("/api/readings", device="Cheese", metric="temperature")["values"] == [
            3,
            4,
            3,
            5,
            10,
        ]

        page.goto(f"/series/{id_of(server, 'cold/1', 'signal')}")
        choose("link", "Delete")
        page.get_by_role("button", name="Delete for good").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Cheese")

        record = sign(server, device="Cheese")
        choose("link", "Delete")
        for said in ("5 readings", "1 open alert will end", "watch nothing: Dairy warm", "signed for"):
            expect(page.get_by_role("main")).to_contain_text(said)
        tab.check()
        page.get_by_role("button", name="Delete for good").click()
        assert server.get("/api/series", device="cold/1")
        page.get_by_label("Change 1 signed record").check()
        page.get_by_role("button", name="Delete for good").click()
        page.wait_for_url("/")
    assert not server.get("/api/series", device="cold/1")
    assert "changed since" in server.http.get("/places/record", params=record | {"device": "cold/1"}).text


def test_an_offer_is_declined_for_good_and_another_is_taken(server, browser):
    old, new = "rtl_433/devices/Nexus-TH/1/23", "rtl_433/devices/Nexus-TH/1/187"
    configure(server, "series", "nexus", device=old, metric="temperature_C", offset=1)
    report(server, old, "temperature_C", [-19] * 20, ago_s=1800)
    report(server, new, "temperature_C", [-19] * 20)
    report(server, "export", "Pond Temp", [12] * 20, ago_s=3 * 86_400)
    report(server, "pond", "temperature", [12] * 20)
    eventually(lambda: len(server.get("/api/offers")) == 2)
    with signed_in(browser, server, width=PHONE) as tab:
        page = tab.page
        page.goto("/")
        expect(page.locator(".offer")).to_have_count(2)
        tab.check()
        page.goto("/device?name=pond")
        page.get_by_role("button", name="No, they are different").click()
        expect(page.locator(".offer")).to_have_count(0)
        page.goto(f"/device?name={old}")
        page.get_by_role("link", name="Merge them").click()
        page.get_by_role("region", name=old).get_by_role("button").click()
        expect(page.get_by_text(f"It also goes by {new}")).to_be_visible()
    assert server.get("/api/offers") == []
    report(server, new, "temperature_C", [-21])
    assert server.get("/api/readings", device=old, metric="temperature_C")["values"][-1] == -20


def test_a_signed_record_changes_only_when_that_is_meant(server):
    for device in ("vat", "vat-probe", "vat-late"):
        report(server, device, "temperature", [4], ago_s=0 if device == "vat-late" else 3600)
    configure(server, "device", "vat", device="vat", place="Creamery")
    record = sign(server, place="Creamery")
    vat, probe = id_of(server, "vat"), id_of(server, "vat-probe")
    for refused in (
        server.http.delete("/api/devices/vat"),
        server.http.delete(f"/api/series/{vat}"),
        server.http.post(f"/api/series/{probe}/merge", json={"into": vat}),
        server.http.post("/api/devices/vat/merge", json={"into": "vat-probe"}),
    ):
        assert (refused.status_code, "signed for: Creamery" in refused.text) == (400, True)
    server.http.post("/api/devices/vat-late/merge", json={"into": "vat"}).raise_for_status()
    assert "changed since" not in server.http.get("/places/record", params=record).text
    assert server.get("/api/deletion", device="vat")["readings"] == 2
    server.http.delete("/api/devices/vat?despite_signed=true").raise_for_status()
    assert "changed since" in server.http.get("/places/record", params=record).text


def test_the_api_takes_any_name_and_both_tokens_write_after_a_merge(server):
    clients = {name: server.client(server.token("device", name)) for name in ("pump-a", "pump-b")}
    for name, client in clients.items():
        client.post(f"/api/devices/{name}/flow", content="1").raise_for_status()
    server.http.patch("/api/devices/pump-a", json={"name": "Well"}).raise_for_status()
    server.http.patch(
        f"/api/series/{id_of(server, 'Well', 'flow')}", json={"name": "Yield"}
    ).raise_for_status()
    server.http.post("/api/devices/pump-b/merge", json={"into": "Well"}).raise_for_status()
    for name, client in clients.items():
        client.post(f"/api/devices/{name}/flow", content="2").raise_for_status()
    assert server.get("/api/readings", device="pump-b", metric="flow")["values"] == [1, 1, 2, 2]
    server.http.post("/api/pauses", json={"device": "Well", "for": "1h"}).raise_for_status()
    shown = server.http.get("/device?name=pump-a").text
    assert "Alerts are paused" in shown
    assert "Yield" in shown
    configure(server, "series", "well", device="Well", metric="flow", scale=10)
    server.http.patch("/api/devices/Well", json={"name": "Borehole"}).raise_for_status()
    clients["pump-a"].post("/api/devices/pump-a/flow", content="3").raise_for_status()
    assert server.get("/api/readings", device="Well", metric="flow")["values"][-1] == 30
    report(server, "Well", "flow", [7])  # A new sensor may report under a name that was only shown.
    assert server.get("/api/readings", device="Borehole", metric="flow")["values"][-1] == 30
    assert server.http.patch("/api/devices/nobody", json={"name": "x"}).status_code == 404


def test_a_device_is_not_merged_into_a_mistyped_name_and_its_states_go_by_its_shown_one(server):
    server.http.post("/write", content='m,device=boiler heat=1,mode="eco"').raise_for_status()
    for name in ("boiller", ""):
        assert server.http.post("/api/devices/boiler/merge", json={"into": name}).status_code == 404
    server.http.patch("/api/devices/boiler", json={"name": "Heating"}).raise_for_status()
    assert [state["text"] for state in server.get("/api/states", device="Heating")] == ["eco"]


def test_tidying_up_the_name_of_a_replaced_device_deletes_nothing(server):
    for device in ("tank-a", "tank-b"):
        report(server, device, "level", [1])
    server.http.post("/api/devices/tank-a/merge", json={"into": "tank-b"}).raise_for_status()
    refused = server.http.delete("/api/devices/tank-a")
    assert (refused.status_code, "goes on as" in refused.text) == (400, True)
    assert server.get("/api/series", device="tank-b")


def test_a_deletion_says_that_photos_stay(server):
    def says_so():
        return "stay until they expire" in server.http.get("/delete?device=yard").text

    report(server, "yard", "light", [1])
    assert not says_so()
    Image.new("RGB", (64, 48)).save(photo := io.BytesIO(), "JPEG")
    server.http.post("/api/photos?device=yard", content=photo.getvalue()).raise_for_status()
    assert says_so()


@pytest.mark.parametrize("way", ["old into new", "new into old", "series", "deletion"])
def test_the_pause_of_a_broken_probe_ends_with_it(server, way):
    old, new = f"broken {way}", f"working {way}"
    for device in (old, new):
        report(server, device, "temperature", [4])
    server.http.post("/api/pauses", json={"device": old}).raise_for_status()
    method, path, into = {
        "old into new": ("POST", f"devices/{old}/merge", new),
        "new into old": ("POST", f"devices/{new}/merge", old),
        "series": ("POST", f"series/{id_of(server, new)}/merge", id_of(server, old)),
        "deletion": ("DELETE", f"devices/{old}", None),
    }[way]
    server.http.request(method, f"/api/{path}", json={"into": into}).raise_for_status()
    assert old not in [pause["device"] for pause in server.get("/api/pauses")]


def test_a_deleted_devices_alarm_leaves_the_overview(server):
    configure(server, "rule", "kiln", name="Kiln hot", device="kiln", metric="heat", above=8)
    report(server, "kiln", "heat", [9])
    eventually(lambda: "Kiln hot: kiln" in server.http.get("/").text)
    server.http.delete("/api/devices/kiln").raise_for_status()
    assert "Kiln hot: kiln" not in server.http.get("/").text
