import numpy as np
import pytest

from tests.support.samples import START_S
from tests.support.timelines import H, M, Timeline
from vedette.core.series import Series
from vedette.core.units import Conversion
from vedette.detect.rules.sets import RuleSet
from vedette.detect.settings import Watch

DAY = 24 * H


@pytest.mark.parametrize(
    ("written", "fine", "broken", "said"),
    [
        ("below = 3", 3, 2.9996, "is 2.9996, below the limit of 3."),
        ("below = 2, above = 8", 8, 9, "is 9, above the limit of 8."),
        ("inside = [2, 8]", 1.9, 2, "is 2, between 2 and 8."),
        ("inside = [-8, -2]", -9, -5, "is -5, between -8 and -2."),
        ('is = "open"', 0, 1, "is open."),
        ("is = false", 1, 0, "is false."),
        ('is = "fault"', "auto", "FAULT ", "is fault."),
        ('is = "on"', "OFF", "ON", "is on."),
        ('is_not = "auto"', "Auto", "manual", "is manual, not auto."),
        ("is_not = 3", 3, 4, "is 4, not 3."),
    ],
)
def test_each_kind_of_test_opens_and_clears(written, fine, broken, said):
    line = Timeline(written)
    for minute, value in enumerate([fine, fine, fine, broken, fine]):
        line.send(minute * M, x=value)
    line.wait(H)
    assert (line.log[0], line.changes) == ((3 * M, "open"), ["open", "clear"])
    assert line.summaries == [f"Freezer x {said}"]


def test_text_is_neither_a_number_nor_a_fresh_reading():
    line = Timeline('above = 5, max_age = "10m"')
    line.send(0, 1)
    line.send(9 * M, "unavailable")
    line.wait(H)
    assert line.log == [(10 * M, "stale")]


def test_a_new_rule_knows_a_state_from_before():
    line = Timeline()
    line.send(0, mode="fault")
    line.series.add(Series("freezer", "mode"))
    line.configure(H, 'metric = "mode", is = "fault"')
    assert line.log == [(H, "open")]


@pytest.mark.parametrize("every_s", [5, 60, 300, 900])
@pytest.mark.parametrize(("per_10m", "alerts"), [(1.95, 0), (2.3, 1), (-9, 0)])
def test_a_rate_does_not_depend_on_how_often_the_sensor_reports(every_s, per_10m, alerts):
    line = Timeline('rises = 2, within = "10m"')
    line.backlog([(at, per_10m * max(0, at - H) / 600) for at in range(0, 3 * H, every_s)], None)
    assert line.changes == ["open"] * alerts


@pytest.mark.parametrize(("test", "sign"), [("rises", 1), ("falls", -1)])
@pytest.mark.parametrize(("later_s", "alerts"), [(20, 1), (595, 1), (680, 0)])
@pytest.mark.parametrize("dip_at", [H, H + 10, H + 70])
def test_a_change_counts_from_a_single_reading_within_its_time(test, sign, later_s, alerts, dip_at):
    line = Timeline(f'{test} = 2, within = "10m"')
    values = {at: 0.6 * (at >= dip_at + later_s) for at in range(0, 2 * H, 5)} | {dip_at: -1.5}
    line.backlog([(at, sign * value) for at, value in values.items()], None)
    assert line.changes.count("open") == alerts


def test_a_change_between_sparse_readings_counts_in_proportion_before_1970_too():
    line, start_s = Timeline('rises = 2, within = "10m"'), -START_S - 10 * DAY
    line.backlog([(start_s + hour * H, 3 * hour) for hour in range(5)], None)
    assert line.changes == []


def test_a_brief_peak_becomes_a_dip_when_a_calibration_turns_the_sign():
    line = Timeline('rises = 2, within = "10m"')
    line.backlog([(0, 0), (5, 1.5), (10, 0)], None)
    line.pipeline.rules.recalibrate({0: Conversion(-1)})
    line.backlog([(15, 0.6)], None)
    assert line.changes == ["open"]


def test_a_fall_is_over_when_an_on_change_sensor_goes_quiet():
    line = Timeline('falls = 2, within = "10m"')
    line.send(0, 10)
    line.send(M, 7)
    line.wait(H)
    assert line.changes == ["open", "clear"]
    assert line.summaries == ["Freezer temperature fell by 3 within 10 minutes, more than the limit of 2."]


def test_a_mean_ignores_a_peak_and_catches_a_bad_day():
    line = Timeline('above = 45, mean = "24h"')
    line.backlog([(at, 300 if at < H else 20) for at in range(0, 2 * DAY, 600)], None)
    assert line.log == []
    line.backlog([(at, 70) for at in range(2 * DAY, 3 * DAY, 600)], None)
    assert line.log == [(pytest.approx(2.5 * DAY, abs=2 * H), "open")]


WARM_AND_SHUT = 'metric = "temperature", above = 5, and = [{ metric = "door", is = "closed" }]'


def test_the_series_of_one_message_are_judged_together():
    line = Timeline(WARM_AND_SHUT)
    line.send(0, temperature=3, door=0)
    line.send(M, temperature=9, door=1)
    line.send(2 * M, door=0, temperature=3)
    line.send(3 * M, temperature=9, door="open")
    line.send(4 * M, device="other", door=0)
    assert line.log == []
    line.send(5 * M, door=0)
    assert line.summaries == ["Freezer temperature is 9, above the limit of 5, while door is closed."]


