"""The ordered log of records. A record is stored once its commit has been synced, and not before."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import sqlalchemy as sa

from vedette.core.batch import State
from vedette.core.events import Events
from vedette.core.records import Continued, Readings, Record
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.store import broker_log, catalog, codec, schema
from vedette.store.broker_log import Changes
from vedette.store.database import Database
from vedette.store.group_commit import Entry, GroupCommit, merged, size
from vedette.store.line_fields import put_fields

Listener = Callable[[list[Entry]], None]

FORWARDER = "centre"
"""This consumer counts only while it has a position."""

READINGS_AT_ONCE = 1 << 19
FEW_WAITING = 1000
LONGEST_RUN = SECOND // 10
"""A record is continued for this long at most, since all of a run counts as having arrived at its end."""
QUICK_S = 0.01
"""While commits take no longer than this, the event loop can afford to make one itself."""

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


class _Run(NamedTuple):
    """The newest records, which nobody has read, so that the next may continue them."""

    began_ns: int
    last: int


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
        self._run: _Run | None = None
        self._continuing = threading.Lock()
        super().__init__(last.position if last else 0)

    def read(self, after: int) -> list[Entry]:
        """Return the next entries, about READINGS_AT_ONCE readings' worth.

        A busy sender's commits that no read came between are one entry, since scoring each would cost more
        than storing it. Their rows say so, and a replay therefore gets the very same entries.
        """
        with self._continuing, self._lock:
            until, self._run = self.position, None
            unread = self._unread if self._unread and self._unread[0][0] <= after + 1 else None
            if unread:
                self._unread, self._unread_weight = deque(), 0
        if unread:
            return _joined([entry for entry in unread if entry[0] > after])
        found: list[Entry] = []
        if after < until:
            weight = 0
            with closing(self._stored_after(after)) as stored:
                for position, record in stored:
                    if weight >= READINGS_AT_ONCE and not isinstance(record, Continued):
                        break
                    found.append((position, record))
                    weight += _weight(record)
                    if position >= until:
                        break
        return _joined(found)

    def check_state(self, state: State) -> None:
        """Raise LimitError if `append` would refuse this state. A data folder takes any."""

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

    def _is_quick(self) -> bool:
        return self.waiting < FEW_WAITING and self._took_s < QUICK_S and self._database.is_free()

    def _stored_after(self, position: int) -> Generator[Entry, None, None]:
        with self._database.read() as connection:
            yield from entries(connection, position)

    def _commit_one_of_many(self, new: list[Entry], changes: Changes) -> None:
        position, record = new[0] if len(new) == 1 else (0, None)
        if not (isinstance(record, Readings) and record.arrived_ns):
            self._commit(new, changes)
            return
        with self._continuing:
            began_ns = record.arrived_ns
            if (run := self._run) and run.last == position - 1 and 0 <= began_ns - run.began_ns < LONGEST_RUN:
                new, began_ns = [(position, Continued(record.batch, record.states, began_ns))], run.began_ns
            self._commit(new, changes)
            self._run = _Run(began_ns, position)

    def _commit(self, new: list[Entry], changes: Changes) -> None:
        now_ns = self._clock()
        rider = self._rider(changes)
        rows = [
            (position, now_ns, type(record).__name__, codec.VERSION, size(record), codec.encode(record))
            + (rider if rider and position == new[-1][0] else (None, None))
            for position, record in new
        ]
        states = [state for _, record in new if isinstance(record, Readings) for state in record.states]
        if len(rows) == 1 and not (states or self._series.has_unsaved):
            self._database.write_one(_INSERT, rows[0])
        else:
            with (
                self._series.saving() as changed,
                self._series.fields.saving() as fields,
                self._database.write() as connection,
            ):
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


def _joined(entries: list[Entry]) -> list[Entry]:
    """Return each record as one with those that continue it, under the last of their positions."""
    runs: list[list[Entry]] = []
    for entry in entries:
        if runs and isinstance(entry[1], Continued):
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return [(run[-1][0], merged([record for _, record in run])[0]) for run in runs]
