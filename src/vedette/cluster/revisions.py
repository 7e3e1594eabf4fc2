"""A counter that rises with a change, and a way to wait until every process has taken the change up."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa

from vedette.cluster.tables import COMMON
from vedette.core.errors import BusyError
from vedette.core.worker import Worker
from vedette.store import schema
from vedette.store.database import Database

log = logging.getLogger(__name__)

LOOK_EVERY_S = 0.2
GIVEN_UP_S = 20
"""PostgreSQL ends the session of a follower that has not looked for so long, and with it its lock."""

_CURRENT = f"SELECT value FROM {COMMON}.meta WHERE name = %s"
_IMPATIENT = "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = 'idle_session_timeout'"
_BEHIND = sa.text(
    "SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid "
    "WHERE datname = current_database() AND locktype = 'advisory' AND objsubid = 2 "
    "AND classid::bigint = :key AND objid::bigint < :revision"
)


class Revision:
    """Each follower holds a shared lock on the revision that it has. One that dies thus holds nobody up."""

    def __init__(self, engine: sa.Engine, common: Database, name: str) -> None:
        self._engine, self._common, self._name = engine, common, name
        self._key = zlib.crc32(name.encode()) >> 1
        self._session: psycopg.Connection[Any] | None = None
        self._held, self._confirmed_s = -1, -float(GIVEN_UP_S)

    @property
    def is_current(self) -> bool:
        """Return whether this process has looked so lately that no change can have gone ahead without it."""
        return time.monotonic() - self._confirmed_s < GIVEN_UP_S / 2

    def read(self, connection: sa.Connection) -> int:
        return int(schema.meta_value(connection, self._name) or 0)

    def advance(self, connection: sa.Connection) -> int:
        """Raise the revision within a transaction that no other change overlaps, and return it."""
        revision = self.read(connection) + 1
        schema.put(connection, schema.meta, name=self._name, value=b"%d" % revision)
        return revision

    def wait_for(self, revision: int) -> None:
        """Return once every live follower has that revision, or has had ample time to take it up."""
        deadline_s = time.monotonic() + 2 * GIVEN_UP_S
        while time.monotonic() < deadline_s:
            with self._common.read() as connection:
                if not connection.scalar(_BEHIND, {"key": self._key, "revision": revision}):
                    return
            time.sleep(LOOK_EVERY_S / 4)
        log.warning("A process has not taken up %s %d yet.", self._name, revision)

    @contextmanager
    def following(self, take_up: Callable[[], object]) -> Iterator[None]:
        """Call `take_up` now, and then from a thread after each change."""
        self._look(take_up)
        try:
            with Worker(f"follower of the {self._name}", lambda: self._look(take_up), LOOK_EVERY_S):
                yield
        finally:
            self._disconnect()

    def _look(self, take_up: Callable[[], object]) -> None:
        looked_s = time.monotonic()
        try:
            session = self._session or self._connect()
            row = session.execute(_CURRENT, [self._name]).fetchone()
            if (revision := int(row[0]) if row else 0) != self._held:
                take_up()
                session.execute("SELECT pg_advisory_lock_shared(%s::int, %s::int)", [self._key, revision])
                session.execute(
                    "SELECT pg_advisory_unlock_shared(%s::int, %s::int)", [self._key, max(self._held, 0)]
                )
                self._held = revision
            self._confirmed_s = looked_s
        except BusyError:
            pass  # Requests meet the same trouble, and report it.
        except (psycopg.Error, sa.exc.DBAPIError):
            self._disconnect()

    def _connect(self) -> psycopg.Connection[Any]:
        pooled = self._engine.raw_connection()
        session = pooled.driver_connection
        assert isinstance(session, psycopg.Connection)
        pooled.detach()
        self._session, self._held, session.autocommit = session, -1, True
        session.execute(_IMPATIENT, [f"{GIVEN_UP_S}s"])
        session.execute("SELECT pg_advisory_lock_shared(%s::int, 0)", [self._key])
        return session

    def _disconnect(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
