"""Files as named, typed columns. This layer knows nothing of series, or of which column is the time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import duckdb
import numpy as np

from vedette.core import paged
from vedette.core.arrays import Floats, Ids, Ints
from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.scratch import working_folder
from vedette.core.times import HOUR
from vedette.core.units import conversion
from vedette.core.zones import find_zone
from vedette.formats.summer_time import to_utc
from vedette.formats.tables.cells import Cells, load_cells
from vedette.formats.tables.dates import Stamps, read_stamps, spelled_order
from vedette.formats.tables.decimals import files_with_decimal_comma
from vedette.formats.tables.options import DEFAULTS, ReadOptions
from vedette.formats.tables.sources import unreadable
from vedette.formats.tables.spelling import Kind, Number, kind_of, plain, read_number
from vedette.formats.tables.sql import connect
from vedette.formats.tables.zones import Stated, UnclearZone, stated_zone


class Words(NamedTuple):
    """Text without an object per cell: a row says `labels[codes[row]]`. Label 0 is the empty cell."""

    labels: list[str]
    codes: Ids

    def respelled(self, labels: list[str]) -> "Words":
        """Give each label a new spelling. Those that become alike are one word."""
        if labels == self.labels:
            return self
        merged = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        codes = np.array([merged[label] for label in labels], np.int32)
        return Words(list(merged), paged.computed(codes.take, self.codes))


class Values(NamedTuple):
    numbers: Floats
    """NaN where a cell holds no number."""
    words: Words | None
    """The cells that hold something else, if there are any."""
    unit: str


@dataclass(frozen=True, eq=False)
class Column:
    """Its cells can be read as numbers, words or times, whatever `kind` they seem to be."""

    owner: "Columns" = field(repr=False)
    place: int
    name: str
    unit: str
    sql: str
    type: str
    sample: list[str] = field(repr=False)
    """Filled cells from all over the column."""
    parts: Sequence["Column"] = field(default=(), repr=False)
    """The columns that it was computed from, if any."""

    @cached_property
    def kinds(self) -> Counter[Kind]:
        """Return how many cells of each kind the sample has."""
        if self.type != "VARCHAR":
            return Counter({"date" if self.type.startswith("TIMESTAMP") else "number": len(self.sample)})
        return Counter(map(kind_of, self.sample[:: 1 + len(self.sample) // 100]))

    @cached_property
    def kind(self) -> Kind:
        """Return the kind of most of the column's filled cells."""
        return next((kind for kind, found in self.kinds.most_common() if kind != "empty" and found), "empty")

    @cached_property
    def plain_name(self) -> str:
        return plain(self.name)

    def is_called(self, pattern: str) -> bool:
        """Return whether the column's name, as lower-case words, matches the pattern."""
        return bool(re.fullmatch(pattern, self.plain_name))

    @property
    def text_sql(self) -> str:
        return self.sql if self.type == "VARCHAR" else f"{self.sql}::VARCHAR"

    def words(self) -> Words:
        """Words that look the same are the same, however their accents and spaces are encoded."""
        words = self.exact_words()
        return words.respelled([" ".join(unicodedata.normalize("NFC", one).split()) for one in words.labels])

    def exact_words(self) -> Words:
        return _encode(self.owner.cells, self.text_sql)

    def values(self, out: Floats | None = None) -> Values:
        """DuckDB reads the plain numbers. Python reads each other cell once, however often it comes."""
        cells, cell = self.owner.cells, self.sql
        if self.type != "VARCHAR":
            return Values(cells.array(f"try_cast({cell} AS DOUBLE)", np.nan, out), None, self.unit)
        files = self.owner.comma_files(self)
        comma = (
            "true"
            if len(files) == len(cells.sources)
            else f"file IN ({str(files)[1:-1]})"
            if files
            else "false"
        )
        text = f"if({comma}, if(contains({cell}, '.'), NULL, replace({cell}, ',', '.')), {cell})"
        number = (
            f"try_cast(if(contains({cell}, '_'), NULL, {text}) AS DOUBLE)"
            if self.kinds["number"]
            else "NULL::DOUBLE"
        )
        numbers = cells.array(number, np.nan, out)
        if not paged.anywhere(np.isnan, numbers):
            return Values(numbers, None, self.unit)

        # Each of the other cells is led by its file's decimal mark.
        marked, codes = _encode(cells, f"if({number} ISNULL, if({comma}, ',', '.') || {cell}, NULL)")
        read = [read_number(label[1:], label[0]) if label else None for label in marked]
        units: Counter[str] = Counter()
        for each, times in zip(read, paged.tally(codes, len(read)), strict=True):
            if each and each.unit:
                units[each.unit] += times
        unit = self.unit if self.unit in units or not units else units.most_common(1)[0][0]
        found = np.array([_in_unit(each, unit) for each in read])
        if unit == "K" != self.unit and paged.anywhere(np.isfinite, numbers) and np.nanmin(found) < 10:
            found, unit = found * 1000, self.unit  # "870" and then "1.24 K" are no kelvins.
        for part, said in paged.pieces(numbers, codes):
            is_number = ~np.isnan(found)[said]
            part[is_number], said[is_number] = found[said[is_number]], 0
        words = Words([label[1:] for label in marked], codes) if paged.anywhere(np.asarray, codes) else None
        return Values(numbers, words, unit)

    def stamps(self) -> Stamps:
        """Return the times as they are written, before any zone is applied."""
        if not self.type.startswith("TIMESTAMP"):
            order = spelled_order([self._heading(0), *self.owner.cells.sources[0].titles])
            return read_stamps(self.owner.cells, self.text_sql, self.sample, order)
        zoned = "TZ" in self.type or "ZONE" in self.type
        sql = f"epoch_ns(try_cast({self.sql} AS {'TIMESTAMPTZ_NS' if zoned else 'TIMESTAMP_NS'}))"
        times_ns = self.owner.cells.array(sql, NO_TIME)
        return Stamps(times_ns, paged.computed(lambda part: (part != NO_TIME) & (not zoned), times_ns))

    def times(self) -> Ints:
        """Return the times as nanoseconds in UTC, with NO_TIME where a cell holds no time."""
        return self.in_utc(self.stamps())

    def in_utc(self, stamps: Stamps) -> Ints:
        """Apply the column's zone to the times that name none, in place."""
        cells, (times_ns, local) = self.owner.cells, stamps
        if not paged.anywhere(np.asarray, local):
            return times_ns
        zones = [
            stated_zone(self._heading(file), source.titles, cells.options.local_timezone)
            for file, source in enumerate(cells.sources)
        ]
        for zone in (distinct := dict.fromkeys(zones)):
            rows = local
            if len(distinct) > 1:
                files = [file for file, each in enumerate(zones) if each == zone]
                rows = paged.computed(np.logical_and, local, cells.array(f"file IN {files}", False))
            (wall_ns,) = paged.selected(rows, times_ns)
            if len(wall_ns):
                self._to_utc(wall_ns, zone)
            if wall_ns is not times_ns:
                paged.put_back(times_ns, rows, wall_ns)
        return times_ns

    def _heading(self, file: int) -> str:
        return " ".join(self.owner.cells.headings[file].get(each.sql, "") for each in self.parts or [self])

    def _to_utc(self, wall_ns: Ints, stated: Stated) -> Ints:
        """Convert the times in place. What the file says about its zone comes before the site's zone."""
        options, note = self.owner.cells.options, self.owner.note_once
        if isinstance(stated, int):
            self.owner.roles.zones.add(f"UTC{stated / HOUR:+g}".removesuffix("+0"))
            if stated or options.local_timezone not in (None, "UTC"):
                note(f"Times were taken as UTC{stated / HOUR:+g} all year, as the file says.")
            return paged.computed(lambda part: part - stated, wall_ns, out=wall_ns)
        if isinstance(stated, UnclearZone):
            if not options.timezone:
                raise InputError(
                    f'{self.owner.path}: "{stated.name}" does not name one zone. Name it with --timezone.'
                )
            note(f'The zone "{stated.name}" was taken as {options.timezone}.')
        elif stated and stated.key != options.local_timezone:
            note(f"Times were taken as {stated.key}, as the file says.")
        zone = stated if isinstance(stated, ZoneInfo) else find_zone(options.local_timezone)
        if not (stated or options.timezone):
            note(f"Times without a zone were taken as {zone.key}; --timezone names another.")
        self.owner.roles.zones.add(zone.key)
        return to_utc(wall_ns, zone, self.owner.notes, out=wall_ns)


