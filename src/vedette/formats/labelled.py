"""Files whose events are known: tables with a column of labels, or a folder in NAB's layout."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from vedette.core.arrays import Flags
from vedette.core.errors import InputError
from vedette.core.table import Table
from vedette.core.times import parse_time
from vedette.formats.tables import Column, Columns, ReadOptions, read_columns, read_table

WINDOWS = Path("labels", "combined_windows.json")
_SUFFIXES = {".csv", ".tsv", ".gz", ".xlsx", ".jsonl", ".parquet"}
_LABEL = r"(is )?(label|anomaly|anomalous|abnormal|fault|outlier)"
_NORMAL_WORDS = {"", "false", "no", "n", "normal", "ok", "healthy", "none"}


class Labelled(NamedTuple):
    name: str
    table: Table
    flagged: Flags | None
    """Which rows of the table are labelled, if it was a column that said so."""
    periods_ns: Sequence[tuple[int, int]] = ()


def read_labelled(paths: Sequence[Path], label: str | None, options: ReadOptions) -> Iterator[Labelled]:
    """Each file is a history of its own. A folder stands for the table files in and below it."""
    for path in paths:
        if (path / WINDOWS).is_file():
            yield from _read_windowed(path, options)
            continue
        files = sorted(file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES)
        if path.is_dir() and not files:
            raise InputError(f"{path} holds no table files, and no {WINDOWS.as_posix()}.")
        for file in files or [path]:
            yield _read_flagged(file, label, options)


def _read_windowed(folder: Path, options: ReadOptions) -> Iterator[Labelled]:
    try:
        text = (folder / WINDOWS).read_text("utf-8-sig")
        windows = msgspec.json.decode(text, type=dict[str, list[tuple[str, str]]])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{folder / WINDOWS} must give each file its pairs of times: {error}") from error
    if not windows:
        raise InputError(f"{folder / WINDOWS} names no files.")
    # Neither the windows nor the rows name a zone, and in UTC no hour is skipped or comes twice.
    options = replace(options, timezone="UTC")
    for name, periods in sorted(windows.items()):
        periods_ns = [(parse_time(start, UTC), parse_time(end, UTC)) for start, end in periods]
        yield Labelled(name, read_table([folder / "data" / name], options), None, periods_ns)


def _read_flagged(file: Path, label: str | None, options: ReadOptions) -> Labelled:
    with read_columns([file], options) as columns:
        column = _label_column(columns, label)
        flagged_rows = np.asarray(columns.rows)[_flags(column)]
    table = read_table([file], replace(options, ignore=(*options.ignore, column.name)))
    return Labelled(str(file), table, np.isin(table.rows, flagged_rows))


def _label_column(columns: Columns, given: str | None) -> Column:
    if given:
        return columns.named(given, "--label")
    called = [column for column in columns if column.is_called(_LABEL)]
    if len(called) != 1:
        names = ", ".join(columns.names[:30])
        raise InputError(f"{columns.path}: name the column of labels with --label. It has: {names}.")
    return called[0]


def _flags(column: Column) -> Flags:
    """Anything but zero, an empty cell or a word such as "normal" marks an event."""
    numbers, words, _ = column.values()
    flagged: Flags = np.nan_to_num(numbers) != 0
    if words:
        flagged |= np.array([word.strip().lower() not in _NORMAL_WORDS for word in words.labels])[words.codes]
    return flagged
