"""SQLite, set up so that a commit that has returned survives a power cut."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vedette.core.errors import StoreError

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "secure_delete = OFF",  # Some builds overwrite what is deleted, which doubles the wear of trimming.
    f"journal_size_limit = {64 << 20}",
)


class Database:
    """Usable from any thread. Failures of the file or the disk are raised as StoreError."""

    def __init__(self, path: Path, page_bytes: int = 4096) -> None:
        """Large pages suit large rows, and make a small commit write more. A file keeps the size it has."""
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same permissions.
        url = sa.URL.create("sqlite", database=str(path))
        self._engine = sa.create_engine(
            url, connect_args={"timeout": 30}, max_overflow=-1, hide_parameters=True
        )
        sa.event.listen(self._engine, "connect", partial(_configure, page_bytes))
        # SQLite makes rival writers poll, with sleeps. Within this process they queue up instead.
        self._writing = threading.Lock()
        self._direct: sa.PoolProxiedConnection | None = None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A view of one moment, which holds up no writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def write_one(self, statement: str, parameters: Sequence[object]) -> None:
        """One statement as a transaction, for a fraction of what `write` costs."""
        with self._writing:
            try:
                self._direct = self._direct or self._engine.raw_connection()
                self._direct.cursor().execute(statement, parameters)
            except sqlite3.DatabaseError as error:
                raise StoreError(f"{self.path}: {error}") from error

    def shrink(self) -> None:
        """Give the space of deleted rows back to the file system."""
        with self._writing, self._engine.connect() as connection:
            connection.connection.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        if self._direct:
            self._direct.close()
            self._direct = None
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DatabaseError as error:
            raise StoreError(f"{self.path}: {error.orig}") from error


def execute_many(connection: sa.Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    """Plain SQL with `?` for its parameters, on a cluster's PostgreSQL too."""
    if rows:
        is_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql(statement if is_sqlite else statement.replace("?", "%s"), rows)


def _configure(page_bytes: int, connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # The driver would begin transactions late, and never for a read.
    # Only for a new file: auto_vacuum is a write, and reading must go on when the disk is full.
    is_new = connection.execute("PRAGMA page_count").fetchone() == (0,)
    layout = (f"page_size = {page_bytes}", "auto_vacuum = INCREMENTAL") if is_new else ()
    for pragma in (*layout, *_PRAGMAS):
        connection.execute(f"PRAGMA {pragma}")
