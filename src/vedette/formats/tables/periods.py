"""Days whose periods are numbered, as utilities do: 1 to 24, and to 25 on the day that summer time ends."""

import re
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.times import DAY
from vedette.core.words import count
from vedette.formats.tables.across import periods_in_a_day
from vedette.formats.tables.columns import Column, Columns
from vedette.formats.tables.dates import Stamps
from vedette.formats.tables.spelling import HOUR, HOUR_ENDING, PERIOD


class Periods(NamedTuple):
    column: Column
    numbers: Ints
    """Counted from 0."""
    length_ns: int

    def times(self, day: Column, days: Stamps) -> Ints:
        """Periods run on from midnight, unless a day on which the clocks change has the usual number."""
        known = days.times_ns != NO_TIME

        def after_midnight(span_ns: Ints | int) -> Ints:
            return day.in_utc(Stamps(np.where(known, days.times_ns + span_ns, NO_TIME), days.local))

        # An hour that is numbered 1 is 1 o'clock. Any other period has the time of its start.
        is_hour = self.column.is_called(HOUR) and not self.column.is_called(HOUR_ENDING)
        start_ns, shift_ns = self.numbers * self.length_ns, self.length_ns * is_hour
        midnight_ns = after_midnight(0)
        day_ns = after_midnight(DAY) - midnight_ns
        if start_ns.max() < DAY and np.any(known & (day_ns != DAY) & (start_ns + self.length_ns == DAY)):
            return after_midnight(start_ns + shift_ns)
        if (past_the_end := known & (start_ns >= day_ns)).any():
            self._check_padding(day, past_the_end)
        return np.where(known & ~past_the_end, midnight_ns + start_ns + shift_ns, NO_TIME)

    def _check_padding(self, day: Column, rows: Flags) -> None:
        """A period that its day doesn't have may hold a zero. Anything else means that the zone is wrong."""
        for column in day.owner:
            if column.kind != "number" or column in (self.column, *(day.parts or [day])):
                continue
            if len(set(column.sample)) == 1:  # It names the meter.
                continue
            if len(filled := np.flatnonzero(rows & (np.abs(column.values().numbers) > 0))):
                date = day.stamps().times_ns[filled[0]].astype("M8[ns]").astype("M8[D]")
                raise InputError(
                    f"{day.owner.path} has a period {self.numbers[filled[0]] + 1} on {date}, which is past "
                    "the end of that day in this time zone. Name the file's zone with --timezone."
                )
        day.owner.notes.append(f"Set aside {count(int(rows.sum()), 'empty period')} past the end of a day.")


def find_periods(columns: Columns) -> Periods | None:
    """Find a column that numbers the periods of each day from 1."""
    for column in columns:
        stated = re.fullmatch(r"period of (\d+)", column.name)
        if not (stated or column.is_called(f"{HOUR}|{PERIOD}")):
            continue
        lettered = all(re.fullmatch(r"[A-Z]{1,2} ?\d+", cell) for cell in column.sample)
        digits = f"regexp_extract({column.text_sql}, '\\d+')"
        numbers = (columns.derive(column.name, digits) if lettered else column).values().numbers
        if not np.all((numbers >= 1) & (numbers <= 300) & (numbers % 1 == 0)):
            continue
        if usual := int(stated[1]) if stated else periods_in_a_day(int(numbers.max())):
            return Periods(column, numbers.astype(np.int64) - 1, DAY // usual)
    return None
