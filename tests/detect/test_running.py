import numpy as np
import pytest

import vedette
from tests.support.samples import START_S
from vedette.core.batch import Batch, State
from vedette.core.records import Configured, Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import encode_settings
from vedette.core.times import SECOND
from vedette.detect.settings import DetectSettings, Watch
from vedette.detect.when import When
from vedette.engine.pipeline import Pipeline

ROWS = 30 * 288
TIMES = START_S + 300 * np.arange(ROWS)


def spells(choices, seed=0):
    """Each holds for two to twelve hours, on no schedule."""
    random = np.random.default_rng(seed)
    return np.repeat(random.choice(choices, 400), random.integers(24, 144, 400))[:ROWS]


def noise(seed=1):
    return np.random.default_rng(seed).normal(0, 0.2, ROWS)


def late_stretch(flags):
    """Twenty rows in the last week, all of which are flagged."""
    start = next(row for row in range(ROWS - 2000, ROWS) if flags[row - 2 : row + 22].all())
    return slice(start, start + 20)


def test_a_fault_between_stopped_and_running_is_caught_and_stops_are_not():
    running = spells([False, True])
    current, fault = np.where(running, 10 + noise(), 0), late_stretch(running)
    current[fault] = 6 + noise()[fault]
    current[late_stretch(~running)] = 90
    result = vedette.scan({"current": current, "speed": 1500.0 * running}, TIMES, when="speed>100")
    assert {alert.series for alert in result.alerts} == {"current"}
    assert all(fault.start <= alert.row <= fault.stop for alert in result.alerts)
    assert not result.abnormal[~running].any()


def test_each_state_has_its_own_normal():
    mode = spells(["off", "gentle", "boost"])
    current = np.select([mode == "gentle", mode == "boost"], [5, 12], 0) + noise()
    fault = late_stretch(mode == "gentle")
    current[fault] += 7
    [alert, *_] = alerts = vedette.scan({"current": current, "mode": mode}, TIMES, when="mode").alerts
    assert all(fault.start <= alert.row <= fault.stop for alert in alerts)
    assert alert.summary.endswith("That is while mode is gentle.")


@pytest.mark.parametrize(
    ("test", "text", "state"),
    [
        ("speed > 100", "101", ""),
        ("speed>100", "100", None),
        ("speed>100", "fast", None),
        ("mode='Auto'", "auto", ""),
        ("mode!=auto", "auto", None),
        ("pump=on", "1", ""),
        ("mode", "boost", "boost"),
        ("mode", "Stopped", None),
    ],
)
def test_what_a_test_makes_of_a_value(test, text, state):
    assert When.parse(test).state_of(text) == state


@pytest.mark.parametrize(
    ("when", "complaint"), [("speed>", "not a test"), ("speed>fast", "not a test"), ("sped>1", "no column")]
)
def test_a_mistaken_test_is_refused(when, complaint):
    with pytest.raises(vedette.InputError, match=complaint):
        vedette.scan({"speed": [1, 2], "current": [1, 2]}, when=when)


def test_an_alert_of_one_state_ends_when_the_states_are_no_longer_told_apart():
    current = 5 + noise()[:3000]
    current[-5:] += 50
    pipeline = Pipeline(SeriesIndex([Series("pump", "current")]), DetectSettings(watch=(Watch(when="mode"),)))
    batch = Batch.of(np.zeros(3000), TIMES[:3000] * SECOND, current)
    opened = pipeline.apply(Readings(batch, (State("pump", "mode", 0, "gentle"),)))[-1]
    assert opened.ended is None and "gentle" in opened.summary
    closed = pipeline.apply(Configured(encode_settings(DetectSettings())))
    assert opened.id in [alert.id for alert in closed]


@pytest.mark.parametrize("when", ["mode", "speed>100"])
def test_a_late_stop_does_not_blind_a_machine_that_has_said_since_that_it_runs(when):
    index = SeriesIndex([Series("pump", "current"), Series("pump", "speed")])
    pipeline = Pipeline(index, DetectSettings(watch=(Watch(when=when),)))
    current, times_ns = 5 + noise()[:3000], TIMES[:3000] * SECOND
    current[-5:] += 50

    def tell(row, runs):
        state = State("pump", "mode", int(times_ns[row]), "gentle" if runs else "off")
        pipeline.apply(Readings(Batch.of([1], [times_ns[row]], [1500.0 * runs]), (state,)))

    batch = Batch.of(np.zeros(3000), times_ns, current)
    tell(0, True)
    pipeline.apply(Readings(batch[:2900]))
    tell(2899, True)
    tell(2000, False)
    assert any(alert.finding.time_ns >= times_ns[-5] for alert in pipeline.apply(Readings(batch[2900:])))
