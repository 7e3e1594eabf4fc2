"""Answers a SELECT: the rows of each measurement are worked out, and each group becomes a series."""

from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.features.influxql import reply
from vedette.features.influxql.columns import Frame
from vedette.features.influxql.lines import Lines
from vedette.features.influxql.measurements import Measurement
from vedette.features.influxql.one_series import rows_of_one_series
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
    if (rows := rows_of_one_series(made, lines, session)) is None:
        session.waiting()
        rows = session.fetch(rows_sql(made, lines), lines.tables, 1 + len(made.columns))
    else:
        session.expect(len(rows["grp"]) * (1 + len(made.columns)))
    # Filling and transforming look along a group. All else is quicker for all groups at once.
    parts = (
        _runs(rows["grp"]) if made.fills or made.is_transformed else [slice(None)] * bool(len(rows["grp"]))
    )
    for part in parts:
        frame = Frame(made, lines, {name: column[part] for name, column in rows.items()}, session)
        columns = [frame.column(node) for _, node in made.columns]
        [shown] = reduce(np.logical_or, [one.shown for one in columns]).nonzero()
        if made.select.limit or made.select.offset:
            shown = shown[_within_limit(frame.groups[shown], made.select)]
        session.spend(len(shown) + sum(reply.weight(one, shown) for one in columns))
        times = reply.times(frame.times_ns[shown], epoch_ns, made.zone)
        values = list(zip(times, *(reply.cells(one, shown) for one in columns), strict=True))
        for run in _runs(groups := frame.groups[shown]):
            yield reply.Series(
                name=measurement.name,
                tags=dict(zip(made.keys, lines.groups[groups[run.start]], strict=True)),
                columns=[made.time_column, *(name for name, _ in made.columns)],
                values=values[run],
            )


def _runs(groups: Ints) -> list[slice]:
    """Return where the rows of each group are."""
    [lasts] = (groups[1:] != groups[:-1]).nonzero()
    return [slice(*ends) for ends in pairwise([0, *(lasts + 1).tolist(), len(groups)])] if len(groups) else []


def _within_limit(groups: Ints, statement: Select) -> Flags:
    """Mark the rows that LIMIT and OFFSET leave of each group."""
    places = np.arange(len(groups)) - np.searchsorted(groups, groups) - statement.offset
    return (places >= 0) & (places < (statement.limit or len(groups)))
