"""Wires the parts together, and starts and stops them."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import uvicorn

from vedette.config import Config
from vedette.connect.host import Host
from vedette.connect.link import Link, keep_running
from vedette.core.access import Grant, Role
from vedette.core.errors import VedetteError
from vedette.engine.site import Site, open_site
from vedette.engine.warmup import warm_up
from vedette.simulate.site import BANNER, SimulatedSite
from vedette.store.folder import Folder
from vedette.web.app import HEADERS, create_app


@dataclass(frozen=True)
class Server:
    folder: Folder
    config: Config
    host: str
    port: int
    banner: str = ""
    prepare: Callable[[Site], Sequence[Link]] = lambda site: ()
    """Called before anything runs in the background. It gives further links to run."""

    def run(self, on_ready: Callable[[Site, str], None]) -> None:
        """Serve until interrupted or terminated. `on_ready` is given the address."""
        # uvicorn raises the signal again once it has stopped. As an exception, that still closes the store.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with open_site(self.folder) as site, _bind(self.host, self.port) as listener:
            warm_up()
            site.configure(self.config.detect)
            if token := os.environ.get("VEDETTE_ADMIN_TOKEN"):
                site.store.tokens.admit(token, Grant(Role.ADMIN))
            links = self.prepare(site)
            web = self._web(site)

            async def serve() -> None:
                listener.listen(web.config.backlog)
                tasks = [asyncio.create_task(keep_running(link)) for link in links]
                with web.capture_signals():
                    on_ready(site, _address(self.host, listener))
                    await web.serve([listener])
                for task in tasks:
                    task.cancel()

            with site.running(), asyncio.Runner(loop_factory=web.config.get_loop_factory()) as loop:
                loop.run(serve())

    def _web(self, site: Site) -> uvicorn.Server:
        settings = uvicorn.Config(
            create_app(site, self.banner, stopping=lambda: web.should_exit),
            http="httptools",
            ws="none",
            lifespan="off",
            headers=HEADERS,
            server_header=False,
            log_config=None,
            log_level="error",
            access_log=False,  # InfluxDB clients put their token in the query.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        web: uvicorn.Server = uvicorn.Server(settings)
        return web


def demo_server(folder: Folder, config: Config, host: str, port: int) -> Server:
    def prepare(site: Site) -> list[Link]:
        simulated = SimulatedSite(site)
        simulated.store_history()
        return [simulated, Host(site, every_s=2, device="This computer")]

    return Server(folder, config, host, port, BANNER, prepare)


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise VedetteError(
            f"Can't listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from error


def _address(host: str, listener: socket.socket) -> str:
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
