"""What is drawn of one series, thinned and not yet styled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vedette.charts.subjects import ScanLike
from vedette.charts.thinning import find_gaps, thin
from vedette.core import paged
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
        marked = paged.searched(times_ns, np.array([one.time_ns for one in findings], np.int64)).clip(0, last)
        silent = np.array([one.kind == "silent" for one in findings], np.bool_)
        gaps = np.union1d(find_gaps(times_ns, points // 8), marked[silent & (marked > 0)])
        kept = thin(times_ns, values, points, np.append(gaps - 1, gaps), marked)

        learned = 0
        if trace is None:
            trace = Trace.blank(len(values))
        else:
            scored = paged.first_row(lambda scores: ~np.isnan(scores), trace.scores)
            learned = last if scored is None else scored
        nearest = np.concatenate([[0], (kept[:-1] + kept[1:] + 1) // 2, [len(values)]])
        shown = series.display.levels
        edges = _widest(np.fmin, trace.low, nearest), _widest(np.fmax, trace.high, nearest)
        low, high = (shown(edge.astype(np.float64)).astype(np.float32) for edge in edges)
        return cls(
            series,
            paged.taken(times_ns, kept),
            shown(paged.taken(values, kept)),
            low,
            high,
            np.isin(kept, gaps),
            paged.taken(times_ns, _stretches(trace.abnormal).ravel()).reshape(-1, 2),
            int(times_ns[learned]),
            [
                ChartMark(*pair)
                for pair in zip(findings, shown(paged.taken(values, marked)).tolist(), strict=True)
            ],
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
    for id_, share, (times_ns, values, *traced) in zip(ids, shares, _readings_of(scan, ids), strict=True):
        trace = Trace._make(traced) if traced else None
        points = min(POINTS_PER_PANEL, POINTS_PER_SCAN * share // sum(shares))
        panels.append(ChartPanel.of(table.series[id_], times_ns, values, trace, found[id_], points))
        paged.release(times_ns, values, *traced)
    return panels


def _readings_of(scan: ScanLike, ids: Sequence[int]) -> Iterator[list[paged.Array]]:
    """Yield the times and the values of each series, and the parts of its trace if there is one."""
    table = scan.table
    times_ns, cells = table.times_ns, [table.values, *(scan.trace if scan.trace.scores.size else ())]
    starts = np.array([0, len(table)])
    if table.entities is not None:
        entities, times_ns, *cells = paged.sorted_by(table.entities, times_ns, *cells)
        starts = np.append(0, np.cumsum(paged.tally(entities, len(table.series))))
    for id_ in ids:
        entity, column = divmod(id_, table.values.shape[1])
        rows = slice(*starts[entity : entity + 2])
        own = [part[rows, column] for part in cells]
        yield paged.selected(paged.computed(np.isfinite, own[0]), times_ns[rows], *own)


def _widest(outermost: np.ufunc, edge: Floats32, bounds: Ints) -> Floats32:
    """Return the outermost value of an edge of the expected range, between each two bounds."""
    parts = paged.between(bounds, edge)
    return np.concatenate(
        [outermost.reduceat(edge[some[0] : some[-1]], some[:-1] - some[0]) for some in parts]
    )


def _stretches(flags: Flags) -> Ints:
    """Return the first and the last position of each stretch in which the flags are set."""
    turns = paged.rows_where(np.not_equal, flags[1:], flags[:-1]) + 1
    bounds = np.concatenate([np.flatnonzero(flags[:1]), turns, np.flatnonzero(flags[-1:]) + len(flags)])
    return np.column_stack([bounds[::2], bounds[1::2] - 1])


def _findings_by_series(alerts: Sequence[Alert]) -> defaultdict[int, list[Finding]]:
    found = defaultdict(list)
    for alert in alerts:
        found[alert.finding.series].append(alert.finding)
    return found
