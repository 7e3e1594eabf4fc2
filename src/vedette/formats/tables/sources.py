"""A file of any supported format, described as a query that gives its rows."""

import csv
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from vedette.core.errors import InputError, LimitError
from vedette.core.scratch import no_room
from vedette.core.words import count
from vedette.formats.tables.across import Across, times_across
from vedette.formats.tables.archives import is_archive, unpack_table
from vedette.formats.tables.layout import SEPARATORS, TableLayout, find_layout
from vedette.formats.tables.options import ReadOptions
from vedette.formats.tables.quotes import disarm_stray_quotes
from vedette.formats.tables.replies import rows_in, unfolded
from vedette.formats.tables.spelling import SUMMARY
from vedette.formats.tables.sql import Database, file_literal, literal
from vedette.formats.tables.text import EXPORT_COLUMNS, copy_sheet, copy_text
from vedette.formats.tables.units import units_in

MAX_COLUMNS = 10_000
MAX_LINE_LENGTH = 1_000_000
MAX_JSON_BYTES = 1 << 25
_DISK_IS_FULL = "No space left on device", "quota exceeded", "max_temp_directory_size"
"""DuckDB's errors have no number. The last is its own limit, which is the room that it found on the disk."""

SHORT, BROKEN = 1, 2
"""What can be wrong with a row: fields missing at its end, or more fields than names, or bad JSON."""

_HEAD_LINES = 300
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NATIVE = re.compile(r"U?(TINY|SMALL|BIG)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]*\)|TIMESTAMP[\w ]*")


@dataclass(frozen=True)
class SourceField:
    name: str
    sql: str
    type: str = "VARCHAR"
    unit: str = ""


@dataclass(frozen=True)
class TableSource:
    path: Path
    fields: list[SourceField]
    rows: str
    """What follows FROM in a query for the fields."""
    flaw: str = "0"
    """An expression that gives SHORT, BROKEN or 0 for a row."""
    text: Path | None = None
    """A copy in UTF-8, line for line."""
    separator: str = ""
    skip: int = 0
    notes: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    """The lines above the data, but for the header."""

    def locate(self, *cells: str) -> str:
        """Name the file and the first line with these cells. Only messages need it, so it is searched for."""
        patterns = [re.compile(rf"(?<![\w.]){re.escape(cell)}(?!\w)") for cell in cells]
        if self.text:
            with self.text.open(encoding="utf-8", newline="\n") as lines:
                for number, line in enumerate(islice(lines, self.skip, None), self.skip + 1):
                    if all(cell in line for cell in cells) and all(each.search(line) for each in patterns):
                        return f"{self.path}, line {number}"
        return str(self.path)


