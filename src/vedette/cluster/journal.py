"""A partition's journal: a stream that front ends add to, and that its worker follows."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import sqlalchemy as sa

from vedette.cluster import messages
from vedette.cluster.postgres import Leased, LostError
from vedette.cluster.series import SharedSeries
from vedette.cluster.streams import Streams
from vedette.core.batch import Batch
from vedette.core.errors import BusyError, StoreError
from vedette.core.records import Readings, Record
from vedette.core.worker import Worker
from vedette.store import catalog, codec, history, journal, schema, snapshots
from vedette.store.journal import Entry, Journal, Listener

Result = TypeVar("Result")

FETCHED_AT_ONCE = 32
GATHER_S = 0.1
"""Having caught up, the follower lets messages gather: many cost little more to fetch than one."""
PATIENCE_S = 15.0
"""Longer than NATS takes to elect a leader."""
OFFSET = "stream offset"
"""In `meta`: a position is this plus a sequence number. Earlier ones are those of a folder that was moved."""

_row = schema.journal.c


class StreamJournal(Journal):
    """A worker's own events are rows in the catalog, where the fence guards them.

    The stream gives each its position, by an empty message. One that has no row stands for nothing.
    """

    def __init__(
        self,
        database: Leased,
        series: SharedSeries,
        keep: Listener,
        clock: Callable[[], int],
        streams: Streams,
    ) -> None:
        self._leased, self._shared, self._streams = database, series, streams
        self._partition = database.partition
        self._following = threading.RLock()
        self._follower = Worker("journal follower", self._follow_on, pause_s=0.5)
        with database.read() as connection:
            self._offset = int(schema.meta_value(connection, OFFSET) or 0)
            archived = journal.position_of(connection, history.CONSUMER)
            learned = journal.position_of(connection, snapshots.CONSUMER)
        [state] = self._patiently(lambda: streams.states([self._partition]))
        self._trimmed = self._offset + max(state.first_seq - 1, 0)
        self._newest = self._offset + state.last_seq
        if not self._trimmed <= archived <= self._newest or learned > self._newest:
            raise StoreError(
                f"The stream of partition {self._partition} doesn't fit its catalog. Has NATS lost its "
                "storage, or was PostgreSQL restored from a backup?"
            )
        super().__init__(database, series, keep, clock)
        self.position = self.counted = archived
        """`counted` is the position up to which the listeners have been told."""
        try:
            if state.last_seq:
                self.written_ns = self._patiently(lambda: self._fetch(self._newest - 1, 1))[0].written_ns
            self._reach(self._newest)
        except BaseException:
            self.close()
            raise

    @property
    def sequence(self) -> int:
        return self.counted - self._offset

    @contextmanager
    def following(self) -> Iterator[None]:
        """Take up what front ends add, as it comes. Otherwise that waits for the next `append`."""

        def told(sequence: int) -> None:
            self._newest = max(self._newest, self._offset + sequence)
            self._follower.wake()

        self._streams.listen(self._partition, told)
        self._follower.start()
        try:
            yield
        finally:
            self._follower.stop()

    def readings_after(self, position: int) -> int:
        return sum(journal.size(record) for _, record in self._stored_after(position))

    def trim(self, *consumers: str) -> None:
        with self._database.read() as connection:
            passed = min(self.position - 1, *(journal.position_of(connection, one) for one in consumers))
        if passed > self._trimmed:
            super().trim(*consumers)
            self._trimmed = passed
            with suppress(BusyError):  # The next one will make up for it.
                self._streams.purge(self._partition, passed - self._offset)

    def close(self) -> None:
        with suppress(LostError):
            super().close()

    def _stored_after(self, position: int) -> Generator[Entry, None, None]:
        if position < (trimmed := self._trimmed):
            yield from self._rows(_row.position > position, _row.position <= trimmed).items()
            position = trimmed
        while count := min(self.position - position, FETCHED_AT_ONCE):
            fetched = self._patiently(lambda: self._fetch(position, count))  # noqa: B023
            yield from self._entries(position, fetched)
            position += len(fetched)

    def _commit(self, new: list[Entry]) -> None:
        with self._following:
            for _, record in new:
                self._reach(self._add(record))

    def _add(self, record: Record) -> int:
        with self._database.read():
            pass  # Whoever has lost the partition leaves its stream alone too.
        now_ns = self._clock()
        is_event = not isinstance(record, Readings)
        bodies = (
            messages.carrying(record, now_ns)
            if isinstance(record, Readings)
            else [messages.Message(now_ns).encode()]
        )
        position = self._offset + self._patiently(lambda: self._streams.publish({self._partition: bodies}))[0]
        if is_event:
            row = position, now_ns, type(record).__name__, codec.VERSION, 0, codec.encode(record)
            with self._database.write() as connection:
                connection.execute(sa.insert(schema.journal).values(row))
        return position

    def _reach(self, position: int) -> None:
        while count := min(max(position - self.position, 0), FETCHED_AT_ONCE):
            self._take(self._patiently(lambda: self._fetch(self.position, count)))

    def _follow_on(self) -> bool:
        with self._following:
            known = self._newest - self.position
            try:
                fetched = self._fetch(self.position, min(max(known, 1), FETCHED_AT_ONCE))
            except BusyError:
                fetched = []
            if fetched:
                self._take(fetched)
        if known > 0 and len(fetched) == known:
            time.sleep(GATHER_S)
        elif known > 0 and not fetched:
            time.sleep(0.01)  # That replica is a moment behind.
        return len(fetched) != max(known, 0) or self._newest > self.position

    def _take(self, fetched: list[messages.Message]) -> None:
        new = self._entries(self.position, fetched)
        readings = [record for _, record in new if isinstance(record, Readings)]
        states = [state for one in readings for state in one.states]
        describes = any(message.describes for message in fetched)
        highest = max((one.batch.series.max() for one in readings if one.batch), default=-1)
        if states or describes or highest >= len(self._shared):
            self._shared.refresh(describes)
        if states:
            with self._database.write() as connection:
                catalog.add_states(connection, states)
        self.written_ns = max(self.written_ns, fetched[-1].written_ns)
        self._announce(new)
        self.counted = self.position

    def _fetch(self, after: int, count: int) -> list[messages.Message]:
        bodies = self._streams.fetch(self._partition, after + 1 - self._offset, count)
        return list(map(messages.decode, bodies))

    def _entries(self, after: int, fetched: list[messages.Message]) -> list[Entry]:
        placed = dict(enumerate(fetched, after + 1))
        empty = [position for position, message in placed.items() if not message.body]
        events = self._rows(_row.position.in_(empty)) if empty else {}
        return [
            (
                position,
                codec.decode(Readings.__name__, message.version, message.body)
                if message.body
                else events.get(position, Readings(Batch.empty())),
            )
            for position, message in placed.items()
        ]

    def _rows(self, *which: sa.ColumnElement[bool]) -> dict[int, Record]:
        with self._database.read() as connection:
            rows = connection.execute(sa.select(schema.journal).where(*which).order_by(_row.position))
            return {row.position: codec.decode(row.kind, row.version, row.body) for row in rows}

    def _patiently(self, attempt: Callable[[], list[Result]]) -> list[Result]:
        """Its first result that is not empty. If there is none for long, the partition is given up."""
        deadline_s, cause = time.monotonic() + PATIENCE_S, "A message is missing from its stream."
        while time.monotonic() < deadline_s and not self._leased.lost:
            try:
                if found := attempt():
                    return found
                time.sleep(0.01)
            except BusyError as error:
                cause = str(error)
                time.sleep(0.2)
        raise self._leased.lose(cause)
