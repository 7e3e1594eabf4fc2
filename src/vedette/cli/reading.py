"""The options of every command that reads table files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, xlsx, JSON Lines or Parquet. Several are one history.")
]
Time = Annotated[str | None, typer.Option(metavar="COL", help="The column of times, if it isn't found.")]
DeviceColumn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL", help="A column that tells devices apart, or none if no column does. May be repeated."
    ),
]
UnitColumn = Annotated[
    str | None, typer.Option(metavar="COL", help="The column of units, if it isn't found.")
]
KeepLast = Annotated[
    bool, typer.Option("--keep-last", help="Where readings of a series share a time, store the last one.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="A column to leave out. May be repeated.")
]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The site's time zone, like Europe/Berlin. [default: local]"),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option(help="The order of day, month and year, if the dates leave doubt."),
]
Decimal = Annotated[
    Literal[".", ","] | None, typer.Option(help="The decimal mark, if the numbers leave doubt.")
]
Every = Annotated[
    str | None,
    typer.Option(metavar="SPAN", help="The time between rows that have none, like 10s. [default: 5m]"),
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet of a workbook. [default: the largest]")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text's encoding, if accents come out wrong.")
]
