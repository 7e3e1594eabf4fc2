"""Since when nothing has been watched. An import or a failed start is journaled, but ends no downtime."""

import sqlalchemy as sa

from vedette.store import schema
from vedette.store.database import Database

_NAME = "down since"


def begin_downtime(database: Database, since_ns: int) -> int:
    """Unless one has begun already. Gives its beginning, which is 0 if there has never been a server."""
    with database.write() as connection:
        since_ns = int(schema.meta_value(connection, _NAME) or since_ns)
        schema.put(connection, schema.meta, name=_NAME, value=b"%d" % since_ns)
    return since_ns


def end_downtime(database: Database) -> None:
    with database.write() as connection:
        connection.execute(sa.delete(schema.meta).where(schema.meta.c.name == _NAME))
