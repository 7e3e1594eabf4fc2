"""The data folder as SQL tables, for DuckDB. docs/server.md lists their columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import duckdb
import msgspec

from vedette.core.errors import InputError
from vedette.formats.parquet import Selection
from vedette.store import catalog
from vedette.store.alerts import AlertLog
from vedette.store.ordering import by_series_and_time
from vedette.store.store import Stored
from vedette.store.view import View

_TIME = "make_timestamptz({}::BIGINT // 1000)"
_COLUMN_TYPES = {
    "id": "{}::INTEGER",
    "series": "{}::INTEGER",
    "start_ns": "{}::BIGINT",
    "end_ns": "{}::BIGINT",
    "time": _TIME,
    "tags": "{}::JSON",
}


@contextmanager
def query(
    stored: Stored, sql: str, timezone: str, times_as_seconds: bool
) -> Iterator[tuple[Sequence[str], Iterator[tuple[Any, ...]]]]:
    """Run a SELECT, and yield the names of its columns and its rows. Any other statement is refused."""
    view, index = stored.history.view, stored.series
    series = [(id_, one.device, one.metric, dict(one.tags), one.unit) for id_, one in index.live()]
    states = [(one.time_ns, one.device, one.name, one.text) for one in catalog.state_changes(stored.database)]
    alerts = [
        (one.finding.time_ns, one.source.device, one.source.metric, one.kind, one.state, one.summary)
        for one in AlertLog(stored.database, index).newest()
    ]
    with view.parquet.cursor(tail=by_series_and_time(view.tail)) as cursor:
        cursor.execute("SET TimeZone = ?", [timezone])
        _add_table(cursor, "series", "id device metric tags unit", series)
        _add_table(cursor, "states", "time device name text", states)
        _add_table(cursor, "alerts", "time device metric kind state summary", alerts)
        _add_table(
            cursor, "strikes", "series start_ns end_ns reason", [strike[:4] for strike in view.strikes]
        )
        for name, rows in (
            ("readings", _latest_values(view, "FROM tail")),
            ("rollups", _latest_values(view.of_rollups(), "FROM tail WHERE false")),
        ):
            cursor.execute(f"""
                CREATE TEMP VIEW {name} AS
                SELECT {_TIME.format("time_ns")} AS time, device, metric, tags, unit, value, time_ns
                FROM ({rows}) AS kept JOIN series ON series.id = kept.series
                ANTI JOIN strikes ON strikes.series = kept.series AND time_ns BETWEEN start_ns AND end_ns
            """)
        try:
            names, types, *_ = zip(*cursor.execute("DESCRIBE FROM query(?)", [sql]).fetchall(), strict=True)
            columns = ", ".join(
                _plain(place, type_, times_as_seconds) for place, type_ in enumerate(types, 1)
            )
            cursor.execute(f"SELECT {columns} FROM query(?)", [sql])
            yield names, chain.from_iterable(iter(lambda: cursor.fetchmany(10_000), []))
        except duckdb.Error as error:
            raise InputError(str(error)) from error


def _latest_values(view: View, tail: str) -> str:
    """Return SQL that gives each series and time once, with the value that was stored last."""
    paths = view.paths(Selection())
    ranked = f"SELECT *, {len(paths)} AS rank FROM ({tail})"
    if paths:
        ranked += f" UNION ALL {view.parquet.scan(paths, Selection(), numbered=True)}"
    return f"SELECT series, time_ns, arg_max(value, rank) AS value FROM ({ranked}) GROUP BY ALL"


def _add_table(
    cursor: duckdb.DuckDBPyConnection, name: str, columns: str, rows: Sequence[Sequence[Any]]
) -> None:
    """Add a temporary table. Rows go as one JSON text, which DuckDB takes far quicker than objects."""
    selected = ", ".join(
        f"{_COLUMN_TYPES.get(column, '{}').format(f'(row ->> {place})')} AS {column}"
        for place, column in enumerate(columns.split())
    )
    cursor.execute(
        f"CREATE TEMP TABLE {name} AS SELECT {selected} FROM unnest(?::JSON::JSON[]) AS rows(row)",
        [msgspec.json.encode(rows).decode()],
    )


def _plain(place: int, type_: str, times_as_seconds: bool) -> str:
    """Return SQL for a column in which numbers stay numbers, and all else becomes text."""
    if times_as_seconds and type_.startswith(("TIMESTAMP", "DATE")):
        return f"epoch(#{place})"
    if type_.startswith("DECIMAL"):
        return f"#{place}::DOUBLE"
    return (
        f"#{place}" if type_.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE", "BOOLEAN")) else f"#{place}::TEXT"
    )
