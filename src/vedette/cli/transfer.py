"""`vedette import`, `vedette merge` and `vedette export`."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import cluster, reading
from vedette.cli.output import progress_bar, remark, saying_if_compiling
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import InputError, NotFoundError
from vedette.core.periods import parse_period

if TYPE_CHECKING:
    from vedette.core.series import Series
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
    from vedette.app.importing import ClusterImport, FolderImport
    from vedette.formats.histories import read_history
    from vedette.formats.tables import ReadOptions, refuse_shared_times
    from vedette.store.folder import Folder

    with ExitStack() as stack, saying_if_compiling(), progress_bar("Importing"):
        target: ClusterImport | FolderImport = (
            ClusterImport(stack.enter_context(cluster.reaching_workers())[0])
            if cluster.is_meant(data)
            else FolderImport(Folder(data), timezone)
        )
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
            target.series(),
            device,
        )
        for note in table.notes:
            remark(note)
        if not keep_last:
            refuse_shared_times(table, files[0])
        outcomes = target.take(table, device or files[0].stem)
    readings = words.count(table.count_readings(), "reading")
    print(f"Imported {readings} of {len(table.series):,} series into {target.name}")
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

    if cluster.is_meant(data):
        raise InputError("In a cluster, merge on the series' page, or with POST /api/series/ID/merge.")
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
    from vedette.store import site_tables
    from vedette.store.folder import Folder
    from vedette.store.store import read_store

    zone = find_zone(timezone)
    start_ns, end_ns = parse_period(start, end, zone)

    def chosen(series: Iterable[tuple[int, "Series"]]) -> dict[int, "Series"]:
        return {id_: one for id_, one in series if one.matches(device, metric)}

    with ExitStack() as stack, saying_if_compiling(), progress_bar("Exporting"):
        if cluster.is_meant(data):
            partitions, borrower = stack.enter_context(cluster.reaching_workers())
            found = list(map(chosen, site_tables.series_of_all(partitions)))
            series = [one for own in found for one in own.values()]
            batches = site_tables.readings_of_all(borrower, list(map(list, found)), start_ns, end_ns)
        else:
            stored = stack.enter_context(read_store(Folder(data)))
            found, series = [chosen(stored.series.live())], list(stored.series)
            batches = stored.history.view.read(Selection(np.array([*found[0]], np.int32), start_ns, end_ns))
        if not any(found):
            raise NotFoundError(f'No stored series matches the device "{device}" and the metric "{metric}".')
        readings = export(out, series, batches)
    print(f"Wrote {words.count(readings, 'reading')} to {out}")
