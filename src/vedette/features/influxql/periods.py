"""The period that a condition asks for, and the buckets of GROUP BY time()."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.errors import InputError
from vedette.core.times import DAY, EARLIEST, LATEST, from_datetime
from vedette.core.zones import offsets
from vedette.features.influxql.syntax import (
    Call,
    Constant,
    Duration,
    Junction,
    Name,
    Node,
    Operation,
    UnsupportedError,
    walk,
)

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


class Period(NamedTuple):
    """Both ends are included."""

    start_ns: int = EARLIEST
    end_ns: int = LATEST


def split_period(condition: Node, now_ns: int, zone: ZoneInfo) -> tuple[Period, Node]:
    """Return the period that a condition asks for, and the rest of the condition."""
    match condition:
        case Junction("AND", parts):
            periods, rest = zip(*(split_period(part, now_ns, zone) for part in parts), strict=True)
            starts, ends = zip(*periods, strict=True)
            return Period(max(starts), min(ends)), Junction("AND", rest)
        case _ if not _is_on_time(condition):
            return Period(), condition
        case Junction("OR", (*others, Junction("AND") as last)) if not any(map(_is_on_time, others)):
            # In `a OR b AND $timeFilter`, InfluxDB applies the period to all, which is also what is meant.
            period, rest_of_last = split_period(last, now_ns, zone)
            if not all(map(_is_on_time, last.arguments)):
                return period, Junction("OR", (*others, rest_of_last))
        case Operation(operator, (Name(is_time=True), other)) if operator in MIRRORED and operator != "!=":
            at = min(max(instant(other, now_ns, zone), EARLIEST + 1), LATEST - 1)
            start_ns = {">": at + 1, ">=": at, "=": at}.get(operator, EARLIEST)
            return Period(start_ns, {"<": at - 1, "<=": at, "=": at}.get(operator, LATEST)), Constant(True)
        case Operation(operator, (other, Name(is_time=True) as time)) if operator in MIRRORED:
            return split_period(Operation(MIRRORED[operator], (time, other)), now_ns, zone)
    raise UnsupportedError("conditions on time with OR, != or arithmetic on time itself")


def _is_on_time(condition: Node) -> bool:
    return any(isinstance(node, Name) and node.is_time for node in walk(condition))


def instant(node: Node, now_ns: int, zone: ZoneInfo) -> int:
    match node:
        case Call("now", ()):
            return now_ns
        case Constant(str(text)):
            return _from_text(text, zone)
        case Duration(ns) | Constant(int(ns) | float(ns)) if abs(ns) < 1e30:
            return int(ns)
        case Operation("+" | "-" as operator, parts):
            left, right = (instant(part, now_ns, zone) for part in parts)
            return left + right if operator == "+" else left - right
        case Operation("*", (Duration(ns), Constant(int(times))) | (Constant(int(times)), Duration(ns))):
            return ns * times
    raise InputError("A time is now(), a date in single quotes or a number, plus or minus a duration.")


def _from_text(text: str, zone: ZoneInfo) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"'{text[:40]}' is not a time like '2026-03-10T12:00:00Z'.") from error
    finer = re.search(r"\.\d{6}(\d{1,3})", text)
    finer_ns = int(finer[1].ljust(3, "0")) if finer else 0
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=zone)) + finer_ns


def distinct(times_ns: Ints) -> Ints:
    """Return what `np.unique` does, many times as quickly for times that are nearly in order."""
    times_ns = np.sort(times_ns, kind="stable")
    return np.delete(times_ns, np.flatnonzero(times_ns[1:] == times_ns[:-1]))


@dataclass(frozen=True)
class Buckets:
    """They follow the zone's clock, so that a day in which it changes has 23 or 25 hours."""

    length_ns: int
    offset_ns: int
    zone: ZoneInfo

    def start_of(self, times_ns: Ints) -> Ints:
        changes, aheads = self._clock_in(Period(int(times_ns.min()), int(times_ns.max())))
        if not changes:
            lead_ns = aheads[0] - self.offset_ns
            return (times_ns + lead_ns) // self.length_ns * self.length_ns - lead_ns
        clock, shifted = offsets(self.zone), times_ns - self.offset_ns
        local = clock.to_local(shifted)
        starts = shifted - local % self.length_ns
        change = (local - shifted) - (clock.to_local(starts) - starts)
        return np.asarray(starts + np.where(abs(change) < self.length_ns, change, 0) + self.offset_ns)

    def start_sql(self, time: str, period: Period) -> str:
        """Return SQL that does what `start_of` does, for times in or next to the period."""
        changes, aheads = self._clock_in(period)
        length = self.length_ns
        # DuckDB's remainder has the sign of the dividend, so times count from a bucket before them all.
        origin = min(0, (period.start_ns - 2 * DAY) // length - 3) * length
        *earlier, last = (
            f"({time} - ({time} + {ahead - self.offset_ns - origin}) % {length})" for ahead in aheads
        )
        cases = []
        for place, change_ns in enumerate(changes):
            # The rest of the bucket in which the clock changes is the one part that follows neither clock.
            rest_ns = -(change_ns + aheads[place + 1]) % length
            until_ns = min([change_ns + rest_ns, *changes[place + 1 : place + 2]]) + self.offset_ns
            [start_ns] = self.start_of(np.array([change_ns + self.offset_ns]))
            cases.append(f"WHEN {time} < {change_ns + self.offset_ns} THEN {earlier[place]}")
            cases.append(f"WHEN {time} < {until_ns} THEN {start_ns}")
        return f"(CASE {' '.join(cases)} ELSE {last} END)" if cases else last

    def count(self, period: Period) -> int:
        """Return about how many the period reaches."""
        return (period.end_ns - period.start_ns) // self.length_ns + 1

    def starts(self, period: Period) -> Ints:
        """Return the start of each bucket that the period reaches."""
        changes, _ = self._clock_in(period)
        step_ns = max(1, self.length_ns // 2) if changes else self.length_ns
        times_ns = period.start_ns + step_ns * np.arange((period.end_ns - period.start_ns) // step_ns + 1)
        starts = self.start_of(np.append(times_ns, period.end_ns))
        return distinct(starts)

    def _clock_in(self, period: Period) -> tuple[list[int], list[int]]:
        """Return when the clock changes in or near the period, and its lead before and after each change."""
        clock, margin_ns = offsets(self.zone), 3 * self.length_ns
        around = [max(period.start_ns - margin_ns, EARLIEST), min(period.end_ns + margin_ns, LATEST)]
        first, last = np.searchsorted(clock.starts_ns, around, side="right")
        return clock.starts_ns[first:last].tolist(), clock.ahead_ns[first - 1 : last].tolist()
