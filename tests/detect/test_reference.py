import numpy as np
import pytest

import vedette
from vedette.core.batch import Batch
from vedette.core.records import Marked, Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.core.watcher import Trace, Watcher
from vedette.detect.reference import ReferenceWatcher
from vedette.detect.settings import DetectSettings
from vedette.engine.pipeline import Pipeline


class Mute(Watcher):
    def __init__(self):
        self.name, self.memory = "mute", {}

    def observe(self, readings, trace):
        return []

    def handle(self, event):
        return []


def noise(rows=1200, seed=0):
    return 30 + np.random.default_rng(seed).normal(0, 0.5, rows)


def watch(values, baseline=range(400), cuts=(), sensitivity=0.5):
    """Each finding's row, change and summary, and which rows were abnormal."""
    index = SeriesIndex([Series("", "flow", unit="L/min")])
    watcher = ReferenceWatcher(index, DetectSettings(sensitivity), Mute())
    watcher.handle(Marked((0,), baseline[0] * SECOND, baseline[-1] * SECOND, "normal"))
    found, abnormal = [], []
    for rows in np.split(np.arange(len(values)), cuts):
        trace = Trace.blank(len(rows))
        found += watcher.observe(Readings(Batch.of(0 * rows, rows * SECOND, values[rows])), trace)
        abnormal += trace.abnormal.tolist()
    return [(one.time_ns // SECOND, one.change, one.summary) for one in found], np.array(abnormal)


def test_a_shift_is_abnormal_for_as_long_as_it_lasts():
    values = noise()
    values[600:900] -= 2
    [(row, _, summary), (_, change, _)], abnormal = watch(values)

    assert 600 <= row < 605
    assert summary.startswith("Flow is below its baseline: it is now about 2")
    assert change == "ended"
    assert abnormal[605:900].all()
    assert not abnormal[930:].any()
    assert watch(values, cuts=[1, 399, 400, 602, 950])[0] == watch(values)[0]


def test_a_gross_jump_alerts_once_and_on_that_very_reading():
    values = noise() + np.sin(np.arange(1200) / 30) * 5
    values[700] += 20
    result = vedette.scan(values, 1.8e9 + np.arange(1200), baseline=400)

    assert [(alert.row, alert.kind) for alert in result.alerts] == [(700, "baseline")]
    assert "jumped by" in result.alerts[0].summary
    assert result.abnormal.sum() < 40


def test_more_jitter_is_reported():
    values = noise()
    values[600:] += 1.7 * (-1) ** np.arange(600)

    [(_, _, summary)], _ = watch(values)
    assert "noisier than in the baseline" in summary


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_warming_up_are_not_reported(seed):
    assert watch(noise(9000, seed))[0] == []
    assert watch(noise(seed=seed) + 0.01 * np.arange(1200))[0] == []


def test_a_higher_sensitivity_sees_a_smaller_shift():
    values = noise()
    values[600:] += 0.45

    assert watch(values, sensitivity=0.2)[0] == [] != watch(values, sensitivity=1)[0]


def test_a_change_that_outlasts_the_baselines_reach_is_never_called_over():
    values = noise(10_000)
    values[600:] += 5

    assert [change for _, change, _ in watch(values)[0]] == ["began", "accepted"]


def test_a_period_marked_later_in_life_is_no_baseline():
    values = noise()
    values[900:] += 5

    assert watch(values, baseline=range(200, 600))[0] == []


def test_the_learner_is_heard_again_after_the_first_hours_however_readings_are_cut():
    values = noise(30_000)
    values[[700, 25_000]] += 20

    def alerts(cuts):
        pipeline = Pipeline(SeriesIndex([Series("", "flow")]), DetectSettings())
        pipeline.apply(Marked((0,), 0, 399 * SECOND, "normal"))
        batches = (
            Batch.of(0 * rows, rows * SECOND, values[rows]) for rows in np.split(np.arange(30_000), cuts)
        )
        found = [alert for batch in batches for alert in pipeline.apply(Readings(batch))]
        return [(alert.time, alert.finding.watcher) for alert in found if alert.state == "open"]

    assert {(700, "reference"), (25_000, "normal")} <= set(alerts([]))
    assert alerts([300, 701, 7000, 9000]) == alerts([])


def test_a_closing_valve_is_found_on_a_real_pump(data):
    cells = np.loadtxt(data / "skab/valve1/11.csv", delimiter=";", skiprows=1, usecols=range(1, 10))
    result = vedette.scan(cells[:, :8], 1.6e9 + np.arange(len(cells)), baseline=400)

    assert "column 7" in [alert.series for alert in result.alerts if alert.kind == "baseline"]
    assert result.abnormal[cells[:, 8] > 0].mean() > 0.75
