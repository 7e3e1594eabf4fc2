"""Sensors that fall silent, from their readings to the messages. Times are seconds."""

import sys

import pytest

from tests.alerts.timeline import Timeline, at
from tests.support.timelines import ns
from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.settings import Channel, MessageSettings
from vedette.core.batch import Batch
from vedette.core.incident import Changes, Pause, TrackerMemory
from vedette.core.records import Readings, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import Secret
from vedette.detect.settings import DetectSettings
from vedette.engine.pipeline import Pipeline

STEP, HOUR = 10, 3600
# Ten sensors that report every ten minutes, a minute apart.
GATEWAY = {f"sensor {number}": (600, 60 * number) for number in range(10)}


def messages(paces, is_down):
    """`paces` has each device's gap and phase. Each message comes with its time."""
    series, desk, sent = SeriesIndex(), IncidentTracker([], TrackerMemory()), []
    ids = {device: series.add(Series(device, "level")) for device in paces}
    pipeline = Pipeline(series, DetectSettings())
    desk.settings = MessageSettings(channels=(Channel(url=Secret("json://hook.example")),))
    for now in range(0, 6 * HOUR, STEP):
        records = [Tick(at_ns=ns(now))] if (pipeline.deadline_ns() or ns(7 * HOUR)) <= ns(now) else []
        for device, (gap, phase) in paces.items():
            if now % gap == phase and not is_down(device, now):
                records.append(Readings(Batch.of([ids[device]], [ns(now)], [1 + now % 7]), (), ns(now)))
        for alert in (alert for record in records for alert in pipeline.apply(record)):
            if alert.kind == "silent":
                desk.take(alert, ns(now))
        desk.review(ns(now), pipeline.silence.last_ns, everything=True)
        changes, desk.changes = desk.changes, Changes()
        sent += [(now, notice) for notice in changes.notices]
    return sent


def test_a_failed_gateway_is_one_message_that_says_how_many_stopped_and_one_all_clear():
    (_, alert), (_, clear) = messages(GATEWAY, lambda device, now: 2 * HOUR <= now < 4 * HOUR)
    assert "At least 10 devices stopped together." in alert.body
    assert clear.kind == "clear"


def test_a_gateway_of_quick_and_slow_sensors_is_one_message():
    paces = {f"sensor {gap}": (gap, gap // 2) for gap in (60, 80, 120, 180, 300, 600, 900)}
    assert len(messages(paces, lambda device, now: now >= 2 * HOUR)) == 1


def test_a_sensor_that_does_not_come_back_with_its_gateway_is_told_of():
    sent = messages(GATEWAY, lambda device, now: now >= 2 * HOUR and (now < 4 * HOUR or device == "sensor 7"))
    assert [notice.title for _, notice in sent] == ["Silent: sensor 0", "Silent: sensor 7"]
    assert sent[1][0] < 4.5 * HOUR


def test_a_sensor_that_fails_later_than_the_gateway_is_news():
    paces = {**GATEWAY, "freezer": (60, 0)}
    sent = messages(paces, lambda device, now: now >= (2.6 if device == "freezer" else 2) * HOUR)
    assert [notice.title for _, notice in sent] == ["Silent: sensor 0", "Silent: freezer"]


def test_a_message_about_one_sensor_alone_stands_for_no_other():
    sent = messages({"hall": (60, 0), "freezer": (900, 890)}, lambda device, now: now >= 2 * HOUR)
    assert [notice.title for _, notice in sent] == ["Silent: hall", "Silent: freezer"]
    assert "together" not in sent[0][1].body


def lines_run(work, *arguments):
    count, earlier = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work(*arguments)
    finally:
        sys.settrace(earlier)
    return count


def outage(line, devices, is_paused, minutes):
    """Half of the devices are in the first message. The others are noticed later, and then all are back."""
    alerts = []
    if is_paused:
        line.desk.pause(Pause(id="works", start_ns=0), at(0))
    for line.now in (0, 0.5):
        evidence = {"gap_s": 210 + 60 * line.now, "usual_gap_s": 60, "stopped_with": devices - 1}
        alerts += [
            line.begin(f"{line.now} {number}", kind="silent", evidence=evidence)
            for number in range(devices // 2)
        ]
        line.desk.review(at(line.now + 0.4), lambda _: 0, everything=True)
    line.now += minutes
    for alert in alerts:
        line.end(alert)
    assert len(line.desk.changes.notices) == (not is_paused)


@pytest.mark.parametrize(("is_paused", "minutes"), [(False, 0.5), (False, 10), (True, 10)])
def test_the_work_of_an_outage_grows_no_faster_than_its_devices(is_paused, minutes):
    few, many = (lines_run(outage, Timeline(), devices, is_paused, minutes) for devices in (50, 400))
    assert many < 8.2 * few