@dataclass
class Roles:
    """What the reader took columns for, by their names, and the zones of times that name none."""

    time: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    unit: list[str] = field(default_factory=list)
    zones: set[str] = field(default_factory=set)

    def assign(self, time: Sequence[Column], devices: Sequence[Column], unit: Sequence[Column]) -> None:
        self.time, self.devices, self.unit = ([each.name for each in role] for role in (time, devices, unit))


class Columns:
    """The columns of one or more files, but for the ignored ones and those that are empty."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.path = cells.sources[0].path
        self.rows = cells.rows
        self.notes = cells.notes
        self.roles = Roles()
        sample = cells.query("SELECT COLUMNS(* EXCLUDE (file, flaw))::VARCHAR FROM sample")
        self._all = []
        for place, each in enumerate(cells.fields):
            filled = self._fill([row[place] for row in sample], each.sql)
            self._all.append(Column(self, place, each.name, each.unit, each.sql, each.type, filled))
        ignored = {self.named(name, "--ignore") for name in cells.options.ignore}
        self._kept = [column for column in self._all if column.sample and column not in ignored]

    def __len__(self) -> int:
        return len(self._kept)

    def __iter__(self) -> Iterator[Column]:
        return iter(self._kept)

    @property
    def names(self) -> list[str]:
        """Return the names of all columns, the ignored and empty ones too."""
        return [column.name for column in self._all]

    def named(self, name: str, option: str = "") -> Column:
        """Return the column that a person means, in whatever letter case and with or without its unit."""
        for form in (str, str.casefold, plain, lambda each: plain(re.sub(r"[(\[].*", "", each))):
            if len(found := [column for column in self._all if form(column.name) == form(name)]) == 1:
                return found[0]
        close = get_close_matches(name, self.names, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"It has: {', '.join(self.names[:30])}."
        raise InputError(f'{self.path} has no column "{name}"{option and f" for {option}"}. {hint}')

    def note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def derive(self, name: str, sql: str, parts: Sequence[Column] = ()) -> Column:
        """Return a column of text that is computed from others."""
        sample = [cell for (cell,) in self.cells.query(f"SELECT {sql} FROM sample")]
        return Column(self, len(self._all), name, "", f"({sql})", "VARCHAR", self._fill(sample, sql), parts)

    def comma_files(self, column: Column) -> list[int]:
        """Return the files in which the column's decimal mark is the comma."""
        if not (self.cells.options.decimal or self._may_have_commas) or not column.kinds["number"]:
            return []
        return files_with_decimal_comma(self.cells, column.sql, self._numeric)

    @cached_property
    def _numeric(self) -> list[str]:
        return [column.sql for column in self._all if column.type == "VARCHAR" and column.kinds["number"]]

    @cached_property
    def _may_have_commas(self) -> bool:
        commas = " OR ".join(f"contains({column}, ',')" for column in self._numeric) or "false"
        semicolons = any(source.separator == ";" for source in self.cells.sources)
        return semicolons or bool(self.cells.query(f"SELECT 1 FROM cells WHERE {commas} LIMIT 1"))

    def _fill(self, sample: Sequence[str | None], sql: str) -> list[str]:
        """Return the filled cells of a sample. A column that is mostly empty is searched for more."""
        filled = list(filter(None, sample))
        if len(filled) < 20 and len(sample) < len(self.rows):
            found = self.cells.query(f"SELECT ({sql})::VARCHAR AS cell FROM cells WHERE cell <> '' LIMIT 100")
            return [cell for (cell,) in found]
        return filled


@contextmanager
def read_columns(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> Iterator[Columns]:
    """Open files as one table. Its columns can be read until the block ends."""
    with working_folder() as scratch, connect(scratch) as database:
        try:
            yield Columns(load_cells(paths, options, database, scratch))
        except duckdb.OperationalError as error:  # The disk or the memory is full.
            raise unreadable(paths[0], error) from error


def _in_unit(number: Number | None, unit: str) -> float:
    """A program that scales each cell by itself writes "870 W" and then "1.24 kW"."""
    if number is None or number.unit in ("", unit):
        return number.value if number else np.nan
    scale = conversion(number.unit, unit)
    return scale.level(number.value) if scale else np.nan


def _encode(cells: Cells, text: str) -> Words:
    distinct = f"SELECT DISTINCT {text} AS label FROM cells WHERE label <> '' ORDER BY label"
    cells.query(f"CREATE OR REPLACE TYPE labels AS ENUM ({distinct})")
    ((labels,),) = cells.query("SELECT enum_range(NULL::labels)")
    if not labels:
        return Words([""], paged.allocate(len(cells.rows), np.int32))
    return Words(["", *labels], cells.array(f"enum_code(try_cast({text} AS labels))::INTEGER + 1", 0))
