"""What a file was read as, in brief, so that a person can confirm it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.formats.tables.assemble import table_in, tidied
from vedette.formats.tables.columns import Roles, read_columns
from vedette.formats.tables.options import ReadOptions
from vedette.formats.tables.storable import refuse_shared_times, refuse_unsettled

SERIES_SHOWN = 50


class SeriesPreview(NamedTuple):
    series: Series
    readings: int
    first: float
    last: float


@dataclass
class Preview:
    """As much as is known. A file that can't be read to the end may still have its `columns`."""

    columns: list[str] = field(default_factory=list)
    roles: Roles = field(default_factory=Roles)
    refusal: str = ""
    """Why the file can't be read."""
    objection: str = ""
    """Why it can be scanned, but not stored."""
    notes: list[str] = field(default_factory=list)
    span_ns: tuple[int, int] | None = None
    """The first and the last time, if the file has times."""
    readings: int = 0
    series: int = 0
    shown: list[SeriesPreview] = field(default_factory=list)


def preview_file(path: Path, options: ReadOptions, keep_last: bool) -> Preview:
    preview = Preview()
    try:
        with read_columns([path], options) as columns:
            preview.columns, preview.roles = columns.names, columns.roles
            table = tidied(table_in(columns))
    except InputError as error:
        preview.refusal = str(error)
        return preview
    return with_table(preview, table, path, keep_last)


def with_table(preview: Preview, table: Table, path: Path, keep_last: bool) -> Preview:
    """Fill in, and return, the preview of a file that has been read."""
    try:
        check_storable(table, path, keep_last)
    except InputError as error:
        preview.objection = str(error)
    preview.notes = [note for note in table.notes if note != preview.objection]
    preview.span_ns = (int(table.times_ns[0]), int(table.times_ns[-1])) if table.timed else None
    preview.readings, preview.series = table.count_readings(), len(table.series)
    preview.shown = _described(table)
    return preview


def check_storable(table: Table, path: Path, keep_last: bool) -> None:
    refuse_unsettled(table)
    if not keep_last:
        refuse_shared_times(table, path)


def _described(table: Table) -> list[SeriesPreview]:
    shown: dict[int, SeriesPreview] = {}
    for piece in table.pieces():
        for place, series in enumerate(table.series[:SERIES_SHOWN]):
            values = piece.values[piece.cells_of(place)]
            if len(values := values[np.isfinite(values)]):
                so_far = shown.get(place, SeriesPreview(series, 0, float(values[0]), np.nan))
                shown[place] = so_far._replace(readings=so_far.readings + len(values), last=float(values[-1]))
    return [shown[place] for place in sorted(shown)]
