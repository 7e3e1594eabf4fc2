"""The data rows of one or more files, gathered in one DuckDB table with their columns matched by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from vedette.core import paged
from vedette.core.arrays import Ints
from vedette.core.errors import InputError, LimitError
from vedette.core.words import count
from vedette.formats.tables.options import ReadOptions
from vedette.formats.tables.sources import (
    BROKEN,
    MAX_COLUMNS,
    SHORT,
    SourceField,
    TableSource,
    open_source,
    unreadable,
)
from vedette.formats.tables.spelling import SUMMARY, kind_of, names_time
from vedette.formats.tables.sql import Database, literal, make_room
from vedette.formats.tables.units import units_in

_SAMPLE_ROWS = 300
_FETCHED_PIECES = 4
"""Enough rows to keep each of DuckDB's threads busy."""


@dataclass
class Cells:
    """The table `cells` has each data row and its `file`. The table `sample` has a few from all over."""

    database: Database
    options: ReadOptions
    sources: Sequence[TableSource]
    fields: list[SourceField] = field(default_factory=list)
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Each row's number among the data rows. Numbers are missing where a broken row was set aside."""
    notes: list[str] = field(default_factory=list)
    headings: list[dict[str, str]] = field(default_factory=list)
    """For each file, the name and unit that it writes over each column of the table."""
    loaded: int = 0
    """How many rows there were before any was set aside."""

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.execute(sql).fetchall()

    def array(self, expression: str, missing: float, out: paged.Array | None = None) -> Any:
        """Return an expression's value in each row."""
        done, step = 0, _FETCHED_PIECES * paged.PIECE
        for start in range(0, self.loaded, step):
            query = f"SELECT {expression} AS a FROM cells WHERE rowid BETWEEN {start} AND {start + step - 1}"
            part = np.ma.filled(self.database.execute(query).fetchnumpy()["a"], missing)
            if out is None:
                out = paged.allocate(len(self.rows), part.dtype)
            (target := out[done : (done := done + len(part))])[...] = part
            paged.release(target)
        return out

    def first_rows(self) -> Ints:
        """Return the number of the first row of each file that has rows, but for the first such file."""
        counts = [rows for (rows,) in self.query("SELECT count(*) FROM cells GROUP BY file ORDER BY file")]
        return paged.taken(self.rows, np.cumsum(counts)[:-1])

    def find(self, expression: str, condition: str) -> tuple[str, str]:
        """Return the place and the text of the first cell that meets a condition."""
        ((file, cell),) = self.query(
            f"SELECT file, ({expression})::VARCHAR FROM cells WHERE {condition} LIMIT 1"
        )
        return self.sources[file].locate(*(cell or "").split()), cell or ""


