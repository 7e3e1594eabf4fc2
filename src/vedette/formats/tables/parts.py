"""Dates and times of day that are spread over several columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vedette.formats.tables.columns import Column, Columns
from vedette.formats.tables.spelling import DATE_PARTS, HOUR, HOUR_ENDING, SERIAL_DAY

_DAY_OF_YEAR = r"doy|day of year|julian day|jday"
_CLOCK_PARTS = (HOUR + "|時", r"minut[eo]?|minuut|mn|分", r"second|sekunde")
_TIME_OF_DAY = (
    r"(local |start )?(time( of day)?|zeit|uhrzeit|hora|ora|heure|tijd(stip)?|tid(spunkt)?|aika|czas|čas|klo"
    r"|kl(o[ck]\w+)?|saat|время|時刻|時間|时间|hr ?mn|hh ?mm( ?ss)?)( (utc|gmt).*)?"
)
_WHOLE_HOUR = re.compile(r"([01]?\d|2[0-4])([.,]0+)?")
_RESPELLINGS = (
    (r"^(\d\d?)[時时](\d\d)分$", r"\1:\2"),
    (r"(?i)^(\d\d?) ?([ap]m)$", r"\1:00 \2"),
    (r"^(\d\d?:\d\d) +\d\d?:\d\d$", r"\1"),
)
"""What `dates` doesn't read by itself: "6時30分", "6am" and the period "06:00 07:00"."""


class Clock(NamedTuple):
    columns: list[Column]
    sql: str


def holds_clock(column: Column) -> bool:
    """With dots, as in 18.05.30, a time of day looks like a date or a number. Then the name must tell."""
    dotted = re.compile(r"([01]?\d|2[0-3])\.[0-5]\d(\.[0-5]\d)?")
    named = column.is_called(_TIME_OF_DAY)
    return column.kind == "clock" or (named and all(map(dotted.fullmatch, column.sample)))


def find_clock(columns: Columns, clocks: list[Column], day: Column) -> Clock | None:
    """Return the time of day that goes with a column of days. AM and PM may have a column of their own."""
    clock = _time_of_day(columns, clocks) or _odd_clock(columns, day)
    halves = (each for each in columns if all(cell.upper() in ("AM", "PM") for cell in each.sample))
    if clock and (half := next(halves, None)):
        # On a clock that has its own AM and PM, or 24 hours, the column says nothing new.
        bare = f"regexp_full_match({clock.sql}, '(0?[1-9]|1[0-2])(:\\d\\d)+')"
        return Clock([*clock.columns, half], f"{clock.sql} || if({bare}, ' ' || {half.text_sql}, '')")
    return clock


def _numbers_called(columns: Columns, patterns: Sequence[str]) -> list[Column]:
    """Return a column of numbers for each of these names, up to the first that is missing."""
    found: list[Column] = []
    for pattern in patterns:
        named = (each for each in columns if each.is_called(pattern) and each.kind == "number")
        if not (column := next(named, None)):
            break
        found.append(column)
    return found


def has_minutes(columns: Columns) -> bool:
    return len(_numbers_called(columns, _CLOCK_PARTS)) > 1


def day_from_parts(columns: Columns) -> Column | None:
    """Join columns for the year, the month and the day, or for the year and the day's number in it."""
    if len(parts := _numbers_called(columns, DATE_PARTS)) == 3:
        return columns.derive("date", " || '-' || ".join(map(_whole, parts)), parts)
    if len(parts := _numbers_called(columns, [DATE_PARTS[0], _DAY_OF_YEAR])) == 2:
        day = f"try_strptime({_whole(parts[0])} || ' ' || {_whole(parts[1])}, '%Y %j')::DATE::VARCHAR"
        return columns.derive("date", day, parts)
    return None


