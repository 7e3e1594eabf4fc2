"""When each row was measured: which columns say so, and what to do if none does."""

import re
from functools import partial
from statistics import median_high
from typing import NamedTuple

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Floats, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.table import DEFAULT_EVERY, MADE_UP_START
from vedette.core.times import DAY, HOUR, LATEST, MICROSECOND, MINUTE, SECOND, parse_duration
from vedette.core.words import count, duration
from vedette.formats.tables.columns import Column, Columns
from vedette.formats.tables.dates import SERIAL_DAYS, has_time, is_instant, lacks_time
from vedette.formats.tables.options import ACROSS
from vedette.formats.tables.parts import day_from_parts, find_clock, has_minutes, holds_clock, spelled_out
from vedette.formats.tables.periods import find_periods
from vedette.formats.tables.spelling import match_date, names_time, read_number
from vedette.formats.tables.zones import HOURS_AHEAD

_SURELY_TIME = r"time|date ?time|time ?stamp|date|last changed"
_END = r"(.* )?(end|stop|to|until|bis|ende|tot|fin|fine|hasta|till?)( .*)?"
_STOPWATCH = (
    r"(elapsed|millis|seconds)( \w+)*|(time|zeit|time ?stamp|t) (ms|us|s|sec|seconds|min|minutes|h|hours)"
)
_STOPWATCH_UNITS = {
    name: unit_ns
    for unit_ns, names in {
        MICROSECOND: "us", 1000 * MICROSECOND: "ms millis", SECOND: "s sec seconds", MINUTE: "min minutes",
        HOUR: "h hours", DAY: "d days",
    }.items()
    for name in names.split()
}  # fmt: skip


class Timeline(NamedTuple):
    times_ns: Ints | None
    """NO_TIME for a row whose time can't be read. None if the file says nothing about time."""
    columns: list[Column]
    dated: bool


def find_timeline(columns: Columns) -> Timeline:
    name = columns.cells.options.time
    given = columns.named(name, "--time") if name and name != ACROSS else None
    dates = list(filter(_holds_dates, columns))
    dates.sort(key=_demerits)
    numbered = [column for column in dates if column.kind == "number"]
    clocks = sorted(filter(holds_clock, columns), key=lambda column: column.is_called(_END))
    if given and given in clocks:
        clocks = [given]
    elif given:
        dates = [given] if _holds_dates(given, chosen=True) else []
    dates = [column for column in dates if column not in clocks]
    if len(dates) == 1:
        dates = [spelled_out(dates[0])]
    days_only = bool(dates) and _holds_only_days(dates[0])
    day = dates[0] if days_only else None
    if not dates or (given in clocks and not days_only):
        day = day_from_parts(columns)
        if not day or (given and given not in [*day.parts, *clocks]):
            return _undated(columns, given, clocks)

    if day and not clocks and not has_minutes(columns) and (periods := find_periods(columns)):
        days = day.stamps()
        checked(day, days.times_ns)
        return Timeline(periods.times(day, days), [*(day.parts or [day]), periods.column], dated=True)
    if day and (clock := find_clock(columns, clocks, day)):
        used = [*(day.parts or [day]), *clock.columns]
        _fill_down(day)
        date = f"regexp_replace({day.text_sql}, '[ T]0?0:00.*', '')" if ":" in day.sample[0] else day.text_sql
        time = columns.derive(" ".join(column.name for column in used), f"{date} || ' ' || {clock.sql}", used)
    elif day and day.parts:
        time, used = day, list(day.parts)
    else:
        finer = (each for each in dates if days_only and _is_finer(each, dates[0]))
        time = next(finer, dates[0])
        used = [time, *(each for each in numbered if each is not time and _same_times(time, each))]
        if not given:
            _refuse_rivals(time, [each for each in dates if each not in used])
    time, used = _with_zone(time, used)
    times_ns = checked(time, time.times())
    return Timeline(times_ns, used + _add_milliseconds(times_ns, used), dated=True)


def space_evenly(places: Ints, columns: Columns) -> Ints:
    """Make up times for the first, second, ... reading of a series."""
    every = columns.cells.options.every or DEFAULT_EVERY
    every_ns = parse_duration(every)
    if not 0 < every_ns * (int(paged.extremes(places)[1]) + 1) < LATEST - MADE_UP_START:
        raise InputError(f"These rows can't be {every} apart. Give their real distance with --every.")
    if not columns.cells.options.every:
        columns.notes.append(
            f"Found no times, so the rows were taken as {duration(every_ns)} apart. "
            "--every gives their real distance, and --time names a column."
        )
    return paged.computed(lambda part: MADE_UP_START + part * every_ns, places)


