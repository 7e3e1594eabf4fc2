"""Runs people's own queries beside the event loop, within limits of time, memory and number."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

import duckdb
from fastapi import Request

from vedette.core.errors import BusyError, InputError, LimitError
from vedette.core.worker import thread_pool

SECONDS = 30.0
MEMORY_MIB = 512
AT_ONCE = 2
MOST_WAITING = 200
_INTERRUPT_EVERY_S = 0.02

Result = TypeVar("Result")


class Allowance:
    """What a query may use: a connection to a database that nothing else is using, until it is stopped."""

    def __init__(self) -> None:
        self.connection: duckdb.DuckDBPyConnection
        self._is_running = False
        self._is_stopped = False
        self._lock = threading.Lock()

    def check(self) -> None:
        """Raise if the query was stopped. DuckDB is interrupted, but long work in Python has to ask."""
        if self._is_stopped:
            raise duckdb.InterruptException

    def spend(self, connection: duckdb.DuckDBPyConnection, job: Callable[["Allowance"], Result]) -> Result:
        self.connection, self._is_running = connection, True
        try:
            self.check()
            return job(self)
        finally:
            with self._lock:
                self._is_running = False

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            if self._is_running:
                self.connection.interrupt()


class Queries:
    """The history's own DuckDB is never used, since a limit of memory holds for a whole database."""

    def __init__(self, seconds: float = SECONDS, memory_mib: int = MEMORY_MIB) -> None:
        self.seconds, self.memory_mib = seconds, memory_mib
        self._threads = thread_pool("query", AT_ONCE)
        self._of_thread = threading.local()
        self._under_way = 0

    async def run(self, request: Request, job: Callable[[Allowance], Result], fresh: bool = True) -> Result:
        """Return what the job does. It is stopped when time is up, or when the caller hangs up.

        The request's body must have been read. A `fresh` database is the job's to configure and to lock.
        A job that changes no settings can do without one, which saves some milliseconds.
        """
        if self._under_way >= AT_ONCE + MOST_WAITING:
            raise BusyError("Too many queries are waiting. Try again in a moment.")
        allowance = Allowance()
        started = self._threads.submit(self._work, allowance, job, fresh)
        work, hang_up = asyncio.wrap_future(started), asyncio.ensure_future(_hang_up(request))
        self._under_way += 1
        try:
            either: list[asyncio.Future[Any]] = [work, hang_up]
            await asyncio.wait(either, timeout=self.seconds, return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
            if hang_up.done():
                raise InputError("The caller hung up.")
            if not started.running():
                raise BusyError("Other queries took all the time. Try again in a moment.")
            raise LimitError(f"The query took longer than the limit of {self.seconds:g} seconds.")
        finally:
            self._under_way -= 1
            hang_up.cancel()
            work.cancel()
            started.cancel()
            # An interrupt that falls between two statements is lost, so it is repeated.
            while not started.done():
                allowance.stop()
                await asyncio.sleep(_INTERRUPT_EVERY_S)

    def _work(self, allowance: Allowance, job: Callable[[Allowance], Result], fresh: bool) -> Result:
        try:
            with self._open() if fresh else nullcontext(self._kept()) as database, database.cursor() as own:
                return allowance.spend(own, job)
        except duckdb.OutOfMemoryException as error:
            raise LimitError(f"The query needs more than the limit of {self.memory_mib} MiB.") from error

    def _kept(self) -> duckdb.DuckDBPyConnection:
        if not hasattr(self._of_thread, "database"):
            self._of_thread.database = self._open()
        database: duckdb.DuckDBPyConnection = self._of_thread.database
        return database

    def _open(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(
            config={
                "memory_limit": f"{self.memory_mib}MiB",
                "temp_directory": "",
                # Together, queries leave a core to the readings wherever there are more than two.
                "threads": max(1, ((os.cpu_count() or 1) - 1) // AT_ONCE),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
            }
        )


async def bounded(request: Request, job: Callable[[Allowance], Result], fresh: bool = True) -> Result:
    """Run a job as one of the application's queries."""
    queries: Queries = request.app.state.queries
    return await queries.run(request, job, fresh)


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
