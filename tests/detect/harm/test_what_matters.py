"""Which changes are sent at once, by what the series measures and what its neighbours do."""

import numpy as np
import pytest

from tests.detect.harm.sites import (
    FAULT,
    HOURS,
    TIMES,
    during,
    hour_of,
    lately,
    noise,
    scan,
    sensor,
    steady_freezer,
    told,
    towards,
)
from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.detect.settings import DetectSettings, Watch
from vedette.engine.pipeline import Pipeline


def rooms(count=4):
    return {f"Room {one} (°C)": sensor("room temperature") + noise(0.05, one) for one in range(count)}


def sunshine(seed=0):
    days = np.random.default_rng(7).uniform(0.6, 1, 41)[(HOURS // 24).astype(int)]
    return np.round(3000 * days * np.maximum(-np.cos(HOURS * np.pi / 12), 0) * (1 + noise(0.02, seed)))


def fridge_plug():
    return np.round(90 * (HOURS % 0.75 < 0.3) * (1 + noise(0.03)))


def water_meter(litres_an_hour=0.0):
    used = np.random.default_rng(3).exponential(20, len(HOURS)) * (noise(1, 4) > 1.3) * (HOURS % 24 > 6)
    return np.floor(50_000 + np.cumsum(used + litres_an_hour / 12 * during(FAULT)))


@pytest.mark.parametrize(
    ("name", "values", "quantity"),
    [
        ("probe (°C)", sensor("freezer"), "cold storage"),
        ("probe (°F)", 32 + 1.8 * (sensor("freezer") + 22), "cold storage"),
        ("probe (°C)", sensor("room temperature"), "room"),
        ("probe (°C)", sensor("outdoor temperature") - 8, "temperature"),
        ("plug (W)", fridge_plug(), "compressor"),
        ("plug (W)", sunshine(), "solar"),
        ("plug (kW)", sensor("workshop power"), "power"),
        ("input", sensor("compressor"), "switch"),
        ("motion", sensor("latency"), "unknown"),
        ("input", sensor("latency"), "unknown"),
    ],
)
def test_readings_tell_what_a_name_does_not(name, values, quantity):
    pipeline = Pipeline(SeriesIndex([Series("", name)]), DetectSettings())
    pipeline.apply(Readings(Batch.of(np.zeros(len(values)), TIMES * SECOND, values)))
    assert pipeline.quantity(0).name == quantity


def test_a_setting_overrules_both():
    values = sensor("room temperature") + 3 * towards(FAULT, 1)
    settings = DetectSettings(watch=(Watch(quantity="cold storage"),))
    pipeline = Pipeline(SeriesIndex([Series("", "probe", unit="°C")]), settings)
    alerts = pipeline.apply(Readings(Batch.of(np.zeros(len(values)), TIMES * SECOND, values)))
    assert pipeline.quantity(0).name == "cold storage"
    assert alerts[-1].severity == "warning"
    assert told({"probe (°C)": values}) == []


@pytest.mark.parametrize("name", sorted(set(SENSORS) - {"door", "on-change thermometer"}))
def test_a_healthy_sensor_sends_at_most_one_message_in_its_first_40_days(name):
    recording = SENSORS[name].record(40 * 86_400 * SECOND)
    pipeline = Pipeline(SeriesIndex([Series("", name, unit=recording.unit)]), DetectSettings())
    batch = Batch.of(np.zeros(len(recording.values)), recording.times_ns, recording.values)
    alerts = pipeline.apply(Readings(batch))
    assert len({(one.id, one.finding.news) for one in alerts if one.severity != "minor"}) <= 1


def test_a_small_change_in_a_room_is_noticed_and_not_sent():
    result = scan({"Room (°C)": 21 + noise(0.03) + 0.9 * during(FAULT, 5)})
    assert {alert.severity for alert in lately(result)} == {"minor"}
    assert result.messages == []


def test_sensitivity_moves_what_is_sent():
    freezer = {"Freezer (°C)": steady_freezer() + 1.7 * during(FAULT, 5)}
    assert [len(told(freezer, sensitivity=level)) for level in (0.5, 0.75)] == [0, 1]


def test_a_freezer_in_fahrenheit_has_the_same_margins():
    for rise, messages in ((1.7, 0), (2.6, 1)):
        celsius = steady_freezer() + rise * during(FAULT, 5)
        assert told({"Freezer (°F)": 32 + 1.8 * celsius}) == told({"Freezer (°C)": celsius})
        assert len(told({"Freezer (°C)": celsius})) == messages


def test_the_harmless_direction_takes_more():
    assert told({"Freezer (°C)": steady_freezer() - 3 * during(FAULT, 12)}) == []


def test_an_unknown_quantity_does_not_fall_silent():
    (hour,) = told({"x7": 500 + noise(5) + 80 * during(FAULT, 3)})
    assert 0 <= hour < 0.5


def test_a_warm_day_in_every_room_is_weather_and_in_one_room_a_fault():
    warmth = 7 * towards(FAULT, 2) * during(FAULT, 14)
    assert told({name: values + warmth for name, values in rooms().items()}) == []
    site = rooms()
    site["Room 2 (°C)"] += warmth
    (message,) = scan(site).messages
    assert message.text.startswith("Room 2 (°C) is warming")


def test_every_room_falling_to_12_degrees_is_one_dead_boiler():
    site = {
        name: values + (12 - values) * towards(FAULT, 8 + 2 * place)
        for place, (name, values) in enumerate(rooms().items())
    }
    (hour,) = told(site, until=FAULT + 12)
    assert 0 < hour < 12
    assert {alert.state for alert in lately(scan(site)) if alert.severity == "warning"} == {"open"}


def test_one_inverter_at_half_is_a_fault_and_all_at_half_is_cloud():
    half = 1 - 0.5 * during(FAULT + 11)
    roofs = {f"Inverter {one} (W)": sunshine(one) for one in range(3)}
    assert told({name: values * half for name, values in roofs.items()}) == []
    roofs["Inverter 1 (W)"] *= half
    (message,) = scan(roofs).messages
    assert message.text.startswith("Inverter 1 (W) yields too little")
    assert "other panels" in message.text
    assert message.alerts[0].id in {alert.id for alert in scan(roofs).alerts if alert.state == "open"}


def test_a_defrost_is_routine_from_its_second_time_whatever_its_hour():
    starts = FAULT + np.cumsum([0, 31, 17, 43, 26, 38, 22, 35, 41])
    (hour,) = told({"Freezer (°C)": steady_freezer() + 14 * sum(during(start, 0.75) for start in starts)})
    assert hour < 1


def test_a_routine_excuses_no_thaw():
    defrosts = 22 * sum(during(start, 0.75) for start in range(7, 24 * 40, 19))
    values = np.where(during(FAULT, 8), 2 + noise(0.1), steady_freezer() + defrosts)
    (hour,) = [hour for hour in told({"Freezer (°C)": values}) if hour > -24 * 20]
    assert 0 < hour < 2.5


def test_water_that_never_stops_is_a_leak():
    assert told({"Water (L)": water_meter()}) == []
    (message,) = scan({"Water (L)": water_meter(20)}).messages
    assert message.time - TIMES[0] < 3600 * (FAULT + 30)
    assert "may be leaking" in message.text
    assert told({"Water (m³)": water_meter(20) / 1000}) == told({"Water (L)": water_meter(20)})


def test_a_leak_shows_in_a_meter_that_reports_amounts():
    (hour,) = told({"Water (L)": np.diff(water_meter(20), prepend=50_000)})
    assert 0 < hour < 30


@pytest.mark.parametrize("name", ["Water (L)", "Electricity (kWh)", "counter"])
def test_a_meter_that_reads_0_once_has_not_changed_its_use(name):
    plain = np.floor(50_000 + np.cumsum(10 + noise(1)))
    result = scan({name: np.where(during(FAULT, 0.05), 0, plain)})
    assert lately(result) == lately(scan({name: plain})) == []


@pytest.mark.parametrize(("watts", "words"), [(90, "never rests"), (0, "does not start")])
def test_a_compressor_that_never_rests_or_never_starts_is_a_fault(watts, words):
    values = np.where(during(FAULT), np.round(watts * (1 + noise(0.03))), fridge_plug())
    (message,) = scan({"Fridge (W)": values}).messages
    assert 0 < message.time - TIMES[0] - 3600 * FAULT < 3600 * 12
    assert words in message.text


def test_a_freezer_that_worsens_by_a_fifth_of_a_degree_a_day_is_told():
    hours = told({"Freezer (°C)": sensor("freezer") + 0.2 * np.maximum(HOURS - FAULT, 0) / 24})
    assert 0 < hours[0] < 24 * 14


def test_one_error_code_is_noticed_and_a_probe_that_gives_nothing_else_is_told():
    assert told({"Freezer (°C)": np.where(during(FAULT, 0.05), -127, steady_freezer())}) == []
    (hour,) = told({"Freezer (°C)": np.where(during(FAULT, 30), -127, steady_freezer())})
    assert hour < 1


def test_a_loose_wire_hides_no_later_thaw():
    values = np.where(during(FAULT, 2), -127, steady_freezer() + 20 * during(FAULT + 20, 5))
    assert [round(hour) for hour in told({"Freezer (°C)": values})] == [0, 20]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Room (°C)", sensor("room temperature") - 0.35 * np.maximum(HOURS / 24 - 10, 0)),
        ("Oxygen (mg/L)", sensor("pond oxygen") - 0.2 * np.maximum(HOURS / 24 - 10, 0)),
        ("Fridge (°C)", 4 + noise(0.2) + 0.13 * np.maximum(HOURS / 24 - 8, 0)),
    ],
    ids=["room", "pond", "fridge"],
)
def test_harm_that_creeps_too_slowly_for_any_margin_is_told(name, values):
    assert 1 <= len(told({name: values})) <= 5


