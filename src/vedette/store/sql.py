"""The data folder as SQL tables, for DuckDB. docs/server.md lists their columns."""

import heapq
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

import duckdb
import msgspec
import numpy as np
import sqlalchemy as sa

from vedette.core.errors import InputError, LimitError, StoreError
from vedette.core.partitions import IDS_PER_PARTITION
from vedette.core.series import Series
from vedette.formats.parquet import Extent, Selection
from vedette.store import schema
from vedette.store.alerts import AlertLog
from vedette.store.budget import memory_bytes
from vedette.store.narrowing import needed_files
from vedette.store.ordering import by_series_and_time
from vedette.store.scratch import scratch_folder
from vedette.store.segments import Segment
from vedette.store.selects import Rows, Tables, renumbered, select
from vedette.store.store import Stored
from vedette.store.view import Shelf, View

OWN_BYTES = 200_000_000
"""The command takes this much before it runs a query."""
LEAST_BYTES = 64_000_000
THREAD_BYTES = 250_000_000
"""Each thread needs room of its own to group readings."""
MOST_OVERLAPS = 64
ROWS_AT_ONCE = 20_000

_TIME = "make_timestamptz({}::BIGINT // 1000)"
_COLUMN_TYPES = {
    "id": "{}::BIGINT",
    "series": "{}::BIGINT",
    "start_ns": "{}::BIGINT",
    "end_ns": "{}::BIGINT",
    "time": _TIME,
    "tags": "{}::JSON",
}


class Part(NamedTuple):
    """One partition's share of the tables. Its files stay for as long as it does."""

    partition: int
    series: list[tuple[int, Series]]
    view: View
    states: Iterable[tuple[Any, ...]]
    alerts: Iterable[tuple[Any, ...]]


def part_of(stored: Stored, sql: str, partition: int = 0) -> Part:
    large, view = large_tables_in(sql), stored.history.view
    alerts = [
        (one.finding.time_ns, one.source.device, one.source.metric, one.kind, one.state, one.summary)
        for one in (AlertLog(stored.database, stored.series).newest() if "alerts" in large else ())
    ]
    states = _states(stored) if "states" in large else ()
    return Part(partition, list(stored.series.live()), view, states, alerts)


def query(
    stored: Stored, sql: str, timezone: str, times_as_seconds: bool
) -> AbstractContextManager[tuple[Sequence[str], Rows]]:
    """Run a SELECT on one data folder."""
    return query_parts([part_of(stored, sql)], sql, timezone, times_as_seconds)


@contextmanager
def query_parts(
    parts: Sequence[Part], sql: str, timezone: str, times_as_seconds: bool
) -> Iterator[tuple[Sequence[str], Rows]]:
    """Run a SELECT of the data's owner, who may read other files with it too."""
    with _within_memory() as database:
        try:
            tables(parts, timezone).create(database)
            yield select(database, sql, times_as_seconds)
        except duckdb.OutOfMemoryException as error:
            raise LimitError(
                "The query needs more memory than it may take, or more room in the temporary folder. "
                f"Ask for less, or see to VEDETTE_MEMORY_MB and TMPDIR. {str(error).splitlines()[0]}"
            ) from error
        except duckdb.Error as error:
            raise InputError(str(error)) from error


def files_for(stored: Stored, sql: str, timezone: str) -> list[Segment]:
    """Return the history files that a query may need, without opening any."""
    return needed_of(list(stored.series.live()), stored.history.view.shelf.files, sql, timezone)


def needed_of(
    series: Iterable[tuple[int, Series]], files: Sequence[Segment], sql: str, timezone: str
) -> list[Segment]:
    shelf = Shelf(files)
    with _within_memory() as database:
        for statement, parameters in _series_and_zone(series, timezone):
            database.execute(statement, parameters)
        readings = needed_files(database, sql, "readings", shelf.segments)
        return readings + needed_files(database, sql, "rollups", shelf.rollups)


def large_tables_in(sql: str) -> list[str]:
    """States and alerts may be many, so their tables are filled only for a query that names them."""
    return [name for name in ("states", "alerts") if name in sql.lower()]


