"""Tables whose times run across the header, with a row for each day or for each sensor."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from vedette.core.errors import InputError
from vedette.formats.tables.options import ACROSS
from vedette.formats.tables.spelling import (
    DATE_PARTS,
    HOUR,
    PERIOD,
    SERIAL_DAY,
    UNIT,
    kind_of,
    match_date,
    names_time,
    plain,
)

PERIODS_IN_A_DAY = (24, 48, 96, 144, 288)
_MIDNIGHT = re.compile(r"(24|0?0):00(:00)?|12:00(:00)? ?AM", re.IGNORECASE)
_UNIT_AFTER = re.compile(rf"(?<=\d) (?![AP]M?$)[(\[]?{UNIT.pattern}[)\]]?$")
_TOTAL = re.compile(r"(daily )?(total[es]?|sum(me)?|gesamt)\b", re.IGNORECASE)
_FIRST_TIME = re.compile(
    r"(?<!\d)(\d\d?)(?:[:.h]?([0-5]\d))?(?::00)?(?!\d)(?: ?([ap])\.?m\b)?", re.IGNORECASE
)
_SHORT_FOR_PERIOD = r"h|q|qh|int|kwh|wh"
_SENSOR = r"(.* )?(sensor|probe|ch(annel)?|kanal|t|tc|temp\w*|zone|room|cell|string|meter|pin|col(umn)?)"


class Across(NamedTuple):
    """The column that the headings become, and what each of them says in it, by their place."""

    name: str
    cells: dict[int, str]


def times_across(
    path: Path, names: Sequence[str], rows: Sequence[Sequence[str]], chosen: str | None
) -> Across | None:
    """Return the times that columns are named after. A period has that of its start, or its number."""
    cells = {cell for row in rows for cell in row}
    dates = [date for date in map(match_date, cells) if date and kind_of(date.string) == "date"]
    dated = bool(dates) or _has_days_as_numbers(names, rows)
    if any(int(date.groupdict().get(part) or 0) for date in dates for part in ("hour", "minute")):
        return None
    bare = [_UNIT_AFTER.sub("", name) for name in names]
    times = {
        place: name for place, name in enumerate(bare) if kind_of(name) == ("clock" if dated else "date")
    }
    if len(times) >= 2 and len(times) * 2 >= len(names):
        return _starts(times)
    if not dated or "clock" in map(kind_of, cells) or len(alike := _alike(names)) < 12:
        return None
    if not (periods := _numbered(alike)):
        return _clocks(alike)
    return periods if _are_periods(path, names, list(alike.values()), chosen) else None


def periods_in_a_day(highest: int) -> int | None:
    """Return the usual number of periods, if they are counted up to this. Summer time adds an hour's."""
    return next((usual for usual in PERIODS_IN_A_DAY if highest in (usual, usual + usual // 24)), None)


def _has_days_as_numbers(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Return whether each row has a day such as 20260316 or 46097, or its three parts, and no hour."""

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, plain(name)) for name in names)

    def is_day(name: str, cell: str) -> bool:
        counted = "dat" in name.lower() and SERIAL_DAY.fullmatch(cell)
        return bool(counted or (len(cell) == 8 and match_date(cell)))

    packed = all(any(map(is_day, names, row)) for row in rows)
    return (packed or all(map(has, DATE_PARTS))) and not has(f"{HOUR}|time")


def _starts(times: dict[int, str]) -> Across:
    labels = list(times.values())
    backwards = re.match(r"23|11.*[Pp]", labels[0])
    if len(labels) in PERIODS_IN_A_DAY and _MIDNIGHT.fullmatch(labels[-1]) and not backwards:
        times = dict(zip(times, ["00:00", *labels[:-1]], strict=True))  # They name the ends of periods.
    return Across("time", times)


def _alike(names: Sequence[str]) -> dict[int, str]:
    """Return the most names that differ only in their numbers, and in AM and PM."""
    shapes: dict[str, dict[int, str]] = defaultdict(dict)
    for place, name in enumerate(names):
        if re.search(r"\d", name):
            shapes[re.sub(r"(?i)\d+(\.0$| ?[ap]\.?m\b)?", "0", name)][place] = name
    return max(shapes.values(), key=len, default={})


def _numbered(alike: dict[int, str]) -> Across | None:
    """Read names such as H1 to H24, which divide a day between them."""
    numbers = [list(map(int, re.findall(r"\d+", name.removesuffix(".0")))) for name in alike.values()]
    counted = [[number] for number in range(len(alike) + 1)]
    if not (usual := periods_in_a_day(len(alike))) or sorted(numbers) not in (counted[:-1], counted[1:]):
        return None
    ordered = sorted(zip(numbers, alike, strict=True))
    return Across(f"period of {usual}", {place: str(number) for number, (_, place) in enumerate(ordered, 1)})


def _clocks(alike: dict[int, str]) -> Across | None:
    """Read names such as "6-7", "0630", "6 AM" or "kWh 06:00 07:00", if they step evenly through a day."""
    minutes = []
    for name in alike.values():
        if not (found := _FIRST_TIME.search(name)):
            return None
        hour = int(found[1]) % 12 + 12 * (found[3] in "pP") if found[3] else int(found[1])
        minutes.append(hour * 60 + int(found[2] or 0))
    steps = {(later - earlier) % 1440 for earlier, later in pairwise(sorted(minutes))}
    spelled_as_times = all(":" in name for name in alike.values())
    if max(minutes) > 1440 or not (spelled_as_times or {step * len(alike) for step in steps} == {1440}):
        return None
    return _starts({place: f"{at // 60:02}:{at % 60:02}" for place, at in zip(alike, minutes, strict=True)})


def _are_periods(path: Path, names: Sequence[str], numbered: Sequence[str], chosen: str | None) -> bool:
    """The numbers may as well be those of sensors, unless their word tells, or the row adds them up."""
    word = plain(re.sub(r"[\d.]+|[(\[].*", " ", numbered[0]))
    if chosen == ACROSS or re.fullmatch(f"({HOUR}|{PERIOD}|{_SHORT_FOR_PERIOD})( k?wh)?", word):
        return True
    if chosen or re.fullmatch(_SENSOR, word):
        return False
    if not word and any(map(_TOTAL.match, names)):
        return True
    day = next(filter(names_time, names), names[0])
    raise InputError(
        f"{path}: the columns {numbered[0]} to {numbered[-1]} may be the periods of a day, or sensors. "
        f'Give --time {ACROSS} for periods, or --time "{day or "column 1"}" for sensors.'
    )
