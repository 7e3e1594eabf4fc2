from itertools import pairwise

import numpy as np
import pytest
from msgspec import to_builtins

import vedette
from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Configured, Readings, Relearn
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, SECOND
from vedette.core.watcher import Trace
from vedette.detect.settings import DetectSettings, Watch
from vedette.detect.together import TogetherWatcher
from vedette.engine.pipeline import Pipeline

ROWS, BREAK = 6000, slice(5000, 5300)
TIMES = 1.8e9 + 300 * np.arange(ROWS)


def wandering(seed, rows=ROWS):
    kicks = np.random.default_rng(seed).normal(size=rows + 199)
    return np.convolve(kicks, np.hanning(200), "valid") / 8.6


def pump(broken=None, seed=0):
    """Three series that follow one load, and one that doesn't. A broken one follows another load."""
    load, noise = wandering(seed), np.random.default_rng(seed + 1).normal(0, 0.05, (4, ROWS))
    drives = {"speed": load.copy(), "flow": load.copy(), "power": load.copy(), "room": wandering(seed + 2)}
    if broken:
        drives[broken][BREAK] = -load[BREAK]
    scales = [(1400, 100), (30, 4), (5, 1), (20, 2)]
    return {
        name: mean + spread * (drive + jitter)
        for (name, drive), (mean, spread), jitter in zip(drives.items(), scales, noise, strict=True)
    }


def relations(columns, times=TIMES, **options):
    return [alert for alert in vedette.scan(columns, times, **options).alerts if alert.kind == "relation"]


def as_batch(columns):
    ids, times_ns = np.meshgrid(np.arange(len(columns)), TIMES.astype(np.int64) * SECOND)
    return Batch.of(ids.ravel(), times_ns.ravel(), np.column_stack([*columns.values()]).ravel())


def findings(watcher, batch):
    found = watcher.observe(Readings(batch), Trace.blank(0))
    return [(one.series, one.change, one.time_ns, one.summary) for one in found]


def watcher_of(columns, device=lambda name: "pump", watch=()):
    index = SeriesIndex(Series(device(name), name) for name in columns)
    return TogetherWatcher(index, DetectSettings(watch=watch))


@pytest.mark.parametrize("seed", [0, 10, 20])
@pytest.mark.parametrize("name", ["speed", "flow", "power"])
def test_the_series_that_leaves_the_others_is_blamed_once(name, seed):
    [alert] = relations(pump(name, seed))

    assert (alert.series, alert.state) == (name, "cleared")
    assert BREAK.start <= alert.row < BREAK.start + 100


def test_the_summary_gives_the_partners_and_the_numbers():
    [alert] = relations(pump("flow"))
    evidence = alert.finding.evidence

    assert alert.summary.startswith("Flow is out of step: it is ")
    assert "power at" in alert.summary or "speed at" in alert.summary
    assert "room" not in alert.summary
    assert not evidence["low"] <= evidence["value"] <= evidence["high"]


def test_a_sum_is_a_relation():
    east, west = wandering(1), wandering(2)
    both = east + west + np.random.default_rng(0).normal(0, 0.03, ROWS)
    both[BREAK] -= 0.8

    [alert] = relations({"east": east, "west": west, "both": both})
    assert BREAK.start <= alert.row < BREAK.start + 12


@pytest.mark.parametrize("step_s", [1, 60, 3600])
@pytest.mark.parametrize("period", [50, 700])
def test_a_short_baseline_is_enough_at_any_pace(step_s, period):
    wave = np.sin(np.arange(1500) * 2 * np.pi / period)
    table = wave[:, None] * [1, 2, -1] + np.random.default_rng(0).normal(0, 0.05, (1500, 3))
    table[900:1100, 1] *= -1

    [alert] = relations(table, 1.8e9 + step_s * np.arange(1500), baseline=400)
    assert alert.series == "column 1"
    assert 900 <= alert.row < 930


def test_a_fault_in_an_unrelated_series_is_left_to_the_other_watchers():
    columns = pump()
    columns["room"][BREAK] += 30

    assert relations(columns) == []


def test_an_error_code_neither_alerts_nor_hides_a_later_break():
    columns = pump("flow")
    columns["flow"][[900, 4000]] = -127

    assert [(alert.series, alert.row >= BREAK.start) for alert in relations(columns)] == [("flow", True)]


def test_a_member_that_stops_reporting_is_not_carried_forward_for_ever():
    columns = pump()
    columns["speed"][4000:] = np.nan

    assert relations(columns) == []


def test_members_that_report_at_different_paces_are_joined():
    columns = pump("flow")
    columns["speed"][np.arange(ROWS) % 3 > 0] = np.nan
    del columns["power"]

    [alert] = relations(columns)
    assert BREAK.start <= alert.row < BREAK.stop


def test_a_lasting_change_is_reported_once_and_closes_as_still_changed():
    columns = pump()
    columns["flow"][3000:] += 4

    assert [(alert.series, alert.state) for alert in relations(columns)] == [("flow", "still changed")]


def test_a_healthy_workshop_raises_nothing():
    recordings = [SENSORS[name].record(45 * DAY) for name in ("workshop power", "light", "CO2", "visitors")]

    assert relations({one.name: one.values for one in recordings}, recordings[0].times_s) == []


def test_devices_are_apart_unless_they_share_a_group():
    columns = pump("flow")
    apart, grouped = (watcher_of(columns, str, watch) for watch in [(), (Watch(group="line 1"),)])

    assert findings(apart, as_batch(columns)) == []
    assert [found[:2] for found in findings(grouped, as_batch(columns))] == [(1, "began"), (1, "ended")]


def test_a_device_of_many_series_is_watched_in_several_groups():
    columns = {f"idle {number}": wandering(50 + number) for number in range(16)} | pump("flow")

    assert [alert.series for alert in relations(columns)] == ["flow"]


def test_cuts_within_a_row_and_partial_saves_change_nothing():
    columns = pump("flow")
    batch, saved, found = as_batch(columns), {}, []
    cuts = [0, 1, 3, *range(19_901, 20_200, 3), len(batch)]
    for start, end in pairwise(cuts):
        watcher = watcher_of(columns)
        if saved:
            watcher.memory["rows"].load(saved)
            list(watcher.memory["rows"].save(whole=False))
        found += findings(watcher, batch[start:end])
        saved |= watcher.memory["rows"].save(whole=False)

    assert found == findings(watcher_of(columns), batch) != []


def test_after_relearning_the_same_history_gives_the_same_findings():
    columns = pump("flow")
    watcher, batch = watcher_of(columns), as_batch(columns)[: 4 * 5200]
    first = findings(watcher, batch)
    watcher.handle(Relearn((0, 1, 2, 3), ()))

    assert findings(watcher, batch) == first != []


def test_moving_a_series_to_another_group_closes_its_alert():
    columns = pump("flow")
    pipeline = Pipeline(SeriesIndex(Series("pump", name) for name in columns), DetectSettings())
    pipeline.apply(Readings(as_batch(columns)[: 4 * 5040]))

    [alert] = pipeline.apply(
        Configured(to_builtins(DetectSettings(watch=(Watch(metric="flow", group="b"),))))
    )
    assert (alert.kind, alert.state) == ("relation", "withdrawn")
