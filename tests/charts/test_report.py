import os
import subprocess
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from plotly.offline import get_plotlyjs

from tests.charts.scans import made_up_scan
from vedette.charts import summary
from vedette.core.series import Series

pytestmark = pytest.mark.slow


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report far from the site's time zone, and fails on any request or error."""
    path, troubles = tmp_path / "report.html", []
    with browser.new_context(offline=True, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.message))

        def open_report(scan=None, title="", width=1440):
            if scan:
                scan.report(path, title)
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(path.as_uri())
            return page

        yield open_report
    assert not troubles


def hover_on_alert(page):
    marker = page.locator(".point").first
    marker.scroll_into_view_if_needed()
    marker.hover(force=True)
    return page.locator(".hovertext")


def drag_across_the_middle(page, chart):
    chart.hover()
    box = chart.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def test_a_report_says_what_was_found_still_being_learned_and_set_aside(open_report):
    scan = made_up_scan(series=3, alerted=[2], notes=["Set aside 4 rows."])
    page = open_report(replace(scan, progress=[1, 0.4, 1]))
    assert page.inner_text("h1") == "1 alert in 1 of 3 series"
    for text in ("Wed 1 Jul 2026, 18:40", "Room t2 is 9 °C.", "Cleared after 30 minutes"):
        assert text in page.inner_text("#alerts")
    assert page.locator("h3").all_inner_texts() == ["room t2 °C", "room t0 °C", "room t1 °C"]
    assert page.inner_text("#learning li").split() == ["room", "t1", "40%"]
    assert page.inner_text("#notes li") == "Set aside 4 rows."
    expect(hover_on_alert(page)).to_contain_text("Room t2 is 9 °C.")
    expect(page.locator(".xtick").first).to_contain_text("12:00")


def test_show_or_a_drag_zooms_all_charts_and_zoom_out_goes_back(open_report):
    page = open_report(made_up_scan(series=2))
    first, second = page.locator(".chart").all()
    noon = second.locator(".xtick", has_text="12:00")
    for zoom_in in (page.get_by_role("link", name="Show").click, lambda: drag_across_the_middle(page, first)):
        expect(noon).to_have_count(1)
        zoom_in()
        expect(noon).to_have_count(0)
        page.get_by_role("button", name="Zoom out").first.click()
    expect(noon).to_have_count(1)


def test_users_text_stays_text_and_fits_a_phone(open_report):
    text = "</script><img/src=x><b>$x$%{y}&lt;'\""
    scan = made_up_scan(series=[Series("", text + "w" * 200, unit=text)], notes=[text])
    page = open_report(scan, title=text, width=390)
    for place in (".source", ".overview", ".what", "h3", "#notes"):
        assert text in page.inner_text(place)
    expect(hover_on_alert(page)).to_contain_text(text[:30])
    page.evaluate("Plotly.Fx.hover(document.querySelector('.chart'), [{curveNumber: 1, pointNumber: 5}])")
    expect(page.locator(".hovertext")).to_contain_text(text)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_many_columns_make_a_small_page_that_draws_what_is_in_view(open_report, tmp_path):
    page = open_report(made_up_scan(rows=5000, series=210, alerted=[205]))
    assert (tmp_path / "report.html").stat().st_size - len(get_plotlyjs()) < 3_000_000
    assert "not drawn: room t199, " in page.inner_text("#charts > p")
    page.locator("figure").last.scroll_into_view_if_needed()
    page.locator("figure").last.locator(".main-svg").first.wait_for()
    assert page.locator(".js-plotly-plot").count() < 30


def test_the_command_line_writes_a_report_of_a_single_reading(open_report, tmp_path):
    (tmp_path / "pond.csv").write_text("time,oxygen\n2026-07-01 12:00,8.1\n")
    command = [sys.executable, "-m", "vedette", "scan", "pond.csv", "--report", "report.html"]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=True
    )
    page = open_report()
    assert page.title() == "pond.csv: Too little history to judge yet · Vedette"
    expect(page.locator(".point")).to_have_count(1)


@pytest.mark.parametrize(
    ("progress", "headline"),
    [
        ([1, 1], "Nothing unusual"),
        ([1, 0.5], "Nothing unusual so far"),
        ([0, 0.5], "Too little history to judge yet"),
    ],
)
def test_no_all_clear_is_given_for_what_was_not_checked(progress, headline):
    assert summary.headline(replace(made_up_scan(series=2, alerted=[]), progress=progress)) == headline
