"""Answers a SELECT: DuckDB gives the rows of each measurement, and each group becomes a series."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from vedette.features.influxql import reply
from vedette.features.influxql.columns import Frame
from vedette.features.influxql.lines import Lines
from vedette.features.influxql.measurements import Measurement
from vedette.features.influxql.planning import Plan, plan
from vedette.features.influxql.session import Session
from vedette.features.influxql.sql import rows_sql
from vedette.features.influxql.syntax import Select


def select(statement: Select, session: Session, epoch_ns: int | None) -> list[reply.Series]:
    made = plan(statement, session)
    found = [series for one in made.measurements for series in _series(made, one, session, epoch_ns)]
    return found[::-1] if statement.descending else found


def _series(
    made: Plan, measurement: Measurement, session: Session, epoch_ns: int | None
) -> Iterator[reply.Series]:
    if made.period.start_ns > made.period.end_ns or (lines := Lines(made, measurement, session)).is_empty:
        return
    width = 1 + len(made.columns)
    rows = session.fetch(rows_sql(made, lines), lines.tables, width)
    bounds = np.searchsorted(rows["grp"], np.arange(len(lines.groups) + 1)).tolist()
    for group, (start, end) in zip(lines.groups, pairwise(bounds), strict=True):
        if start == end:
            continue
        frame = Frame(made, lines, {name: column[start:end] for name, column in rows.items()}, session)
        columns = [frame.column(node) for _, node in made.columns]
        shown = np.flatnonzero(np.logical_or.reduce([one.shown for one in columns]))[made.select.rows]
        session.spend(len(shown) * width)
        if len(shown):
            times = reply.times(frame.times_ns[shown], epoch_ns, made.zone)
            yield reply.Series(
                name=measurement.name,
                tags=dict(zip(made.keys, group, strict=True)),
                columns=[made.time_column, *(name for name, _ in made.columns)],
                values=list(zip(times, *(reply.cells(one, shown) for one in columns), strict=True)),
            )
