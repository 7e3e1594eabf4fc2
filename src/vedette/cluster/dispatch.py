"""What a front end has in the place of a journal: it deals readings out to the partitions' streams."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack

import numpy as np

from vedette.cluster import messages
from vedette.cluster.cluster import Cluster
from vedette.cluster.fates import Fates
from vedette.cluster.line_fields import device_of, tell_fields
from vedette.cluster.postgres import storable
from vedette.cluster.series import load_routes, register
from vedette.cluster.shared_map import save_changes
from vedette.core.batch import Batch, State
from vedette.core.errors import BusyError
from vedette.core.records import Availability, Readings, Record
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.units import SAME, converted
from vedette.store import catalog, schema
from vedette.store.broker_log import NO_CHANGES, Changes
from vedette.store.group_commit import Entry, GroupCommit

_UNREGISTERED = -1


class Dispatcher(GroupCommit):
    """The ids in `series` are this process's own. What goes into a stream has that partition's."""

    def __init__(self, series: SeriesIndex, cluster: Cluster) -> None:
        super().__init__()
        self._series, self._cluster = series, cluster
        self._homes: dict[str, int] = {}
        self._partitions = self._ids = np.zeros(0, np.int32)
        self._conversions, self._converts = np.zeros((0, 2)), False
        self._reported = np.zeros(0, object)
        """Each series as it was registered, for when its id has to be asked for again."""
        self._routes: dict[str, str] = {}
        self._dealing = threading.Lock()
        self._described: set[int] = set()
        self.crowded: set[int] = set()
        """The partitions that are too far behind to take more."""
        self._fates, self._following = Fates(cluster.engine, cluster.common), ExitStack()
        self._is_following = False

    def append(self, *records: Record, patient: bool = False, changes: Changes = NO_CHANGES) -> Future[int]:
        readings = [record for record in records if isinstance(record, Readings)]
        for one in readings:
            for state in one.states:
                messages.check_state(state)
            if self.crowded:
                known = self._partitions
                if self.crowded.intersection(known[one.batch.series[one.batch.series < len(known)]].tolist()):
                    raise BusyError("The workers can't keep up with these readings. Send them again shortly.")
        return super().append(
            *(one for one in records if isinstance(one, Readings | Availability)),
            patient=patient,
            changes=changes,
        )

    def close(self) -> None:
        with self._following:
            super().close()

    def _forget(self, devices: set[str] | None) -> None:
        """Ask anew for the ids of these devices' series, or of all. What had the old ones is stored."""
        catalogs = map(self._cluster.catalog, self._cluster.partitions)
        routes = {name: device for one in catalogs for name, device in load_routes(one).items()}
        with self._dealing:
            self._routes = routes
            if devices is None:
                self._partitions[:] = _UNREGISTERED
                return
            own = (one for one in self._series.devices() if storable(one) in devices)
            ids = [id_ for device in own for id_ in self._series.of_device(device)]
            self._partitions[[id_ for id_ in ids if id_ < len(self._partitions)]] = _UNREGISTERED

    def _commit_group(self) -> None:
        try:
            super()._commit_group()
        except BusyError:  # The senders have been told, and the next group must not wait.
            self._writer.wake()

    def _commit(self, new: list[Entry], changes: Changes) -> None:
        if not self._is_following:  # It takes a connection, and most partitions have no hub to deal for.
            self._following.enter_context(self._fates.following(self._forget))
            self._is_following = True
        if changes:
            save_changes(self._cluster.common, changes)
        with self._dealing:
            if not self._fates.revision.is_current:
                raise BusyError("PostgreSQL has not answered lately, so a series may have been merged.")
            self._deal(new)

    def _deal(self, new: list[Entry]) -> None:
        with self._series.saving() as changed:
            # One with a fate only tells the intake a unit, and gets no readings.
            self._register({id_: series for id_, series in changed.items() if not series.fate})
        with self._series.fields.saving() as fields:
            self._find_homes(map(device_of, fields))
            for partition in {self._homes[device_of(one)] for one in fields}:
                own = [one for one in fields if self._homes[device_of(one)] == partition]
                tell_fields(self._cluster.catalog(partition), own)
        now_ns = time.time_ns()
        outgoing: dict[int, list[bytes]] = defaultdict(list)
        for _, record in new:
            if isinstance(record, Availability):
                partition, said = self._at_home(record)
                outgoing[partition].append(messages.telling(said, now_ns))
                continue
            assert isinstance(record, Readings)
            for partition, part in self._dealt(record):
                outgoing[partition] += messages.carrying(part, now_ns, partition in self._described)
        if outgoing:
            self._cluster.streams.publish(outgoing)
            self._described -= outgoing.keys()

    def _register(self, changed: Mapping[int, Series]) -> None:
        if not changed:
            return
        self._find_homes(series.device for series in changed.values())
        room = 0, max(0, max(changed) + 1 - len(self._ids))
        partitions, ids = (
            np.pad(self._partitions, room, constant_values=_UNREGISTERED),
            np.pad(self._ids, room),
        )
        conversions = np.pad(self._conversions, (room, (0, 0)))
        self._reported = np.pad(self._reported, room)
        by_home = defaultdict(list)
        for id_, series in changed.items():
            self._reported[id_] = series
            by_home[self._homes[series.device]].append(id_)
        for partition, own in by_home.items():
            partitions[own] = partition
            ids[own], conversions[own], describes = register(
                self._cluster.catalog(partition), [changed[id_] for id_ in own]
            )
            self._converts |= bool((conversions[own] != SAME).any())
            if describes:
                self._described.add(partition)
        self._partitions, self._ids, self._conversions = partitions, ids, conversions

    def _find_homes(self, devices: Iterable[str]) -> None:
        if unknown := {device for device in devices if device not in self._homes}:
            self._homes |= self._cluster.homes.house(unknown)

    def _at_home(self, said: Availability) -> tuple[int, Availability]:
        """Only the partition's catalog knows all of a device's series."""
        self._find_homes([said.device])
        partition, device = self._homes[said.device], storable(said.device)
        with self._cluster.catalog(partition).read() as connection:
            series = tuple(catalog.stored_series(connection, schema.series.c.device == device))
        return partition, Availability(device, said.online, series, at_ns=said.at_ns)

    def _dealt(self, readings: Readings) -> Iterator[tuple[int, Readings]]:
        self._find_homes(state.device for state in readings.states)
        states = defaultdict(list)
        for state in readings.states:
            device = self._routes.get(name := storable(state.device), name)
            own = State(device, storable(state.name), state.time_ns, storable(state.text))
            states[self._homes[state.device]].append(own)
        batch = readings.batch
        partitions, values = self._partitions[batch.series], batch.values
        if partitions.min(initial=0) == _UNREGISTERED:
            forgotten = np.unique(batch.series[partitions == _UNREGISTERED]).tolist()
            self._register({id_: self._reported[id_] for id_ in forgotten})
            partitions = self._partitions[batch.series]
        if self._converts:
            values = converted(values, *self._conversions[batch.series].T)
        batch = Batch(self._ids[batch.series], batch.times_ns, values)
        for partition in {*np.flatnonzero(np.bincount(partitions)).tolist(), *states}:
            yield (
                partition,
                Readings(batch[partitions == partition], tuple(states[partition]), readings.arrived_ns),
            )
