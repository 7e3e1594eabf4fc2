"""PostgreSQL in the place of SQLite, and the fence around a partition."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import StrDumperUnknown
from sqlalchemy.ext.compiler import compiles

from vedette.cluster.tables import COMMON, schema_of
from vedette.core.errors import BusyError, InputError
from vedette.store.database import Database, FencedError

_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    # A process that freezes within a transaction must not hold the others up for good.
    "options": "-c idle_in_transaction_session_timeout=10s -c lock_timeout=15s",
}
_ENTER = "SELECT set_config('search_path', %s, true)"
_ENTER_FENCED = f"{_ENTER} FROM {COMMON}.leases WHERE partition = %s AND token = %s"


class LostError(FencedError, BusyError):
    """This process is done with the partition. Whoever takes it next starts from what is stored."""


def storable(text: str) -> str:
    """Replace each NUL, which PostgreSQL's texts can't hold."""
    return text.replace("\0", "\ufffd")


def connect(url: str, name: str) -> sa.Engine:
    try:
        given = _OPTIONS | conninfo_to_dict(url) | {"application_name": name}
    except psycopg.ProgrammingError:  # Its message would repeat the password.
        raise InputError("--postgres takes an address like postgresql://user:password@host/name.") from None
    engine = sa.create_engine(
        "postgresql+psycopg://", connect_args=given, pool_pre_ping=True, max_overflow=-1, hide_parameters=True
    )
    sa.event.listen(engine, "connect", lambda opened, _: opened.adapters.register_dumper(str, _Text))
    return engine


class Schema(Database):
    """The common schema, or a partition's as a front end sees it. Failures are raised as BusyError."""

    def __init__(self, engine: sa.Engine, path: Path, partition: int | None = None) -> None:
        self.path = path
        self._engine = engine
        self._reading = engine.execution_options(isolation_level="REPEATABLE READ")
        self._search_path = COMMON if partition is None else f"{schema_of(partition)}, {COMMON}"

    def read(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return self._within(writes=False)

    def write(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return self._within(writes=True)

    def read_one(self, query: str) -> object:
        with self.read() as connection:
            return connection.exec_driver_sql(query).scalar()

    def shrink(self) -> None:
        """Do nothing, since PostgreSQL reclaims space by itself."""

    def close(self) -> None:
        """Do nothing, since the connections are shared by all schemas."""

    @contextmanager
    def _within(self, writes: bool) -> Iterator[sa.Connection]:
        try:
            with (self._engine if writes else self._reading).begin() as connection:
                self._enter(connection, writes)
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            is_own_fault = isinstance(error, sa.exc.DataError | sa.exc.ProgrammingError)
            raise self._failure(f"PostgreSQL: {cause}", is_grave=writes or not is_own_fault) from error

    def _enter(self, connection: sa.Connection, writes: bool) -> None:
        connection.exec_driver_sql(_ENTER, (self._search_path,))

    def _failure(self, cause: str, is_grave: bool) -> BusyError:
        return BusyError(cause)


class Leased(Schema):
    """A partition's schema as its worker has it. Every transaction checks the fencing token.

    A write locks the lease, so it ends before the next worker begins. One that fails may have been
    committed all the same, so the first failure is final.
    """

    is_fenced = True

    def __init__(self, engine: sa.Engine, path: Path, partition: int, token: int) -> None:
        super().__init__(engine, path, partition)
        self.partition, self.token = partition, token
        self.lost: str | None = None
        self._writing = threading.Lock()

    def lose(self, cause: str) -> LostError:
        self.lost = self.lost or cause
        return LostError(f"Partition {self.partition} is changing hands. {self.lost}")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing, super().write() as connection:  # One at a time, as with SQLite.
            yield connection

    def _enter(self, connection: sa.Connection, writes: bool) -> None:
        statement = _ENTER_FENCED + " FOR SHARE" * writes
        given = self._search_path, self.partition, self.token
        if self.lost or not connection.exec_driver_sql(statement, given).first():
            raise self.lose("Its lease has gone to another worker.")

    def _failure(self, cause: str, is_grave: bool) -> BusyError:
        return self.lose(cause) if is_grave else BusyError(cause)


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        return super().dump(storable(obj))


@compiles(sa.Integer, "postgresql")
def _as_wide_as_in_sqlite(*_: Any, **__: Any) -> str:
    return "BIGINT"
