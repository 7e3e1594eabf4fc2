"""Runs the watcher by itself over simulated sensors."""

from dataclasses import replace

import numpy as np

from tests.support.simulate.sensors import SENSORS
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.core.watcher import Trace
from vedette.detect.normal import NormalWatcher
from vedette.detect.settings import DetectSettings, Watch
from vedette.simulate.sensors import MONDAY_NS, Recording


def at(day, hour=0.0):
    """Day 0 is a Monday."""
    return MONDAY_NS + day * DAY + round(hour * HOUR)


def record(sensor, days=30, every_ns=5 * MINUTE, **options):
    return SENSORS[sensor].record(days * DAY, every_ns, **options)


def made(values, every_ns=5 * MINUTE, resolution=1e-6):
    values = np.asarray(values, np.float64)
    return Recording("value", "", MONDAY_NS + every_ns * np.arange(len(values)), values, resolution)


def nameless(recording):
    return replace(recording, name="value", unit="")


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def watcher_for(recording, sensitivity=0.5, timezone="UTC", pinned=False):
    settings = DetectSettings(sensitivity, timezone, (Watch(pinned=pinned),))
    return NormalWatcher(SeriesIndex([Series("", recording.name, unit=recording.unit)]), settings)


def feed(watcher, recording):
    """The findings and the trace."""
    batch = Batch.of(np.zeros(len(recording.values)), recording.times_ns, recording.values)
    trace = Trace.blank(len(batch))
    return watcher.observe(Readings(batch), trace), trace


def findings(recording, since_ns=MONDAY_NS + 14 * DAY, **settings):
    """Beginnings and ends."""
    found, _ = feed(watcher_for(recording, **settings), recording)
    return [finding for finding in found if finding.time_ns >= since_ns and finding.change != "changed"]


def alerts(recording, since_ns=MONDAY_NS + 14 * DAY, **settings):
    return [finding for finding in findings(recording, since_ns, **settings) if finding.change == "began"]
