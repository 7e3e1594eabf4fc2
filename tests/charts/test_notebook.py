from dataclasses import replace

import numpy as np
import pytest

import vedette
from tests.charts.scans import made_up_scan
from vedette.core.series import Series

pytestmark = pytest.mark.slow


def trace(figure, name):
    return next(figure.select_traces({"name": name}))


def titles(figure):
    return [note.text.split(", in ")[0] for note in figure.layout.annotations]


def test_a_plot_shows_alerts_stretches_and_gaps_in_local_time():
    figure = made_up_scan().plot()
    alerts, readings, band = (trace(figure, name) for name in ("alerts", "readings", "expected"))
    assert (alerts.x, alerts.y) == (("2026-07-01T18:40:00.000",), (9,))
    assert "Room t0 is 9 °C." in alerts.hovertext[0]
    assert readings.x[199:202] == ("2026-07-01T15:19:00.000", None, "2026-07-01T16:20:00.000")
    assert (band.x[0], band.x.count(None), set(band.y)) == ("2026-07-01T13:40:00.000", 1, {4.5, 5.5, None})
    learning, held = figure.layout.shapes
    assert learning.path.startswith("M2026-07-01_12:00:00.000,0H2026-07-01_13:40")
    assert held.path.startswith("M2026-07-01_18:40:00.000,0H2026-07-01_19:09")


def test_of_many_series_those_with_alerts_come_first_and_any_can_be_named():
    scan = made_up_scan(series=30, alerted=[20])
    assert titles(scan.plot())[:2] == ["room t20", "room t0"]
    assert scan.plot().layout.title.text.startswith("8 of 30 series")
    assert titles(scan.plot("room t29", "room t3")) == ["room t29", "room t3"]
    with pytest.raises(vedette.InputError, match='called "cellar"'):
        scan.plot("cellar")


def test_each_entity_of_a_long_table_has_its_own_readings():
    scan = made_up_scan(alerted=[], entities=np.arange(600, dtype=np.int32) % 2)
    table = replace(scan.table, series=[Series("a", "t"), Series("b", "t")])
    figure = replace(scan, table=table, readings=[270, 270], progress=[1, 1]).plot("b t")
    assert trace(figure, "readings").y[:100] == tuple(table.values[1:200:2, 0])


def test_values_without_times_are_drawn_by_row():
    assert trace(vedette.scan([3.0, np.nan, 5.0]).plot(), "readings").x == (0, 2)


def test_a_result_draws_itself_in_a_notebook_that_is_offline_and_has_a_script_loader(browser):
    name = '</script><b>"$x$" &amp;'
    output = made_up_scan(series=[Series("", name), Series("", "other")])._repr_html_()
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(f"<script>define = () => {{}}; define.amd = true</script>{output}")
        chart = page.frame_locator("iframe")
        assert chart.locator(".annotation-text").first.text_content() == name
        assert chart.locator(".point").first.is_visible()
        assert f"1 alert in 1 of 2 series. Something was unusual in “{name}”" in page.inner_text("p")
