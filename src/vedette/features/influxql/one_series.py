"""The rows of the commonest plans on one series, with NumPy. DuckDB takes longer to plan than this to finish.

They are those that `sql` describes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Batch
from vedette.features.influxql.functions import setting
from vedette.features.influxql.lines import Lines
from vedette.features.influxql.planning import Plan
from vedette.features.influxql.session import READINGS_OF_A_STEP, Session, Table
from vedette.features.influxql.syntax import Call, Name


class _Runs(NamedTuple):
    """Values, and where each bucket starts and ends among them."""

    values: Floats
    starts: Ints
    ends: Ints

    @property
    def counts(self) -> Ints:
        return self.ends - self.starts

    def percentile(self, percent: float) -> Floats:
        by_value = np.argsort(self.values)
        buckets = np.repeat(np.arange(len(self.starts)), self.counts)[by_value]
        # Sorting numbers is much quicker than `lexsort`. Each of these has a bucket, and below it a rank.
        keys = np.sort(buckets * len(by_value) + np.arange(len(by_value)))
        ranks = np.floor(self.counts * percent / 100 + 0.5).astype(np.int64)
        return np.where(ranks > 0, self.values[by_value[keys[self.starts + ranks - 1] % len(keys)]], np.nan)


_REDUCERS: dict[str, Callable[[_Runs, Call], Floats]] = {
    "count": lambda runs, call: runs.counts.astype(np.float64),
    "sum": lambda runs, call: np.add.reduceat(runs.values, runs.starts),
    "mean": lambda runs, call: np.add.reduceat(runs.values, runs.starts) / runs.counts,
    "min": lambda runs, call: np.minimum.reduceat(runs.values, runs.starts),
    "max": lambda runs, call: np.maximum.reduceat(runs.values, runs.starts),
    "first": lambda runs, call: runs.values[runs.starts],
    "last": lambda runs, call: runs.values[runs.ends - 1],
    "percentile": lambda runs, call: runs.percentile(setting(call)),
}
_PICKERS: dict[str, Callable[[Floats], int]] = {
    "min": lambda values: int(values.argmin()),
    "max": lambda values: int(values.argmax()),
    "first": lambda values: 0,
    "last": lambda values: len(values) - 1,
}


def rows_of_one_series(plan: Plan, lines: Lines, session: Session) -> Table | None:
    """Return None if the plan needs SQL."""
    if (only := lines.only_series) is None:
        return None
    (head, points), order = only, slice(None, None, -1 if plan.select.descending else 1)
    if not plan.aggregates:
        most = None if plan.is_transformed else plan.select.rows.stop
        return _lines(head, points.times_ns[order][:most], points.values[order][:most])
    if not all(
        one.call.function in _REDUCERS
        and isinstance(one.call.arguments[0], Name)
        and [one.field] == lines.wanted
        and plan.period_with(one.lead) == plan.period_read
        for one in plan.aggregates
    ):
        return None
    session.check(len(points) * len(plan.aggregates) // READINGS_OF_A_STEP)
    if not plan.selector:
        return {name: column[order] for name, column in _aggregated(plan, points).items()}
    if plan.buckets or plan.selector.function not in _PICKERS:
        return None
    picked = [_PICKERS[plan.selector.function](points.values)]
    return _lines(head, points.times_ns[picked], points.values[picked]) | {"a0": points.values[picked]}


def _lines(head: int, times_ns: Ints, values: Floats) -> Table:
    group = np.zeros(len(values), np.int64)
    return {"grp": group, "head": group + head, "time_ns": times_ns, "f0": values}


def _aggregated(plan: Plan, points: Batch) -> Table:
    values = points.values
    buckets = plan.buckets.start_of(points.times_ns) if plan.buckets else np.array([plan.only_bucket_ns])
    if (buckets[1:] < buckets[:-1]).any():  # A clock that goes back may return to an earlier bucket.
        order = np.argsort(buckets, kind="stable")
        buckets, values = buckets[order], values[order]
    starts = np.append(0, np.flatnonzero(buckets[1:] != buckets[:-1]) + 1)
    runs = _Runs(values, starts, np.append(starts[1:], len(values)))
    with np.errstate(over="ignore", invalid="ignore"):
        columns = {
            f"a{place}": _REDUCERS[one.call.function](runs, one.call)
            for place, one in enumerate(plan.aggregates)
        }
    return {"grp": np.zeros(len(starts), np.int64), "time_ns": buckets[starts], **columns}
