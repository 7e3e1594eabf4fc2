"""The cells of a flow file, by column.

A file that is just as Argus or Zeek wrote it is read in one typed pass. Any other goes through
`formats.tables`, which understands what people and spreadsheets do to files, at a fifth of the speed.
"""

import re
import socket
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import duckdb
import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import NO_TIME
from vedette.core.scratch import working_folder
from vedette.core.zones import find_zone
from vedette.formats.summer_time import to_utc
from vedette.formats.tables import Column, ReadOptions, read_columns
from vedette.formats.tables.columns import Words
from vedette.formats.tables.sources import unreadable
from vedette.formats.tables.sql import Database, connect, file_literal, literal
from vedette.formats.tables.text import copy_text, open_bytes

Kinds = Mapping[str, Literal["time", "number", "port", "text"]]
"""How to read each column, by its name in lower case. A file may lack any of them."""

_ZEEK_FIELDS = re.compile(r"#fields\t([^\r\n]*)")
_TYPES = {"time": "TIMESTAMP", "number": "DOUBLE", "port": "INTEGER", "text": "VARCHAR"}


class FlowCells(NamedTuple):
    rows: Ints
    columns: dict[str, Any]
    """Nanoseconds in UTC or NO_TIME, floats or NaN, or `Words`."""
    notes: list[str]


def read_head(path: Path) -> str:
    try:
        with open_bytes(path) as file:
            return file.read(1 << 14).replace(b"\0", b"").decode(errors="replace")  # UTF-16 has the zeros.
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error


def read_cells(path: Path, kinds: Kinds, options: ReadOptions) -> FlowCells:
    head = read_head(path)
    with working_folder() as scratch:
        with connect(scratch) as database, suppress(duckdb.Error):
            if found := _as_written(database, path, head, kinds, options):
                return found
        if _ZEEK_FIELDS.search(head):
            path = _without_comments(path, scratch, options)
        with read_columns([path], options) as table:
            present = {column.name.lower(): column for column in table}
            columns = {name: _convert(present[name], kinds[name]) for name in kinds if name in present}
            return FlowCells(np.asarray(table.rows), columns, table.notes)


def _as_written(
    database: Database, path: Path, head: str, kinds: Kinds, options: ReadOptions
) -> FlowCells | None:
    """Read a log as Argus or Zeek writes it. Raise duckdb.Error at the first cell out of the ordinary."""
    with path.open("rb") as file:
        source = f"{file_literal(path)}, compression = '{'gzip' if file.read(1) == bytes([31]) else 'none'}'"
    is_argus = bool(re.match(r"\w+(,\w+)+\r?\n\d{4}/", head)) and '"' not in head
    csv = f"read_csv({source}, auto_detect = false, quote = '', escape = ''"
    if is_argus:
        names = head.splitlines()[0].lower().split(",")
        reader = f"{csv}, header = true, delim = ','"
    elif (fields := _ZEEK_FIELDS.search(head)) and " " not in fields[1]:
        names = fields[1].strip().lower().split("\t")
        reader = f"{csv}, header = false, delim = '\t', comment = '#', nullstr = '-'"
    elif head.startswith('{"') and '"id.orig_h"' in head:
        names = list(dict.fromkeys(re.findall(r'"([\w.]+)":', head)))
        names += [name for name in kinds if name not in map(str.lower, names)]  # Zeek omits what is unset.
        reader = f"read_json({source}, format = 'newline_delimited'"
    else:
        return None

    known = _TYPES if is_argus else _TYPES | {"time": "DOUBLE"}
    types = ", ".join(f"{literal(name)}: '{known[kinds.get(name.lower(), 'text')]}'" for name in names)
    wanted = {name.lower(): '"{}"'.format(name.replace('"', '""')) for name in names if name.lower() in kinds}
    database.execute(
        f"CREATE TABLE cells AS SELECT {', '.join(wanted.values())} FROM {reader}, columns = {{{types}}})"
    )
    columns: dict[str, Any] = {}
    notes: list[str] = []
    for name, column in wanted.items():
        if kinds[name] == "text":
            columns[name] = _words(database, column)
        elif kinds[name] != "time":
            columns[name] = _fetch(database, f"{column}::DOUBLE", np.nan)
        elif is_argus:
            if ((wall_ns := _fetch(database, f"epoch_ns({column})", NO_TIME)) == NO_TIME).any():
                return None
            columns[name] = to_utc(wall_ns, find_zone(options.timezone), notes)
        else:
            columns[name] = _fetch(database, f"({column} * 1e6)::BIGINT * 1000", NO_TIME)
    return FlowCells(np.arange(database.table("cells").shape[0]), columns, notes)


def _fetch(database: Database, sql: str, otherwise: float) -> Any:
    return np.ma.filled(database.execute(f"SELECT {sql} AS cell FROM cells").fetchnumpy()["cell"], otherwise)


def _words(database: Database, column: str) -> Words:
    distinct = f"SELECT '' UNION ALL (SELECT DISTINCT {column} FROM cells WHERE {column} <> '' ORDER BY 1)"
    database.execute(f"CREATE OR REPLACE TYPE labels AS ENUM ({distinct})")
    ((labels,),) = database.execute("SELECT enum_range(NULL::labels)").fetchall()
    return Words(list(map(str.strip, labels)), _fetch(database, f"enum_code({column}::labels)::INTEGER", 0))


def _without_comments(path: Path, scratch: Path, options: ReadOptions) -> Path:
    """Copy a Zeek log as a plain table. The IoT-23 logs part their labels with three spaces."""
    (folder := scratch / "plain").mkdir()
    try:
        copy_text(path, text := scratch / "text", options.encoding)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
    with text.open(encoding="utf-8") as lines, (folder / path.name).open("w", encoding="utf-8") as plain:
        for line in lines:
            if not line.startswith("#") or (line.startswith("#fields") and not plain.tell()):
                plain.write(line.removeprefix("#fields\t").replace("   ", "\t"))
    return folder / path.name


def _convert(column: Column, kind: str) -> Any:
    if kind == "text":
        return column.words()
    if kind == "time" and column.kind != "number":
        return column.times()
    numbers, words, _ = column.values()
    if kind == "time":
        numbers = np.where(numbers > 1e11, numbers / 1000, numbers)  # Zeek can write milliseconds.
        is_time = np.abs(numbers) < 9e9
        return np.where(
            is_time, np.rint(np.where(is_time, numbers, 0) * 1e6).astype(np.int64) * 1000, NO_TIME
        )
    if kind == "port" and words:
        return np.where(words.codes, np.array([_port(word) for word in words.labels])[words.codes], numbers)
    return numbers


def _port(word: str) -> float:
    """Unless told otherwise, Argus writes a well-known port's name."""
    with suppress(OSError, ValueError):
        return int(word, 16) if word.startswith("0x") else socket.getservbyname(word)
    return 0
