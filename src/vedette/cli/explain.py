"""`vedette explain`."""

from typing import Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, printable, remark
from vedette.cli.train import AsJson


def explain(
    files: reading.Files,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to explain. [default: the modes]")
    ] = None,
    modes: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=50, help="How many modes. [default: as found]")
    ] = None,
    time: reading.Time = None,
    ignore: reading.Ignore = None,
    date_order: reading.DateOrder = None,
    decimal: reading.Decimal = None,
    sheet: reading.Sheet = None,
    encoding: reading.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Say a table's operating modes, the rules behind a column, and which columns are redundant."""
    from msgspec import structs

    from vedette.formats.tables.options import ReadOptions
    from vedette.learn.tables import understanding
    from vedette.learn.tables.examples import read_table

    # Only the order of the times matters, so any zone will do.
    read_as = ReadOptions(time, tuple(ignore or ()), "UTC", date_order, decimal, None, sheet, encoding)
    table, notes = read_table(files, read_as, label)
    for note in notes:
        remark(note)
    modal = understanding.Modal.find(table.features, table.cells, modes)
    found = understanding.explain(table if label else modal.examples(table))
    if as_json:
        print_json({"rows": len(table.cells), "modes": modal.described, **structs.asdict(found)})
        return
    sections = {"Operating modes": list(map(str, modal.described)), "Rules": [*found.rules, found.verdict]}
    if found.needed:
        sections[f"Columns for {found.label}"] = [
            f"Needed: {', '.join(found.needed)}",
            *(f"Or else: {', '.join(others)}" for others in found.alternatives),
            f"Redundant: {', '.join(found.redundant) or 'none'}",
        ]
    print(printable("\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())))
