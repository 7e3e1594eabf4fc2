"""Days whose periods are numbered, as utilities do: 1 to 24, and to 25 on the day that summer time ends."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.times import DAY
from vedette.core.words import count
from vedette.formats.tables.across import periods_in_a_day
from vedette.formats.tables.columns import Column, Columns
from vedette.formats.tables.dates import Stamps, has_time
from vedette.formats.tables.spelling import HOUR, HOUR_ENDING, PERIOD


class Periods(NamedTuple):
    column: Column
    numbers: Ints
    """Counted from 0."""
    length_ns: int

    def times(self, day: Column, days: Stamps) -> Ints:
        """Periods run on from midnight, unless a day on which the clocks change has the usual number."""
        length_ns = self.length_ns

        def after_midnight(span_ns: Callable[[Ints], Ints | int]) -> Ints:
            def on_the_wall(days_ns: Ints, numbers: Ints) -> Ints:
                return np.where(has_time(days_ns), days_ns + span_ns(numbers), NO_TIME)

            return day.in_utc(Stamps(paged.computed(on_the_wall, days.times_ns, self.numbers), days.local))

        def ends_odd_day(numbers: Ints, start_ns: Ints, end_ns: Ints) -> Flags:
            is_odd: Flags = has_time(start_ns) & (end_ns - start_ns != DAY)
            return np.asarray(is_odd & ((numbers + 1) * length_ns == DAY))

        def is_past_the_end(numbers: Ints, start_ns: Ints, end_ns: Ints) -> Flags:
            return has_time(start_ns) & (numbers * length_ns >= end_ns - start_ns)

        def run_on(numbers: Ints, start_ns: Ints, end_ns: Ints) -> Ints:
            exists = has_time(start_ns) & ~is_past_the_end(numbers, start_ns, end_ns)
            return np.where(exists, start_ns + (numbers + is_hour) * length_ns, NO_TIME)

        # An hour that is numbered 1 is 1 o'clock. Any other period has the time of its start.
        is_hour = self.column.is_called(HOUR) and not self.column.is_called(HOUR_ENDING)
        rows = self.numbers, after_midnight(lambda _: 0), after_midnight(lambda _: DAY)
        if paged.extremes(self.numbers)[1] * length_ns < DAY and paged.anywhere(ends_odd_day, *rows):
            return after_midnight(lambda numbers: (numbers + is_hour) * length_ns)
        if paged.anywhere(is_past_the_end, *rows):
            self._check_padding(day, paged.computed(is_past_the_end, *rows))
        return paged.computed(run_on, *rows)

    def _check_padding(self, day: Column, rows: Flags) -> None:
        """A period that its day doesn't have may hold a zero. Anything else means that the zone is wrong."""
        for column in day.owner:
            if column.kind != "number" or column in (self.column, *(day.parts or [day])):
                continue
            if len(set(column.sample)) == 1:  # It names the meter.
                continue
            filled = paged.first_row(
                lambda past, part: past & (np.abs(part) > 0), rows, column.values().numbers
            )
            if filled is not None:
                date = day.stamps().times_ns[filled].astype("M8[ns]").astype("M8[D]")
                raise InputError(
                    f"{day.owner.path} has a period {self.numbers[filled] + 1} on {date}, which is past "
                    "the end of that day in this time zone. Name the file's zone with --timezone."
                )
        empty = paged.count_of(np.asarray, rows)
        day.owner.notes.append(f"Set aside {count(empty, 'empty period')} past the end of a day.")


def find_periods(columns: Columns) -> Periods | None:
    """Find a column that numbers the periods of each day from 1."""
    for column in columns:
        stated = re.fullmatch(r"period of (\d+)", column.name)
        if not (stated or column.is_called(f"{HOUR}|{PERIOD}")):
            continue
        lettered = all(re.fullmatch(r"[A-Z]{1,2} ?\d+", cell) for cell in column.sample)
        digits = f"regexp_extract({column.text_sql}, '\\d+')"
        numbers = (columns.derive(column.name, digits) if lettered else column).values().numbers
        if paged.anywhere(lambda part: ~((part >= 1) & (part <= 300) & (part % 1 == 0)), numbers):
            continue
        if usual := int(stated[1]) if stated else periods_in_a_day(int(paged.extremes(numbers)[1])):
            return Periods(
                column, paged.computed(lambda part: part.astype(np.int64) - 1, numbers), DAY // usual
            )
    return None
