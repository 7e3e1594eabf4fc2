"""How a backup keeps the workers from deleting what it has yet to copy. A hold ends with its connection."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

import sqlalchemy as sa

from vedette.core.errors import BusyError
from vedette.store.database import Database


class Hold(IntEnum):
    """Each is the key of an advisory lock."""

    FILES = 0x7665_6465_7474_6501
    STREAMS = 0x7665_6465_7474_6502


def is_held(database: Database, hold: Hold) -> bool:
    """Ask after the commit that gives something up: a backup that begins later doesn't need it."""
    query = sa.text(
        "SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid "
        "WHERE datname = current_database() AND locktype = 'advisory' AND objsubid = 1 "
        "AND (classid::bigint << 32 | objid::bigint) = :key"
    )
    with database.read() as connection:
        return bool(connection.scalar(query, {"key": hold.value}))


@contextmanager
def holding(engine: sa.Engine, hold: Hold) -> Iterator[Callable[[], None]]:
    """Yield a function that raises BusyError unless the hold has lasted."""

    def run(statement: str) -> None:
        with _told():
            connection.exec_driver_sql(statement)

    with _told():
        connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    with connection:
        connection.detach()
        run(f"SELECT pg_advisory_lock_shared({hold.value})")
        yield lambda: run("SELECT 1")


@contextmanager
def _told() -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise BusyError("The connection to PostgreSQL broke off. Try again.") from error
