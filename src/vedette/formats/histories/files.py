"""Tells a file's kind by its first lines, and reads it."""

import csv
import io
import zlib
from codecs import BOM_UTF8, BOM_UTF16
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from vedette.core.errors import InputError
from vedette.core.scratch import working_folder
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.formats.histories import home_assistant, influx_csv, lines
from vedette.formats.histories.points import Points
from vedette.formats.home_assistant import Homes
from vedette.formats.lineprotocol.names import LineNames
from vedette.formats.tables import ReadOptions, read_table
from vedette.formats.tables.preview import Preview, preview_file, with_table
from vedette.formats.tables.sources import unreadable
from vedette.formats.tables.text import copy_text, open_bytes

Reader = Callable[[Path, Points], None]
_HEAD_BYTES = 1 << 16


def read_history(
    paths: Sequence[Path], options: ReadOptions, index: SeriesIndex, device: str | None
) -> Table:
    """Read files for the site that has this index. Any that are no known export are read as tables.

    So is an export whose columns the options name. `device` owns what names no device, and all entities.
    """
    heads = [_head(path) for path in paths]
    readers = [_reader(head, index) for head in heads]
    if not any(readers) or _names_columns(options):
        table = read_table(paths, options)
        if home_assistant.is_table_of_entities(heads[0], table):
            return home_assistant.as_entities(table, Homes(index), device)
        return table
    points = Points()
    for path, reader in zip(paths, readers, strict=True):
        if reader is None:
            raise InputError(f"{path} is of another kind than the other files. Import it by itself.")
        _read(path, reader, options.encoding, points)
    try:
        return points.table(LineNames(index), device, options.ignore)
    except InputError as error:
        raise InputError(f"{paths[0]}: {error}.") from error


def preview_history(
    path: Path, options: ReadOptions, index: SeriesIndex, device: str | None, keep_last: bool
) -> Preview:
    """Say what `read_history` makes of a file."""
    if _reader(_head(path), index) is None or _names_columns(options):
        return preview_file(path, options, keep_last)
    try:
        table = read_history([path], options, index, device)
    except InputError as error:
        return Preview(refusal=str(error))
    return with_table(Preview(), table, path, keep_last)


def read_for_scan(paths: Sequence[Path], options: ReadOptions) -> Table:
    """Read files for no site. A table keeps its own names and rows, whoever exported it."""
    heads = list(filter(None, map(_head, paths)))
    if any(home_assistant.is_reply(head) or lines.is_lines(head) for head in heads):
        return read_history(paths, options, SeriesIndex(), None)
    return read_table(paths, options)


def _names_columns(options: ReadOptions) -> bool:
    return bool(options.time or options.device_columns or options.unit_column)


def _reader(head: list[str], index: SeriesIndex) -> Reader | None:
    if not head:
        return None
    if home_assistant.is_reply(head):
        return home_assistant.read_reply
    if lines.is_lines(head):
        return lines.read_lines
    with suppress(csv.Error):
        if influx_csv.is_influx_csv(head):
            return partial(influx_csv.read_influx_csv, index=index)
    return None


def _read(path: Path, reader: Reader, encoding: str | None, points: Points) -> None:
    with working_folder() as folder:
        try:
            points.notes += copy_text(path, copy := folder / "text", encoding)
            reader(copy, points)
        except (OSError, EOFError, OverflowError, zlib.error, csv.Error) as error:
            raise unreadable(path, error) from error
        except InputError as error:
            raise InputError(f"{path}: {str(error).rstrip('.')}.") from error


def _head(path: Path) -> list[str]:
    """Return the first lines, or none of a file that can't be read, of which the table reader says why."""
    with suppress(OSError, EOFError, zlib.error):
        if path.is_file():
            with open_bytes(path) as file:
                start = file.read(_HEAD_BYTES)
            # What tells the kinds apart is ASCII, which UTF-16 only pads with zeros.
            text = start.removeprefix(BOM_UTF8).lstrip(BOM_UTF16).replace(b"\0", b"").decode(errors="replace")
            return io.StringIO(text, newline=None).readlines()
    return []
