"""SQLite, set up so that a commit that has returned survives a power cut."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from vedette.core.errors import DiskError, StoreError, VedetteError
from vedette.core.files import why_unwritable

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "secure_delete = OFF",  # Some builds overwrite what is deleted, which doubles the wear of trimming.
    "recursive_triggers = ON",  # Otherwise no trigger hears of a row that OR REPLACE deletes.
    f"journal_size_limit = {64 << 20}",
)
_OF_THE_DISK = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY}
_VALUES = re.compile(r"VALUES (\([?, ]+\))")
_ROWS_AT_ONCE = 64
_LOCK_WAIT_S = 30


class FencedError(VedetteError):
    """Another process may be in charge now. A cluster's catalog raises it, and then no command is sent."""


class Database:
    """An SQLite file that any thread may use. Failures of the file or the disk are raised as StoreError.

    Even to read, SQLite makes an index of the write-ahead log in a file. Where the disk has no room for that,
    each read makes its own index in memory, and writes fail, until there is room again.
    """

    is_fenced = False
    """Whether another process may take the catalog over at any moment, so that only a write can tell."""

    def __init__(self, path: Path, page_bytes: int = 4096, as_guest: bool = False) -> None:
        """Large pages suit large rows, and make a small commit write more. A file keeps the size it has.

        A guest only reads, and leaves the file and its log as they are, even after a kill.
        """
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same permissions.
        url = sa.URL.create("sqlite", database=str(path))
        # On closing, a connection that may write folds the log in. One that may not leaves a new log behind.
        if as_guest and path.with_name(f"{path.name}-wal").exists():
            url = url.set(database=path.absolute().as_uri(), query={"mode": "ro", "uri": "true"})
        self._engine = sa.create_engine(
            url, connect_args={"timeout": _LOCK_WAIT_S}, max_overflow=-1, hide_parameters=True
        )
        sa.event.listen(self._engine, "connect", partial(_configure, page_bytes))
        # SQLite makes rival writers poll, with sleeps. Within this process they queue up instead.
        self._writing = threading.Lock()
        self._writer: sa.Connection | None = None
        self._read_only = sa.create_engine(
            url, creator=partial(_connect_read_only, path), poolclass=sa.NullPool, hide_parameters=True
        )
        self._reading_one = threading.Lock()
        self._reader: sa.PoolProxiedConnection | None = None
        self._opening = threading.Lock()
        self._is_open = False
        self._read_only_users = 0
        self._cause = ""

    def is_free(self) -> bool:
        """Say, without waiting, whether a write could begin now. Another program may hold the file too."""
        if self.is_fenced or not self._is_open or not self._writing.acquire(blocking=False):
            return False
        try:
            driver = self._connect_to_write()[1]
            try:
                driver.executescript("PRAGMA busy_timeout = 0; BEGIN IMMEDIATE; ROLLBACK")
            finally:
                driver.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_S * 1000}")
        except (StoreError, sqlite3.DatabaseError):
            return False
        finally:
            self._writing.release()
        return True

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection that sees one moment and holds up no writer."""
        with self._engine_to_read() as engine, self._transaction(engine) as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing:
            connection, driver = self._connect_to_write()
            try:
                with connection.begin():
                    driver.execute("BEGIN IMMEDIATE")
                    yield connection
            except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
                raise explained(getattr(error, "orig", error), self.path) from error
            finally:
                if not connection.invalidated:
                    driver.rollback()  # A commit that failed may have left its transaction open.

    def read_one(self, query: str) -> object:
        """Return a query's first value, for a fraction of what `read` costs."""
        if not self._is_open:
            with self.read() as connection:
                return connection.exec_driver_sql(query).scalar()
        with self._reading_one:
            try:
                self._reader = self._reader or self._engine.raw_connection()
                return self._reader.cursor().execute(query).fetchall()[0][0]
            except sqlite3.DatabaseError as error:
                raise explained(error, self.path) from error

    def write_one(self, statement: str, parameters: Sequence[object]) -> None:
        """Run one statement as a transaction, for a fraction of what `write` costs."""
        with self._writing:
            try:
                self._connect_to_write()[1].execute(statement, parameters)
            except sqlite3.DatabaseError as error:
                raise explained(error, self.path) from error

    def shrink(self) -> None:
        """Give the space of deleted rows back to the file system."""
        with self._writing, self._engine_to_write().connect() as connection:
            try:
                connection.connection.executescript("PRAGMA incremental_vacuum")
            except sqlite3.DatabaseError as error:
                raise explained(error, self.path) from error

    def close(self) -> None:
        for kept in (self._writer, self._reader):
            if kept:
                kept.close()
        self._writer = self._reader = None
        self._engine.dispose()
        self._is_open = False

    def _connect_to_write(self) -> tuple[sa.Connection, sqlite3.Connection]:
        """Writers take turns on one connection, since the pool costs more than a small write does."""
        try:
            self._writer = self._writer or self._engine_to_write().connect()
            return self._writer, cast(sqlite3.Connection, self._writer.connection.dbapi_connection)
        except sa.exc.DatabaseError as error:
            raise explained(error.orig, self.path) from error

    def _engine_to_write(self) -> sa.Engine:
        if not self._is_open:
            with self._opening:
                if not self._open():
                    raise DiskError(self.path, self._cause)
        return self._engine

    @contextmanager
    def _engine_to_read(self) -> Iterator[sa.Engine]:
        with self._opening:
            if not (is_open := self._open()):
                self._read_only_users += 1
        try:
            yield self._engine if is_open else self._read_only
        finally:
            if not is_open:
                with self._opening:
                    self._read_only_users -= 1

    def _open(self) -> bool:
        """Say whether the index is on the disk. The pool's first connection keeps it there from then on."""
        # A process's connections share the index's file, so one made beside a read-only one can't write.
        if not (self._is_open or self._read_only_users):
            try:
                self._engine.connect().close()
                self._is_open = True
            except sa.exc.DatabaseError as error:
                if not isinstance(failure := explained(error.orig, self.path), DiskError):
                    raise failure from error
                self._cause = failure.cause
        return self._is_open

    @contextmanager
    def _transaction(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        try:
            with engine.begin() as connection:
                connection.exec_driver_sql("BEGIN")
                yield connection
        except sa.exc.DatabaseError as error:
            raise explained(error.orig, self.path) from error


def explained(error: BaseException | None, path: Path) -> StoreError:
    """Return SQLite's failure as a DiskError if the disk is the cause."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits tell which call failed.
    cause = why_unwritable(path.parent) if code in _OF_THE_DISK else None
    if cause or code == sqlite3.SQLITE_FULL:
        return DiskError(path, cause or "the disk is full")
    return StoreError(f"{path}: {error}")


def execute_many(connection: sa.Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    """Run plain SQL for each row, with `?` for its parameters, on a cluster's PostgreSQL too."""
    if connection.dialect.name != "sqlite":
        statement = statement.replace("?", "%s")
    elif len(rows) >= _ROWS_AT_ONCE and (values := _VALUES.search(statement)):
        # The driver lets go of the GIL for each statement, and getting it back costs more than a row does.
        starts = range(0, len(rows) - _ROWS_AT_ONCE + 1, _ROWS_AT_ONCE)
        connection.exec_driver_sql(
            statement.replace(values[1], ", ".join([values[1]] * _ROWS_AT_ONCE)),
            [tuple(chain.from_iterable(rows[start : start + _ROWS_AT_ONCE])) for start in starts],
        )
        rows = rows[len(starts) * _ROWS_AT_ONCE :]
    if rows:
        connection.exec_driver_sql(statement, rows)


def _configure(page_bytes: int, connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and never for a read.
    try:
        # Only for a new file: auto_vacuum is a write, and reading must go on when the disk is full.
        is_new = connection.execute("PRAGMA page_count").fetchone() == (0,)
        layout = (f"page_size = {page_bytes}", "auto_vacuum = INCREMENTAL") if is_new else ()
        for pragma in (*layout, *_PRAGMAS):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise


def _connect_read_only(path: Path) -> sqlite3.Connection:
    """Connect read-only. Unlike `immutable`, this sees what a kill left in the log, and other writers."""
    address = f"{path.absolute().as_uri()}?mode=ro&readonly_shm=1"
    return sqlite3.connect(
        address, uri=True, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
    )
