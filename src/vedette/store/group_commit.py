"""Decides when records are committed, which of them together, and in which thread."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import groupby

from vedette.core.batch import Batch
from vedette.core.errors import BusyError, DiskError, StoreError
from vedette.core.records import Readings, Record
from vedette.core.worker import Worker
from vedette.store.broker_log import NO_CHANGES, Changes, Key

log = logging.getLogger(__name__)

Entry = tuple[int, Record]
"""A record and its position. Positions count up from 1."""

PATIENCE_S, SPARE_COMMITS = 0.8, 8
"""Patient records get a commit this often, and after a lull, so many more at once."""


def size(record: Record) -> int:
    return len(record.batch) if isinstance(record, Readings) else 0


class GroupCommit(ABC):
    """Stores records in order. Whatever is appended while one commit is being synced shares the next."""

    def __init__(self, position: int = 0) -> None:
        self.position = position
        self.waiting = 0
        """This many readings were appended and are not yet stored."""
        self.failure: str | None = None
        """Why a commit has failed. Whoever reports it clears it."""
        self._lock = threading.Lock()
        self._group: list[Record] = []
        self._changes: dict[Key, object] = {}
        self._owed: list[Record] = []
        self._complained_at = -1
        self._stored = _promise()
        self._wanted = self._closed = False
        self._leader: int | None = None
        """The thread that will see to the commit of what it appends."""
        self._led: Future[int] | None = None
        """The promise of the last group that was offered to such a thread."""
        self._committing = threading.Lock()
        self._took_s = math.inf
        self._hurried = threading.Event()
        self._ration_s = -math.inf
        """From when patient records may have a commit of their own."""
        self._writer = Worker("journal writer", self._commit_group, pause_s=60)
        self._writer.start()

    def append(self, *records: Record, patient: bool = False, changes: Changes = NO_CHANGES) -> Future[int]:
        """Return a future of a position at or after the records' once safe, or one that raises BusyError.

        With no records, it still commits changes to the series, and is done no sooner than earlier ones.
        Patient records spare the disk: they wait for others, for PATIENCE_S at most.
        `changes` of the broker's state share the records' row, and so cost no write of their own.
        """
        with self._lock:
            if self._closed:
                raise BusyError("The server is stopping.")
            self._group += records
            self._changes.update(changes)
            self.waiting += sum(map(size, records))
            was_wanted, self._wanted = self._wanted, True
            if self._leader != threading.get_ident():
                if not patient:
                    self._hurry()
                elif not was_wanted:
                    self._writer.wake()
            return self._stored

    @contextmanager
    def committing_here(self) -> Iterator[None]:
        """Commit what is appended at the end of the block, in this thread, if that is likely to be quick.

        Handing a small commit to the writer's thread and back costs more than making it on a fast disk.
        """
        self._led, self._leader = self._stored, threading.get_ident()
        try:
            yield
        finally:
            self._leader = None
            self._commit_if_quick()

    def append_eventually(self, event: Record) -> None:
        """Store an event and wait for that. If the disk refuses it, it leads the next commit."""
        try:
            self.append(event).result()
        except BusyError as error:
            if not isinstance(error.__cause__, DiskError):
                raise
            with self._lock:
                self._owed.append(event)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._hurried.set()
        self._writer.stop()
        self._commit_group()

    def _hurry(self) -> None:
        if not self._hurried.is_set():
            self._hurried.set()
            self._writer.wake()

    def _commit_group(self) -> None:
        if not self._wanted:
            return
        if not self._hurried.wait(max(self._ration_s - time.monotonic(), 0)):
            self._ration_s = max(self._ration_s, time.monotonic() - SPARE_COMMITS * PATIENCE_S) + PATIENCE_S
        with self._committing:
            self._commit_wanted()

    def _commit_if_quick(self) -> None:
        if self._is_quick() and self._committing.acquire(blocking=False):
            try:
                self._commit_wanted()
            finally:
                self._committing.release()
        else:
            with self._lock:
                if self._wanted:
                    self._hurry()

    def _commit_wanted(self) -> None:
        with self._lock:
            if not self._wanted:
                return
            if self._hurried.is_set() and not self._closed:
                self._hurried.clear()
            owed, group, stored = list(self._owed), self._group, self._stored
            self._group, self._stored, self._wanted = [], _promise(), False
            changes, self._changes, readings = self._changes, {}, self.waiting
        began_s, self._took_s = time.monotonic(), math.inf
        try:
            commit = self._commit_one_of_many if stored is self._led else self._commit
            commit(list(enumerate(merged(owed + group), self.position + 1)), changes)
            del self._owed[: len(owed)]
            self._took_s = time.monotonic() - began_s
            stored.set_result(self.position)
        except StoreError as error:
            if self._complained_at != self.position:  # Not again until something has been stored.
                log.error("Readings can't be stored: %s", error)
            self.failure = error.cause if isinstance(error, DiskError) else str(error)
            self._complained_at = self.position
            stored.set_exception(refusal(error))
        except Exception as error:
            stored.set_exception(error)
            raise
        finally:
            with self._lock:
                self.waiting -= readings

    def _is_quick(self) -> bool:
        """Say whether the next commit is likely to be over in a moment."""
        return False

    def _commit_one_of_many(self, new: list[Entry], changes: Changes) -> None:
        """Commit what a busy sender brought, whose next write will follow at once."""
        self._commit(new, changes)

    @abstractmethod
    def _commit(self, new: list[Entry], changes: Changes) -> None:
        """Return once these are safe."""


def refusal(error: StoreError) -> BusyError:
    """Return what a client is told of a failed write, which names no path on the server."""
    cause = f": {error.cause}" if isinstance(error, DiskError) else "; its log has the cause"
    busy = BusyError(f"The server can't write to its disk{cause}.")
    busy.__cause__ = error
    return busy


def _promise() -> Future[int]:
    """Return a future that can't be cancelled, since many writers wait on it."""
    future: Future[int] = Future()
    future.set_running_or_notify_cancel()
    return future


def merged(records: list[Record]) -> list[Record]:
    """Join neighbouring live readings, so that many small messages cost what one large one does."""
    return records if len(records) == 1 else list(_merging(records))


def _merging(records: list[Record]) -> Iterator[Record]:
    for live, run in groupby(
        records, lambda record: isinstance(record, Readings) and bool(record.arrived_ns)
    ):
        if not live:
            yield from run
            continue
        parts = [record for record in run if isinstance(record, Readings)]
        states = tuple(state for part in parts for state in part.states)
        yield Readings(Batch.join([part.batch for part in parts]), states, parts[-1].arrived_ns)
