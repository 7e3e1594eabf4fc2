import numpy as np
import pytest

from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Readings, Started, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.core.watcher import Trace
from vedette.detect.durations import DurationsWatcher
from vedette.detect.settings import DetectSettings
from vedette.simulate.sensors import MONDAY_NS

LIGHT, DOOR, TAP = range(3)
TUESDAY_NS = MONDAY_NS + 22 * DAY


def new():
    series = SeriesIndex(Series("home", name) for name in ("light", "door", "tap"))
    return DurationsWatcher(series, DetectSettings())


def routine(series=LIGHT, days=22, minutes=5):
    """Switches, as series, time and value: on for a few minutes about every two hours of the day."""
    random = np.random.default_rng(series)
    switches = []
    for day in range(days):
        for hour in range(7, 22, 2):
            on_ns = MONDAY_NS + day * DAY + hour * HOUR + int(random.uniform(0, 40) * MINUTE)
            switches += spell(series, on_ns, int(minutes * MINUTE * random.lognormal(0, 0.3)))
    return switches


def spell(series, on_ns, for_ns):
    return [(series, on_ns, 1), (series, on_ns + for_ns, 0)]


def in_order(switches):
    return sorted(switches, key=lambda switch: switch[1])


def from_file(switches, watcher=None):
    batch = Batch.of(*zip(*in_order(switches), strict=True))
    return (watcher or new()).observe(Readings(batch), Trace.blank(0))


def live(watcher, switches, until_ns):
    """Each switch arrives at once, and the watcher is woken when it asks to be."""
    findings = []
    for series, time_ns, value in [*in_order(switches), (None, until_ns, None)]:
        while (due_ns := watcher.deadline_ns()) is not None and due_ns <= time_ns:
            findings += watcher.handle(Tick(at_ns=due_ns))
        if series is not None:
            readings = Readings(Batch.of([series], [time_ns], [value]), arrived_ns=time_ns)
            findings += watcher.observe(readings, Trace.blank(0))
    return findings


def test_a_light_left_on_alerts_while_it_is_still_on():
    on_ns = TUESDAY_NS + 7 * HOUR
    began, ended = live(new(), routine() + spell(LIGHT, on_ns, 3 * HOUR), on_ns + 3 * HOUR)

    assert on_ns + 15 * MINUTE < began.time_ns < on_ns + 45 * MINUTE
    assert began.summary.startswith("Home light has been on for ")
    assert (ended.change, ended.time_ns) == ("ended", on_ns + 3 * HOUR)


def test_in_a_file_the_switch_that_ends_it_gives_it_away():
    began, ended = from_file(routine() + spell(LIGHT, TUESDAY_NS + 7 * HOUR, 3 * HOUR))

    assert "on for 3 hours" in began.summary
    assert began.index == ended.index


def test_the_same_fault_is_reported_again():
    switches = routine(days=30)
    for day in (22, 24, 26):
        switches += spell(LIGHT, MONDAY_NS + day * DAY + 22 * HOUR, 3 * HOUR)

    assert [finding.change for finding in from_file(switches)] == ["began", "ended"] * 3


def test_a_door_that_is_not_opened_alerts_before_noon_and_a_night_does_not():
    [finding] = live(new(), routine(DOOR), TUESDAY_NS + 20 * HOUR)

    assert TUESDAY_NS + 9 * HOUR < finding.time_ns <= TUESDAY_NS + 12 * HOUR
    assert "has been off for" in finding.summary


def test_an_idle_home_is_one_alert():
    assert len(live(new(), routine(LIGHT) + routine(DOOR) + routine(TAP), TUESDAY_NS + 3 * DAY)) == 1


def test_a_light_may_stay_on_for_longer_while_somebody_is_about():
    on_ns = TUESDAY_NS + 7 * HOUR
    bath = routine() + spell(LIGHT, on_ns, 40 * MINUTE)

    assert from_file(bath) != []
    assert from_file(bath + spell(TAP, on_ns - HOUR, MINUTE) + spell(TAP, on_ns + 10 * MINUTE, MINUTE)) == []


def test_a_run_that_stops_at_once_is_too_short():
    began, _ = from_file(routine(minutes=20) + spell(LIGHT, TUESDAY_NS + 7 * HOUR, 5 * SECOND))

    assert "was on for only 5 seconds" in began.summary


def test_a_switch_may_have_been_missed_while_the_server_was_down():
    watcher, on_ns = new(), TUESDAY_NS + 7 * HOUR
    live(watcher, [*routine(), (LIGHT, on_ns, 1)], on_ns)
    watcher.handle(Started(at_ns=on_ns + HOUR, down_ns=on_ns))

    assert live(watcher, [], on_ns + 5 * HOUR) == []


def test_a_series_with_other_values_is_left_alone():
    switches = [(LIGHT, MONDAY_NS, 0.5), *routine(), *spell(LIGHT, TUESDAY_NS + 7 * HOUR, 3 * HOUR)]

    assert from_file(switches) == []


def test_a_restart_changes_nothing():
    early, late = routine(LIGHT) + routine(DOOR), spell(LIGHT, TUESDAY_NS + 7 * HOUR, 3 * HOUR)
    running, restarted = new(), new()
    live(running, early, TUESDAY_NS)
    for name, memory in running.memory.items():
        restarted.memory[name].load(dict(memory.save(whole=True)))

    assert live(restarted, late, TUESDAY_NS + DAY) == live(running, late, TUESDAY_NS + DAY) != []


@pytest.mark.parametrize("name", ["door", "light", "compressor"])
def test_healthy_switches_raise_nothing(name):
    recording = SENSORS[name].record(60 * DAY, 20 * SECOND)
    batch = Batch.of(np.zeros(len(recording.values)), recording.times_ns, recording.values)

    assert new().observe(Readings(batch), Trace.blank(0)) == []
