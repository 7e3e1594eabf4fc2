import numpy as np
import pytest

import vedette
from tests.support.samples import START_S
from vedette.core.batch import Batch
from vedette.core.records import Availability, Readings, Started, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.core.watcher import Trace
from vedette.detect.settings import DetectSettings
from vedette.detect.silence import Silence


class Timeline:
    """One live series. Times are seconds from the start."""

    def __init__(self):
        self.watcher = Silence(SeriesIndex([Series("freezer", "temperature")]), DetectSettings())

    def send(self, times, arrived=None):
        found = []
        for time in times:
            batch = Batch.of([0], [self.ns(time)], [time % 7])
            found += self.watcher.observe(Readings(batch, (), self.ns(arrived or time)), Trace.blank(0))
        return [finding.change for finding in found]

    def tick(self, time):
        return [finding.summary for finding in self.watcher.handle(Tick(at_ns=self.ns(time)))]

    def say(self, time, online):
        event = Availability("freezer", online, (0,), at_ns=self.ns(time))
        return [finding.change for finding in self.watcher.handle(event)]

    def ns(self, time):
        return (START_S + time) * SECOND


def silences(times, values=None):
    values = np.arange(len(times)) if values is None else values
    return [alert.row for alert in vedette.scan(values, START_S + times).alerts if alert.kind == "silent"]


def test_a_live_series_falls_silent_once_and_then_returns():
    timeline = Timeline()
    timeline.send(range(0, 3001, 300))
    assert timeline.tick(3900) == []
    assert timeline.tick(4200) == [
        "Freezer temperature has sent nothing for 20 minutes; usually it reports about every 5 minutes."
    ]
    assert timeline.tick(9000) == []
    assert timeline.watcher.deadline_ns() is None
    assert timeline.send([9100]) == ["ended"]


def test_a_few_quick_readings_of_a_young_series_do_not_become_its_pace():
    timeline = Timeline()
    timeline.send([0, 1800, 3600, 3607, 3614])
    assert timeline.tick(3614 + 1800) == []
    assert timeline.tick(3614 + 4 * 1800)


def test_the_time_out_is_never_under_a_minute():
    timeline = Timeline()
    timeline.send(range(100))
    assert timeline.watcher.deadline_ns() == timeline.ns(99 + 60)


def test_the_servers_downtime_is_nobodys_silence():
    timeline = Timeline()
    timeline.send(range(0, 3001, 300))
    timeline.watcher.handle(Started(timeline.ns(3010), at_ns=timeline.ns(90_000)))
    assert timeline.tick(90_200) == []
    assert timeline.send([90_300]) == []
    assert len(timeline.tick(90_300 + 2000)) == 1


def test_a_logger_that_uploads_hourly_is_soon_left_in_peace():
    timeline, raised = Timeline(), 0
    for hour in range(1, 10):
        raised += len(timeline.tick(3600 * hour - 1))
        timeline.send(range(3600 * (hour - 1) + 60, 3600 * hour + 1, 60), arrived=3600 * hour)
    assert raised == 1
    assert len(timeline.tick(3600 * 13)) == 1


def test_a_gap_in_a_file_is_raised_at_the_row_after_it_each_time():
    times = 60 * np.r_[0:100, 200:300, 400:500]
    assert silences(times) == [100, 200]


def test_a_gap_every_night_becomes_routine():
    times = np.concatenate([86_400 * day + np.arange(0, 43_200, 300) for day in range(20)])
    assert len(silences(times)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_irregular_or_lossy_reporting_is_not_silence(seed):
    random = np.random.default_rng(seed)
    irregular = np.cumsum(random.exponential(600, 5000))
    assert silences(irregular) == []
    assert silences(np.append(irregular, irregular[-1] + 86_400)) == [5000]
    assert len(silences(60 * np.flatnonzero(random.random(40_000) > 0.03))) == 0


def test_an_office_door_may_rest_at_night_and_at_weekends():
    random = np.random.default_rng(0)
    workdays = [day for day in range(42) if day % 7 < 5]
    times = np.concatenate([86_400 * day + np.sort(random.uniform(8, 17, 40)) * 3600 for day in workdays])
    assert silences(times, np.arange(len(times)) % 2) == []


def test_a_device_that_goes_offline_is_soon_silent_unless_it_is_back_at_once():
    timeline = Timeline()
    timeline.send(range(0, 3001, 300))
    timeline.say(3100, online=False)
    timeline.say(3110, online=True)
    assert timeline.tick(3200) == []
    timeline.say(3250, online=False)
    assert "is offline" in timeline.tick(3281)[0]
    assert timeline.say(9000, online=True) == ["ended"]
    assert timeline.send([9001]) == []


def test_a_device_that_sleeps_between_readings_is_soon_left_in_peace():
    timeline, raised = Timeline(), 0
    for wake in range(0, 20 * 600, 600):
        timeline.say(wake, online=True)
        timeline.send([wake + 1])
        timeline.say(wake + 5, online=False)
        raised += len(timeline.tick(wake + 599))
    assert raised == 2
    assert len(timeline.tick(22 * 600)) == 1


def test_housekeeping_values_raise_nothing():
    times = START_S + 60 * np.r_[0:3000, 3200:3300]
    values = np.where(np.arange(3100) == 2900, 500, np.random.default_rng(0).normal(size=3100))
    alerts = vedette.scan({"Wifi.RSSI": values, "uptime": values, "heat": values}, times).alerts
    assert {alert.series for alert in alerts} == {"heat"}


def test_a_reading_that_is_said_to_hold_leaves_no_gap():
    timeline = Timeline()
    timeline.send(range(0, 3001, 300))
    timeline.send([3000], arrived=9000)
    assert timeline.send([9010]) == []
