"""A partition's journal: a stream that front ends add to, and that its worker follows."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
import sqlalchemy as sa
from msgspec import structs

from vedette.cluster import messages, virtual
from vedette.cluster.holds import Hold, is_held
from vedette.cluster.numbering import Numbering
from vedette.cluster.postgres import Leased, LostError
from vedette.cluster.series import SharedSeries
from vedette.cluster.streams import NatsStreams, StoredMessage
from vedette.core.batch import Batch, State
from vedette.core.errors import BusyError, StoreError
from vedette.core.events import Events
from vedette.core.records import Readings, Record
from vedette.core.worker import Worker
from vedette.store import alerts, catalog, codec, history, journal, schema, snapshots
from vedette.store.broker_log import NO_CHANGES, Changes
from vedette.store.group_commit import Entry, size
from vedette.store.journal import Journal, Listener

log = logging.getLogger(__name__)

Result = TypeVar("Result")

FETCHED_AT_ONCE = 32
GATHER_S = 0.1
"""Having caught up, the follower lets messages gather: many cost little more to fetch than one."""
PATIENCE_S = 15.0
"""Longer than NATS takes to elect a leader."""
OFFSET = "stream offset"
"""In `meta`: the last position of a folder that was moved in."""
NUMBERING = "stream numbering"
_NOTHING = StoredMessage(messages.StreamMessage(0).encode(), 0)

_row = schema.journal.c


class StreamJournal(Journal):
    """A worker's own events are rows in the catalog, where the fence guards them.

    The stream gives each its position, by an empty message. One that has no row stands for nothing.
    Before it trusts a sequence number, it checks that the stream still has the last message that was taken.
    """

    def __init__(
        self,
        database: Leased,
        series: SharedSeries,
        keep: Listener,
        events: Events,
        clock: Callable[[], int],
        streams: NatsStreams,
    ) -> None:
        self._leased, self._shared, self._streams = database, series, streams
        self._partition = database.partition
        self._following = threading.RLock()
        self._follower = Worker("journal follower", self._follow_on, pause_s=0.5)
        with database.read() as connection:
            self._numbering = load_numbering(connection)
            archived = journal.position_of(connection, history.CONSUMER)
        super().__init__(database, series, keep, events, clock)
        self.position = self.counted = archived
        """`counted` is the position up to which `Committed` has been published."""
        self._newest = 0
        """The highest sequence number that has been heard of."""
        try:
            [self._trimmed] = self._patiently(self._open)
            if self._trimmed > archived:
                raise StoreError(
                    f"The stream of partition {self._partition} is ahead of its catalog. "
                    "Was PostgreSQL restored from a backup?"
                )
            self._reach(max(self._numbering.taken, self._numbering.position(self._newest)))
        except BaseException:
            self.close()
            raise

    @property
    def sequence(self) -> int:
        return self._numbering.sequence(self.counted)

    @property
    def lost_ns(self) -> int:
        """Return when NATS was last found to have lost messages, or 0."""
        return self._numbering.lost_ns

    @contextmanager
    def following(self) -> Iterator[None]:
        """Take up what front ends add, as it comes. Otherwise that waits for the next `append`."""

        def told(sequence: int) -> None:
            self._newest = max(self._newest, sequence)
            self._follower.wake()

        self._streams.listen(self._partition, told)
        self._follower.start()
        try:
            yield
        finally:
            self._follower.stop()

    def append(self, *records: Record, patient: bool = False, changes: Changes = NO_CHANGES) -> Future[int]:
        """A reading can only be of one of this partition's series, but a state names its device itself."""
        for state in (state for one in records if isinstance(one, Readings) for state in one.states):
            self.check_state(state)
            self._shared.host(state.device)
        return super().append(*records, patient=patient, changes=changes)

    def check_state(self, state: State) -> None:
        messages.check_state(state)

    def readings_after(self, position: int) -> int:
        return sum(size(record) for _, record in self._stored_after(position))

    def trim(self, *consumers: str) -> None:
        with self._database.read() as connection:
            passed = min(self.position - 1, *(journal.position_of(connection, one) for one in consumers))
            if (held := virtual.saved_position(connection)) is not None:
                passed = min(passed, held)
        if passed > self._trimmed and not is_held(self._database, Hold.STREAMS):
            super().trim(*consumers)
            self._trimmed = passed
            with suppress(BusyError), self._following:  # The next one will make up for it.
                self._mend()
                if (sequence := self._numbering.sequence(passed)) > 0:
                    self._streams.purge(self._partition, sequence)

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

    def _commit(self, new: list[Entry], changes: Changes) -> None:
        """A cluster has no broker of its own, and so no `changes`."""
        self._shared.save_descriptions()
        with self._following:
            for _, record in new:
                self._reach(self._add(record))

    def _commit_one_of_many(self, new: list[Entry], changes: Changes) -> None:
        """A stream's messages can't say that they continue each other."""
        self._commit(new, changes)

    def _add(self, record: Record) -> int:
        with self._database.read():
            pass  # Whoever has lost the partition leaves its stream alone too.
        now_ns = self._clock()
        is_event = not isinstance(record, Readings)
        bodies = (
            messages.carrying(record, now_ns)
            if isinstance(record, Readings)
            else [messages.StreamMessage(now_ns).encode()]
        )
        [sequence] = self._patiently(lambda: self._streams.publish({self._partition: bodies}))
        self._patiently(lambda: [self._mend()])
        if (position := self._numbering.position(sequence)) <= self.position:
            raise self._leased.lose("NATS has given a sequence number twice.")
        if is_event:
            row = position, now_ns, type(record).__name__, codec.VERSION, 0, codec.encode(record), None, None
            with self._database.write() as connection:
                # A worker that never took its own event may have left a row here, whose message was lost.
                schema.put(connection, schema.journal, **dict(zip(_row.keys(), row, strict=True)))
        return position

    def _reach(self, position: int) -> None:
        while count := min(max(position - self.position, 0), FETCHED_AT_ONCE):
            self._take(self._patiently(lambda: self._fetch(self.position, count)))

    def _follow_on(self) -> bool:
        with self._following:
            known, fetched = self._newest - self.sequence, list[StoredMessage]()
            with suppress(BusyError):
                fetched = self._fetch(self.position, min(max(known, 1), FETCHED_AT_ONCE))
                if known > 0 and not fetched:
                    self._check_newest()
            if fetched:
                self._take(fetched)
        if known > 0 and len(fetched) == known:
            time.sleep(GATHER_S)
        elif known > 0 and not fetched:
            time.sleep(0.01)  # That replica is a moment behind.
        return len(fetched) != max(known, 0) or self._newest > self.sequence

    def _take(self, stored: list[StoredMessage]) -> None:
        new, fetched = self._entries(self.position, stored), [messages.decode(one.body) for one in stored]
        readings = [record for _, record in new if isinstance(record, Readings)]
        states = [state for one in readings for state in one.states]
        describes = any(message.describes for message in fetched)
        highest = max((one.batch.series.max() for one in readings if one.batch), default=-1)
        if states or describes or highest >= len(self._shared):
            self._shared.refresh(describes)
        numbering = self._numbering
        if new[-1][0] >= numbering.taken and stored[-1].stored_ns:
            numbering = structs.replace(numbering, taken=new[-1][0], stored_ns=stored[-1].stored_ns)
        if states or numbering != self._numbering:  # Before anything else can store one of these positions.
            self._save(numbering, states)
        self.written_ns = max(self.written_ns, fetched[-1].written_ns)
        self._announce(new)
        self.counted = self.position

    def _open(self) -> list[int]:
        """Open the stream, and return the position up to which it has been purged."""
        self._mend()
        [state] = self._streams.states([self._partition])
        self._newest = state.last_seq
        for last in self._streams.fetch(self._partition, state.last_seq, min(state.messages, 1)):
            self.written_ns = messages.decode(last.body).written_ns
        return [self._numbering.position(max(state.first_seq - 1, 0))]

    def _fetch(self, after: int, count: int) -> list[StoredMessage]:
        """Fetch messages, or none if it has just turned out that their numbers are now others'."""
        with self._following:
            count, has_messages = self._numbering.stretch(after, count)
            if not has_messages:
                return [_NOTHING] * count
            fetched = self._streams.fetch(self._partition, self._numbering.sequence(after + 1), count)
            return [] if self._mend() else fetched

    def _mend(self) -> bool:
        """If NATS has lost messages that were taken, number on from there. Return whether it has."""
        numbering, partition = self._numbering, self._partition
        if not (last := numbering.sequence(numbering.taken)):
            return False
        found = self._streams.fetch(partition, last, 1)
        if found and numbering.stored_ns in (0, found[0].stored_ns):
            return False
        [state] = self._streams.states([partition])
        purged = max(state.first_seq - 1, 0)
        if last <= purged:
            return False  # Only a worker purges, and it checks first.
        if not found and last <= state.last_seq:
            raise BusyError("A message is missing from its stream.")  # That replica is a moment behind.
        # If a clock has gone back, times can't tell old from new. Then all is taken again, and none skipped.
        kept = purged if found and found[0].stored_ns < numbering.stored_ns else min(last, state.last_seq)
        stored_ns = 0
        while kept > purged and not stored_ns:
            count = min(kept - purged, FETCHED_AT_ONCE)
            if len(found := self._streams.fetch(partition, kept - count + 1, count)) < count:
                raise BusyError("A message is missing from its stream.")
            old = [one.stored_ns for one in found if one.stored_ns <= numbering.stored_ns]
            kept, stored_ns = kept - count + len(old), max(old, default=0)
        log.error("NATS has lost the messages of partition %d after number %d.", partition, kept)
        self._save(numbering.after_loss(kept, stored_ns, self._clock()))
        self._newest = state.last_seq
        return True

    def _check_newest(self) -> None:
        """Messages that were heard of may have been lost before they were taken."""
        heard = self._newest
        if (last := self._streams.states([self._partition])[0].last_seq) < heard:
            self._save(structs.replace(self._numbering, lost_ns=self._clock()))
            self._newest = last

    def _save(self, numbering: Numbering, states: Sequence[State] = ()) -> None:
        with self._database.write() as connection:
            catalog.add_states(connection, states)
            schema.put(connection, schema.meta, name=NUMBERING, value=msgspec.json.encode(numbering))
        self._numbering = numbering

    def _entries(self, after: int, fetched: list[StoredMessage]) -> list[Entry]:
        placed = {position: messages.decode(one.body) for position, one in enumerate(fetched, after + 1)}
        empty = [position for position, message in placed.items() if not message.body]
        events = self._rows(_row.position.in_(empty)) if empty else {}
        return [
            (
                position,
                codec.decode(message.kind, message.version, message.body)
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
        """Retry until a result is not empty. If there is none for long, give up the partition."""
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


def load_numbering(connection: sa.Connection) -> Numbering:
    if saved := schema.meta_value(connection, NUMBERING):
        return msgspec.json.decode(saved, type=Numbering)
    consumers = history.CONSUMER, snapshots.CONSUMER, alerts.CONSUMER
    taken = max(journal.position_of(connection, consumer) for consumer in consumers)
    return Numbering(int(schema.meta_value(connection, OFFSET) or 0), taken)
