"""What a verdict does to the alerts that follow it."""

import numpy as np
import pytest
from msgspec import structs

import vedette
from tests.support.verdict_rooms import PER_HOUR, TIMES, feed, room, row
from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.records import Marked, Readings, Relearn, Tick, Verdict
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import HOUR, MINUTE, SECOND
from vedette.core.watcher import Trace
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings
from vedette.detect.verdicts import verdict_memory
from vedette.engine.pipeline import Pipeline

FIRST = 20.3, 10, 0.5
ALIKE = 24.6, 10.5, 0.5
SERIES = [Series("shed", "heat"), Series("barn", "heat")]


def after_verdicts(values, *answers, until_day=21):
    """A monitor whose one alert so far got these answers in turn."""
    monitor = vedette.Monitor(timezone="UTC")
    (alert,) = feed(monitor, values, 0, until_day)
    for real in answers:
        monitor.verdict(alert, real)
    return monitor


def readings(values, first_day, last_day):
    rows = slice(row(first_day), row(last_day))
    return Readings(Batch.of(np.zeros(len(TIMES[rows])), TIMES[rows] * SECOND, values[rows]))


def opened(alerts):
    return [alert for alert in alerts if alert.ended_ns is None and alert.time >= TIMES[row(14)]]


def call_false(pipeline, alerts):
    for alert in alerts:
        pipeline.apply(Verdict(alert.id, alert.finding, False))


@pytest.mark.parametrize("until_day", [20.31, 21, 24])
def test_one_false_alarm_stops_a_look_alike_and_counts_it(until_day):
    values = room(FIRST, ALIKE)
    assert feed(after_verdicts(values, until_day=until_day), values, until_day, 32)
    monitor = after_verdicts(values, False, until_day=until_day)
    assert feed(monitor, values, until_day, 24.62) == []
    assert monitor.held_back == {"value": 1}
    assert feed(monitor, values, 24.62, 32) == []
    assert monitor.held_back == {"value": 1}


@pytest.mark.parametrize("event", [(24.6, 25, 0.5), (24.6, -10, 0.5)], ids=["stronger", "the other way"])
def test_a_different_event_alerts_as_if_there_had_been_no_verdict(event):
    values = room(FIRST, event)
    monitor = after_verdicts(values, False)
    assert feed(monitor, values, 21, 32) == feed(after_verdicts(values), values, 21, 32) != []
    assert monitor.held_back == {}


def test_a_look_alike_that_does_not_stop_alerts_after_all():
    values = room(FIRST, (24.6, 10, 24))
    monitor = after_verdicts(values, False)
    assert feed(monitor, values, 21, 24.6) == []
    rows = range(row(24.6), row(25))
    alert = next(
        alert for one in rows for alert in monitor.update(values[one : one + 1], TIMES[one : one + 1])
    )
    assert 0 < alert.row - row(24.6) < 2 * PER_HOUR
    assert "looked like a false alarm" in alert.summary
    assert alert.finding.evidence["value"] == values[alert.row]


def test_a_condition_that_is_held_back_hides_no_stronger_event():
    values = room(FIRST, ALIKE, (24.65, 30, 0.5))
    assert [alert.row for alert in feed(after_verdicts(values, False), values, 21, 25)] == [row(24.65)]


def test_a_verdict_does_not_cover_what_its_condition_does_much_later():
    values = room((20.3, 10, 6), (20.52, 30, 0.1), (27.6, 40, 0.1))
    monitor = after_verdicts(values, False, until_day=20.31)
    assert row(27.6) in [alert.row for alert in feed(monitor, values, 20.31, 32)]


def test_a_verdict_that_is_taken_back_leaves_nothing_behind():
    values = room(FIRST, ALIKE, (28.1, 9, 1))
    expected = feed(after_verdicts(values), values, 21, 32)
    assert feed(after_verdicts(values, False, None), values, 21, 32) == expected != []
    assert feed(after_verdicts(values, False, True), values, 21, 32) == expected


def test_taking_a_verdict_back_raises_what_it_is_holding():
    values, monitor = room(FIRST, ALIKE), vedette.Monitor(timezone="UTC")
    (alert,) = feed(monitor, values, 0, 21)
    monitor.verdict(alert, False)
    assert feed(monitor, values, 21, 24.61) == []
    monitor.verdict(alert, None)
    assert [alert.row for alert in feed(monitor, values, 24.61, 24.7)] == [row(24.61)]


@pytest.mark.parametrize("first_is_real, alerts", [(True, 1), (None, 0)])
def test_a_real_alert_protects_its_look_alikes_from_a_larger_false_one(first_is_real, alerts):
    values = room(FIRST, (22.3, 25, 0.5), (28.3, 10.5, 0.5))
    monitor = after_verdicts(values, first_is_real)
    (larger,) = feed(monitor, values, 21, 23)
    monitor.verdict(larger, False)
    assert len(feed(monitor, values, 23, 32)) == alerts


@pytest.mark.parametrize("height, alerts", [(7, 1), (19, 0)])
def test_after_a_real_alert_a_false_one_no_longer_covers_much_smaller_events(height, alerts):
    values = room((20.3, 20, 0.5), (22.3, 60, 0.5), (28.3, height, 0.5))
    monitor = after_verdicts(values, False)
    monitor.verdict(*feed(monitor, values, 21, 23), real=True)
    assert len(feed(monitor, values, 23, 32)) == alerts


def test_a_verdict_is_about_its_own_series():
    values = np.column_stack([room(FIRST), room(ALIKE, seed=1)])
    monitor = vedette.Monitor(timezone="UTC")
    for alert in feed(monitor, values, 0, 21):
        monitor.verdict(alert, False)
    assert row(24.6) in [alert.row for alert in feed(monitor, values, 21, 32)]


