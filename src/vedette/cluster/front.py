"""A front end: it takes readings, knows people and tokens, and passes other requests on to the workers."""

import asyncio
import signal
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing, nullcontext, suppress

from vedette.app.compiling import load_kernels
from vedette.app.server import bind, web_server
from vedette.cluster.broker import FrontBroker
from vedette.cluster.cluster import Cluster
from vedette.cluster.dialects import SharedLessons
from vedette.cluster.dispatch import Dispatcher
from vedette.cluster.hubs import pass_blocks_on
from vedette.cluster.routes import create_front
from vedette.cluster.survey import PartitionSurvey
from vedette.cluster.worker import address_of
from vedette.core.errors import BusyError
from vedette.core.events import Events
from vedette.core.hosts import outside_name
from vedette.core.series_index import SeriesIndex
from vedette.core.worker import Worker
from vedette.engine.intake import Intake
from vedette.engine.services import FrontServices
from vedette.store.activity import Activity
from vedette.store.budget import budget
from vedette.store.notes import load_note
from vedette.store.store import FrontStore
from vedette.web.rejects import RejectsNote


def run_front(
    cluster: Cluster, host: str, port: int, mqtt_port: int | None, on_ready: Callable[[str, str | None], None]
) -> None:
    """Run a front end until it is interrupted or terminated. `on_ready` is given its two addresses."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = cluster.settings().config
    tls = config.tls.context() if config.tls else None
    load_kernels()
    series = SeriesIndex()  # It learns nothing of them, so the memory's budget doesn't limit their number.
    with (
        closing(Dispatcher(series, cluster)) as dispatch,
        bind(host, port, "--port") as listener,
        nullcontext() if mqtt_port is None else bind(host, mqtt_port, "--mqtt-port") as mqtt,
        suppress(KeyboardInterrupt),
    ):
        services, survey = _services(cluster, series, dispatch), PartitionSurvey(cluster)
        services.configure(config)
        pass_blocks_on(services)
        rejects = RejectsNote(services, cluster.common, cluster.process)
        web = web_server(create_front(services, cluster, survey), services, tls)

        def look() -> None:
            with suppress(BusyError):  # Requests meet the same trouble, and report it.
                rejects.save()
                survey.refresh()
                dispatch.crowded = survey.crowded()

        async def serve() -> None:
            listener.listen(web.config.backlog)
            with web.capture_signals():
                async with _inlets(services, cluster, mqtt, tls):
                    secure, name = "s" if tls else "", outside_name()
                    mqtt_address = address_of(mqtt, f"mqtt{secure}", name) if mqtt else None
                    on_ready(address_of(listener, f"http{secure}", name), mqtt_address)
                    await web.serve([listener])

        with (
            Worker("surveyor", look, pause_s=1),
            asyncio.Runner(loop_factory=web.config.get_loop_factory()) as runner,
        ):
            runner.run(serve())


@asynccontextmanager
async def _inlets(
    services: FrontServices, cluster: Cluster, mqtt: socket.socket | None, tls: ssl.SSLContext | None
) -> AsyncIterator[None]:
    """Take devices' messages, by the settings in force, for the length of the block."""
    loop, broker = asyncio.get_running_loop(), FrontBroker(services, cluster) if mqtt else None

    async def guard_relays() -> None:
        if broker:
            broker.relays.follow_settings()

    def configure() -> None:
        services.configure(cluster.settings().config)
        asyncio.run_coroutine_threadsafe(guard_relays(), loop).result()

    async with (
        SharedLessons(services, cluster).sharing(),
        broker.serving(mqtt, tls) if broker and mqtt else nullcontext(),
    ):
        following = ExitStack()  # It is entered and left in a thread, since `configure` waits for the loop.
        await asyncio.to_thread(
            following.enter_context, cluster.shared_settings.revision.following(configure)
        )
        try:
            yield
        finally:
            await asyncio.to_thread(following.close)


def _services(cluster: Cluster, series: SeriesIndex, dispatch: Dispatcher) -> FrontServices:
    store = FrontStore(
        events=Events(),
        series=series,
        site=load_note(cluster.common, "site").decode(),
        signing_key=load_note(cluster.common, "signing key"),
        budget=budget(),
        journal=dispatch,
        activity=Activity(cluster.common),
        tokens=cluster.tokens,
        users=cluster.users,
        partitions=cluster.peers(None),
        common=cluster.common,
    )
    return FrontServices(store, Intake(store, None, lambda: 0, time.time_ns), time.time_ns)
