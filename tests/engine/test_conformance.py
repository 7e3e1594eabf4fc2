"""What every watcher promises. A new one is covered as soon as it is in the registry."""

import numpy as np
import pytest
from msgspec import structs

from tests.support.samples import eventful
from tests.support.sites import SiteSettings
from vedette.core.batch import Batch, State
from vedette.core.records import Configured, Readings, Relearn
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import decode_settings, encode_settings
from vedette.core.times import SECOND
from vedette.core.watcher import Trace
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings, Watch
from vedette.engine.pipeline import Pipeline
from vedette.features.fire.settings import FireSettings

SERIES = [Series("pump", "heat"), Series("pump", "flow"), Series("pump", "light"), Series("shed", "heat")]
SETTINGS = {
    "plain": DetectSettings(timezone="Europe/Berlin"),
    "keen": DetectSettings(0.9, watch=(Watch(metric="heat", pinned=True),)),
    "gated": DetectSettings(watch=(Watch(device="pump", when="light>0"),)),
    "by state": DetectSettings(watch=(Watch(device="pump", when="light"),)),
    "with the features' watchers": SiteSettings(
        timezone="UTC", fire=(FireSettings(device="pump", hot=22),)
    ).detect,
    "with rules": DetectSettings(
        timezone="Europe/Berlin",
        rules=decode_settings(
            [
                {"name": "hot", "metric": "heat", "above": 22, "for": "20m"},
                {"name": "quick", "metric": "flow", "rises": 2, "within": "30m"},
                {
                    "name": "mean",
                    "metric": "heat",
                    "below": 19,
                    "mean": "3h",
                    "during": "Mon-Fri 02:00-20:00",
                },
                {"name": "both", "metric": "heat", "above": 20, "and": [{"metric": "light", "is": "on"}]},
            ],
            tuple[Rule, ...],
        ),
    ),
}


@pytest.fixture(params=SETTINGS)
def new(request):
    return lambda: Pipeline(SeriesIndex(SERIES), SETTINGS[request.param])


@pytest.fixture(scope="module")
def batch():
    times, heat = eventful()
    flow = 2 * heat + np.random.default_rng(1).normal(0, 0.1, len(heat))
    flow[-1500:-1400] = flow[-1644:-1544]
    light = (times % 86_400 > 6 * 3600).astype(float)
    light[-600:] = 1
    values = np.column_stack([heat, flow, light, eventful(seed=2)[1]])
    return Batch.of(np.tile(np.arange(4), len(times)), np.repeat(times, 4) * SECOND, values.ravel())


def feed(pipeline, batch):
    trace = Trace.blank(len(batch))
    alerts = pipeline.apply(Readings(batch), trace)
    return [
        structs.replace(alert, finding=structs.replace(alert.finding, index=0)) for alert in alerts
    ], trace


def pieces(batch, count):
    cuts = 4 * np.sort(np.random.default_rng(count).integers(0, len(batch) // 4, count))
    return [batch[start:end] for start, end in zip([0, *cuts], [*cuts, len(batch)], strict=True)]


@pytest.mark.parametrize("count", [3, 700])
def test_cutting_the_readings_differently_changes_nothing(new, batch, count):
    expected, trace = feed(new(), batch)
    pipeline = new()
    parts = [feed(pipeline, piece) for piece in pieces(batch, count)]
    assert len({alert.kind for alert in expected}) >= 3
    assert [alert for alerts, _ in parts for alert in alerts] == expected
    for column, whole in enumerate(trace):
        np.testing.assert_array_equal(np.concatenate([part[column] for _, part in parts]), whole)


def test_partial_saves_add_up_to_the_whole_state(new, batch):
    pipeline, saved, alerts = new(), {}, []
    for piece in pieces(batch, 25):
        alerts += feed(pipeline, piece)[0]
        saved |= pipeline.save(whole=False)
        pipeline = Pipeline(SeriesIndex(SERIES), DetectSettings())
        pipeline.load(saved)
    assert alerts == feed(new(), batch)[0]


def test_a_trace_changes_no_alert(new, batch):
    assert [alert.id for alert in new().apply(Readings(batch))] == [
        alert.id for alert in feed(new(), batch)[0]
    ]


def test_readings_sent_twice_are_scored_once(new, batch):
    pipeline, alerts = new(), []
    for piece in pieces(batch, 9):
        alerts += feed(pipeline, piece)[0] + feed(pipeline, piece)[0]
    assert alerts == feed(new(), batch)[0]


def test_the_same_settings_again_change_nothing(new, batch):
    pipeline, alerts = new(), []
    for piece in pieces(batch, 4):
        alerts += feed(pipeline, piece)[0]
        pipeline.apply(Configured(encode_settings(pipeline.settings)))
    assert alerts == feed(new(), batch)[0]


def test_relearning_ends_where_learning_in_order_would(new, batch):
    def learned(alerts):
        return [alert for alert in alerts if alert.kind not in ("silent", "rule")]

    old, recent, coming = batch[:8000], batch[8000:14000], batch[14000:]
    in_order, imported = new(), new()
    feed(in_order, Batch.join([old, recent]))
    feed(imported, recent)
    imported.relearn(Relearn((0, 1, 2, 3), ()), [Readings(old), Readings(recent)])
    assert learned(feed(imported, coming)[0]) == learned(feed(in_order, coming)[0]) != []


def test_extreme_values_raise_no_error_and_keep_scores_in_range(new):
    random = np.random.default_rng(5)
    values = random.choice([0.0, 1e-300, -1e300, 1e308, 1.0, 5e-324], 40_000)
    times = np.repeat(np.cumsum(random.choice([1, 10**9, 10**11, 10**14], 10_000)), 4)
    pipeline, trace = new(), Trace.blank(len(values))
    alerts = pipeline.apply(
        Readings(Batch.of(np.tile(np.arange(4), 10_000), times, values), (State("pump", "light", 0, "on"),)),
        trace,
    )
    assert not ((trace.scores < 0) | (trace.scores > 1)).any()
    assert all(np.isfinite(list(alert.finding.evidence.values())).all() for alert in alerts)
    new().load(pipeline.save())
