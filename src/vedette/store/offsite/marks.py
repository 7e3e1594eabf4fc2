"""Tells which ranges of a table's rows have changed, without reading the rows.

While a backup is set up, triggers give each range a new random mark whenever any program writes to it. The
marks commit with the rows, so they are right after a kill, and at whichever moment they are read.
"""

from collections.abc import Iterator
from hashlib import sha256

import sqlalchemy as sa

from vedette.core.errors import BusyError
from vedette.store import schema, snapshots
from vedette.store.database import Database

MARKS = "offsite_marks"
SCHEMA = "sqlite_master"
STATEMENTS = f"""
    SELECT sql FROM {SCHEMA} WHERE sql NOT NULL AND name NOT GLOB '{MARKS}*' AND name NOT GLOB 'sqlite_*'
    ORDER BY type != 'table', name
"""
"""This selects the statements that make a database, without its marks."""

_USUAL_ROWS = 256
_ROWS = {"states": 2048, "journal": 128, "blocks": 128, "parts": 16}
_BUSY = {
    "journal": "count(*) || ' ' || count(broker_position) || ' ' || max(position) || ' ' || max(written_ns)",
    "last_states": "hex(randomblob(8))",
}
"""Most commits write to these, and a trigger would make each write a further page. Neither grows for good."""


def rows_a_chunk(table: str) -> int:
    return _ROWS.get(table, _USUAL_ROWS)


def within_chunk(table: str, number: int | str) -> str:
    """Return SQL for the condition that a row is in a chunk."""
    rows = rows_a_chunk(table)
    return f"rowid BETWEEN ({number}) * {rows} AND ({number}) * {rows} + {rows - 1}"


def start_marking(catalog: Database) -> None:
    """Begin, or begin again after a migration or a VACUUM, which may drop triggers and renumber rows."""
    with catalog.read() as connection:
        if _is_marking(connection):
            return
    with catalog.write() as connection:
        _drop(connection)
        run = connection.exec_driver_sql
        run(f"CREATE TABLE {MARKS} (name TEXT, chunk INT, mark INT, PRIMARY KEY (name, chunk)) WITHOUT ROWID")
        for table in set(_tables(connection)).difference(_BUSY):
            for statement in _marking(table):
                run(statement)
        run(f"INSERT INTO {MARKS} VALUES ('{SCHEMA}', 0, ?)", (_version(connection),))


def stop_marking(catalog: Database) -> None:
    with catalog.read() as connection:
        if not sa.inspect(connection).has_table(MARKS):
            return
    with catalog.write() as connection:
        _drop(connection)


def marks_of(connection: sa.Connection, is_catalog: bool) -> Iterator[tuple[str, dict[int, str]]]:
    """Yield each table of a database, with the mark of each of its chunks that has rows."""
    if is_catalog and not _is_marking(connection):
        raise BusyError("The catalog's tables changed as the round began.")
    # A migration changes rows without a trace in the marks that are worked out, so those begin with this.
    shape = _shape(connection)
    yield SCHEMA, {0: shape}
    for table in _tables(connection):
        chunks = f'FROM "{table}" GROUP BY 1'
        if not is_catalog:
            mark = f"'{shape} {snapshots.saved_position(connection)} ' || sum(checksum)"
            query = f"SELECT rowid / {rows_a_chunk(table)}, {mark} {chunks}"
        elif table in _BUSY:
            query = f"SELECT rowid / {rows_a_chunk(table)}, '{shape} ' || {_BUSY[table]} {chunks}"
        else:
            query = f"SELECT chunk, hex(mark) FROM {MARKS} WHERE name = '{table}'"
        yield table, dict(map(tuple, connection.exec_driver_sql(query)))


def _marking(table: str) -> Iterator[str]:
    """Yield the statements that mark a table's chunks now and from now on, without a pass over its rows."""
    rows = rows_a_chunk(table)

    def mark(number: str, source: str = "") -> str:
        has_rows = f'EXISTS (SELECT 1 FROM "{table}" WHERE {within_chunk(table, number)})'
        return f"INSERT INTO {MARKS} SELECT '{table}', {number}, random() {source} WHERE {has_rows}"

    lowest, highest = (f'(SELECT {end}(rowid) FROM "{table}") / {rows}' for end in ("min", "max"))
    numbers = f"SELECT {lowest} UNION ALL SELECT n + 1 FROM numbers WHERE n < {highest}"
    yield f"WITH RECURSIVE numbers (n) AS ({numbers}) {mark('n', 'FROM numbers')}"
    for event, versions in {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}.items():
        steps = "".join(
            f"DELETE FROM {MARKS} WHERE name = '{table}' AND chunk = {number}; {mark(number)}; "
            for number in (f"{version}.rowid / {rows}" for version in versions)
        )
        yield f'CREATE TRIGGER "{MARKS} {event} {table}" AFTER {event} ON "{table}" BEGIN {steps} END'


def _is_marking(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table(MARKS):
        return False
    since = connection.exec_driver_sql(f"SELECT mark FROM {MARKS} WHERE name = '{SCHEMA}'").scalar()
    return bool(since == _version(connection))


def _shape(connection: sa.Connection) -> str:
    """Return a digest of the schema. SQLite's version of it won't do: a restored folder counts anew."""
    statements = connection.exec_driver_sql(STATEMENTS).scalars()
    return sha256(";".join([schema.REVISION, *statements]).encode()).hexdigest()[:16]


def _version(connection: sa.Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA schema_version").scalar_one())


def _tables(connection: sa.Connection) -> list[str]:
    return [name for name in sa.inspect(connection).get_table_names() if name != MARKS]


def _drop(connection: sa.Connection) -> None:
    query = f"SELECT type, name FROM {SCHEMA} WHERE name GLOB '{MARKS}*' ORDER BY type DESC"
    for kind, name in connection.exec_driver_sql(query).all():
        connection.exec_driver_sql(f'DROP {kind} "{name}"')
