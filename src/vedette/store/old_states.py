"""Deletes old changes of state. One goes once the next is old too, so what held at the cut is known."""

import sqlalchemy as sa

from vedette.store import schema
from vedette.store.database import Database, execute_many

ROW_BYTES = 40
"""A change takes about this much in the catalog, besides its text and its names, which are there twice."""
AT_ONCE = 5000
"""The journal has to wait while these are deleted."""

_row = schema.states.c
_KEY = _row.device, _row.name, _row.time_ns
_SIZE = ROW_BYTES + sa.func.length(_row.text) + 2 * (sa.func.length(_row.device) + sa.func.length(_row.name))
_DELETE = "DELETE FROM states WHERE device = ? AND name = ? AND time_ns = ?"


def size(database: Database) -> int:
    """Return about how many bytes the states take."""
    with database.read() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(_SIZE))) or 0)


def expire(database: Database, keep_ns: int) -> None:
    """Delete the states that had given way to another by this time."""
    later = schema.states.alias().c
    is_over = sa.exists().where(
        later.device == _row.device,
        later.name == _row.name,
        later.time_ns > _row.time_ns,
        later.time_ns <= keep_ns,
    )
    query = first = sa.select(*_KEY).where(_row.time_ns < keep_ns, is_over).order_by(*_KEY).limit(AT_ONCE)
    while True:
        with database.read() as connection:
            keys = [tuple(key) for key in connection.execute(query)]
        if not keys:
            return
        with database.write() as connection:
            execute_many(connection, _DELETE, keys)
        query = first.where(sa.tuple_(*_KEY) > keys[-1])


def shed(database: Database, excess: int) -> None:
    """Delete about that many bytes of the states that ended first."""
    ended = sa.func.lead(_row.time_ns).over(partition_by=_KEY[:2], order_by=_row.time_ns)
    spans = sa.select(ended.label("end_ns"), _SIZE.label("size")).subquery().c
    before = sa.func.sum(spans.size).over(order_by=spans.end_ns, rows=(None, 0)) - spans.size
    freed = sa.select(spans.end_ns, before.label("before")).where(spans.end_ns.is_not(None)).subquery().c
    with database.read() as connection:
        keep_ns = connection.scalar(sa.select(sa.func.max(freed.end_ns)).where(freed.before < excess))
    if keep_ns is not None:
        expire(database, keep_ns)
