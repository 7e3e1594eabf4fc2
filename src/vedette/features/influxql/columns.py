"""From the rows to the reply's columns: filling gaps, transformations and arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.errors import InputError
from vedette.core.line_fields import FieldKind
from vedette.core.times import EARLIEST, SECOND
from vedette.features.influxql import functions
from vedette.features.influxql.conditions import is_field
from vedette.features.influxql.lines import Lines
from vedette.features.influxql.periods import Period, distinct
from vedette.features.influxql.planning import Aggregate, Plan, lead_of
from vedette.features.influxql.session import Session, Table
from vedette.features.influxql.syntax import Call, Constant, Name, Node, Operation

_ARITHMETIC: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: np.where(right == 0, 0 * left, left / right),
    "%": np.fmod,
}


class Values(NamedTuple):
    numbers: Floats
    """NaN stands for null. So does infinity, but fill() leaves that alone."""
    shown: Flags
    """The rows that are in the reply for this column's sake."""
    kind: FieldKind = "float"
    texts: Sequence[str | None] = ()
    """What the numbers stand for, if they are texts."""


class Frame:
    """Rows, with the empty buckets among them. If the plan fills or transforms, they are of one group."""

    def __init__(self, plan: Plan, lines: Lines, rows: Table, session: Session) -> None:
        self._plan, self._lines, self._rows = plan, lines, rows
        self.times_ns: Ints = rows["time_ns"]
        self.groups: Ints = rows["grp"]
        self._places: Ints | slice = slice(None)
        if plan.buckets and plan.fills:
            start_ns, end_ns = plan.period_read
            period = Period(start_ns if start_ns > EARLIEST else int(self.times_ns.min()), end_ns)
            session.expect(plan.buckets.count(period) * (1 + len(plan.columns)))
            starts = distinct(np.append(plan.buckets.starts(period), self.times_ns))
            places = np.searchsorted(starts, self.times_ns)
            self.times_ns = starts[::-1] if plan.select.descending else starts
            self.groups = np.full(len(starts), self.groups[0])
            self._places = len(starts) - 1 - places if plan.select.descending else places

    def column(self, node: Node, lead: int = 0) -> Values:
        match node:
            case Constant(int(number) | float(number)):
                count = len(self.times_ns)
                return Values(np.full(count, float(number)), np.zeros(count, np.bool_))
            case Name():
                return self._named(node)
            case Call(function) if function in functions.AGGREGATES:
                return self._aggregated(Aggregate(node, lead))
            case Call(function, (argument, *_)) if function in functions.TRANSFORMATIONS:
                return self._or_filled(self._transformed(node, self.column(argument, lead + lead_of(node))))
        assert isinstance(node, Call | Operation)
        name = node.function if isinstance(node, Call) else node.operator
        parts = [_of_numbers(name, self.column(part, lead)) for part in node.arguments]
        operands = [np.where(np.isinf(part.numbers), np.nan, part.numbers) for part in parts]
        with np.errstate(all="ignore"):
            numbers = (_ARITHMETIC | functions.MATHEMATICS)[name](*operands)
        return Values(numbers, np.logical_or.reduce([part.shown for part in parts]))

    def _spread(self, numbers: Floats) -> Floats:
        spread = np.full(len(self.times_ns), np.nan)
        spread[self._places] = numbers
        return spread

    def _named(self, name: Name) -> Values:
        measurement = self._lines.measurement
        if is_field(name, measurement):
            sql, texts = self._lines.column(name.text)
            numbers = self._spread(self._rows[sql])
            return Values(numbers, ~np.isnan(numbers), measurement.kinds[name.text], texts or ())
        nowhere = np.zeros(len(self.times_ns), np.bool_)
        if name.is_field or name.text not in measurement.tags:
            return Values(np.full(len(nowhere), np.nan), nowhere)
        heads, codes = np.unique(self._rows["head"], return_inverse=True)
        values = [dict(measurement.heads[head]).get(name.text) for head in heads]
        return Values(self._spread(codes.astype(np.float64)), nowhere, "string", values)

    def _aggregated(self, aggregate: Aggregate) -> Values:
        plan, function = self._plan, aggregate.call.function
        numbers = self._spread(self._rows[f"a{plan.aggregates.index(aggregate)}"])
        kind = self._lines.measurement.kinds.get(aggregate.field, "float")
        values = Values(numbers, ~np.isnan(numbers), kind, self._lines.column(aggregate.field).texts or ())
        if function == "count":
            values = values._replace(kind="integer")
        elif function not in functions.OF_ANY_KIND:
            is_float = function in functions.GIVE_FLOATS or (
                kind == "boolean" and function in ("sum", "spread")
            )
            values = _of_numbers(function, values)._replace(kind="float" if is_float else kind)
        if plan.buckets and plan.fills and values.shown.any() and function != "integral":
            start_ns, end_ns = plan.period_with(aggregate.lead)
            first_ns = start_ns if start_ns > EARLIEST else self.times_ns[values.shown].min()
            inside = (self.times_ns >= plan.buckets.start_of(np.array([first_ns]))) & (
                self.times_ns <= end_ns
            )
            fill = 0.0 if function == "count" and plan.select.fill == "null" else plan.select.fill
            values = values._replace(
                numbers=np.where(inside, self._filled(values, fill), np.nan), shown=inside
            )
        has_kind = function in (*functions.GIVE_FLOATS, "count")
        has_kind |= any(aggregate.field in one.kinds for one in plan.measurements)
        return self._or_filled(values) if has_kind else values

    def _filled(self, values: Values, fill: str | float) -> Floats:
        numbers, known, kind, _ = values
        if fill == "previous":
            return numbers[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]
        if fill == "linear" and kind in ("float", "integer"):
            places = np.arange(len(known))
            between = np.interp(places, places[known], numbers[known], np.nan, np.nan)
        elif isinstance(fill, float) and kind != "string":
            between = np.full(len(known), 0.0 if kind == "boolean" else fill)
        else:
            return numbers
        return np.where(known, numbers, np.trunc(between) if kind == "integer" else between)

    def _or_filled(self, values: Values) -> Values:
        """In the rows that only other columns have, a number given to fill() stands in."""
        fill = self._plan.select.fill
        if isinstance(fill, str) or values.kind == "string":
            return values
        return values._replace(numbers=np.where(values.shown, values.numbers, fill))

    def _transformed(self, call: Call, source: Values) -> Values:
        """Each value is set against those before it in the order of the reply, as InfluxDB does."""
        function, buckets = call.function, self._plan.buckets
        rows = np.flatnonzero(source.shown & np.isfinite(source.numbers))
        if function != "elapsed":
            _of_numbers(function, source)
        if function.endswith(("derivative", "difference")):
            rows = rows[np.diff(self.times_ns[rows], prepend=EARLIEST) != 0]
        numbers, passed_ns = source.numbers[rows], np.diff(self.times_ns[rows])
        if function.endswith("derivative"):
            unit_ns = functions.setting(call, buckets.length_ns if buckets else SECOND)
            results = np.diff(numbers) / (abs(passed_ns) / unit_ns)
        elif function.endswith("difference"):
            results = np.diff(numbers)
        elif function == "elapsed":
            results = np.trunc(passed_ns / functions.setting(call, 1))
        elif function == "cumulative_sum":
            results = np.cumsum(numbers)
        else:
            results = _moving_average(numbers, int(functions.setting(call)))
        rows = rows[len(rows) - len(results) :]
        numbers = np.full(len(self.times_ns), np.nan)
        numbers[rows] = np.where(results < 0, np.nan, results) if function.startswith("non_neg") else results
        return Values(numbers, ~np.isnan(numbers))


def _moving_average(numbers: Floats, width: int) -> Floats:
    """A running sum takes in each number and lets the oldest go, so it stays as small as one window's."""
    if len(numbers) < width:
        return numbers[:0]
    sums: Floats = np.cumsum(np.append(numbers[:width].sum(), numbers[width:] - numbers[:-width]))
    return sums / width


def _of_numbers(function: str, values: Values) -> Values:
    if values.kind == "string":
        raise InputError(f"{function} takes numbers, and was given a text or a tag.")
    return values
