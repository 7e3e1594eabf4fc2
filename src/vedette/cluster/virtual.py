"""Works out a partition's virtual sensors from its journal, so once, whoever took their inputs."""

import threading
from collections import deque

import msgspec
import numpy as np
import sqlalchemy as sa

from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.worker import Worker
from vedette.engine.events import SettingsChanged
from vedette.engine.services import Services
from vedette.learn.virtual.sensors import VirtualSensors
from vedette.store import journal, schema
from vedette.store.group_commit import Entry
from vedette.store.journal import Committed
from vedette.store.notes import load_json_note, put_note

CONSUMER = "virtual sensors"
"""The name of its position, which holds the stream back, and of its note of each input's last reading."""
IDLE_POSITIONS = 100
"""While no input comes, the position is saved once it is this far behind."""

_Latest = dict[int, tuple[int, float]]


def saved_position(connection: sa.Connection) -> int | None:
    """Return the position after which the stream must be kept, or None if there are no virtual sensors."""
    held = schema.positions.c
    position: int | None = connection.scalar(sa.select(held.position).where(held.consumer == CONSUMER))
    return position


class VirtualFollower:
    """Adds the virtual readings to the journal, and then saves how far it has come.

    Whoever takes over goes on from there. It may repeat the last few, which replace themselves.
    """

    def __init__(self, services: Services) -> None:
        self._store = store = services.store
        self._sensors = VirtualSensors(store.series)
        self._latest = load_json_note(store.database, CONSUMER, _Latest)
        with store.database.read() as connection:
            self._saved = saved_position(connection)
        self._position: int | None = store.watchers_position() if self._saved is None else self._saved
        """None while there are no sensors, since new ones begin with the next reading."""
        self._began_ns = services.clock()
        """Nothing worked out here arrived before this, or a sensor would seem silent while it catches up."""
        self._heard_after = 0
        self._arrived: deque[Entry] = deque()
        """The entries after `_heard_after` come here. Earlier ones have to be fetched."""
        self._lock = threading.Lock()
        self.worker = Worker("virtual sensors", self.step)
        store.events.on(SettingsChanged, self._configure)
        store.events.on(Committed, self._hear)

    def step(self) -> bool:
        with self._lock:
            if not self._sensors or self._position is None or not (entries := self._after(self._position)):
                return False
            inputs = [one for _, record in entries if (one := self._inputs_of(record))]
            made = [
                Readings(self._sensors.derive(one.batch), (), max(one.arrived_ns or 0, self._began_ns))
                for one in inputs
            ]
            if made := [one for one in made if one.batch]:
                self._store.journal.append(*made).result()
            self._position = position = entries[-1][0]
            for one in inputs:
                self._remember(one.batch)
            if inputs or position - (self._saved or 0) >= IDLE_POSITIONS:
                self._save(position)
        return True

    def _configure(self, change: SettingsChanged) -> None:
        partitions = self._store.partitions
        own = [one for one in change.settings.virtual if partitions.house(one.device) == partitions.own]
        with self._lock:
            earlier = self._sensors
            self._sensors = VirtualSensors(self._store.series, own, earlier)
            if self._sensors and not earlier:
                self._sensors.derive(self._remembered())
                self._heard_after = self._store.journal.position
                self._position = self._heard_after if self._position is None else self._position
                self._save(self._position)
            elif not self._sensors:
                self._let_go()

    def _hear(self, committed: Committed) -> None:
        if self._sensors:
            self._arrived += committed.entries
            self.worker.wake()

    def _after(self, position: int) -> list[Entry]:
        if position < self._heard_after:
            return self._store.journal.read(position)
        while self._arrived and self._arrived[0][0] <= position:
            self._arrived.popleft()
        return list(self._arrived)

    def _inputs_of(self, record: object) -> Readings | None:
        """As on one machine, only live readings count."""
        if (
            isinstance(record, Readings)
            and record.arrived_ns
            and (batch := self._sensors.inputs(record.batch))
        ):
            return Readings(batch, (), record.arrived_ns)
        return None

    def _remember(self, batch: Batch) -> None:
        for series in np.unique(batch.series).tolist():
            own = batch[batch.series == series]
            newest = int(own.times_ns.max()), float(own.values[own.times_ns.argmax()])
            self._latest[series] = max(self._latest.get(series, newest), newest)

    def _remembered(self) -> Batch:
        times_ns, values = zip(*self._latest.values(), strict=True) if self._latest else ((), ())
        return Batch.of(list(self._latest), times_ns, values)

    def _save(self, position: int) -> None:
        with self._store.database.write() as connection:
            journal.save_position(connection, CONSUMER, position)
            put_note(connection, CONSUMER, msgspec.json.encode(self._latest))
        self._saved = position

    def _let_go(self) -> None:
        if self._saved is not None:
            with self._store.database.write() as connection:
                connection.execute(sa.delete(schema.positions).where(schema.positions.c.consumer == CONSUMER))
                put_note(connection, CONSUMER, b"{}")
        self._saved, self._position, self._latest = None, None, {}
        self._arrived.clear()