def load_cells(paths: Sequence[Path], options: ReadOptions, database: Database, scratch: Path) -> Cells:
    if not paths:
        raise InputError("Name at least one file.")
    sources = [
        open_source(Path(path), scratch / f"{n}.txt", database, options) for n, path in enumerate(paths)
    ]
    cells = Cells(database, options, sources, notes=[note for source in sources for note in source.notes])
    places = [_match_fields(cells.fields, source) for source in sources]
    if len(cells.fields) > MAX_COLUMNS:
        raise LimitError(
            f"{paths[0]} has {len(cells.fields):,} columns, more than the limit of {MAX_COLUMNS:,}."
        )

    make_room(database, len(cells.fields))
    columns = ", ".join(f"{each.sql} {each.type}" for each in cells.fields)
    database.execute(f"CREATE TABLE cells (file INTEGER, flaw TINYINT, {columns})")
    for file, (source, targets) in enumerate(zip(sources, places, strict=True)):
        headings = [f"{each.name} {each.unit}" for each in source.fields]
        if not file or any(each.name for each in source.fields):
            cells.headings.append(dict(zip(targets, headings, strict=True)))
        else:
            cells.headings.append(cells.headings[-1])
        values = f"{file}, {source.flaw}, {', '.join(each.sql for each in source.fields)}"
        try:
            cells.loaded += cells.query(
                f"INSERT INTO cells (file, flaw, {', '.join(targets)}) SELECT {values} FROM {source.rows}"
            )[0][0]
        except duckdb.Error as error:
            raise unreadable(source.path, error) from error
    _drop_summaries(cells)
    _drop_flawed(cells)
    if not len(cells.rows):
        raise InputError(f"{', '.join(map(str, paths))} has no data rows.")
    stride = max(1, len(cells.rows) // _SAMPLE_ROWS)
    database.execute(f"CREATE TABLE sample AS FROM cells WHERE hash(rowid) % {stride} = 0")
    return cells


def _match_fields(known: list[SourceField], source: TableSource) -> list[str]:
    """Return the table's column for each field of a file. New fields are added to `known`."""
    if len(known) == len(source.fields) and not any(each.name for each in source.fields):
        return [each.sql for each in known]  # A later part of a log, without the header.
    names = _distinct_names(source.fields)
    places = {each.name.casefold(): place for place, each in enumerate(known)}
    places |= {each.name: place for place, each in enumerate(known)}
    old_time = next((each.name for each in known if names_time(each.name)), None)
    new_time = next(filter(names_time, names), None)
    if old_time and new_time and old_time.casefold() not in map(str.casefold, names):
        places.setdefault(new_time.casefold(), places[old_time])

    units = units_in([each.name for each in source.fields])
    targets: list[str] = []
    for name, new, named_unit in zip(names, source.fields, units, strict=True):
        unit = new.unit or named_unit
        place = places.get(name, places.get(name.casefold()))
        if place is None or known[place].sql in targets:
            place = len(known)
            known.append(SourceField(name, f"c{place}", new.type, unit))
        old = known[place]
        if unit and old.unit and unit != old.unit:
            raise InputError(f'{source.path} has "{name}" in {unit}, but an earlier file has {old.unit}.')
        known[place] = replace(
            old, type=old.type if old.type == new.type else "VARCHAR", unit=old.unit or unit
        )
        targets.append(old.sql)
    return targets


def _distinct_names(fields: Sequence[SourceField]) -> list[str]:
    """A field without a name is "column 3", and the second "temp" is "temp 2"."""
    names: dict[str, None] = {}
    for number, each in enumerate(fields, 1):
        name = given = each.name or f"column {number}"
        repeats = 1
        while name in names:
            repeats += 1
            name = f"{given} {repeats}"
        names[name] = None
    return list(names)


def _drop_summaries(cells: Cells) -> None:
    """Delete rows such as "Total" at the end of a file."""
    at_end = "rowid IN (SELECT max(rowid) - unnest(range(5)) FROM cells GROUP BY file)"
    texts = [each.sql for each in cells.fields[:50]]
    if not all(source.separator for source in cells.sources):
        return
    for rowid, *row in cells.query(f"SELECT rowid, {', '.join(texts)} FROM cells WHERE {at_end}"):
        filled = [(column, cell) for column, cell in zip(texts, row, strict=True) if cell]
        if not filled or not SUMMARY.fullmatch(filled[0][1]):
            continue
        # In a column of names or modes, "total" or "max" may be just one more of them.
        column, word = filled[0]
        rival = f"{column} = {literal(word)}" if None in row else f"NOT regexp_matches({column}, '\\d')"
        dated = any(kind_of(cell) == "date" for _, cell in filled)
        if not dated and not cells.query(f"SELECT 1 FROM cells WHERE NOT {at_end} AND {rival} LIMIT 1"):
            cells.query(f"DELETE FROM cells WHERE rowid = {rowid}")
            cells.notes.append(f'Skipped the row "{word}" below the data.')


def _drop_flawed(cells: Cells) -> None:
    """Number the rows, and set aside those whose fields may have slipped into other columns."""
    flaws = Counter(dict(cells.query("SELECT flaw, count(*) FROM cells GROUP BY flaw")))
    cells.rows = paged.numbered(rows := flaws.total())
    # Some programs leave out the empty fields at the end of a row. Only a rare short row is a damaged one.
    least = SHORT if flaws[SHORT] * 50 < rows else BROKEN
    if flawed := flaws[BROKEN] + flaws[SHORT] * (least == SHORT):
        ((file, _, *row),) = cells.query(f"FROM cells WHERE flaw >= {least} LIMIT 1")
        source = cells.sources[file]
        place = source.locate(*map(str, filter(None, row)))
        if not source.separator:
            cells.notes.append(f"Set aside {count(flawed, 'line')} without a JSON object in {source.path}.")
        elif flawed * 4 > rows > 4 or flawed == rows:
            raise InputError(
                f"{place} has more fields than the header has names ({count(flawed, 'row')} in all). "
                "If the numbers have commas in them, save the file with semicolons between its fields."
            )
        else:
            cells.notes.append(f"Set aside {count(flawed, 'row')} with too many or too few fields: {place}.")
        (cells.rows,) = paged.selected(cells.array(f"coalesce(flaw, 0) < {least}", False), cells.rows)
        cells.query(f"DELETE FROM cells WHERE flaw >= {least}")