def spelled_out(days: Column) -> Column:
    """Write a spreadsheet's whole days as dates, so that a time of day can be joined to them."""
    if not all(map(SERIAL_DAY.fullmatch, days.sample)):
        return days
    date = f"(DATE '1899-12-30' + try_cast({_whole(days)} AS USMALLINT)::INTEGER)::VARCHAR"
    has_fractions = days.owner.cells.query(f"SELECT 1 FROM cells WHERE {_whole(days)} ~ '.*[.,].*' LIMIT 1")
    return days if has_fractions else days.owner.derive(days.name, date, [days])


def _whole(column: Column) -> str:
    """Return SQL for a column's whole numbers as text, without the ".0" that a spreadsheet may have added."""
    return f"regexp_replace({column.text_sql}, '[.,]0+$', '')"


def _time_of_day(columns: Columns, clocks: list[Column]) -> Clock | None:
    """Find a column such as 14:30 or 1430, or columns for the hour, the minute and the second."""
    if clocks:
        return Clock(clocks[:1], clocks[0].text_sql)
    parts = _numbers_called(columns, _CLOCK_PARTS)
    if parts and len(parts) > 1 and all(map(_WHOLE_HOUR.fullmatch, parts[0].sample)):
        return Clock(parts, " || ':' || ".join(f"lpad({_whole(column)}, 2, '0')" for column in parts))
    if parts and parts[0].is_called("hour") and all(map(_WHOLE_HOUR.fullmatch, parts[0].sample)):
        return Clock(parts, f"{_whole(parts[0])} || ':00'")
    for column in _numbers_called(columns, [_TIME_OF_DAY]):
        if all(map(str.isdecimal, column.sample)) and (digits := max(map(len, column.sample))) in range(3, 7):
            packed = f"rpad(lpad({column.text_sql}, {digits + digits % 2}, '0'), 6, '0')"
            return Clock([column], rf"regexp_replace({packed}, '(..)(..)(..)', '\1:\2:\3')")
    return None


def _odd_clock(columns: Columns, day: Column) -> Clock | None:
    """Find hours, fractions of a day, or times in an unknown spelling, which are refused and not dropped."""
    days_repeat = len(set(day.sample)) < len(day.sample) or len(columns.rows) > 10_000
    for column in columns:
        named = column.is_called(f"{_TIME_OF_DAY}|{HOUR}")
        if column.kind == "text":
            alike = all(re.match(r"\D{0,8}\d\d?:\d\d", cell) for cell in column.sample)
            if (named and re.search(r"\d", column.sample[0])) or (alike and days_repeat):
                return Clock([column], _from_text(column))
        elif column.kind == "number" and named and days_repeat and (sql := _from_number(column)):
            return Clock([column], sql)
    return None


def _from_text(column: Column) -> str:
    """In a column where each second number follows the first, "06-07" is an hour and not 06:07."""
    spans = [re.fullmatch(r"(\d\d?) ?[-\u2013] ?(\d\d?)( ?h| Uhr)?", cell) for cell in column.sample]
    if all(span and (int(span[2]) - int(span[1])) % 24 == 1 for span in spans):
        return rf"regexp_extract({column.text_sql}, '\d+') || ':00'"
    sql = column.text_sql
    for spelling, known in _RESPELLINGS:
        sql = f"regexp_replace({sql}, '{spelling}', '{known}')"
    return sql


def _from_number(column: Column) -> str | None:
    if all(map(_WHOLE_HOUR.fullmatch, column.sample)):
        ending = int(column.is_called(HOUR_ENDING))
        return f"(try_cast({_whole(column)} AS INTEGER) - {ending})::VARCHAR || ':00'"
    in_days = all(re.fullmatch(r"0([.,]\d+)?", cell) for cell in column.sample)
    in_hours = all(re.fullmatch(r"(1?\d|2[0-3])([.,](0|25|5|75)0*)?", cell) for cell in column.sample)
    if not (in_days or in_hours):
        return None
    number = f"try_cast(replace({column.text_sql}, ',', '.') AS DOUBLE)"
    return f"(TIME '00:00' + to_seconds(round({number} * {86400 if in_days else 3600})))::VARCHAR"
