"""Answers a SELECT from someone who may see the tables and nothing else, in a process of its own.

DuckDB's limit of memory leaves out what functions such as `repeat` make, and it can't interrupt them.
A process can be watched and ended, and a crash in it costs only the query.
"""

import glob
import io
import json
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import duckdb
import msgspec
import psutil

from vedette.core.errors import InputError, LimitError, VedetteError
from vedette.store.selects import Rows, Tables, select, write_csv

MOST_REPLY_MIB = 16
HEADROOM_MIB = 256
"""The process may take this much beyond what DuckDB counts: for Python, the newest readings and the reply."""

_WATCH_EVERY_S = 0.02
_REFUSED, _OVER_LIMIT = 64, 65
_TABLES = {"readings", "rollups", "series", "states", "alerts", "strikes"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_PRYING_FUNCTIONS = {"current_setting", "json_serialize_plan", "pg_get_viewdef", "write_log"}
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}


class Question(NamedTuple):
    sql: str
    tables: Tables
    as_csv: bool
    seconds: float
    memory_mib: int


def answer(question: Question, check: Callable[[], None]) -> bytes:
    """Return the rows as JSON or CSV. `check` is called all along, and ends the process by raising."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            with suppress(psutil.NoSuchProcess, BrokenPipeError):  # Its exit code will tell.
                process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", min(process.nice() + 5, 19)))
                pickle.dump(tuple(question), process.stdin)
            reply, complaint = _watched(process, question.memory_mib, check)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    if process.returncode:
        kind = {_REFUSED: InputError, _OVER_LIMIT: LimitError}.get(process.returncode)
        if kind is None:
            raise VedetteError(f"A query's process ended with {process.returncode}. {complaint.decode()}")
        raise kind(reply.decode())
    return reply


def _watched(process: psutil.Popen, memory_mib: int, check: Callable[[], None]) -> tuple[bytes, bytes]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            reply, complaint = process.communicate(timeout=_WATCH_EVERY_S)
            return reply, complaint
        check()
        with suppress(psutil.NoSuchProcess):
            if process.memory_info().rss > (memory_mib + HEADROOM_MIB) << 20:
                raise _out_of_memory(memory_mib)


def _out_of_memory(memory_mib: int) -> LimitError:
    return LimitError(f"The query needs more than the limit of {memory_mib} MiB.")


def _reply(question: Question) -> bytes:
    config: dict[str, Any] = {
        "memory_limit": f"{question.memory_mib}MiB",
        "threads": 1,
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_persistent_secrets": False,
        "enable_external_file_cache": False,
        "python_enable_replacements": False,
    }
    with duckdb.connect(config=config) as database:
        question.tables.create(database)
        # The server keeps the time. This limit is for a process that has outlived it.
        database.execute("SET max_execution_time = ?", [round(2000 * question.seconds)])
        database.execute("SET enable_progress_bar = false")
        files = question.tables.files  # DuckDB checks a file's pattern as well as its name.
        database.execute("SET allowed_paths = ?::TEXT[]", [[*files, *map(glob.escape, files)]])
        database.execute("SET enable_external_access = false")
        database.execute("SET lock_configuration = true")
        try:
            _vet(database, question.sql)
            return _encoded(*select(database, question.sql, not question.as_csv), question.as_csv)
        except duckdb.OutOfMemoryException as error:
            raise _out_of_memory(question.memory_mib) from error
        except duckdb.Error as error:
            raise InputError(str(error)[:2000]) from error


def _vet(database: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Refuse all but reading the tables. Locked or not, DuckDB may write to the files that it may read."""
    [(serialized,)] = database.execute("SELECT json_serialize_sql(?::TEXT)", [sql]).fetchall()
    try:
        parsed = json.loads(serialized)
    except RecursionError as error:
        raise InputError("The query is nested too deeply.") from error
    if parsed["error"] and parsed["error_type"] == "parser":
        raise InputError(f"The query can't be read: {parsed['error_message'][:2000]}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise InputError("Send one SELECT. No other statement is taken.")
    parts = list(parts_of(parsed))
    own = {entry["key"].lower() for part in parts for entry in part.get("cte_map", {}).get("map", ())}
    for part in parts:
        kind = str(part.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise InputError("Send one SELECT. No other statement is taken.")
        if kind == "BASE_TABLE" and part["table_name"].lower() not in _TABLES | own:
            raise InputError(f'There is no table "{part["table_name"]}". There are {_listed(_TABLES)}.')
        if kind == "TABLE_FUNCTION" and (name := _called(part["function"])) not in _TABLE_FUNCTIONS:
            raise InputError(f"{name}() can't be used here. Table functions are {_listed(_TABLE_FUNCTIONS)}.")
        if (name := _called(part)) in _PRYING_FUNCTIONS:
            raise InputError(f"{name}() can't be used here.")


def parts_of(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _called(part: dict[str, Any]) -> str:
    return str(part.get("function_name", "")).lower()


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _encoded(columns: Sequence[str], rows: Rows, as_csv: bool) -> bytes:
    reply = io.BytesIO()

    def within_limit() -> Rows:
        for row in rows:
            yield row
            if reply.tell() > MOST_REPLY_MIB << 20:
                raise LimitError(
                    f"The reply is larger than the limit of {MOST_REPLY_MIB} MiB. Ask for fewer rows."
                )

    if as_csv:
        text = io.TextIOWrapper(reply, "utf-8", newline="", write_through=True)
        write_csv(text, columns, within_limit())
        return reply.getvalue()
    for row in within_limit():
        reply.write(b"," + msgspec.json.encode(dict(zip(columns, row, strict=True))))
    return b"[%b]" % reply.getvalue()[1:]


def _main() -> int:
    try:
        sys.stdout.buffer.write(_reply(Question(*pickle.load(sys.stdin.buffer))))
    except (InputError, LimitError) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        return _OVER_LIMIT if isinstance(error, LimitError) else _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main())
