"""An imported column goes on in its live namesake, whichever comes first."""

import pytest

from tests.support.identities import SendingRig
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.formats.histories import read_history
from vedette.formats.tables import ReadOptions, read_table

HOURS = 48


@pytest.fixture
def rig(tmp_path):
    return SendingRig(tmp_path / "data", "")


@pytest.fixture
def bring(rig, tmp_path):
    def bring(header, value, device="Fridge"):
        start = rig.now_ns // SECOND - (HOURS + 1) * 3600
        rows = "".join(f"{start + 3600 * hour},{value + hour % 2 * 1.8}\n" for hour in range(HOURS))
        (path := tmp_path / "log.csv").write_text(f"time,{header}\n{rows}")
        rig.site.store.inbox.put(read_table([path]).of_device(device))
        rig.site.empty_inbox(rig.site.catch_up)

    return bring


@pytest.mark.parametrize("metric", ["temperature", "climate.temperature"])
@pytest.mark.parametrize("is_live_first", [True, False])
def test_a_column_joins_its_namesake_in_that_ones_unit(rig, bring, metric, is_live_first):
    with rig.started():
        if is_live_first:
            rig.report("fridge", metric, 4.5, unit="°C")
        bring("Temperature (°F)", 39.2)
    with rig.started():
        rig.report("fridge", metric, 5.5, unit="°C")
        rig.site.identity.join_namesakes()
        bring("Temperature (°F)", 39.2)
        assert rig.live_series() == {f"fridge {metric}": "°C"}
        stored = rig.stored(rig.id_of("fridge", metric))
        assert set(stored) == {4, 5, 5.5} | ({4.5} if is_live_first else set())


@pytest.mark.parametrize(
    ("header", "value", "left"), [("Temperature (°C)", 4, 1), ("Temperature (°F)", 39, 2)]
)
def test_a_series_without_a_unit_takes_only_values_like_its_own(rig, bring, header, value, left):
    with rig.started():
        rig.report("fridge", "temperature", 4.5)
        bring(header, value)
        assert len(rig.live_series()) == left


def test_a_name_that_fits_two_series_or_another_device_joins_none(rig, bring):
    with rig.started():
        for device, metric in (
            ("fridge", "top.temperature"),
            ("fridge", "low.temperature"),
            ("hall", "temperature"),
        ):
            rig.report(device, metric, 4.5, unit="°C")
        bring("Temperature (°C)", 4)
        assert len(rig.live_series()) == 4


def test_a_column_with_an_entitys_id_joins_it_under_any_device(rig, bring):
    with rig.started():
        rig.site.store.series.inlet(Series("Kitchen", "sensor.fridge", (), "°C", "Fridge"))
        rig.report("Kitchen", "sensor.fridge", 4.5)
        bring("sensor.fridge", 4, "history")
        assert len(rig.stored(rig.id_of("Kitchen", "sensor.fridge"))) == HOURS + 1


def test_a_freezer_that_fails_in_celsius_does_not_pass_for_its_history_in_fahrenheit(rig, bring):
    with rig.started():
        bring("Temperature (°F)", -3)
        for value in -19, -19, -15, -11, -7, -3:
            rig.report("fridge", "temperature", value)
            rig.site.identity.join_namesakes()
        assert len(rig.live_series()) == 2


@pytest.mark.parametrize("is_live_first", [True, False])
def test_an_export_of_what_was_sent_is_calibrated_as_live_readings_are(tmp_path, is_live_first):
    settings = '[[series]]\nmetric = "adc.level"\nscale = 0.5\nmissing = 999\nunit = "cm"\n'
    rig = SendingRig(tmp_path / "data", settings)
    with rig.started():
        start = rig.now_ns // SECOND - 3600
        lines = (f"adc,device=tank level={raw} {start + n}\n" for n, raw in enumerate([80, 999, 90]))
        (path := tmp_path / "export.lp").write_text("".join(lines))
        if is_live_first:
            rig.report("tank", "adc.level", 100)
        rig.site.store.inbox.put(read_history([path], ReadOptions(), rig.site.store.series, None))
        rig.site.empty_inbox(rig.site.catch_up)
        rig.report("tank", "adc.level", 100)
        assert rig.live_series() == {"tank adc.level": "cm"}
        assert set(rig.stored(rig.id_of("tank", "adc.level"))) == {40, 45, 50}
