"""A front end: it takes readings, knows people and tokens, and passes other requests on to the workers."""

import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress

from vedette.app.compiling import load_kernels
from vedette.app.server import bind, web_server
from vedette.cluster.cluster import Cluster
from vedette.cluster.dispatch import Dispatcher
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


def run_front(cluster: Cluster, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Run a front end until it is interrupted or terminated."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = cluster.settings().config
    tls = config.tls.context() if config.tls else None
    load_kernels()
    series = SeriesIndex()  # It learns nothing of them, so the memory's budget doesn't limit their number.
    with (
        closing(Dispatcher(series, cluster)) as dispatch,
        bind(host, port, "--port") as listener,
        suppress(KeyboardInterrupt),
    ):
        services, survey = _services(cluster, series, dispatch), PartitionSurvey(cluster)
        services.configure(config)

        rejects = RejectsNote(services, cluster.common, cluster.process)

        def look() -> None:
            with suppress(BusyError):  # Requests meet the same trouble, and report it.
                rejects.save()
                survey.refresh()
                dispatch.crowded = survey.crowded()

        web = web_server(create_front(services, cluster, survey), services, tls)
        listener.listen(web.config.backlog)
        surveyor = Worker("surveyor", look, pause_s=1)
        surveyor.start()
        try:
            with cluster.shared_settings.revision.following(
                lambda: services.configure(cluster.settings().config)
            ):
                on_ready(address_of(listener, "https" if tls else "http", outside_name()))
                web.run([listener])
        finally:
            surveyor.stop()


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
