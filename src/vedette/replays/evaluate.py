"""Scores Vedette's alerts on a labelled file, beside those of the plain baselines."""

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.table import Table
from vedette.detect.baselines import BASELINES, alert_rows
from vedette.detect.evaluation import Labels, Tally, judge
from vedette.detect.settings import DetectSettings
from vedette.engine.scan import scan_table
from vedette.formats.labelled import Labelled

VEDETTE = "Vedette"


def evaluate_file(file: Labelled, settings: DetectSettings, baseline: int | None = None) -> dict[str, Tally]:
    """Return a tally for each detector. An alert on any series counts, and `silent` ones are left out."""
    table = file.table
    if file.flagged is None:
        labels = Labels.from_periods(table.times_ns, file.periods_ns)
    else:
        labels = Labels.from_flags(table.times_ns, file.flagged)
    alerts = scan_table(table, settings, baseline, traced=False).alerts
    raised = np.isin(
        table.rows, np.array([alert.row for alert in alerts if alert.kind != "silent"], np.int64)
    )
    tallies = {VEDETTE: judge(labels, np.flatnonzero(raised))}
    each_series = _each_series(table)
    for name, flag in BASELINES.items():
        rows = [positions[alert_rows(flag(values))] for positions, values in each_series]
        tallies[name] = judge(labels, np.concatenate(rows))
    return tallies


def _each_series(table: Table) -> list[tuple[Ints, Floats]]:
    """Return the positions in the table of each series' readings, and their values."""
    entities = np.zeros(len(table), np.int32) if table.entities is None else table.entities
    order = np.argsort(entities, kind="stable")
    return [
        (positions[present], column[present])
        for positions in np.split(order, np.flatnonzero(np.diff(entities[order])) + 1)
        for column in table.values[positions].T
        for present in [np.isfinite(column)]
    ]