def test_a_backlog_that_comes_series_by_series_is_judged_instant_by_instant():
    line = Timeline(WARM_AND_SHUT)
    warm = [(minute * M, "temperature", 9 if minute in (3, 7) else 3) for minute in range(10)]
    line.deliver(warm + [(minute * M, "door", int(minute == 3)) for minute in range(10)], None)
    assert line.log[0] == (7 * M, "open")


def test_another_devices_series_may_appear_later_and_may_go_stale():
    line = Timeline('device = "freezer", above = 5, max_age = "1h", and = [{ device = "yard", below = 0 }]')
    line.send(0, 9)
    line.send(M, -3, device="yard")
    line.send(50 * M, 9)
    line.send(100 * M, 9)
    line.wait(150 * M)
    assert line.log == [(M, "open"), (61 * M, "stale")]
    assert line.summaries[1].startswith("Yard temperature has sent nothing")


def test_or_names_the_series_that_holds():
    line = Timeline('metric = "heat", above = 60, or = [{ metric = "smoke", is = true }]')
    line.send(0, heat=20, smoke=0)
    line.send(M, smoke=1)
    line.send(2 * M, heat=70, smoke=0)
    line.wait(H)
    assert line.summaries == ["Freezer smoke is true."]
    assert line.changes == ["open"]


@pytest.mark.parametrize("live", [True, False])
def test_a_door_left_open_alerts_when_the_hours_begin_by_local_time(live):
    line = Timeline('is = "open", during = "22:00-06:00", for = "5m"', timezone="Europe/Berlin")
    for reading in [(9 * H, 1), (10 * H, 0), (20 * H, 1), (DAY + 12 * H, 0)]:
        line.send(*reading) if live else line.backlog([reading], None)
    assert line.log == [(21 * H + 5 * M, "open"), (DAY + 5 * H + 15 * M, "clear")]


def test_hours_follow_summer_time():
    line, change = Timeline('is = 1, during = "Sun 08:00-09:00"', timezone="Europe/Berlin"), 83 * DAY
    line.send(change - DAY, 1)
    line.wait(change + 6 * H)
    assert line.log == [(change + 6 * H, "open")]


def test_data_may_be_stale_out_of_hours():
    line = Timeline('above = 5, during = "08:00-18:00", max_age = "30m"')
    line.send(17 * H + 50 * M, 1)
    line.wait(2 * DAY)
    assert line.log == [(DAY + 8.5 * H, "stale")]


def test_limits_are_converted_even_if_the_unit_comes_later():
    line = Timeline('above = 5, unit = "°C"')
    line.send(0, 4)
    line.series.describe(Series("freezer", "temperature", unit="°F"))
    line.send(M, 41)
    line.send(2 * M, 43)
    assert line.summaries == ["Freezer temperature is 43 °F, above the limit of 41 °F."]


def test_a_rule_may_go_by_group():
    line = Timeline('group = "cold", above = 5', watch=[Watch(device="a", group="cold")])
    line.send(0, 9, device="a")
    line.send(0, 9, device="b")
    assert [alert.source.device for alert in line.alerts] == ["a"]


@pytest.mark.parametrize(
    ("name", "metric", "unit", "fine", "broken", "rule"),
    [
        ("cold room", "DS18B20.Temperature", "F", 38, 43, "Cold room too warm"),
        ("freezer", "temperature", "K", 253, 265, "Freezer too warm"),
        ("indoor air", "air.co2", "", 600, 1100, "Stuffy air"),
        ("indoor air", "CO", "ppb", 5000, 80_000, "Carbon monoxide"),
        ("indoor air", "pm10", "mg/m3", 0.02, 0.3, "Dusty air"),
        ("pond oxygen", "dissolved_oxygen", "ppm", 7, 2, "Pond oxygen critical"),
        ("flame and smoke", "smoke", "", 0, 1, "Smoke"),
        ("doors and windows", "contact", "", 1, 0, "Left open"),
        ("doors and windows", "window", "", 0, 1, "Left open"),
        ("low battery", "battery", "%", 80, 9, "Battery low"),
    ],
)
def test_a_ready_made_set_fires_only_when_it_should(name, metric, unit, fine, broken, rule):
    line = Timeline(*RuleSet(name=name).rules)
    line.series.add(Series("freezer", metric, unit=unit))
    line.deliver([(at, metric, fine if at < DAY else broken) for at in range(0, 2 * DAY, 300)], None)
    assert line.log[0][0] >= DAY
    assert line.alerts[0].finding.rule == rule


@pytest.mark.parametrize("joined", ["and", "or"])
def test_combined_rules_agree_with_a_plain_loop(joined):
    line = Timeline(
        f'metric = "a", above = 0, clear_after = "0s", {joined} = [{{ metric = "b", below = 0 }}]'
    )
    random, newest, expected = np.random.default_rng(3), {"a": 0, "b": 0}, []
    line.send(-1, **newest)
    for second in range(600):
        sent = {
            str(name): int(random.integers(-1, 2))
            for name in random.permutation(["a", "b"])[: 1 + second % 2]
        }
        line.send(second, **sent)
        newest |= sent
        broken = (all if joined == "and" else any)([newest["a"] > 0, newest["b"] < 0])
        if broken != len(expected) % 2:
            expected.append((second, "open" if broken else "clear"))
    assert line.log == expected
    assert len(expected) > 40
