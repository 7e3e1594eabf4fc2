"""Checks a SELECT, and works out its columns, groups and period, and what has to be computed for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from vedette.core.errors import InputError, LimitError
from vedette.core.times import EARLIEST, LATEST, WEEK
from vedette.core.zones import find_zone
from vedette.features.influxql import functions
from vedette.features.influxql.functions import AGGREGATES, SELECTORS, SEVERAL_ROWS, TRANSFORMATIONS
from vedette.features.influxql.measurements import Measurement
from vedette.features.influxql.periods import Buckets, Period, instant, split_period
from vedette.features.influxql.session import Session
from vedette.features.influxql.syntax import (
    Call,
    Constant,
    Duration,
    Name,
    Node,
    Operation,
    Regex,
    Select,
    Star,
    UnsupportedError,
    walk,
)

MOST_COLUMNS = 1000
_LONGEST_BUCKET = 520 * WEEK
_FARTHEST = LATEST - 5 * _LONGEST_BUCKET
"""Buckets stay within this of 1970, so that no arithmetic on them overflows."""


class Aggregate(NamedTuple):
    call: Call
    lead: int = 0
    """How many buckets it begins early, for the sake of transformations."""

    @property
    def field(self) -> str:
        return next(node.text for node in walk(self.call) if isinstance(node, Name))


@dataclass(frozen=True)
class Plan:
    select: Select
    measurements: list[Measurement]
    time_column: str
    columns: list[tuple[str, Node]]
    aggregates: list[Aggregate]
    names: list[Name]
    """The fields and tags that are wanted as they are, outside any aggregate."""
    is_transformed: bool
    keys: list[str]
    """The tags of GROUP BY."""
    buckets: Buckets | None
    period: Period
    condition: Node
    """The condition without its part on time."""
    zone: ZoneInfo

    @property
    def selector(self) -> Call | None:
        """Return the one function that picks lines, if more is wanted than a value for each bucket."""
        if len(self.aggregates) != 1 or (call := self.aggregates[0].call).function not in SELECTORS:
            return None
        return call if self.names or not self.buckets or call.function in SEVERAL_ROWS else None

    @property
    def fills(self) -> bool:
        """Return whether empty buckets get rows."""
        has_one_each = not any(one.call.function in SEVERAL_ROWS for one in self.aggregates)
        return bool(self.buckets) and self.select.fill != "none" and has_one_each

    @property
    def only_bucket_ns(self) -> int:
        """Without GROUP BY time(), there is one bucket, which begins with the period or else in 1970."""
        is_integral = any(one.call.function == "integral" for one in self.aggregates)  # Never dated.
        return 0 if is_integral or self.period.start_ns == EARLIEST else self.period.start_ns

    def period_with(self, lead: int) -> Period:
        """Return the period, with some buckets added at the end where the rows begin."""
        (start_ns, end_ns), lead_ns = self.period, lead * self.buckets.length_ns if self.buckets else 0
        if lead_ns and self.select.descending:
            return Period(start_ns, min(end_ns + lead_ns, _FARTHEST))
        return (
            Period(max(start_ns - lead_ns, -_FARTHEST), end_ns)
            if lead_ns and start_ns > EARLIEST
            else self.period
        )

    @cached_property
    def period_read(self) -> Period:
        return self.period_with(max((one.lead for one in self.aggregates), default=0))


def plan(select: Select, session: Session) -> Plan:
    zone = find_zone(select.zone or "UTC")
    period, condition = split_period(select.condition, session.now_ns, zone)
    measurements = session.measurements(select.sources, *period)
    tags = sorted({key for one in measurements for key in one.tags})
    keys, buckets = _grouping(select.dimensions, tags, zone, session)
    if buckets:
        end_ns = session.now_ns if period.end_ns == LATEST else min(period.end_ns, _FARTHEST)
        period = Period(period.start_ns if period.start_ns > -_FARTHEST else EARLIEST, end_ns)

    is_all_grouped = any(isinstance(one, Regex) for one in select.dimensions)  # As InfluxDB has it.
    ungrouped = [] if is_all_grouped else [key for key in tags if key not in keys]
    time_column, wanted = "time", []
    for node, alias in select.columns:
        if isinstance(node, Name) and node.is_time:
            time_column = alias or time_column
            continue
        if not list(_inputs(node)):
            raise InputError("A column needs a field, and can't be a constant alone.")
        wanted += _expanded(node, alias, measurements, ungrouped, session)
        if len(wanted) > MOST_COLUMNS:
            raise LimitError(f"The query has more than the limit of {MOST_COLUMNS:,} columns.")
    if all(isinstance(node, Name) and node.is_time for node, _ in select.columns):
        raise InputError("at least 1 non-time field must be queried")

    session.check(20 * len(wanted))
    inputs = list(dict.fromkeys(one for node, _ in wanted for one in _inputs(node)))
    made = Plan(
        select=select,
        measurements=measurements,
        time_column=time_column,
        columns=_named(wanted),
        aggregates=[one for one in inputs if isinstance(one, Aggregate)],
        names=[one for one in inputs if isinstance(one, Name)],
        is_transformed=any(_transforms(node) for node, _ in wanted),
        keys=keys,
        buckets=buckets,
        period=period,
        condition=condition,
        zone=zone,
    )
    _check_mix(made)
    return made


def lead_of(transformation: Call) -> int:
    """Return how many buckets a transformation begins early. In InfluxDB, a moving average gets one too."""
    return 0 if transformation.function == "cumulative_sum" else 1


def _inputs(node: Node, lead: int = 0) -> Iterator[Aggregate | Name | Star | Regex]:
    """Yield what a column is computed from, and check its calls on the way."""
    if isinstance(node, Call):
        functions.check(node)
    match node:
        case Name() | Star() | Regex():
            yield node
        case Call("count", (Call("distinct", (Name(),)),)):
            yield Aggregate(node, lead)
        case Call(function, (argument, *_)) if function in AGGREGATES:
            if not isinstance(argument, Name | Star | Regex):
                raise InputError(f"expected field argument in {function}()")
            if isinstance(argument, Name) and argument.is_tag:
                raise UnsupportedError(f"{function}() of a tag")
            yield Aggregate(node, lead)
        case Call(function, (argument, *_)) if function in TRANSFORMATIONS:
            yield from _inputs(argument, lead + lead_of(node))
        case Call(_, parts) | Operation("+" | "-" | "*" | "/" | "%", parts):
            for part in parts:
                yield from _inputs(part, lead)
        case Constant(int() | float()):
            pass
        case _:
            raise UnsupportedError("texts, durations or conditions in a column. Names go in double quotes")


def _transforms(node: Node) -> bool:
    return any(isinstance(one, Call) and one.function in TRANSFORMATIONS for one in walk(node))


def _check_mix(made: Plan) -> None:
    if not made.columns:
        return
    if made.buckets and not made.aggregates:
        raise InputError("GROUP BY requires at least one aggregate function")
    if made.aggregates and made.is_transformed and not made.buckets:
        raise InputError("A transformation of an aggregate requires a GROUP BY interval")
    if made.aggregates and made.names and (made.is_transformed or not made.selector):
        raise InputError("mixing aggregate and non-aggregate queries is not supported")
    for call, _ in made.aggregates:
        if call.function in SEVERAL_ROWS and (len(made.aggregates) > 1 or made.is_transformed):
            raise InputError(f"{call.function}() cannot be combined with other functions")


def _grouping(
    dimensions: Sequence[Node], tags: list[str], zone: ZoneInfo, session: Session
) -> tuple[list[str], Buckets | None]:
    keys, buckets = set(), None
    for dimension in dimensions:
        match dimension:
            case Name(key, is_time=False):
                keys.add(key)
            case Star():
                keys.update(tags)
            case Regex():
                keys.update(session.matching(dimension, set(tags)))
            case Call("time", (Duration(length_ns), *offset)) if not buckets and len(offset) < 2:
                if not 0 < length_ns <= _LONGEST_BUCKET:
                    raise InputError("time() takes a duration from 1ns to 520w.")
                offset_ns = instant(offset[0], session.now_ns, zone) if offset else 0
                # The offset keeps its sign, which decides on which side of a change of the clock it falls.
                buckets = Buckets(length_ns, offset_ns % (length_ns if offset_ns >= 0 else -length_ns), zone)
            case _:
                raise InputError("GROUP BY takes tags, and one time() with a duration, as in time(10m).")
    return sorted(keys), buckets


def _expanded(
    node: Node, alias: str, measurements: list[Measurement], tags: list[str], session: Session
) -> list[tuple[Node, str]]:
    """Return the columns that one stands for, if it has a `*` or a regular expression in it."""
    wildcard = next((one for one in walk(node) if isinstance(one, Star | Regex)), None)
    if wildcard is None:
        return [(node, alias)]
    if any(isinstance(one, Operation) for one in walk(node)):
        raise UnsupportedError("arithmetic on * or on a regular expression")
    takes_texts = all(one.function in functions.OF_ANY_KIND for one in walk(node) if isinstance(one, Call))
    kinds = {field: kind for one in measurements for field, kind in one.kinds.items()}
    takes_flags = takes_texts or (isinstance(node, Call) and node.function in ("min", "max"))
    left_out = {"string": not takes_texts, "boolean": not takes_flags}
    names = [Name(field) for field, kind in kinds.items() if not left_out.get(kind)]
    if wildcard == Star("tag"):
        names = []
    if node is wildcard and wildcard != Star("field"):
        names += [Name(key, is_tag=True) for key in tags]
    if isinstance(wildcard, Regex):
        matching = set(session.matching(wildcard, {name.text for name in names}))
        names = [name for name in names if name.text in matching]
    names.sort(key=lambda name: name.text)
    if node is wildcard:
        return [(name, "") for name in names]
    return [(_with(node, wildcard, name), f"{alias or _name(node)}_{name.text}") for name in names]


def _with(node: Node, old: Node, new: Node) -> Node:
    if isinstance(node, Call):
        return replace(node, arguments=tuple(_with(argument, old, new) for argument in node.arguments))
    if isinstance(node, Star | Regex) and node is not old:
        raise UnsupportedError("two wildcards in one column")
    return new if node is old else node


def _name(node: Node) -> str:
    match node:
        case Name(name) | Call(name):
            return name
        case Operation(_, parts):
            return "_".join(filter(None, map(_name, parts)))
    return ""


def _named(columns: list[tuple[Node, str]]) -> list[tuple[str, Node]]:
    """Name the columns that have no alias. A name that is taken gets a number, as in `mean_1`."""
    taken, named = {alias for _, alias in columns}, []
    for node, alias in columns:
        name, number = alias or _name(node), 0
        while not alias and name in taken:
            number += 1
            name = f"{_name(node)}_{number}"
        taken.add(name)
        named.append((name, node))
    return named
