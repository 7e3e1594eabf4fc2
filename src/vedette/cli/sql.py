"""`vedette sql`."""

import sys
from contextlib import ExitStack
from itertools import islice
from typing import Annotated

import typer

from vedette.cli import cluster, offsite, reading
from vedette.cli.output import print_json, print_table, remark
from vedette.cli.serve import Data
from vedette.core.errors import InputError

ROWS_SHOWN = 1000


def sql(
    query: Annotated[
        str, typer.Argument(help="DuckDB's SQL, on the tables readings, series, states and alerts.")
    ],
    data: Data = None,
    url: Annotated[
        str | None,
        typer.Option("--from", metavar="URL", help="Ask an off-site backup, and not a data folder."),
    ] = None,
    key: offsite.Key = None,
    round_: offsite.RoundNumber = None,
    timezone: reading.Timezone = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every row as JSON.")] = False,
) -> None:
    """Query the stored history. The server may be running."""
    from vedette.core.zones import find_zone
    from vedette.store import site_tables, sql
    from vedette.store.folder import Folder
    from vedette.store.selects import write_csv
    from vedette.store.store import read_store

    zone = find_zone(timezone).key
    with ExitStack() as stack:
        if url is not None:
            backup = stack.enter_context(offsite.reading(url, key, round_))
            asking = sql.query(stack.enter_context(backup.stored_for(query, zone)), query, zone, as_json)
        elif key or round_:
            raise InputError("--key and --round are for an off-site backup. Give its address with --from.")
        elif cluster.is_meant(data):
            parts = site_tables.parts_of_others(*stack.enter_context(cluster.reaching_workers()), query, zone)
            asking = sql.query_parts(parts, query, zone, as_json)
        else:
            asking = sql.query(stack.enter_context(read_store(Folder(data))), query, zone, as_json)
        columns, rows = stack.enter_context(asking)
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