@contextmanager
def _within_memory() -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield an empty database that puts on the disk what doesn't fit in Vedette's share of the memory."""
    limit = max((memory_bytes() - OWN_BYTES) // 2, LEAST_BYTES)  # DuckDB takes more than it counts.
    config: dict[str, Any] = {
        "memory_limit": f"{limit}B",
        "threads": max(1, min(os.cpu_count() or 1, limit // THREAD_BYTES)),
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "enable_external_file_cache": False,
    }
    with ExitStack() as stack:
        with suppress(StoreError):  # Most queries need no disk, and are answered though it is full.
            config["temp_directory"] = str(stack.enter_context(scratch_folder(0)))
        yield stack.enter_context(duckdb.connect(config=config))


def tables(parts: Sequence[Part], timezone: str) -> Tables:
    """Return the tables for a query. Their files stay for as long as the caller keeps the parts."""
    series, strikes, readings, rollups, tails, files = [], [], [], [], {}, []
    for part in parts:
        first, view, name = part.partition * IDS_PER_PARTITION, part.view, f"tail_{part.partition}"
        series += [(first + id_, one) for id_, one in part.series]
        strikes += [(first + one.series, *one[1:4]) for one in view.strikes]
        readings.append(renumbered(_latest_values(view, f"FROM {name}"), part.partition))
        rollups.append(
            renumbered(_latest_values(view.of_rollups(), f"FROM {name} WHERE false"), part.partition)
        )
        tail = by_series_and_time(view.tail)
        tails[name] = {"series": tail.series, "time_ns": tail.times_ns, "value": tail.values}
        files += [str(path) for one in (view, view.of_rollups()) for path in one.paths(Selection())]
    states = heapq.merge(*(one.states for one in parts), key=itemgetter(0))
    statements = [
        *_series_and_zone(series, timezone),
        *_table("states", "time device name text", states),
        *_table("alerts", "time device metric kind state summary", chain(*(one.alerts for one in parts))),
        *_table("strikes", "series start_ns end_ns reason", strikes),
        _readings("readings", " UNION ALL ".join(readings)),
        _readings("rollups", " UNION ALL ".join(rollups)),
    ]
    return Tables(statements, tails, files)


def _series_and_zone(series: Iterable[tuple[int, Series]], timezone: str) -> list[tuple[str, list[str]]]:
    rows = [(id_, one.device, one.metric, dict(one.tags), one.unit) for id_, one in series]
    return [("SET TimeZone = ?", [timezone]), *_table("series", "id device metric tags unit", rows)]


def _states(stored: Stored) -> Iterator[tuple[Any, ...]]:
    row = schema.states.c
    query = sa.select(row.time_ns, row.device, row.name, row.text).order_by(row.time_ns)
    with stored.database.read() as connection:
        for some in connection.execute(query).partitions(ROWS_AT_ONCE):
            yield from map(tuple, some)


def _readings(name: str, rows: str) -> tuple[str, list[str]]:
    statement = f"""
        CREATE TEMP VIEW {name} AS
        SELECT {_TIME.format("time_ns")} AS time, device, metric, tags, unit, value, time_ns
        FROM ({rows}) AS kept JOIN series ON series.id = kept.series
        ANTI JOIN strikes ON strikes.series = kept.series AND time_ns BETWEEN start_ns AND end_ns
    """
    return statement, []


def _latest_values(view: View, tail: str) -> str:
    """Return SQL that gives each series and time once, with the value that was stored last.

    Grouping takes memory for every reading, so only those that may replace another are grouped. The rest
    stream past them.
    """
    later, periods = _overlaps(view)
    doubtful = " OR ".join(f"time_ns BETWEEN {start} AND {end}" for start, end in _few(periods)) or "false"
    paths = view.of(later).paths(Selection())
    ranked = f"SELECT *, {len(paths)} AS rank FROM ({tail})"
    if paths:
        ranked += f" UNION ALL {view.parquet.scan(paths, Selection(), numbered=True)}"
    rest = f"SELECT series, time_ns, value FROM ({ranked}) WHERE NOT ({doubtful})"
    if others := view.of(list(set(view.segments).difference(later))).paths(Selection()):
        rest += f" UNION ALL {view.parquet.scan(sorted(others), Selection())}"
    replacing = f"({ranked}) WHERE {doubtful}"
    return f"""
        FROM ({rest}) ANTI JOIN (FROM {replacing}) USING (series, time_ns) UNION ALL
        SELECT series, time_ns, arg_max(value, rank) FROM {replacing} GROUP BY ALL
    """


def _overlaps(view: View) -> tuple[list[Segment], list[tuple[int, int]]]:
    """Return the files that may repeat an earlier reading, and the periods in which they or the tail may."""
    boxes = [(one.first_ns, one.last_ns, one.first_series, one.last_series) for one in view.segments]
    if len(tail := view.tail):
        boxes.append((*Extent.of(tail)[1:], int(tail.series.min()), int(tail.series.max())))
    first, last, low, high = np.array(boxes, np.int64).reshape(-1, 4).T
    periods = {}
    for place, (first_ns, last_ns, lowest, highest) in enumerate(boxes):
        met = np.flatnonzero(
            ((last >= first_ns) & (first <= last_ns) & (high >= lowest) & (low <= highest))[:place]
        )
        if len(met):
            periods[place] = max(first_ns, int(first[met].min())), min(last_ns, int(last[met].max()))
    # A file of format 1 is not relied on to hold each reading once.
    periods |= {place: boxes[place][:2] for place, one in enumerate(view.segments) if one.checksum is None}
    return [one for place, one in enumerate(view.segments) if place in periods], list(periods.values())


def _few(periods: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return a few periods that cover all of these."""
    if not periods:
        return []
    starts, ends = np.array(sorted(periods), np.int64).T
    ends = np.maximum.accumulate(ends)
    gaps = starts[1:].astype(float) - ends[:-1]
    cuts = np.sort(np.argsort(-gaps)[: min(MOST_OVERLAPS - 1, int((gaps > 0).sum()))])
    return list(zip(starts[[0, *cuts + 1]].tolist(), ends[[*cuts, -1]].tolist(), strict=True))


def _table(name: str, columns: str, rows: Iterable[Sequence[Any]]) -> Iterator[tuple[str, list[str]]]:
    """Rows go as JSON texts, which DuckDB takes far quicker than objects, but in many times their size."""
    selected = ", ".join(
        f"{_COLUMN_TYPES.get(column, '{}').format(f'(row ->> {place})')} AS {column}"
        for place, column in enumerate(columns.split())
    )
    source, rest = f"SELECT {selected} FROM unnest(?::JSON::JSON[]) AS rows(row)", iter(rows)
    action = f"CREATE TEMP TABLE {name} AS"
    while True:
        some = list(islice(rest, ROWS_AT_ONCE))
        yield f"{action} {source}", [msgspec.json.encode(some).decode()]
        if len(some) < ROWS_AT_ONCE:
            return
        action = f"INSERT INTO {name}"