def test_no_verdict_silences_a_rule_or_a_silence():
    values, settings = room(FIRST, ALIKE), DetectSettings(rules=(Rule(name="Hot", above=26),))
    pipeline, kinds = Pipeline(SeriesIndex(SERIES), settings), []
    for first_day, gap_day, last_day in [(0, 21, 22), (22, 26, 27)]:
        alerts = pipeline.apply(readings(values, first_day, gap_day))
        alerts = opened(alerts + pipeline.apply(readings(values, gap_day + 0.5, last_day)))
        call_false(pipeline, alerts)
        kinds.append([alert.finding.rule or alert.kind for alert in alerts])
    assert all({"Hot", "silent"} <= set(each) for each in kinds)


def test_readings_are_abnormal_only_while_an_alert_holds():
    values, pipeline = room(FIRST, ALIKE, (28.6, 10, 24)), Pipeline(SeriesIndex(SERIES), DetectSettings())
    call_false(pipeline, opened(pipeline.apply(readings(values, 0, 21))))
    later = readings(values, 21, 29)
    alert = pipeline.apply(later, trace := Trace.blank(len(later.batch)))[0]
    assert alert.finding.index == trace.abnormal.argmax() > row(28.6) - row(21)
    assert trace.scores[row(24.6) - row(21)] > 0.5


def test_verdicts_outlive_a_relearning():
    values, pipeline = room(FIRST, ALIKE), Pipeline(SeriesIndex(SERIES), DetectSettings())
    alerts = opened(pipeline.apply(readings(values, 0, 21)))
    rebuilt = Pipeline(SeriesIndex(SERIES), DetectSettings())
    for one in (pipeline, rebuilt):
        call_false(one, alerts)
        one.relearn(Relearn((0,), ()), [readings(values, 0, 21)])
        assert one.apply(readings(values, 21, 32)) == []


def test_cuts_and_restarts_change_nothing_once_there_are_verdicts_and_marks():
    subtle = [(18.2, 1.2, 2), (29.2, 1.3, 2)]
    values = np.column_stack([room(FIRST, ALIKE, (27, 10, 30)), room(*subtle, (22, 9, 1), seed=1)])
    batch = Batch.of(np.tile([0, 1], len(TIMES)), np.repeat(TIMES, 2) * SECOND, values.ravel())

    def outcome(cuts):
        pipeline = Pipeline(SeriesIndex(SERIES), DetectSettings())
        pipeline.apply(Marked((1,), *(int(TIMES[row(day)]) * SECOND for day in (18.2, 18.3)), "missed"))
        call_false(pipeline, opened(pipeline.apply(Readings(batch[: 2 * row(21)]))))
        saved, alerts, flags = {}, [], []
        for piece in np.split(np.arange(2 * row(21), len(batch)), cuts):
            alerts += pipeline.apply(Readings(batch[piece]), trace := Trace.blank(len(piece)))
            flags += trace.abnormal.tolist()
            saved |= pipeline.save(whole=False)
            pipeline = Pipeline(SeriesIndex(SERIES), DetectSettings())
            pipeline.load(saved)
        return [
            (alert.id, structs.replace(alert.finding, index=0), alert.ended_ns) for alert in alerts
        ], flags

    alerts, flags = outcome([])
    assert "pattern" in [finding.kind for _, finding, _ in alerts]
    assert any("false alarm" in finding.summary for _, finding, _ in alerts)
    assert outcome(np.sort(np.random.default_rng(0).integers(0, 2 * row(11), 400))) == (alerts, flags)


@pytest.mark.parametrize("hours, expected", [(4, []), (9, ["duration"])])
def test_a_light_that_stays_on_is_held_back_by_the_clock(hours, expected):
    pipeline, now_ns = Pipeline(SeriesIndex([Series("hall", "light")]), DetectSettings()), 0

    def switch(time_ns, value):
        nonlocal now_ns
        alerts = []
        while (due_ns := pipeline.deadline_ns()) is not None and max(due_ns, now_ns + MINUTE) < time_ns:
            alerts += pipeline.apply(Tick(at_ns=(now_ns := max(due_ns, now_ns + MINUTE))))
        return alerts + pipeline.apply(Readings(Batch.of([0], [time_ns], [value]), arrived_ns=time_ns))

    def day(number, evening_ns=10 * MINUTE):
        start_ns, alerts = (int(TIMES[0]) + number * 86_400) * SECOND, []
        for hour, for_ns in [(7, 10 * MINUTE), (10, 9 * MINUTE), (13, 11 * MINUTE), (18, evening_ns)]:
            alerts += switch(start_ns + hour * HOUR, 1) + switch(start_ns + hour * HOUR + for_ns, 0)
        return [alert for alert in opened(alerts) if alert.kind == "duration"]

    for number in range(20):
        day(number)
    (alert,) = day(20, 4 * HOUR)
    call_false(pipeline, [alert])
    alerts = day(21, hours * HOUR)
    assert [alert.kind for alert in alerts] == expected
    assert all(alert.finding.evidence["duration_s"] == pytest.approx(6 * 3600, abs=90) for alert in alerts)


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(verdict_memory, "KEPT", 16)
    pipeline, sizes = Pipeline(SeriesIndex(SERIES), DetectSettings()), []
    for time_ns in range(1000, 1200):
        pipeline.apply(Verdict("", Finding("normal", 0, "spike", "began", time_ns), False))
        sizes.append(sum(map(len, pipeline.save().values())))
    assert sizes[0] < sizes[20] == sizes[-1]