def open_source(path: Path, copy: Path, database: Database, options: ReadOptions) -> TableSource:
    """The content tells the format; the file's name plays no part."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path} is {'a folder' if path.is_dir() else 'not a file'}. Name the table files."
            )
        if _magic(path) in _WORKBOOKS and is_archive(path):
            return _archived(path, copy, database, options)
        return _plain(path, copy, database, options)
    except (OSError, EOFError, zlib.error, csv.Error, duckdb.Error) as error:
        raise unreadable(path, error) from error
    except RecursionError as error:
        raise LimitError(f"{path} has JSON that is nested hundreds of levels deep.") from error


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _plain(path: Path, copy: Path, database: Database, options: ReadOptions) -> TableSource:
    if (magic := _magic(path)) == b"PAR1":
        return _parquet(path, database)
    if magic in _WORKBOOKS:
        notes = copy_sheet(path, copy, options.sheet)
    else:
        notes = copy_text(path, copy, options.encoding)
    lines = _head(path, copy)
    if re.match(r'(```\w*\s+)?\[?\s*\{\s*"', "\n".join(lines[:5]).lstrip()) or _mostly_objects(lines):
        return replace(_json(path, copy, database), notes=notes)
    if max(map(len, lines)) == MAX_LINE_LENGTH:
        raise LimitError(f"{path} has a line longer than the limit of {MAX_LINE_LENGTH:,} characters.")
    return _delimited(path, copy, lines, notes, options.time)


def _archived(path: Path, copy: Path, database: Database, options: ReadOptions) -> TableSource:
    """Open the table in a ZIP file. Messages name the archive, since the unpacked copy is soon gone."""
    (folder := copy.with_suffix(".unpacked")).mkdir()
    notes = unpack_table(path, unpacked := folder / path.name)
    try:
        source = _plain(unpacked, copy, database, options)
    except InputError as error:
        raise type(error)(str(error).replace(str(unpacked), str(path))) from error
    return replace(source, path=path, notes=notes + source.notes)


def unreadable(path: Path, error: Exception) -> InputError:
    if any(words in str(error) for words in _DISK_IS_FULL):  # That is no fault of the file.
        return no_room("the disk is full")
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
    return InputError(f"{path} can't be read: {reason.rstrip('.')}.")


def _head(path: Path, copy: Path) -> list[str]:
    with copy.open(encoding="utf-8", newline="\n") as file:
        lines = [file.readline(MAX_LINE_LENGTH).rstrip("\n") for _ in range(_HEAD_LINES)]
    if not any(re.search(r"\w", line) for line in lines):
        raise InputError(f"{path} is empty.")
    return lines


def _mostly_objects(lines: list[str]) -> bool:
    return sum(line.startswith('{"') for line in lines) * 2 > sum(map(bool, lines))


def _parquet(path: Path, database: Database) -> TableSource:
    rows = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    described = database.execute(f"DESCRIBE FROM {rows}").fetchall()
    fields = []
    for place, (name, type_, *_) in enumerate(described, 1):
        as_text = SourceField(name, f"nullif(#{place}::VARCHAR, '')")
        fields.append(SourceField(name, f"#{place}", type_) if _NATIVE.fullmatch(type_) else as_text)
    return TableSource(path, fields, rows)


def _json(path: Path, copy: Path, database: Database) -> TableSource:
    """Open JSON Lines, an array of objects, or an object around one. Nested keys are joined by dots."""
    with copy.open(encoding="utf-8") as file:
        start = file.read(4096).lstrip()
    if re.match(r'\[\s*\{|\{\s*\n|\{.*"\s*:\s*\[\s*\{.*\s*\Z', start):
        form = "array" if start[0] == "[" else "unstructured"
        limit = f"maximum_object_size = {min(max(copy.stat().st_size, 1 << 20), MAX_JSON_BYTES)}"
        rows = f"read_json_objects({file_literal(copy)}, format = '{form}', {limit})"
    else:
        objects = f"SELECT trim(line, ' ,\t') AS text FROM {_lines(copy, 0)} WHERE prefix(text, '{{')"
        rows = f"(SELECT try_cast(text AS JSON) AS json FROM ({objects}))"
    shape, found = _survey(rows, database)
    titles = []
    if found == 1 or (start[0] == "[" and _has_lists(shape) and copy.stat().st_size < MAX_JSON_BYTES):
        objects = f"SELECT json FROM {rows} WHERE prefix(json, '{{')"
        outer = [json.loads(text) for (text,) in database.execute(objects).fetchall()]
        if inner := [row for each in outer for row in unfolded(each)] if start[0] == "[" else rows_in(*outer):
            titles = [f"{key}: {text}" for key, text in outer[0].items() if isinstance(text, str)]
            with (flat := copy.with_suffix(".rows")).open("w") as lines:
                lines.writelines(f"{json.dumps(row)}\n" for row in inner)
            rows = f"read_json_objects({file_literal(flat)}, format = 'newline_delimited')"
            shape, _ = _survey(rows, database)
    if not (leaves := list(_leaves(shape))):
        raise InputError(f"{path} holds no JSON objects with values. Write one object to a line.")
    pointers = ", ".join(literal(_pointer(keys)) for keys in leaves)
    fields = [
        SourceField(".".join(keys), f"nullif(trim(v[{place}]), '')") for place, keys in enumerate(leaves, 1)
    ]
    rows = f"(SELECT json, json_extract_string(json, [{pointers}]) AS v FROM {rows})"
    return TableSource(path, fields, rows, f"if(starts_with(json, '{{'), 0, {BROKEN})", copy, titles=titles)


def _survey(rows: str, database: Database) -> tuple[Any, int]:
    """Return the keys that the objects have between them, and the number of objects."""
    survey = f"SELECT json_group_structure(json), count(*) FROM {rows} WHERE prefix(json, '{{')"
    ((structure, found),) = database.execute(survey).fetchall()
    return json.loads(structure) if found else {}, found


def _has_lists(shape: Any) -> bool:
    return any(map(_has_lists, shape.values())) if isinstance(shape, dict) else isinstance(shape, list)


def _leaves(shape: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(shape, dict):
        for key, inner in shape.items():
            yield from _leaves(inner, (*keys, key))
    elif keys:
        yield keys


def _pointer(keys: list[str] | tuple[str, ...]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _delimited(path: Path, copy: Path, lines: list[str], notes: list[str], time: str | None) -> TableSource:
    layout = find_layout(lines)
    head = layout.head
    if (width := len(head.names)) > MAX_COLUMNS:
        raise LimitError(f"{path} has {width:,} columns, more than the limit of {MAX_COLUMNS:,}.")
    raw = [f"f{place}" for place in range(width + 2)]  # The last two catch what spills over.
    # `trim` is slow, so it is kept for the cells that need it.
    cells = [f"nullif(if(prefix({f}, ' ') OR suffix({f}, ' '), trim({f}), {f}), '')" for f in raw]
    if head.header == EXPORT_COLUMNS:
        cells[1:5] = [f"nullif(if(prefix({f}, ''''), {f}[2:], {f}), '')" for f in raw[1:5]]
    last = max((place for place, name in enumerate(head.names) if name), default=0)
    flaw = f"if(coalesce({cells[-2]}, {cells[-1]}) NOTNULL, {BROKEN}, if(f{last} ISNULL, {SHORT}, 0))"

    # These rows are no data: empty ones, comments, rules, titles, and the header again.
    skipped = [f"{cells[0]} ISNULL AND trim(concat({', '.join(raw)})) = ''"]
    skipped += [f"prefix(f0, '{start}')" for start in ("# ", "```", "-----")]
    if last > 0:
        skipped.append(r"f1 ISNULL AND NOT regexp_matches(f0, '^\s*[-+]?\d')")
    if same := [f"{cells[at]} = {literal(name)}" for at, name in enumerate(head.header[:width][:3]) if name]:
        skipped.append(" AND ".join(same))
    rows = f"{_split_rows(copy, layout, raw)} WHERE if({' OR '.join(skipped)}, false, true)"

    units = head.units + [""] * width
    fields = [SourceField(name, cells[place], unit=units[place]) for place, name in enumerate(head.names)]
    if head.titles:
        title = lines[head.titles[0]].strip(',;\t" ')[:60]
        notes.append(f'Skipped {count(len(head.titles), "line")} above the data of {path.name}: "{title}".')
    titles = [lines[line] for line in head.titles]
    source = TableSource(path, fields, rows, flaw, copy, layout.separator, head.start, notes, titles)
    across = times_across(path, head.names, head.last_rows, time)
    return _turned(source, across) if across else source


def _turned(source: TableSource, across: Across) -> TableSource:
    """Make a row of each filled cell under a time. Totals are left out, since they repeat those cells."""
    times = across.cells
    timed = [source.fields[place] for place in times]
    others = [each for place, each in enumerate(source.fields) if place not in times]
    kept = [each for each in others if not any(map(SUMMARY.fullmatch, each.name.split()))]
    turned = (
        f"SELECT *, unnest([{', '.join(map(literal, times.values()))}]) AS moment, "
        f"unnest([{', '.join(each.sql for each in timed)}]) AS reading FROM {source.rows}"
    )
    unit = timed[0].unit or units_in([timed[0].name])[0]
    is_total = f"regexp_full_match(coalesce(f0, ''), {literal(SUMMARY.pattern)}, 'i')"
    fields = [*kept, SourceField(across.name, "moment"), SourceField("value", "reading", unit=unit)]
    return replace(source, fields=fields, rows=f"({turned}) WHERE reading NOTNULL AND NOT {is_total}")


def _split_rows(copy: Path, layout: TableLayout, fields: list[str]) -> str:
    """Return SQL that splits the rows into fields, each as it stands."""
    if layout.separator in SEPARATORS:
        # Only a single thread can follow line breaks inside quotes.
        breaks = disarm_stray_quotes(copy, layout.head.start, layout.separator, len(fields) - 2)
        return _read_csv(copy, layout.head.start, layout.separator, '"', fields, parallel=not breaks)
    found = f"SELECT regexp_extract_all(line, {literal(layout.separator)}) AS found"
    columns = ", ".join(f"""trim(found[{at}], '"') AS {name}""" for at, name in enumerate(fields, 1))
    return f"(SELECT {columns} FROM ({found} FROM {_lines(copy, layout.head.start)}))"


def _lines(copy: Path, skip: int) -> str:
    return _read_csv(copy, skip, "\x02", "", ["line"], parallel=True)


def _read_csv(copy: Path, skip: int, separator: str, quote: str, fields: list[str], parallel: bool) -> str:
    """With a null string that no cell holds, only the fields that a row lacks are NULL."""
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in fields)
    return (
        f"read_csv({file_literal(copy)}, auto_detect = false, header = false, columns = {{{columns}}}, "
        f"skip = {skip}, delim = '{separator}', quote = '{quote}', escape = '{quote}', new_line = '\\n', "
        f"strict_mode = false, null_padding = true, nullstr = '\x01', parallel = {parallel})"
    )
