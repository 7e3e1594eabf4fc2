"""Scans made up by hand, so that what the charts must show doesn't depend on the detector."""

from zoneinfo import ZoneInfo

import numpy as np

from vedette.core.alert import Alert
from vedette.core.findings import Finding
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.core.times import MINUTE, SECOND
from vedette.core.watcher import Trace
from vedette.engine.scan import Scan

START_NS = 1_782_900_000 * SECOND  # 1 July 2026, 10:00 UTC


def made_up_scan(rows=600, series=1, alerted=(0,), **table):
    """A reading a minute, in Berlin. Rows 0 to 99 are learning, 200 to 259 missing, 400 to 429 alerted."""
    if isinstance(series, int):
        series = [Series("room", f"t{number}", unit="°C") for number in range(series)]
    times_ns = START_NS + np.arange(rows) * MINUTE
    values = np.random.default_rng(1).normal(5, 0.1, (rows, len(series)))
    values[200:260] = np.nan
    trace = Trace._make(part.reshape(values.shape) for part in Trace.blank(values.size))
    trace.scores[100:], trace.low[100:], trace.high[100:] = 0, 4.5, 5.5
    alerts = []
    for id_ in alerted:
        values[400:430, id_], trace.abnormal[400:430, id_] = 9, True
        summary = f"{series[id_].label} is 9 {series[id_].unit}."
        finding = Finding("test", id_, "shift", "began", int(times_ns[400]), summary=summary)
        alerts.append(Alert(str(id_), series[id_], finding, ended_ns=int(times_ns[430]), row=400))
    return Scan(
        Table(series, times_ns, values, np.arange(rows), **table),
        ZoneInfo("Europe/Berlin"),
        alerts,
        np.isfinite(values).sum(axis=0).tolist(),
        [1.0] * len(series),
        trace,
    )
