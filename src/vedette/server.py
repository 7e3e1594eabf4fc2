"""Wires the parts together, and starts and stops them."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import uvicorn

from vedette.config import Config, Settings
from vedette.connect.computer import Computer, ComputerSettings
from vedette.connect.supervisor import Supervisor, Wanted
from vedette.core.access import Grant, Role
from vedette.core.errors import VedetteError
from vedette.core.settings import Duration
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
    prepare: Callable[[Site], Wanted] = lambda site: {}
    """Called before anything runs in the background. It gives further links to run."""

    def run(self, on_ready: Callable[[Site, str], None]) -> None:
        """Serve until interrupted or terminated. `on_ready` is given the address."""
        # uvicorn raises the signal again once it has stopped. As an exception, that still closes the store.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            open_site(self.folder) as site,
            _bind(self.host, self.port) as listener,
            suppress(KeyboardInterrupt),
        ):
            warm_up()
            settings, links = Settings(self.config, site.store.database), Supervisor()
            site.configure(settings.current.site)
            if token := os.environ.get("VEDETTE_ADMIN_TOKEN"):
                site.store.tokens.admit(token, Grant(Role.ADMIN))
            extra_links = self.prepare(site)
            web = self._web(site, settings, links)

            async def serve() -> None:
                loop = asyncio.get_running_loop()

                def apply(config: Config) -> None:
                    site.configure(config.site)
                    asyncio.run_coroutine_threadsafe(
                        links.run_only(config.links(site) | extra_links), loop
                    ).result()

                settings.listeners.append(apply)
                await links.run_only(settings.current.links(site) | extra_links)
                listener.listen(web.config.backlog)
                with web.capture_signals():
                    on_ready(site, _address(self.host, listener))
                    await web.serve([listener])
                    await links.run_only({})

            with site.running(), asyncio.Runner(loop_factory=web.config.get_loop_factory()) as runner:
                runner.run(serve())

    def _web(self, site: Site, settings: Settings, links: Supervisor) -> uvicorn.Server:
        options = uvicorn.Config(
            create_app(site, settings, links, self.banner, stopping=lambda: web.should_exit),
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
        web: uvicorn.Server = uvicorn.Server(options)
        return web


def demo_server(folder: Folder, config: Config, host: str, port: int) -> Server:
    def prepare(site: Site) -> Wanted:
        simulated = SimulatedSite(site)
        simulated.store_history()
        computer = ComputerSettings(device="This computer", every=Duration("2s"))
        return {simulated: lambda: simulated, computer: lambda: Computer(site, computer)}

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
