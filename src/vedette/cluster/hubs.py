"""The way in for a worker's hubs, such as a user's broker, whose devices may be in any partition."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from zoneinfo import ZoneInfo

from vedette.cluster.cluster import Cluster
from vedette.cluster.dispatch import Dispatcher
from vedette.connect.hubs import TakeBlock
from vedette.core.events import Events
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.engine.events import BlockArrived, SettingsChanged
from vedette.engine.intake import Intake
from vedette.engine.messages import Messages
from vedette.engine.services import FrontServices, Services
from vedette.store.broker_log import Changes
from vedette.store.database import Database
from vedette.store.group_commit import Entry
from vedette.store.store import FrontStore, Store


class HubInlet:
    """Deals readings out to the partitions' streams, as a front end does, for as long as the lease lasts."""

    def __init__(self, store: FrontStore) -> None:
        self._store = store
        store.events.on(BlockArrived, lambda block: asyncio.create_task(asyncio.to_thread(self._pass, block)))

    def messages(self, services: Services) -> Messages:
        intake = Intake(self._store, None, lambda: 0, services.clock)
        intake.rejects = services.intake.rejects
        front = FrontServices(self._store, intake, services.clock)
        services.events.on(SettingsChanged, lambda change: front.configure(change.settings))
        return Messages(self._store.series, intake, self._store.events, _Context(services))

    def _pass(self, block: BlockArrived) -> None:
        partitions = self._store.partitions
        partitions.ask_one(
            partitions.house(block.device),
            TakeBlock(block),
        )


@contextmanager
def open_hub_inlet(cluster: Cluster, store: Store) -> Iterator[HubInlet]:
    series = SeriesIndex()
    with closing(_FencedDispatcher(series, cluster, store.database)) as dispatcher:
        shared = {one.name: getattr(store, one.name) for one in fields(FrontStore)}
        yield HubInlet(replace(FrontStore(**shared), events=Events(), series=series, journal=dispatcher))


class _FencedDispatcher(Dispatcher):
    def __init__(self, series: SeriesIndex, cluster: Cluster, leased: Database) -> None:
        self._leased = leased
        super().__init__(series, cluster)

    def _commit(self, new: list[Entry], changes: Changes) -> None:
        with self._leased.read():
            pass  # Whoever has lost the partition leaves its hubs to the next worker.
        super()._commit(new, changes)


class _Context:
    """The ids that the inlet gives are its own, so the partition's history can't answer for them."""

    def __init__(self, services: Services) -> None:
        self._services, self.clock = services, services.clock

    @property
    def zone(self) -> ZoneInfo:
        return self._services.zone

    def last_value(self, series: int) -> None:
        return None

    def is_calibrated(self, series: Series) -> bool:
        return self._services.is_calibrated(series)