@pytest.mark.parametrize("warm", [during(0, 3), during(30, 10)], ids=["on the table", "an early thaw"])
def test_a_warm_spell_in_its_first_days_does_not_blind_a_freezer(warm):
    result = scan({"Freezer (°C)": steady_freezer() + 39 * warm + 20 * during(120, 6)})
    assert 120 < hour_of(result.messages[-1].time) < 121


def test_rooms_that_all_overheat_are_not_weather():
    assert told({name: values + 13 * towards(FAULT, 2) for name, values in rooms().items()})


def test_a_leak_is_told_on_a_meter_that_names_no_unit():
    (hour,) = told({"water_meter": water_meter(20) / 1000})
    assert 0 < hour < 30


def test_a_freezer_that_was_learned_without_its_held_levels_is_protected_at_once():
    """So it is in a folder or a monitor of version 0.2.0."""
    values = steady_freezer() + 23 * during(FAULT + 1)
    batch = Batch.of(np.zeros(len(values)), TIMES * SECOND, values)
    before, after = (
        Pipeline(SeriesIndex([Series("freezer", "temperature")]), DetectSettings()) for _ in "12"
    )
    before.apply(Readings(batch[HOURS < FAULT]))
    after.load({name: part for name, part in before.save().items() if not name[0].endswith("harms")})
    assert after.apply(Readings(batch[during(FAULT, 2)]))[-1].severity == "warning"
