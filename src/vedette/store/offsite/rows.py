"""A table's rows as the contents of parts, and back."""

from collections.abc import Iterator

import msgspec
import sqlalchemy as sa

from vedette.store.offsite.marks import SCHEMA, STATEMENTS, within_chunk

PART_BYTES = 1 << 16
"""Rows are cut into parts of about this size, so of a chunk that grows only the last part is sent again."""


def contents_of(connection: sa.Connection, table: str, number: int) -> Iterator[bytes]:
    """Yield a chunk's rows, each with its rowid first. Those of the schema are its statements."""
    if table == SCHEMA:
        query = STATEMENTS
    else:
        query = f'SELECT rowid, * FROM "{table}" WHERE {within_chunk(table, number)} ORDER BY rowid'
    rows, size = [], 0
    for row in connection.exec_driver_sql(query):
        rows.append(msgspec.Raw(encoded := msgspec.msgpack.encode(tuple(row))))
        if (size := size + len(encoded)) >= PART_BYTES:
            yield msgspec.msgpack.encode(rows)
            rows, size = [], 0
    if rows:
        yield msgspec.msgpack.encode(rows)


def put_content(connection: sa.Connection, table: str, content: bytes) -> None:
    rows = msgspec.msgpack.decode(content, type=list[tuple[object, ...]])
    if table == SCHEMA:
        for (statement,) in rows:
            connection.exec_driver_sql(str(statement))
        return
    names = connection.exec_driver_sql("SELECT name FROM pragma_table_info(?)", (table,)).scalars()
    columns = ["rowid", *(f'"{name}"' for name in names)]
    places = ", ".join("?" * len(columns))
    connection.exec_driver_sql(f'INSERT INTO "{table}" ({", ".join(columns)}) VALUES ({places})', rows)
