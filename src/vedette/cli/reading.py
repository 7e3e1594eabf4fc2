"""The options of every command that reads table files."""

from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[Path], typer.Argument(help="CSV, TSV, xlsx, JSON Lines or Parquet. Several are one history.")
]
Time = Annotated[str | None, typer.Option(metavar="COL", help="The column of times, if it isn't found.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="A column to leave out. May be repeated.")
]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The site's time zone, like Europe/Berlin. [default: local]"),
]
