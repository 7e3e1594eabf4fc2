"""How a text table is laid out, judged by its first lines: the separator, the header, the units."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from operator import itemgetter
from statistics import mode
from typing import NamedTuple

from vedette.formats.tables import spelling
from vedette.formats.tables.spelling import UNIT, Kind, names_time

SEPARATORS = (",", ";", "\t", "|")
_FIELDS_BETWEEN_SPACES = (
    r"\S+(?: \S+)*",
    r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M)?|\S+',
    r'"[^"]*"|\S+',
)
_JUDGED_ROWS = 20

Row = list[str]
kind_of = lru_cache(4096)(spelling.kind_of)


@dataclass(frozen=True)
class Layout:
    separator: str
    """One of `SEPARATORS`, or else a pattern that matches a field."""
    skip: int
    """The number of lines above the data."""
    header: Row
    """As written. Empty if there is none."""
    names: Row
    """One for each field of a data row; empty where the header gives none."""
    units: Row
    titles: Row
    """The other lines above the data."""
    fits: bool
    """Whether the header has a name for each field, and no more."""


class _Merit(NamedTuple):
    """How well a separator does, most telling first."""

    has_values: bool
    fits: bool
    several_columns: bool
    understood: int
    """The number of characters in cells that are numbers or times."""


def find_layout(lines: Sequence[str]) -> Layout:
    """Try each separator, and keep the one under which the lines look most like a table."""
    last = [line for line in lines if re.search(r"\w", line)][-_JUDGED_ROWS:]

    def attempt(separator: str) -> tuple[_Merit, Layout]:
        layout = _lay_out(lines, separator)
        rows = [_split(line, separator) for line in last]
        understood = sum(len(cell) for row in rows for cell in row if _is_value(cell))
        return _Merit(understood > 0, layout.fits, mode(map(len, reversed(rows))) > 1, understood), layout

    present = [mark for mark in SEPARATORS if any(mark in line for line in last)]
    one_column = [mark for mark in SEPARATORS if mark not in present][:1]
    merit, layout = max(map(attempt, present + one_column), key=itemgetter(0))
    if merit.has_values and merit.fits and merit.several_columns:
        return layout
    spaced_merit, spaced = max(map(attempt, _FIELDS_BETWEEN_SPACES), key=itemgetter(0))
    # The space inside a timestamp is lost by a split, and so a few characters may go.
    return (
        spaced
        if spaced_merit[:3] > merit[:3] and spaced_merit.understood >= 0.9 * merit.understood
        else layout
    )


def _split(line: str, separator: str) -> Row:
    if separator not in SEPARATORS:
        return [cell.strip('"') for cell in re.findall(separator, line.removeprefix("# "))]
    cells = (
        next(csv.reader([line.replace("\r", " ")], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else None
    )
    return [cell.strip() for cell in cells or line.split(separator)]


def _is_value(cell: str) -> bool:
    return kind_of(cell) not in ("text", "empty")


def _width(row: Row) -> int:
    """Without empty cells at the end."""
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _lay_out(lines: Sequence[str], separator: str) -> Layout:
    records = _join_quoted(lines)
    rows = {
        number: _split(line, separator) for number, line in records.items() if re.search(r"\w|[%°]", line)
    }
    rows = rows or {0: [""]}
    body = list(rows.values())[len(rows) // 2 :][-_JUDGED_ROWS:]
    width, raw_width = mode(map(_width, reversed(body))), mode(map(len, reversed(body)))
    kinds = [_usual_kind(cells) for cells in zip_longest(*body, fillvalue="")]

    start = _find_start(rows, kinds, width)
    above = {number: row for number, row in rows.items() if number < start}
    at = max(above, key=lambda number: (*_header_merit(above[number], width), number), default=-1)
    if above and width > 1 and _width(above[at]) == 1:  # Only a title.
        at = -1
    if at >= 0:  # A first row with a word among its numbers may have been passed over.
        damaged = (n for n, row in above.items() if n > at and _is_damaged_data(row, kinds))
        start = next(damaged, start)
        above = {number: row for number, row in above.items() if number < start}
    header = above.get(at, [])
    names = [re.sub(r"^#\s*(?=\w)", "", name) for name in header[:1]] + header[1:]
    if 0 < _width(names) == width - 1 and len(names) < raw_width and _counts_rows(body):
        names = ["", *names]  # R writes no name over its row numbers.
    # Rows may stop short of the header, but between spaces that means that the wrong spaces were taken.
    enough = separator in SEPARATORS or _width(names) <= raw_width
    fits = width <= len(names) and enough if names else not above
    if at - 1 in above and len(set(filter(None, names))) < len(list(filter(None, names))):
        names = _grouped(names, above[at - 1])

    below = [number for number in above if number > at >= 0]
    units_at = next(
        (n for n in below if _holds_units(above[n])), next((n for n in below if not above[n][0]), -1)
    )
    units = [unit.strip("[]()").strip("-") for unit in above.get(units_at, [])]
    titles = [lines[number].strip(f"{separator[0]} \n") for number in above if number not in (at, units_at)]
    names = names or [""] * max(map(len, body))
    return Layout(separator, start, header, names, units, titles, fits)


def _grouped(names: Row, groups: Row) -> Row:
    """Names that repeat are told apart by the row above, whose merged cells run on to the right."""
    grouped, current = [], ""
    for name, group in zip(names, groups + [""] * len(names), strict=False):
        current = group or current
        grouped.append(name and f"{current} {name}".strip())
    return grouped


def _join_quoted(lines: Sequence[str]) -> dict[int, str]:
    """Lines by their number, with those that a quoted line break has parted put together again."""
    records: dict[int, str] = {}
    start = 0
    for number, line in enumerate(lines):
        before = records.get(start, "")
        if number - start < 5 and before.count('"') % 2 and re.search(r'(^|[,;\t])"[^"]*$', before):
            records[start] = f"{before} {line}"
        else:
            start, records[number] = number, line
    return records


def _usual_kind(cells: Sequence[str]) -> Kind:
    kinds = Counter(kind for kind in map(kind_of, reversed(cells)) if kind != "empty")
    return kinds.most_common(1)[0][0] if kinds else "empty"


def _find_start(rows: dict[int, Row], kinds: Sequence[Kind], width: int) -> int:
    """The number of the first line that looks like the last ones."""

    def is_data(row: Row) -> bool:
        found = [(usual, kind_of(cell)) for usual, cell in zip(kinds, row, strict=False)]
        if row[0].startswith("#") or row[0].endswith(":") or (len(row) == 1 and width > 2):
            return False
        if len(row) > 2 and row[row[0] == "" :] == list(map(str, range(len(row) - (row[0] == "")))):
            return False  # The names that pandas gives to columns that have none.
        if times := [kind for usual, kind in found if usual in ("date", "clock")]:
            return times[0] not in ("text", "empty")
        numbers = [kind for usual, kind in found if usual == "number" and kind != "empty"]
        return numbers.count("text") * 2 < len(numbers) and not _names_time_first(row, kinds)

    def is_header(row: Row) -> bool:
        return sum(kind_of(cell) == "text" for cell in row) >= width

    numbers = list(rows)
    start = next((number for number in numbers if is_data(rows[number])), None)
    header = next((number for number in numbers if is_header(rows[number])), None)
    if start is not None and header is not None and start < header < start + 30 and not is_data(rows[header]):
        # What came first were details of the export, such as "Interval,5", unless they have the full width.
        details = [rows[number] for number in numbers if start <= number < header]
        if all(_width(row) < width or kind_of(row[0]) == "text" for row in details):
            start = next((number for number in numbers if number > header and is_data(rows[number])), None)
    if start is not None:
        return start
    return next((number for number in numbers if _width(rows[number]) >= width), numbers[0]) + 1


def _names_time_first(row: Row, kinds: Sequence[Kind]) -> bool:
    """A header such as "time,0.5,1.0" over Unix times has more numbers than words."""
    return kinds[0] == "number" and names_time(row[0])


def _is_damaged_data(row: Row, kinds: Sequence[Kind]) -> bool:
    """Under a header, "Max,100,100" is a detail of the columns if the data rows start with a time."""
    detail = kinds[0] == "date" and row[0].replace(" ", "").rstrip(":").isalpha()
    return all(kind_of(cell) == "empty" for cell in row) or (any(map(_is_value, row)) and not detail)


def _header_merit(row: Row, width: int) -> tuple[int, ...]:
    """A header is well filled, with names rather than units or values, that differ, and one says "time"."""
    filled = [cell for cell in row[:width] if kind_of(cell) != "empty"]
    full = len(filled) * 2 > width or (bool(filled) and _width(row) == width)
    wordy = not any(map(_is_value, filled)) or any(map(names_time, filled[:1]))
    return full and not _holds_units(row), full, wordy, len(set(filled)), any(map(names_time, filled))


def _holds_units(row: Row) -> bool:
    filled = list(filter(None, row))
    units = sum(
        bool(UNIT.fullmatch(cell) or re.fullmatch(r"[\[(].*[\])]|-|UTC|.*(yy|hh:).*", cell))
        for cell in filled
    )
    return units * 2 >= len(filled) and not any(
        names_time(cell) and len(cell) > 3 and cell != "seconds" for cell in filled
    )


def _counts_rows(body: Sequence[Row]) -> bool:
    firsts = [int(row[0]) for row in body if row[0].isdecimal() and len(row[0]) < 9]
    return firsts == sorted(set(firsts)) and len(firsts) == len(body)
