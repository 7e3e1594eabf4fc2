"""A partition at work, in the hands of the worker that holds its lease."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import cast

from starlette.types import ASGIApp

from vedette.app.application import Application
from vedette.cluster import leases
from vedette.cluster.bucket_watch import bucket_watch
from vedette.cluster.carrier import FrontCarrier
from vedette.cluster.cluster import Cluster
from vedette.cluster.hubs import HubInlet, open_hub_inlet
from vedette.cluster.journal import StreamJournal
from vedette.cluster.postgres import Leased, LostError
from vedette.cluster.settings import Applied, SharedEditor
from vedette.cluster.virtual import VirtualFollower
from vedette.connect.mqtt.remote import usual_port
from vedette.core.errors import VedetteError
from vedette.core.links import Listening
from vedette.core.records import Configured
from vedette.core.timebase import Timebase
from vedette.core.times import DAY
from vedette.core.worker import Worker, start_thread
from vedette.engine.events import HandingOver, Scored
from vedette.engine.intake import MAX_TAIL
from vedette.engine.services import Services
from vedette.store.store import Store

log = logging.getLogger(__name__)

LOAD_MEMORY_S = 60.0
TRIM_EVERY_S = 10.0
REPLAYED_RECORDS = 2000
"""The history is written this often, since whoever takes over must fetch the rest from NATS."""
LOSS = (
    "NATS has lost its newest messages, as in a power cut of all its nodes. Readings from just before that "
    "may be missing, and unjudged. Send them again if their devices still have them. Later ones are kept."
)


def partition_application(
    store: Store,
    clock: Callable[[], int] = time.time_ns,
    steady: Callable[[], int] = time.monotonic_ns,
    hubs: HubInlet | None = None,
) -> Application:
    """Return a site that also tells of what NATS has lost."""
    store.archiver.flush_records = REPLAYED_RECORDS
    # The last run may have been on a computer with another uptime.
    application = Application(
        store, Timebase(clock, steady, uptime=clock), hub_inlet=hubs.messages if hubs else None
    )
    services = application.services

    def report_loss(_: Scored) -> None:
        lost_ns = _parts(services)[0].lost_ns
        is_news = lost_ns and abs(clock() - lost_ns) < DAY
        services.alerts.report("journal", "readings lost", LOSS if is_news else None, "alarm")

    services.events.on(Scored, report_loss)
    return application


class Partition:
    """A worker's partition, in a thread of its own, from claiming the lease until it is given up or lost."""

    def __init__(self, cluster: Cluster, number: int, on_change: Callable[[], None]) -> None:
        self.revision = 0
        self.services: Services | None = None
        """The partition's services, while it is being watched."""
        self.is_over = False
        self._cluster, self._number, self._on_change = cluster, number, on_change
        self._configuring = threading.RLock()
        self._load, self._metered = 0.0, (time.monotonic(), 0.0)
        self._stopping = threading.Event()
        self._is_relieved = True
        start_thread(f"partition {number}", self._hold)

    def stop(self, is_relieved: bool = True) -> None:
        """Stop the partition. Unless another worker relieves it, its actuators go to their safe states."""
        self._is_relieved = is_relieved
        self._stopping.set()

    def take_up(self, applied: Applied) -> None:
        """Put new settings in force. If that fails halfway, the partition starts anew."""
        with self._configuring:
            if (services := self.services) is not None and applied.revision > self.revision:
                try:
                    self._configure(services, applied)
                except VedetteError as error:
                    log.warning("Partition %d: %s", self._number, error)
                    self.stop()

    def progress(self) -> leases.Progress | None:
        if (services := self.services) is None:
            return None
        journal, database = _parts(services)
        (then_s, cpu_s), self._metered = self._metered, (time.monotonic(), services.engine_cpu_s)
        if passed_s := self._metered[0] - then_s:
            weight = -math.expm1(-passed_s / LOAD_MEMORY_S)
            self._load += weight * ((self._metered[1] - cpu_s) / passed_s - self._load)
        # Readings wait in memory while no file can be kept. A backlog has the front ends take no more.
        tail = len(services.store.history.view.tail)
        backlog = max(services.runner.backlog, tail if tail > MAX_TAIL else 0)
        return leases.Progress(database.token, self.revision, journal.sequence, backlog, self._load)

    @cached_property
    def app(self) -> ASGIApp:
        """Return the partition's web application. Ask for it only once the partition is watched."""
        editor = self._editor
        return self._application.web(editor, self._listening(), lambda: self.services is None)

    def _listening(self) -> Listening:
        """Devices reach the front ends through a load balancer, which is taken to have the usual port."""
        tls = self._application.services.settings.tls is not None
        return Listening("", usual_port(tls), tls)

    def _hold(self) -> None:
        cluster, number = self._cluster, self._number
        try:
            if (token := leases.claim(cluster.common, cluster.process, number)) is not None:
                self._load = leases.standings(cluster.common)[number].progress.load
                with cluster.store(number, token) as store, open_hub_inlet(cluster, store) as hubs:
                    self._application = partition_application(store, hubs=hubs)
                    services = self._application.services
                    self._virtual, applied = VirtualFollower(services), cluster.settings()
                    self._editor = SharedEditor(cluster.shared_settings, applied, store.database)
                    self._configure(services, applied)
                    _begin_with_settings(services)
                    log.info("Partition %d is watched here, with the token %d.", number, token)
                    self._watch(services)
                self._on_change()
        except VedetteError as error:
            log.warning("Partition %d: %s", number, error)
        finally:
            self.services, self.is_over = None, True

    def _configure(self, services: Services, applied: Applied) -> None:
        services.configure(applied.placement.share(applied.config, self._number))
        self._editor.show(applied)
        self.revision = applied.revision

    def _serve(self, services: Services | None) -> None:
        """Begin or cease to answer. Settings are taken up only in between, since links need the loop."""
        with self._configuring:
            if services:
                self._configure(services, self._cluster.settings())
            self.services = services

    async def _run(self, services: Services) -> None:
        _, database = _parts(services)
        fronts = FrontCarrier(self._cluster.streams, self._number, database.token)
        async with fronts.connected(), self._application.running(broker=fronts):
            await asyncio.to_thread(self._serve, services)
            self._on_change()
            while not (database.lost or self._stopping.is_set()):
                await asyncio.sleep(0.1)
            await asyncio.to_thread(self._serve, None)
            if self._is_relieved:
                services.events.publish(HandingOver())

    def _watch(self, services: Services) -> None:
        journal, database = _parts(services)
        with (
            journal.following(),
            Worker("journal trimmer", services.store.trim, pause_s=TRIM_EVERY_S),
            Worker("loans", services.store.end_loans, pause_s=60),
            bucket_watch(services),
            self._virtual.worker,
        ):
            asyncio.run(self._run(services))
        with suppress(LostError):
            self._application.close_features()
        if database.lost:
            log.warning("Partition %d was lost. %s", self._number, database.lost)
        else:
            services.runner.snapshot()  # It spares the next worker a replay.
            log.info("Partition %d is handed over.", self._number)


def _begin_with_settings(services: Services) -> None:
    """Readings may be in the stream before a partition's first settings, which hold for those too."""
    if services.runner.position == 0:
        first = next(one for _, one in services.store.journal.lasting() if isinstance(one, Configured))
        services.runner.pipeline.apply(Configured(first.settings, at_ns=0))


def _parts(services: Services) -> tuple[StreamJournal, Leased]:
    return cast(StreamJournal, services.store.journal), cast(Leased, services.store.database)
