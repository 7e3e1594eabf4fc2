"""A private DuckDB, and the one way in which users' text enters its queries."""

import glob
import os
from pathlib import Path

import duckdb

Database = duckdb.DuckDBPyConnection
THREADS = min(4, os.cpu_count() or 1)
_MEMORY_MB, _SPARE_MB = 200, 50
_BUFFER_MB, _COLUMN_MB = 35, 0.6
"""Each thread holds a buffer of the file, and two blocks of every column."""


def connect(scratch: Path) -> Database:
    """Open a database that downloads nothing, and moves what outgrows its memory to `scratch`."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch),
            "threads": THREADS,
        }
    )
    database.execute("SET enable_progress_bar = false")
    # This optimizer takes half a minute over a query with 2,000 columns.
    database.execute("SET disabled_optimizers = 'common_subexpressions'")
    return database


def make_room(database: Database, columns: int) -> None:
    """Allow the least memory in which a table this wide can be loaded. The rest goes to disk."""
    thread_mb = _BUFFER_MB + _COLUMN_MB * columns
    threads = int(min(THREADS, max(1, _MEMORY_MB // thread_mb)))
    database.execute(f"SET threads = {threads}")
    database.execute(f"SET memory_limit = '{max(_MEMORY_MB, _SPARE_MB + threads * thread_mb):.0f}MB'")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def file_literal(path: Path) -> str:
    """DuckDB takes every file name as a pattern, and some relative ones as addresses."""
    return literal(glob.escape(str(path.absolute())))
