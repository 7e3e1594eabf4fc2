"""Which of a table's first rows are titles, which one is the header, and where the data begin."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import mode

from vedette.formats.tables.spelling import UNIT, Kind, is_value, kind_of, names_time

JUDGED_ROWS = 20
_CHANNEL = re.compile(r"(?i:ch(annel)?|kanal|no|#)?\W*\d+")
_NAMING = re.compile(r"(?i:(channel |sensor )?(property|name|parameter|measurement|quantity|description)):?")
_UNIT_LIKE = re.compile(rf"{UNIT.pattern}|[\[(].*[\])]|-|UTC|(UTC|GMT)[-+][\d:]+|.*(yy|hh:).*")

Row = list[str]


class TableHead:
    """The first rows of a file, by the number of their line. The last of them show what data look like."""

    def __init__(self, rows: dict[int, Row]) -> None:
        self._rows = rows
        self._body = list(rows.values())[len(rows) // 2 :][-JUDGED_ROWS:][::-1]
        self._kinds = [_usual_kind(cells) for cells in zip_longest(*self._body, fillvalue="")]
        self.fields = mode(map(len, self._body))
        self.width = mode(map(filled_width, self._body))

        start = self._find_start()
        at = max((line for line in rows if line < start), key=self._merit_as_header, default=-1)
        if at >= 0 and filled_width(rows[at]) == 1 < self.width:  # Only a title.
            at = -1
        # A first row with a word among its numbers has been passed over so far.
        between = [line for line in rows if 0 <= at < line < start]
        self.start = next((line for line in between if self._is_damaged_data(rows[line])), start)
        """The first line of data."""
        details = [rows[line] for line in between if line < self.start and not _holds_units(rows[line])]
        between = [
            line for line in between if line < self.start and (_holds_units(rows[line]) or not rows[line][0])
        ]
        units_at = max(between, key=lambda line: _holds_units(rows[line]), default=-1)

        self.last_rows = self._body
        self.header = rows.get(at, [])
        self.names = _name_channels(self._names(rows.get(at - 1)), details)
        if rows.get(units_at) in details and self.names != self._names(rows.get(at - 1)):
            units_at = -1
        self.units = [unit.strip("[]()").strip("-") for unit in rows.get(units_at, [])]
        self.titles = [line for line in rows if line < self.start and line not in (at, units_at)]

    def _find_start(self) -> int:
        rows = self._rows
        data = [line for line, row in rows.items() if self._is_data(row)]
        wordy = [
            line for line, row in rows.items() if sum(kind_of(cell) == "text" for cell in row) >= self.width
        ]
        header = next((line for line in wordy if data and data[0] < line < data[0] + 30), None)
        if header is not None and header not in data:
            # Details of the export, such as "Interval,5", can pass for data until a header follows them.
            details = [row for line, row in rows.items() if data[0] <= line < header]
            narrow = all(filled_width(row) < self.width or kind_of(row[0]) == "text" for row in details)
            # The details may also be a small table with a header of its own.
            other_width = filled_width(rows[header]) == self.width != filled_width(rows[wordy[0]])
            second = rows[header] != rows[wordy[0]] and (other_width or any(map(names_time, rows[header])))
            if narrow if header == wordy[0] else second and not any(map(self._has_time, details)):
                data = [line for line in data if line > header]
        if data:
            return data[0]
        return next((line for line, row in rows.items() if filled_width(row) >= self.width), min(rows)) + 1

    def _has_time(self, row: Row) -> bool:
        """Return whether a row has a time where data have one. If they have none, any row may be data."""
        if "date" not in self._kinds:
            return kind_of(row[0]) == self._kinds[0]
        place = self._kinds.index("date")
        return place < len(row) and kind_of(row[place]) == "date"

    def _is_data(self, row: Row) -> bool:
        if row[0].startswith("#") or row[0].endswith(":") or (len(row) == 1 and self.width > 2):
            return False
        if len(row) > 2 and (filled := list(filter(None, row))) == list(map(str, range(len(filled)))):
            return False  # The names that pandas gives to columns that have none.
        found = list(zip(self._kinds, map(kind_of, row), strict=False))
        if times := [kind for usual, kind in found if usual in ("date", "clock")]:
            return times[0] not in ("text", "empty")
        if self._kinds[0] == "number" and names_time(row[0]):  # Such as "time,0.5,1.0" over Unix times.
            return False
        numbers = [kind for usual, kind in found if usual == "number" and kind != "empty"]
        return numbers.count("number") * 2 > len(numbers)

    def _is_damaged_data(self, row: Row) -> bool:
        """Where rows start with a date, "Max,100,100" is not data but a detail of the columns."""
        labelled = kind_of(row[0]) == "text" != self._kinds[0] and not re.search(r"\d", row[0])
        detail = labelled and "date" in self._kinds and not self._has_time(row)
        return all(kind_of(cell) == "empty" for cell in row) or (any(map(is_value, row)) and not detail)

    def _merit_as_header(self, line: int) -> tuple[int, ...]:
        """A header is full of names, not of units or values. They differ, and one of them says "time"."""
        row = self._rows[line]
        names = [cell for cell in row[: self.width] if kind_of(cell) != "empty"]
        full = len(names) * 2 > self.width or (bool(names) and filled_width(row) == self.width)
        wordy = not any(map(is_value, names)) or names_time(names[0])
        return full and not _holds_units(row), full, wordy, len(set(names)), any(map(names_time, names)), line

    def _names(self, groups: Row | None) -> Row:
        """Return a name for each field of a data row, which is empty where the header gives none."""
        if not self.header:
            return [""] * max(map(len, self._body))
        names = [re.sub(r"^#\s*(?=\w)", "", self.header[0]), *self.header[1:]]
        if filled_width(names) == self.width - 1 and len(names) < self.fields and self._numbers_its_rows():
            names = ["", *names]  # R writes no name over its row numbers.
        if not groups:
            return names
        stacked = _is_stacked(groups, names)
        if stacked or _has_repeats(names):
            # Equal names are told apart by the row above, whose merged cells run on to the right.
            group = ""
            for place, (name, above) in enumerate(zip(names, groups + [""] * len(names), strict=False)):
                group = above if stacked else above or group
                names[place] = name and f"{group} {name}".strip()
        return names

    def _numbers_its_rows(self) -> bool:
        firsts = [int(row[0]) for row in self._body if row[0].isdecimal() and len(row[0]) < 9]
        return len(firsts) == len(self._body) and firsts == sorted(set(firsts), reverse=True)


def _has_repeats(row: Row) -> bool:
    return len(set(filter(None, row))) < sum(map(bool, row))


def _is_stacked(above: Row, names: Row) -> bool:
    """Return whether the row above has the first words of the names, rather than merged cells for groups."""
    words = [cell for cell in above if cell]
    dense = len(words) > 3 and len(words) * 3 > 2 * sum(bool(name) and not names_time(name) for name in names)
    return dense and not above[0] and not any(map(is_value, words)) and _has_repeats(above)


def _name_channels(names: Row, details: Sequence[Row]) -> Row:
    """Where the header only numbers the channels, the rows under it say what they measure."""
    places = [place for place, name in enumerate(names) if place and _CHANNEL.fullmatch(name)]
    numbered = all(names[place].isdecimal() for place in places)
    rows = [
        row
        for row in reversed(details)
        if (numbered or _NAMING.fullmatch(row[0]))
        and all(place < len(row) and kind_of(row[place]) == "text" for place in places)
    ]
    found = [""] * len(places)
    for row in sorted(rows, key=lambda row: not _NAMING.fullmatch(row[0])):
        longer = [f"{row[place]} {name}".strip() for place, name in zip(places, found, strict=True)]
        if len(set(longer)) > len(set(found) - {""}):
            found = longer
    given = dict(zip(places, found, strict=True))
    return [given.get(place) or name for place, name in enumerate(names)]


def filled_width(row: Row) -> int:
    """Return the number of cells, without the empty ones at the end."""
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _usual_kind(cells: Sequence[str]) -> Kind:
    kinds = Counter(kind for kind in map(kind_of, cells) if kind != "empty")
    return kinds.most_common(1)[0][0] if kinds else "empty"


def _holds_units(row: Row) -> bool:
    others = [cell for cell in row if cell and not _UNIT_LIKE.fullmatch(cell)]
    return len(others) * 2 <= sum(map(bool, row)) and not any(
        names_time(cell) for cell in others if len(cell) > 2
    )
