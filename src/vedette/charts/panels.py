"""What is drawn of one series, thinned and not yet styled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vedette.charts.subjects import ScanLike
from vedette.charts.thinning import find_gaps, thin
from vedette.core.alert import Alert
from vedette.core.arrays import Flags, Floats, Floats32, Ints
from vedette.core.findings import Finding
from vedette.core.series import Series
from vedette.core.watcher import Trace

POINTS_PER_SCAN = 100_000
POINTS_PER_PANEL = 12_000
_ALERTED_SHARE = 4


class ChartMark(NamedTuple):
    """An alert, and the value of the reading at which it is shown."""

    finding: Finding
    value: float


@dataclass(frozen=True)
class ChartPanel:
    """Its numbers are in the unit that the series is shown in."""

    series: Series
    times_ns: Ints
    values: Floats
    low: Floats32
    high: Floats32
    """The widest expected range among the readings that each point stands for, or NaN."""
    after_gap: Flags
    held_ns: Ints
    """A row for each stretch in which an alert's condition held: its start and its end."""
    learned_ns: int
    """Nothing was judged before this."""
    marks: Sequence[ChartMark]
    thinned: bool
    limits: Sequence[tuple[str, float]] = ()
    """Lines to draw, each with its label."""

    @classmethod
    def empty(cls, series: Series) -> Self:
        times_ns, edge = np.zeros(0, np.int64), np.zeros(0, np.float32)
        return cls(series, times_ns, np.zeros(0), edge, edge, times_ns > 0, times_ns, 0, (), thinned=False)

    @classmethod
    def of(
        cls,
        series: Series,
        times_ns: Ints,
        values: Floats,
        trace: Trace | None = None,
        findings: Sequence[Finding] = (),
        points: int = POINTS_PER_PANEL,
    ) -> Self:
        """Build a panel from at least one reading, finite and in order of time. `trace` is as long."""
        last = len(values) - 1
        marked = np.searchsorted(times_ns, np.array([one.time_ns for one in findings], np.int64)).clip(
            0, last
        )
        silent = np.array([one.kind == "silent" for one in findings], np.bool_)
        gaps = np.union1d(find_gaps(times_ns, points // 8), marked[silent & (marked > 0)])
        kept = thin(times_ns, values, points, np.append(gaps - 1, gaps), marked)

        learned = 0
        if trace is None:
            trace = Trace.blank(len(values))
        else:
            scored = ~np.isnan(trace.scores)
            learned = int(scored.argmax()) if scored.any() else last
        changes = np.flatnonzero(np.diff(trace.abnormal, prepend=False, append=False)).reshape(-1, 2)
        nearest = np.append(0, (kept[:-1] + kept[1:] + 1) // 2)
        shown, edges = (
            series.display.levels,
            (np.fmin.reduceat(trace.low, nearest), np.fmax.reduceat(trace.high, nearest)),
        )
        low, high = (shown(edge.astype(np.float64)).astype(np.float32) for edge in edges)
        return cls(
            series,
            times_ns[kept],
            shown(values[kept]),
            low,
            high,
            np.isin(kept, gaps),
            times_ns[changes - np.array([0, 1])],
            int(times_ns[learned]),
            [ChartMark(*pair) for pair in zip(findings, shown(values[marked]).tolist(), strict=True)],
            thinned=len(kept) < len(values),
        )


def ranked_series(scan: ScanLike) -> list[int]:
    """Return the series that have readings, those with most alerts first, and otherwise in table order."""
    found = _findings_by_series(scan.alerts)
    return sorted((id_ for id_, count in enumerate(scan.readings) if count), key=lambda id_: -len(found[id_]))


def scan_panels(scan: ScanLike, ids: Sequence[int]) -> list[ChartPanel]:
    """Return a panel per series. They share one budget of points, of which those with alerts get more."""
    table, found = scan.table, _findings_by_series(scan.alerts)
    shares = [_ALERTED_SHARE if found[id_] else 1 for id_ in ids]
    panels = []
    for id_, share in zip(ids, shares, strict=True):
        entity, column = divmod(id_, table.values.shape[1])
        present = np.isfinite(table.values[:, column])
        if table.entities is not None:
            present &= table.entities == entity
        rows = slice(None) if present.all() else np.flatnonzero(present)
        trace = Trace._make(part[rows, column] for part in scan.trace) if scan.trace.scores.size else None
        points = min(POINTS_PER_PANEL, POINTS_PER_SCAN * share // sum(shares))
        times_ns, values = table.times_ns[rows], table.values[rows, column]
        panels.append(ChartPanel.of(table.series[id_], times_ns, values, trace, found[id_], points))
    return panels


def _findings_by_series(alerts: Sequence[Alert]) -> defaultdict[int, list[Finding]]:
    found = defaultdict(list)
    for alert in alerts:
        found[alert.finding.series].append(alert.finding)
    return found
