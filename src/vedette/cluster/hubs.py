"""The way in for a worker's hubs, such as a user's broker, whose devices may be in any partition."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace

from vedette.cluster.cluster import Cluster
from vedette.cluster.dispatch import Dispatcher
from vedette.connect.hubs import TakeBlock
from vedette.core.batch import Reject
from vedette.core.errors import BusyError
from vedette.core.events import Events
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

    def messages(self, services: Services) -> Messages:
        intake = Intake(self._store, None, lambda: 0, services.clock)
        intake.rejects = services.intake.rejects
        front = FrontServices(self._store, intake, services.clock)
        pass_blocks_on(front)
        services.events.on(SettingsChanged, lambda change: front.configure(change.settings))
        return front.messages


def pass_blocks_on(services: FrontServices) -> None:
    """Have each block that comes as a message stored by its device's partition."""
    partitions = services.store.partitions

    def pass_on(block: BlockArrived) -> None:
        try:  # A token's own partition refuses a block for another device, which thus gets no home.
            partitions.ask_one(partitions.house(block.own_device or block.device), TakeBlock(block))
        except BusyError as error:
            reject = Reject(f"{block.use[:60]} block", str(error), "", block.device[:120])
            services.intake.rejects.add("blocks", [reject], 1, services.clock())
            raise

    services.store.events.on(
        BlockArrived, lambda block: asyncio.create_task(asyncio.to_thread(pass_on, block))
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
