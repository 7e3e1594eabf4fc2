"""A person's SELECT in DuckDB. It imports little, since the server starts a process for each one."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TextIO

import duckdb

from vedette.core.partitions import IDS_PER_PARTITION
from vedette.formats.export import spreadsheet_text

Rows = Iterator[tuple[Any, ...]]


class Tables(NamedTuple):
    """Says how to make the tables in an empty database."""

    statements: Sequence[tuple[str, Sequence[str]]]
    """Each comes with its parameters."""
    tails: Mapping[str, Mapping[str, Any]]
    """These are the columns of the readings that are in no file yet, by the name of their table."""
    files: Sequence[str]

    def create(self, cursor: duckdb.DuckDBPyConnection) -> None:
        for name, columns in self.tails.items():
            cursor.register(name, columns)
        for statement, parameters in self.statements:
            cursor.execute(statement, parameters)


def renumbered(rows: str, partition: int) -> str:
    """Return SQL for one partition's readings, with the site's ids of their series."""
    ids = (
        f"SELECT * REPLACE (series::BIGINT + {partition * IDS_PER_PARTITION} AS series) " if partition else ""
    )
    return f"{ids}FROM ({rows})"


def select(cursor: duckdb.DuckDBPyConnection, sql: str, times_as_seconds: bool) -> tuple[Sequence[str], Rows]:
    """Run a SELECT, and return the names of its columns and its rows. Any other statement is refused."""
    names, types, *_ = zip(*cursor.execute("DESCRIBE FROM query(?)", [sql]).fetchall(), strict=True)
    columns = ", ".join(_plain(place, type_, times_as_seconds) for place, type_ in enumerate(types, 1))
    cursor.execute(f"SELECT {columns} FROM query(?)", [sql])
    return names, chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(chain([columns], cells))


def _plain(place: int, type_: str, times_as_seconds: bool) -> str:
    """Return SQL for a column in which numbers stay numbers, and all else becomes text."""
    if times_as_seconds and type_.startswith(("TIMESTAMP", "DATE")) and not type_.endswith("]"):
        return f"epoch(#{place})"
    if type_.startswith("DECIMAL") and not type_.endswith("]"):
        return f"#{place}::DOUBLE"
    return (
        f"#{place}" if type_.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE", "BOOLEAN")) else f"#{place}::TEXT"
    )
