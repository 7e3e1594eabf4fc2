"""The ordered log of records. A record is stored once its commit has been synced, and not before."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from vedette.core.batch import Batch
from vedette.core.errors import BusyError, DiskError, StoreError
from vedette.core.events import Events
from vedette.core.records import Readings, Record
from vedette.core.series_index import SeriesIndex
from vedette.core.worker import Worker
from vedette.store import broker_log, catalog, codec, schema
from vedette.store.broker_log import NO_CHANGES, Changes, Key
from vedette.store.database import Database
from vedette.store.line_fields import put_fields

log = logging.getLogger(__name__)

Entry = tuple[int, Record]
"""A record and its position. Positions count up from 1."""
Listener = Callable[[list[Entry]], None]

FORWARDER = "centre"
"""This consumer counts only while it has a position."""

READINGS_AT_ONCE = 1 << 19
PATIENCE_S, SPARE_COMMITS = 0.8, 8
"""Patient records get a commit this often, and after a lull, so many more at once."""

_row = schema.journal.c
_INSERT = (
    "INSERT INTO journal (position, written_ns, kind, version, readings, body, broker_position, broker_body) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
)
_RECORDS = sa.select(_row.position, _row.kind, _row.version, _row.body)  # Every format has these columns.
_AFTER = _RECORDS.where(_row.position > sa.bindparam("after")).order_by(_row.position)


class Committed(NamedTuple):
    """Entries are on disk, and not yet acknowledged. Handlers must be quick."""

    entries: list[Entry]


def size(record: Record) -> int:
    return len(record.batch) if isinstance(record, Readings) else 0


def _weight(record: Record) -> int:
    """Return what it costs to hold and to handle, in readings."""
    return size(record) + 100


def entries(
    connection: sa.Connection, after: int, lasting_only: bool = False
) -> Generator[Entry, None, None]:
    query = _AFTER.where(schema.IS_LASTING) if lasting_only else _AFTER
    with connection.execute(query, {"after": after}) as rows:
        for row in rows:
            yield row.position, codec.decode(row.kind, row.version, row.body)


def position_of(connection: sa.Connection, consumer: str) -> int:
    table = schema.positions.c
    return connection.scalar(sa.select(table.position).where(table.consumer == consumer)) or 0


def save_position(connection: sa.Connection, consumer: str, position: int) -> None:
    schema.put(connection, schema.positions, consumer=consumer, position=position)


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
            if not (patient or self._hurried.is_set()):
                self._hurried.set()
            if not self._wanted:
                self._wanted = True
                self._writer.wake()
            return self._stored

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

    def _commit_group(self) -> None:
        if not self._wanted:
            return
        if not self._hurried.wait(max(self._ration_s - time.monotonic(), 0)):
            self._ration_s = max(self._ration_s, time.monotonic() - SPARE_COMMITS * PATIENCE_S) + PATIENCE_S
        with self._lock:
            if not self._closed:
                self._hurried.clear()
            owed, group, stored = list(self._owed), self._group, self._stored
            self._group, self._stored, self._wanted = [], _promise(), False
            changes, self._changes = self._changes, {}
        try:
            self._commit(list(enumerate(_merged(owed + group), self.position + 1)), changes)
            del self._owed[: len(owed)]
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
                self.waiting -= sum(map(size, group))

    @abstractmethod
    def _commit(self, new: list[Entry], changes: Changes) -> None:
        """Return once these are safe."""


class Journal(GroupCommit):
    def __init__(
        self,
        database: Database,
        series: SeriesIndex,
        keep: Listener,
        events: Events,
        clock: Callable[[], int],
    ) -> None:
        """`keep` gets each commit before `read` gives it to anyone."""
        self._keep = keep
        self._events = events
        self._clock = clock
        self._database = database
        self._series = series
        with database.read() as connection:
            newest = sa.select(_row.position, _row.written_ns).order_by(_row.position.desc()).limit(1)
            last = connection.execute(newest).first()
            self._broker_position = broker_log.last_position(connection)
        self.written_ns: int = last.written_ns if last else 0
        self._unread: deque[Entry] = deque()
        """The newest entries, so that a reader that keeps up needs no query."""
        self._unread_weight = 0
        super().__init__(last.position if last else 0)

    def read(self, after: int) -> list[Entry]:
        """Return the next entries, about READINGS_AT_ONCE readings' worth."""
        with self._lock:
            until = self.position
            if self._unread and self._unread[0][0] <= after + 1:
                unread, self._unread, self._unread_weight = self._unread, deque(), 0
                return [entry for entry in unread if entry[0] > after]
        found: list[Entry] = []
        if after < until:
            weight = 0
            with closing(self._stored_after(after)) as stored:
                for position, record in stored:
                    found.append((position, record))
                    weight += _weight(record)
                    if weight >= READINGS_AT_ONCE or position >= until:
                        break
        return found

    def lasting(self) -> list[Entry]:
        with self._database.read() as connection:
            return list(entries(connection, 0, lasting_only=True))

    def readings_after(self, position: int) -> int:
        with self._database.read() as connection:
            return (
                connection.scalar(sa.select(sa.func.sum(_row.readings)).where(_row.position > position)) or 0
            )

    def trim(self, *consumers: str) -> None:
        """Drop what all these consumers are past. The newest row stays, for its position and time."""
        with self._database.write() as connection:
            passed = min(self.position - 1, *(position_of(connection, consumer) for consumer in consumers))
            held = schema.positions.c
            forwarded = connection.scalar(sa.select(held.position).where(held.consumer == FORWARDER))
            passed = passed if forwarded is None else min(passed, forwarded)
            dropped = sa.and_(_row.position <= passed, sa.text(f"NOT ({schema.IS_LASTING.text})"))
            broker_log.take_over(connection, dropped)
            connection.execute(sa.delete(schema.journal).where(dropped))
        with self._lock:
            self._unread, self._unread_weight = deque(), 0

    def _stored_after(self, position: int) -> Generator[Entry, None, None]:
        with self._database.read() as connection:
            yield from entries(connection, position)

    def _commit(self, new: list[Entry], changes: Changes) -> None:
        now_ns = self._clock()
        rider = self._rider(changes)
        rows = [
            (position, now_ns, type(record).__name__, codec.VERSION, size(record), codec.encode(record))
            + (rider if rider and position == new[-1][0] else (None, None))
            for position, record in new
        ]
        states = [state for _, record in new if isinstance(record, Readings) for state in record.states]
        with self._series.saving() as changed, self._series.fields.saving() as fields:
            if len(rows) == 1 and not (changed or states or fields):
                self._database.write_one(_INSERT, rows[0])
            else:
                with self._database.write() as connection:
                    catalog.put_series(connection, changed)
                    catalog.add_states(connection, states)
                    put_fields(connection, fields)
                    if not rows:
                        if rider:
                            broker_log.append(connection, rider)
                        return
                    connection.exec_driver_sql(_INSERT, rows)
        self.written_ns = now_ns
        self._announce(new)

    def _rider(self, changes: Changes) -> broker_log.Row | None:
        if not changes:
            return None
        self._broker_position += 1
        return broker_log.Row(self._broker_position, broker_log.pack(changes))

    def _announce(self, new: list[Entry]) -> None:
        try:
            self._keep(new)
        finally:
            self._publish(new)
        self._events.publish(Committed(new))

    def _publish(self, new: list[Entry]) -> None:
        with self._lock:
            self.position = new[-1][0]
            self._unread += new
            self._unread_weight += sum(_weight(record) for _, record in new)
            while self._unread_weight > READINGS_AT_ONCE:
                self._unread_weight -= _weight(self._unread.popleft()[1])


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


def _merged(records: list[Record]) -> Iterator[Record]:
    """Join neighbouring live readings, so that many small messages cost what one large one does."""
    for live, run in groupby(
        records, lambda record: isinstance(record, Readings) and bool(record.arrived_ns)
    ):
        if not live:
            yield from run
            continue
        parts = [record for record in run if isinstance(record, Readings)]
        states = tuple(state for part in parts for state in part.states)
        yield Readings(Batch.join([part.batch for part in parts]), states, parts[-1].arrived_ns)
