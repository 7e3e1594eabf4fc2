"""A worker: it watches the partitions that fall to it, and answers what front ends ask about them."""

import asyncio
import logging
import signal
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import cast

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from vedette.app.compiling import load_kernels
from vedette.app.server import bind, web_server
from vedette.cluster import leases
from vedette.cluster.cluster import Cluster
from vedette.cluster.partition import Partition
from vedette.cluster.peers import PARTITION, PROOF, QUESTIONS, Peers
from vedette.core.errors import BusyError, InputError, VedetteError
from vedette.core.worker import Worker
from vedette.web.bodies import MAX_BODY, read_body
from vedette.web.errors import explain

log = logging.getLogger(__name__)

RENEW_EVERY_S = 1.0
ANSWERED_AT_ONCE = 32


class Keeper:
    """Keeps the worker's lease, and starts and stops partitions to match the plan."""

    def __init__(self, cluster: Cluster, address: str) -> None:
        self._cluster, self._address = cluster, address
        self._held: dict[int, Partition] = {}
        # Threads of its own, since those of the routes may all be waiting for another worker's answers.
        self._answering = ThreadPoolExecutor(ANSWERED_AT_ONCE, "answer")
        self._is_leaving = False
        self._logged = ""
        self._renewer = Worker("lease keeper", self._step, pause_s=RENEW_EVERY_S)

    def start(self) -> None:
        self._renewer.start()

    def stop(self) -> None:
        cluster, self._is_leaving, is_relieved = self._cluster, True, False
        with suppress(BusyError):
            is_relieved = leases.others_alive(cluster.common, cluster.process)
        while held := [partition for partition in list(self._held.values()) if not partition.is_over]:
            for partition in held:
                partition.stop(is_relieved)
            time.sleep(0.05)
        self._renewer.stop()
        with suppress(BusyError):
            leases.leave(cluster.common, cluster.process)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            app = await self._app_for(request)
        except VedetteError as error:
            app = explain(request, error)
        await app(scope, receive, send)

    async def _app_for(self, request: Request) -> ASGIApp:
        path, number = request.scope["path"], request.headers.get(PARTITION, "")
        if not number.isdecimal():
            raise InputError("This is a cluster's worker. Ask one of its front ends.")
        if (partition := self._held.get(int(number))) is None or (services := partition.services) is None:
            raise BusyError(f"Partition {number} is changing hands. Try again shortly.")
        app = await asyncio.to_thread(lambda: partition.app)  # Routes, too, may answer questions.
        if not path.startswith(QUESTIONS):
            return app
        asked = (
            path.removeprefix(QUESTIONS),
            await read_body(request, MAX_BODY),
            request.headers.get(PROOF, ""),
        )
        peers = cast(Peers, services.store.partitions)
        return Response(
            await asyncio.get_running_loop().run_in_executor(self._answering, peers.answer, *asked)
        )

    def take_up_settings(self) -> None:
        applied = self._cluster.settings()
        for partition in list(self._held.values()):
            partition.take_up(applied)

    def _step(self) -> None:
        try:
            self._keep()
            self._logged = ""
        except VedetteError as error:  # A Worker would pause after it, for longer than a lease lasts.
            if str(error) != self._logged:
                self._logged = str(error)
                log.warning("%s", error)

    def _keep(self) -> None:
        cluster = self._cluster
        held = self._held = {number: one for number, one in self._held.items() if not one.is_over}
        progress = {number: said for number, one in held.items() if (said := one.progress())}
        wanted = leases.renew(cluster.common, cluster.process, self._address, progress)
        leases.release(cluster.common, cluster.process, keeping=list(held))
        if self._is_leaving:
            return
        for number, partition in held.items():
            if number not in wanted:
                partition.stop()
        for number in wanted - held.keys():
            held[number] = Partition(cluster, number, self._renewer.wake)


def run_worker(cluster: Cluster, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Run a worker until it is interrupted or terminated."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster.settings()
    load_kernels()
    with bind(host, port, "--port") as listener, suppress(KeyboardInterrupt):
        keeper = Keeper(cluster, address := address_of(listener, "http", socket.gethostname()))
        web = web_server(keeper, None, None)
        listener.listen(web.config.backlog)
        keeper.start()
        try:
            with cluster.shared_settings.revision.following(keeper.take_up_settings):
                on_ready(address)
                web.run([listener])
        finally:
            keeper.stop()


def address_of(listener: socket.socket, scheme: str, name: str) -> str:
    """`name` stands for this computer, if it listens on all its addresses."""
    host, port, *_ = listener.getsockname()
    host = name if host in ("0.0.0.0", "::") else host
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
