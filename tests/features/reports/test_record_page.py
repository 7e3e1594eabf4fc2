"""The record and the export as they leave a browser: on paper, and for a spreadsheet."""

import csv
import io
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.pages import configure, signed_in
from vedette.formats.tables import ReadOptions, read_table

pytestmark = pytest.mark.slow

ZONE = ZoneInfo("Europe/Berlin")
OCTOBER = "start=2025-10-01&end=2025-10-31"


def send(server, device, start, seconds, values):
    start_s = datetime.fromisoformat(start).replace(tzinfo=ZONE).timestamp()
    items = [
        {"device": device, "metric": "temperature", "unit": "°C", "value": value, "time": start_s + after_s}
        for after_s, value in zip(seconds, values, strict=True)
    ]
    server.http.patch("/api/site", json={"timezone": ZONE.key}).raise_for_status()
    server.http.post("/api/readings", json=items).raise_for_status()
    server.settle()


def download(page, name):
    with page.expect_download() as saving:
        page.get_by_role("link", name=name, exact=True).click()
    return saving.value.suggested_filename, saving.value.path()


def test_a_signed_month_outlasts_a_move_and_each_printed_page_names_its_device(server, browser, tmp_path):
    seconds = [second for second in range(0, 32 * 86_400, 600) if second % 28_800 < 21_600]
    for device in "Ice chest", "Milk tank", "Newcomer":
        send(server, device, "2025-10-01", seconds, [-18.5] * len(seconds))
    for device in "Ice chest", "Milk tank":
        configure(server, "device", device, device=device, place="Dairy")
    with signed_in(browser, server, locale="de-DE") as tab:
        page = tab.page
        page.goto(f"/places/record?place=Dairy&{OCTOBER}")
        page.get_by_role("button", name="Sign as Admin").click()
        expect(page.locator("#signatures")).to_contain_text("signed by Admin")
        configure(server, "device", "Milk tank", device="Milk tank", place="Yard")
        configure(server, "device", "Newcomer", device="Newcomer", place="Dairy")
        page.reload()
        expect(page.locator(".sheet-of h2")).to_contain_text(["Ice chest", "Milk tank"])
        expect(page.get_by_text("It leaves out Newcomer")).to_be_visible()
        expect(page.get_by_text("changed since")).to_have_count(0)
        tab.check()

        page.pdf(path=tmp_path / "record.pdf", format="A4")
        texts = [" ".join(one.extract_text().split()) for one in PdfReader(tmp_path / "record.pdf").pages]
        assert len(texts) > 4
        for number, text in enumerate(texts, 1):
            assert "Record of Dairy, 2025-10-01 to 2025-10-31" in text
            assert f"Page {number} of {len(texts)}" in text
            assert "Ice chest temperature" in text or "Milk tank temperature" in text or "(2 h" not in text

        name, path = download(page, "CSV")
        assert name == "Record of Dairy 2025-10-01 to 2025-10-31.csv"
        assert "Milk tank temperature;°C;;2025-10-26;114;-18,5;" in path.read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("locale", "separator", "value"), [("en-GB", ",", "-18.25"), ("de-DE", ";", "-18,25")]
)
def test_an_export_has_the_sites_times_and_a_telling_name(
    server, browser, tmp_path, locale, separator, value
):
    device = f"=Kühl/raum {locale}"
    send(server, device, "2025-10-26 01:30", [0, 3600, 7200.5, 10_800], [-18.25] * 4)
    [series] = server.get("/api/series", device=device)
    with signed_in(browser, server, locale=locale) as tab:
        tab.page.goto(f"/series/{series['id']}?start=1761429600&end=1761519600")
        expect(tab.page.locator("#chart .period")).to_contain_text("Oct")
        name, path = download(tab.page, "Export")
        content = path.read_bytes()
    assert name == f"Kühl raum {locale} temperature 2025-10-26.csv"
    assert content.startswith(b"\xef\xbb\xbftime (Europe/Berlin)")
    _, *rows = csv.reader(io.StringIO(content.decode()), delimiter=separator)
    assert [row[0][11:] for row in rows] == ["01:30:00", "02:30:00", "02:30:00", "03:30:00"]
    assert rows[2][1:] == [f"'{device}", "temperature", "°C", value, "2025-10-26T01:30:00.5Z"]
    (saved := tmp_path / name).write_bytes(content)
    times_ns = read_table([saved], ReadOptions()).times_ns
    assert np.array_equal(times_ns // 10**9, 1761435000 + 3600 * np.arange(4))