def checked(time: Column, times_ns: Ints) -> Ints:
    """A few rows without a time cost only themselves. Many mean that the column was not understood."""
    cells = time.owner.cells
    if not (unread := paged.count_of(lacks_time, times_ns)):
        return times_ns
    first = paged.first_row(lacks_time, times_ns)
    place, cell = cells.find(time.sql, f"rowid = (SELECT rowid FROM cells LIMIT 1 OFFSET {first})")
    if unread == len(times_ns) or unread > max(3, len(times_ns) // 5):
        problem = f'"{cell}" in the column "{time.name}" is not a time' if cell else f'"{time.name}" is empty'
        raise InputError(
            f"{place}: {problem} ({count(unread, 'row')} in all). Write times like 2026-03-10 14:30:00, "
            "name another column with --time, or leave this one out with --ignore."
        )
    example = f', such as "{cell}" at {place}' if cell else ""
    cells.notes.append(f"Set aside {count(unread, 'row')} without a time that can be read{example}.")
    return times_ns


def _fill_down(days: Column) -> None:
    """Give each row its date, where only the first row of each day has one."""
    cells, day = days.owner.cells, days.sql
    if days.parts or 2 * cells.query(f"SELECT count({day}) FROM cells")[0][0] > len(cells.rows):
        return
    above = f"last_value({day} IGNORE NULLS) OVER (PARTITION BY file ORDER BY rowid)"
    filled = f"SELECT rowid AS place, {above} AS day FROM cells"
    cells.query(f"UPDATE cells SET {day} = filled.day FROM ({filled}) filled WHERE cells.rowid = place")
    cells.notes.append(f'Rows with an empty "{days.name}" were given the one above.')


def _demerits(dates: Column) -> tuple[bool, ...]:
    """The time of an export, which is the same in every row, comes last. A start comes before an end."""
    fixed = len(set(dates.sample)) == 1 and not _holds_only_days(dates)
    return fixed, not dates.is_called(_SURELY_TIME), dates.kind != "date", dates.is_called(_END)


def _is_finer(times: Column, days: Column) -> bool:
    changes = len(set(times.sample)) >= max(2, len(set(days.sample)))
    return (changes or names_time(times.name)) and not _holds_only_days(times)


def _holds_dates(column: Column, chosen: bool = False) -> bool:
    """Numbers are dates only under a name that says so, or as Unix time that runs down the first column."""
    named = chosen or (names_time(column.name) and not column.is_called(r".*(up|run|response) ?time.*"))
    if column.kind == "date" or (named and column.kinds["date"]):
        return True
    numbers = [number.value for number in map(read_number, column.sample) if number]
    if column.kind != "number" or not numbers or not (named or (column.place == 0 and _runs(numbers))):
        return False
    if sum(map(bool, map(match_date, column.sample))) * 2 > len(column.sample):
        return True
    if not is_instant(middle := median_high(numbers)):
        return False
    if middle < SERIAL_DAYS[1]:
        counts_days = chosen or column.is_called(".*dat.*") or any(number % 1 for number in numbers)
        return named and counts_days and all(map(is_instant, numbers)) and not column.is_called(_STOPWATCH)
    # From 2001 to 2039, Unix time in any unit has one of these sizes. A stopwatch in milliseconds is smaller.
    recent = any(1e9 <= middle / per_second < 2.2e9 for per_second in (1, 1e3, 1e6, 1e9))
    return recent or (named and not column.is_called(_STOPWATCH))


def _runs(numbers: list[float]) -> bool:
    steps = np.diff(numbers)
    return bool(max(np.sum(steps > 0), np.sum(steps < 0)) > 4 * min(np.sum(steps > 0), np.sum(steps < 0)))


def _holds_only_days(column: Column) -> bool:
    dates = [date.groupdict() for date in map(match_date, column.sample) if date]
    clock = (int(date.get(part) or 0) for date in dates for part in ("hour", "minute", "second"))
    return bool(dates) and not any(clock)


def _same_times(time: Column, other: Column) -> bool:
    """Return whether two columns spell the same times, of which one may be local and the other in UTC."""
    is_compared = False
    for ours_ns, ours_local, theirs_ns, theirs_local in paged.pieces(*time.stamps(), *other.stamps()):
        both = has_time(ours_ns) & has_time(theirs_ns)
        allowed_ns = np.where(ours_local[both] == theirs_local[both], SECOND, 14 * HOUR)
        if np.any(np.abs(ours_ns[both] - theirs_ns[both]) > allowed_ns):
            return False
        is_compared |= bool(both.any())
    return is_compared


def _refuse_rivals(time: Column, dates: list[Column]) -> None:
    """Some historians write a column of times before each column of values."""
    numbers = [each.place for each in time.owner if each.kind == "number" and each not in dates]
    for rival in dates:
        repeated = re.fullmatch(rf"{re.escape(time.name)}[ .]\d+", rival.name)
        leads_values = rival.place + 1 in numbers and time.place + 1 in numbers
        ours, theirs = (set(re.findall(r"\d+|[^\d ]+", each.plain_name)) for each in (time, rival))
        namesake = len(ours) == len(theirs) and bool(ours & theirs)
        if (repeated or (leads_values and namesake)) and not _same_times(time, rival):
            raise InputError(
                f'{time.owner.path} has different times in "{time.name}" and "{rival.name}". Choose one with '
                "--time, and leave out the values that belong to the other with --ignore."
            )


def _add_milliseconds(times_ns: Ints, used: list[Column]) -> list[Column]:
    """Add, in place, the milliseconds in a column right after the time, and return that column."""
    numbers = [column for column in used[0].owner if column.kind == "number" and column not in used]
    after = max(column.place for column in used) + 1
    for column in numbers[:-1]:
        named = column.place == after and column.is_called(r"ms|msec|millitm|milliseconds?")
        if named and all(re.fullmatch(r"\d{1,3}", cell) for cell in column.sample):
            for part_ns, milliseconds in paged.pieces(times_ns, column.values().numbers):
                known = has_time(part_ns) & (part_ns % SECOND == 0)
                part_ns[known] += (np.nan_to_num(milliseconds[known]) % 1000 * 1e6).astype(np.int64)
            return [column]
    return []


def _with_zone(time: Column, used: list[Column]) -> tuple[Column, list[Column]]:
    """Join times to a column that gives each row's zone, such as "EDT", unless they name their own."""
    for column in time.owner:
        if zone := _zone_sql(column):
            dates = [date.groupdict() for date in map(match_date, time.sample) if date]
            bare = all(date.get("hour") and not (date.get("zone") or date.get("offset")) for date in dates)
            if time.type == "VARCHAR" and dates and bare and not time.is_called(".*(utc|gmt).*"):
                zoned = f"{time.text_sql} || coalesce(' ' || {zone}, '')"
                return time.owner.derive(time.name, zoned, time.parts or [time]), [*used, column]
    return time, used


def _zone_sql(column: Column) -> str | None:
    """Return the cells of a column of zones or of distances from UTC, as they are written after a time."""
    cells, offsets = set(column.sample), column.is_called(r"(utc|gmt) offset( h| hours)?")
    if not cells or not (offsets or column.is_called(r"tz( cd)?|time ?zone")):
        return None
    if cells <= HOURS_AHEAD.keys() or all(re.fullmatch(r"[-+](0\d|1[0-4]):[0-5]\d", cell) for cell in cells):
        return column.text_sql
    if offsets and all(re.fullmatch(r"[-+]?(0?\d|1[0-4])", cell) for cell in cells):
        return f"printf('%+03d:00', try_cast({column.text_sql} AS INTEGER))"
    return None


def _undated(columns: Columns, given: Column | None, clocks: list[Column]) -> Timeline:
    """Times of day or a stopwatch give the distances between rows, though not their dates."""
    named = [column for column in columns if column.is_called(f"{_STOPWATCH}|{_SURELY_TIME}")]
    time = given or next(iter(clocks + named), None)
    if time is None or (columns.cells.options.every and not given):
        return Timeline(None, [time] if time else [], dated=False)

    if time in clocks:
        times_ns = columns.derive(time.name, f"'2001-01-01 ' || {time.text_sql}").stamps().times_ns
        meaning = "times of day, and the days were counted"
    else:
        numbers = time.values().numbers
        unit_ns = _STOPWATCH_UNITS.get(time.unit) or _STOPWATCH_UNITS.get(time.plain_name.rpartition(" ")[2])
        if not (unit_ns or paged.anywhere(lambda new, old: new - old != 1, numbers[1:], numbers[:-1])):
            return Timeline(None, [time], dated=False)  # It only counts the rows.
        times_ns = paged.computed(partial(_after_start, unit_ns or SECOND), numbers)
        meaning = f"the time since the start, in units of {duration(unit_ns or SECOND)}"

    known = paged.computed(has_time, checked(time, times_ns))
    (known_ns,) = paged.selected(known, times_ns)
    _run_on(known_ns, DAY if time in clocks else None)
    paged.put_back(times_ns, known, known_ns)
    columns.notes.append(f'"{time.name}" has no dates. It was taken as {meaning}.')
    return Timeline(times_ns, [time], dated=False)


def _after_start(unit_ns: int, elapsed: Floats) -> Ints:
    known = np.abs(elapsed * unit_ns) < LATEST / 2
    times_ns = np.full(len(elapsed), NO_TIME)
    times_ns[known] = MADE_UP_START + (elapsed[known] * unit_ns).round().astype(np.int64)
    return times_ns


def _run_on(times_ns: Ints, period_ns: int | None) -> None:
    """Keep counting, in place, where a clock passes midnight or a stopwatch starts again."""
    pairs = times_ns[1:], times_ns[:-1]
    back, forth = paged.count_of(np.less, *pairs), paged.count_of(np.greater, *pairs)
    direction = -1 if back > forth else 1
    steps = paged.computed(lambda new, old: direction * (new - old), *pairs)
    usual = _usual_step(steps) if back and forth and not period_ns else 0
    last_ns = times_ns[0]
    for part_ns, part in paged.pieces(times_ns[1:], steps):
        if period_ns:
            part[part < -HOUR] += period_ns
        else:
            part[part < 0] = usual
        part_ns[...] = last_ns + direction * np.cumsum(part)
        last_ns = part_ns[-1]


def _usual_step(steps: Ints) -> int:
    """Return the median of the steps forward."""
    (rising,) = paged.sorted_by(*paged.selected(paged.computed(lambda part: part > 0, steps), steps))
    return int(np.median(rising[(len(rising) - 1) // 2 : len(rising) // 2 + 1]))
