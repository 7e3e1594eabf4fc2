"""What is shown is one thing, and what is stored and checked another."""

from datetime import UTC

import numpy as np
import pytest

from tests.support.identities import SendingRig
from vedette.charts.thumbnail import thumbnail
from vedette.core import words
from vedette.core.batch import Batch
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.units import conversion
from vedette.formats.settings import convert_settings
from vedette.settings.site import SiteSettings


def shown(metric, sent, units=None, **entry):
    settings = convert_settings({"units": units, "series": [{"device": "*", **entry}]}, SiteSettings)
    index = SeriesIndex()
    index.show_as(settings.shown)
    series = index[index.inlet(Series("probe", metric, unit=sent))]
    return series.unit, words.quantity(5, series.display)


@pytest.mark.parametrize(
    ("metric", "sent", "settings", "expected"),
    [
        ("temp", "°C", {}, ("°C", "5 °C")),
        ("temp", "°C", {"units": "US"}, ("°C", "41 °F")),
        ("temp", "°C", {"units": "US", "show_in": "°C"}, ("°C", "5 °C")),
        ("temp", "°C", {"show_in": "kW"}, ("°C", "5 °C")),
        ("tempf", "", {"units": "metric"}, ("°F", "-15 °C")),
        ("tempf", "", {"units": "metric", "scale": 0.5556, "offset": -17.78}, ("", "5")),
        ("temp", "", {"units": "US"}, ("", "5")),
        ("temp", "", {"units": "US", "unit": "°C"}, ("°C", "41 °F")),
        ("temp", "°C", {"unit": "°F"}, ("°C", "41 °F")),
        ("temp", "°C", {"unit": "°F", "scale": 1}, ("°F", "5 °F")),
        ("temp", "°C", {"unit": "°F", "scale": 1.8, "offset": 32}, ("°F", "5 °F")),
        ("delta_t", "°C", {"units": "US"}, ("°C", "5 °C")),
        ("power", "kW", {"units": "US"}, ("kW", "5 kW")),
    ],
)
def test_the_stored_and_the_shown_unit(metric, sent, settings, expected):
    assert shown(metric, sent, **settings) == expected


def test_a_sentence_converts_levels_with_the_offset_and_differences_without():
    digits = words.Digits.of(4, 6, unit=Series("", "t", unit="°C", display_unit="°F").display, most=1)
    steps = digits.of_differences
    assert (digits.quantity(4), digits.range(2, 6), digits.side(7, 2, 6)) == ("39.2 °F", "35.6 to 42.8", 1)
    assert (steps.quantity(5), steps.number(steps.rounded_up(1.01))) == ("9.0 °F", "1.9")


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("above = 8", "is 50 °F, above the limit of 46.4 °F"),
        ('above = 45\nunit = "°F"', "is 50 °F, above the limit of 45 °F"),
        (
            'above = 8\nand = [{ metric = "temperature", below = 20, unit = "°C" }]',
            "is 50 °F, above the limit of 46.4 °F, while temperature is below 68 °F",
        ),
        ('rises = 2\nwithin = "10m"', "rose by 9 °F within 10 minutes, more than the limit of 3.6 °F"),
    ],
)
def test_us_units_change_the_words_and_not_the_limit(tmp_path, test, said):
    settings = f'units = "US"\n[[rule]]\nname = "Warm"\nmetric = "temperature"\n{test}'
    with SendingRig(tmp_path, settings).started() as rig:
        rig.report("fridge", "temperature", 5, 5, unit="°C")
        assert not rig.open_alerts("rule")
        rig.report("fridge", "temperature", 10, unit="°C")
        assert [alert.summary for alert in rig.open_alerts("rule")] == [f"Fridge temperature {said}."]
        assert rig.stored(rig.id_of("fridge", "temperature")) == [5, 5, 10]


def test_a_learned_alert_is_worded_in_the_shown_unit(tmp_path):
    with SendingRig(tmp_path, 'units = "US"').started() as rig:
        rig.backfill("freezer", "temp_c", np.round(-20 + np.random.default_rng(0).normal(0, 0.2, 3000), 1))
        rig.wait(600)
        rig.report("freezer", "temp_c", *[-5, -5.1] * 6, every_s=600)
        summaries = [alert.summary for alert in rig.site.store.alerts.newest()]
        assert summaries
        assert all("°F" in summary and "°C" not in summary for summary in summaries)
        assert any("23.0 °F" in summary or "22.8 °F" in summary for summary in summaries)


def test_a_probe_that_states_another_unit_than_its_name_keeps_its_history(tmp_path):
    with SendingRig(tmp_path, "").started() as rig:
        rig.report("fridge", "temp_c", 4)
        rig.report("fridge", "temp_c", 41, unit="°F")
        assert rig.stored(rig.id_of("fridge", "temp_c")) == [4, 5]
        assert rig.live_series() == {"fridge temp_c": "°C"}


def test_the_chart_of_a_message_is_drawn_in_the_shown_unit():
    stored, in_us = (Batch.of([0, 0], [1, 2], values) for values in ([0, 10], [32, 50]))
    drawn = thumbnail(stored, {"high": 5}, 2, UTC, conversion("°C", "°F"))
    assert drawn == thumbnail(in_us, {"high": 41}, 2, UTC) != thumbnail(stored, {"high": 5}, 2, UTC)
