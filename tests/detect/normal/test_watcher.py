"""Settings, events and progress. What every watcher must do is in the engine's conformance suite."""

import numpy as np
import pytest

from tests.detect.normal.timelines import alerts, at, feed, made, noise, record, watcher_for
from tests.support.labelled import raised, read_corpus
from tests.support.simulate import faults
from vedette.core.batch import Batch
from vedette.core.records import Marked, Readings, Relearn
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.watcher import Trace
from vedette.detect.evaluation import judge
from vedette.detect.normal import NormalWatcher
from vedette.detect.normal.state import PROFILES, STATE
from vedette.detect.settings import DetectSettings, Watch


def test_a_series_takes_at_most_8_kb():
    assert STATE.itemsize + PROFILES.itemsize <= 8192


def test_more_sensitivity_gives_more_alerts_and_the_same_scores():
    recording = record("latency", 60)
    counts = [len(alerts(recording, at(0), sensitivity=level)) for level in (0, 0.25, 0.5, 0.75, 1)]
    assert counts == sorted(counts)
    assert counts[0] < counts[2] < counts[3] < counts[4]
    calm, keen = (feed(watcher_for(recording, level), recording)[1].scores for level in (0, 1))
    np.testing.assert_array_equal(calm, keen)


def test_many_series_are_watched_apart_each_with_its_own_sensitivity():
    count, values = 300, noise(600)
    values[500] = 7.5
    series = SeriesIndex(Series("deaf" if id_ % 2 else "keen", str(id_)) for id_ in range(count))
    watcher = NormalWatcher(series, DetectSettings(watch=(Watch("deaf", sensitivity=0),)))
    ids = np.tile(np.arange(count), len(values))
    batch = Batch.of(ids, made(values).times_ns.repeat(count), values.repeat(count) + 1000 * ids)
    began = [one for one in watcher.observe(Readings(batch), Trace.blank(0)) if one.change == "began"]
    assert [(one.series, one.index // count) for one in began] == [(id_, 500) for id_ in range(0, count, 2)]


def test_a_period_marked_as_normal_teaches_and_does_not_alert():
    recording = faults.door_left_open(record("freezer"), at(18, 13.5))
    recording = faults.door_left_open(recording, at(22, 20), rise=11)
    recording = faults.door_left_open(recording, at(25, 20), rise=60)
    watcher = watcher_for(recording)
    watcher.handle(Marked((0,), at(18, 13), at(18, 17), "normal"))
    found, _ = feed(watcher, recording)
    [worse] = [one for one in found if one.change == "began" and one.time_ns > at(14)]
    assert len(alerts(recording)) == 3
    assert worse.time_ns >= at(25, 20)


def test_relearning_starts_afresh():
    recording = faults.level_shift(record("freezer"), at(29), by=20)
    watcher = watcher_for(recording)
    first, _ = feed(watcher, recording)
    assert watcher.handle(Relearn((0,), (at(30),))) == []
    assert watcher.progress(0) == 0
    assert feed(watcher, recording)[0] == first


def test_progress_takes_a_week():
    recording = record("freezer", 8)
    watcher = watcher_for(recording)
    assert watcher.progress(0) == 0
    feed(watcher, recording.only(recording.times_ns <= at(3, 12)))
    assert watcher.progress(0) == pytest.approx(0.5, abs=0.01)
    feed(watcher, recording)
    assert watcher.progress(0) == 1


@pytest.mark.parametrize("name", ["nyc_taxi", "machine_temperature_system_failure"])
def test_real_events_are_caught_with_no_options(data, name):
    values, labels = read_corpus("nab", only=name)[f"realKnownCause/{name}.csv"]
    tally = judge(labels, raised(values, labels.times_ns))
    assert tally.caught >= 3
    assert tally.false_alerts <= 8
