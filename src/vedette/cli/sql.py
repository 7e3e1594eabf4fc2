"""`vedette sql`."""

import sys
from itertools import islice
from typing import Annotated

import typer

from vedette.cli import reading
from vedette.cli.output import print_json, print_table, remark
from vedette.cli.serve import Data

ROWS_SHOWN = 1000


def sql(
    query: Annotated[
        str, typer.Argument(help="DuckDB's SQL, on the tables readings, series, states and alerts.")
    ],
    data: Data = None,
    timezone: reading.Timezone = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every row as JSON.")] = False,
) -> None:
    """Query the stored history. The server may be running."""
    from vedette.core.zones import find_zone
    from vedette.store import sql
    from vedette.store.folder import Folder
    from vedette.store.selects import write_csv
    from vedette.store.store import read_store

    with (
        read_store(Folder(data)) as stored,
        sql.query(stored, query, find_zone(timezone).key, as_json) as (columns, rows),
    ):
        if as_json:
            print_json([dict(zip(columns, row, strict=True)) for row in rows])
        elif as_csv:
            write_csv(sys.stdout, columns, rows)
        else:
            print_table(
                columns,
                [["" if cell is None else str(cell) for cell in row] for row in islice(rows, ROWS_SHOWN)],
            )
            if next(rows, None) is not None:
                remark(f"These are the first {ROWS_SHOWN:,} rows. --csv prints them all.")
