"""`vedette import` and `vedette export`."""

from pathlib import Path
from typing import Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import progress_bar, remark, saying_if_compiling
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import NotFoundError
from vedette.core.periods import parse_period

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
    import numpy as np

    from vedette.app.importing import import_table
    from vedette.formats.tables import ReadOptions, read_table, refuse_shared_times
    from vedette.store.folder import Folder

    folder = Folder(data)
    with saying_if_compiling(), progress_bar("Importing"):
        table = read_table(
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
        )
        for note in table.notes:
            remark(note)
        if not keep_last:
            refuse_shared_times(table, files[0])
        import_table(table, device or files[0].stem, folder, timezone)
    readings = int(np.isfinite(table.values).sum())
    print(f"Imported {words.count(readings, 'reading')} of {len(table.series):,} series into {folder.path}")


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
