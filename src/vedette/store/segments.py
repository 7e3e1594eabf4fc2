"""The catalog's list of history files.

A file is listed before it is written, as retired, and goes live in the commit that makes it count. So a
crash leaves no file that the catalog doesn't know, and nothing is deleted merely for being unknown.
"""

from typing import NamedTuple

import sqlalchemy as sa

from vedette.store import schema

_row = schema.segments.c


class Segment(NamedTuple):
    name: str
    position: int
    """The last journal position that it covers."""
    readings: int
    first_ns: int
    last_ns: int


def live_segments(connection: sa.Connection) -> list[Segment]:
    query = sa.select(*(_row[field] for field in Segment._fields)).where(_row.retired_ns.is_(None))
    return [Segment(*row) for row in connection.execute(query.order_by(_row.position))]


def put_segment(connection: sa.Connection, segment: Segment, retired_ns: int | None) -> None:
    schema.put(connection, schema.segments, **segment._asdict(), retired_ns=retired_ns)


def retired_before(connection: sa.Connection, time_ns: int) -> list[str]:
    return list(connection.scalars(sa.select(_row.name).where(_row.retired_ns < time_ns)))


def forget_segments(connection: sa.Connection, names: list[str]) -> None:
    connection.execute(sa.delete(schema.segments).where(_row.name.in_(names)))
