"""`vedette import`, `vedette merge` and `vedette export`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import progress_bar, remark, saying_if_compiling
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import NotFoundError
from vedette.core.periods import parse_period

if TYPE_CHECKING:
    from vedette.store.namesakes import Outcome

MOST_LISTED = 20

Pattern = Annotated[str, typer.Option(metavar="PATTERN", help="Only these; * stands for anything.")]
Bound = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601 or Unix seconds; included.")]


def import_(
    files: reading.Files,
    data: Data = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose readings they are. [default: the first file's name]"),
    ] = None,
    time: reading.Time = None,
    device_column: reading.DeviceColumn = None,
    unit_column: reading.UnitColumn = None,
    ignore: reading.Ignore = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    keep_last: reading.KeepLast = False,
) -> None:
    """Store a file's readings and learn from them. The server may be running."""
    from vedette.app.importing import import_table, stored_series
    from vedette.formats.histories import read_history
    from vedette.formats.tables import ReadOptions, refuse_shared_times
    from vedette.store.folder import Folder

    folder = Folder(data)
    with saying_if_compiling(), progress_bar("Importing"):
        table = read_history(
            files,
            ReadOptions(
                time,
                tuple(ignore or ()),
                timezone,
                date_order,
                decimal,
                None,
                sheet,
                encoding,
                tuple(device_column or ()),
                unit_column,
            ),
            stored_series(folder),
            device,
        )
        for note in table.notes:
            remark(note)
        if not keep_last:
            refuse_shared_times(table, files[0])
        outcomes = import_table(table, device or files[0].stem, folder, timezone)
    readings = words.count(table.count_readings(), "reading")
    print(f"Imported {readings} of {len(table.series):,} series into {folder.path}")
    for line in _told(outcomes, f" --data {shlex.quote(str(data))}" if data else ""):
        print(line)


def _told(outcomes: "list[Outcome]", option: str) -> Iterator[str]:
    joined = [(one, one.joined) for one in outcomes if one.joined]
    for one, live in joined[:MOST_LISTED]:
        conversion = f", converted from {one.unit} to {live.unit}" if one.is_converted else ""
        yield f'"{one.name}" joined the live series "{live.name}"{conversion}.'
    if len(joined) > MOST_LISTED:
        yield f"{len(joined) - MOST_LISTED:,} more joined their live series."
    for one in outcomes:
        for into, live in one.likely:
            caution = ""
            if one.unit and not live.unit:
                caution = f" It names no unit, so set its `unit` first unless that is {one.unit}."
            yield f'"{one.name}" may be the past of "{live.name}".{caution} To make them one:'
            yield f"  vedette merge {one.id} {into}{option}"
    if apart := sum(not one.joined and not one.likely for one in outcomes):
        yield f"{apart:,} series joined no live one yet. Each will once a sensor reports under its name."


def merge(
    source: Annotated[str, typer.Argument(help="A series' id or name, or a device.")],
    into: Annotated[str, typer.Argument(help="The one in which it goes on, whose name and unit stay.")],
    data: Data = None,
) -> None:
    """Make two series or two devices one, for good. The server may be running."""
    from vedette.app import importing
    from vedette.store.folder import Folder
    from vedette.store.store import read_store

    with read_store(folder := Folder(data)) as stored:
        pair = importing.find_merge(stored.series, source, into)
        names = [stored.series[one].name if isinstance(one, int) else one for one in pair]
    with saying_if_compiling():
        importing.merge(pair, folder)
    print('"{}" now goes on as "{}".'.format(*names))


def export(
    out: Annotated[Path, typer.Argument(help="The file to write: .csv or .parquet.")],
    data: Data = None,
    device: Pattern = "*",
    metric: Pattern = "*",
    start: Bound = None,
    end: Bound = None,
    timezone: reading.Timezone = None,
) -> None:
    """Write stored readings to a file. The server may be running."""
    import numpy as np

    from vedette.core.zones import find_zone
    from vedette.formats.export import export
    from vedette.formats.parquet import Selection
    from vedette.store.folder import Folder
    from vedette.store.store import read_store

    zone = find_zone(timezone)
    start_ns, end_ns = parse_period(start, end, zone)
    with saying_if_compiling(), progress_bar("Exporting"), read_store(Folder(data)) as stored:
        ids = [id_ for id_, series in stored.series.live() if series.matches(device, metric)]
        if not ids:
            raise NotFoundError(f'No stored series matches the device "{device}" and the metric "{metric}".')
        selection = Selection(np.array(ids, np.int32), start_ns, end_ns)
        readings = export(out, list(stored.series), stored.history.view.read(selection))
    print(f"Wrote {words.count(readings, 'reading')} to {out}")
