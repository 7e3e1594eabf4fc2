"""A server on one computer: an application on a data folder, with its settings file and its sockets."""

import asyncio
import gc
import logging
import os
import signal
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import uvicorn
from starlette.types import ASGIApp

from vedette.app.allocator import share_one_heap, trimmer
from vedette.app.application import Application, open_application
from vedette.app.compiling import load_kernels
from vedette.app.features import FEATURES, settings_shape
from vedette.connect.mqtt.remote import usual_port
from vedette.connect.sources import SourcesConfig
from vedette.connect.supervisor import Wanted
from vedette.core.access import Grant, Role
from vedette.core.errors import VedetteError
from vedette.core.hosts import outside_name
from vedette.core.links import Listening
from vedette.core.story import Story
from vedette.core.timebase import REAL_TIME, Timebase
from vedette.core.worker import Worker, working_beside_the_loop
from vedette.engine.services import FrontServices, Services
from vedette.features.base import Feature
from vedette.settings.editor import SettingsEditor
from vedette.settings.file import SettingsFile, do_without_a_file
from vedette.settings.site import SiteSettings
from vedette.store.folder import Folder
from vedette.web.app import HEADERS
from vedette.web.protocol import Http
from vedette.web.small_writes import SmallWrites

log = logging.getLogger(__name__)

_COLLECTIONS = 5000, 5, 10
"""Each new series makes objects that live only until its commit, and Python would look through them often."""


@dataclass(frozen=True)
class Server:
    folder: Folder
    config_file: Path | None
    host: str
    port: int
    mqtt_port: int | None = None
    """By default the usual one, if it is free."""
    banner: str = ""
    prepare: Callable[[Application, str], Wanted] = lambda application, address: {}
    """Called with the address of HTTP, before anything runs in the background. It gives further links."""
    story: Callable[[], Story] | None = None
    timebase: Timebase = REAL_TIME
    features: Sequence[type[Feature]] = FEATURES

    def run(self, on_ready: Callable[[Services, str, str | None], None]) -> None:
        """Serve until interrupted or terminated. `on_ready` is given the addresses of HTTP and MQTT."""
        # uvicorn raises the signal again once it has stopped. As an exception, that still closes the store.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # A terminal that is closed must leave no actuator running. Under nohup, that stays ignored.
        if (hangup := getattr(signal, "SIGHUP", None)) and signal.getsignal(hangup) == signal.SIG_DFL:
            signal.signal(hangup, lambda *_: signal.raise_signal(signal.SIGTERM))
        shape = settings_shape(self.features)
        file = SettingsFile(self.config_file, self.folder.path, shape) if self.config_file else None
        at_start = file.at_start if file else shape()
        tls = at_start.tls.context() if at_start.tls else None
        share_one_heap()
        load_kernels()  # Before the site opens: from then on, a device that isn't heard counts as silent.
        with (
            open_application(self.folder, self.timebase, self.features) as application,
            bind(self.host, self.port, "--port") as listener,
            ExitStack() as stack,
            suppress(KeyboardInterrupt),
        ):
            services = application.services
            editor = SettingsEditor(at_start, services.store.database, services.configure)
            mqtt = stack.enter_context(self._bind_mqtt(services.settings))
            if token := os.environ.get("VEDETTE_ADMIN_TOKEN"):
                services.store.tokens.admit(token, Grant(Role.ADMIN, name="VEDETTE_ADMIN_TOKEN"))
            further_links = self.prepare(application, self._address("http", listener, tls, here=True))
            listening = Listening(self.host, mqtt.getsockname()[1] if mqtt else None, tls is not None)
            routes = application.web(editor, listening, lambda: web.should_exit, self.banner, self.story)
            web: uvicorn.Server = web_server(routes, services, tls)
            reloaders = []
            if file:
                file.follow(editor, services.alerts, at_once=True)
                reloaders.append(
                    Worker("reloader", partial(file.follow, editor, services.alerts), pause_s=0.5)
                )
            else:
                do_without_a_file(services.alerts)

            async def serve() -> None:
                listener.listen(web.config.backlog)
                with web.capture_signals():
                    async with (
                        application.running(mqtt, tls, further_links),
                        working_beside_the_loop(trimmer(), *reloaders),
                    ):
                        mqtt_address = self._address("mqtt", mqtt, tls) if mqtt else None
                        on_ready(services, self._address("http", listener, tls), mqtt_address)
                        await web.serve([listener])

            gc.set_threshold(*_COLLECTIONS)
            gc.freeze()  # All that is here by now stays, so no collection needs to go through it.
            with asyncio.Runner(loop_factory=web.config.get_loop_factory()) as runner:
                runner.run(serve())

    def _bind_mqtt(self, settings: SiteSettings) -> AbstractContextManager[socket.socket | None]:
        if self.mqtt_port is not None:
            return bind(self.host, self.mqtt_port, "--mqtt-port")
        port = usual_port(tls=settings.tls is not None)
        own = {(host, port) for host in ("localhost", "127.0.0.1", "::1", self.host, socket.gethostname())}
        if any(broker.address in own for broker in settings[SourcesConfig].broker):
            # It may only be slower to start, and would then find its port taken.
            log.info("Going on without the MQTT broker, since port %d is that of your own.", port)
            return nullcontext()
        try:
            return bind(self.host, port, "--mqtt-port")
        except VedetteError as error:
            log.warning(
                "Going on without the MQTT broker. %s If a broker of yours has that port, "
                "a [[broker]] entry in the settings lets Vedette read from it.",
                error,
            )
            return nullcontext()

    def _address(
        self, scheme: str, listener: socket.socket, tls: ssl.SSLContext | None, here: bool = False
    ) -> str:
        """Return the address for other computers, or with `here` for this one."""
        host = self.host
        if loopback := {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host):
            host = loopback if here else outside_name()
        scheme += "s" if tls else ""
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def web_server(app: ASGIApp, writes_to: FrontServices | None, tls: ssl.SSLContext | None) -> uvicorn.Server:
    """Small writes go around the application, straight to their site."""
    http = cast(type[asyncio.Protocol], partial(Http, SmallWrites(writes_to))) if writes_to else None
    options = uvicorn.Config(
        app,
        http=http or "auto",
        ws="none",
        lifespan="off",
        headers=HEADERS,
        server_header=False,
        log_config=None,
        log_level="error",
        access_log=False,  # InfluxDB clients put their token in the query.
        ssl_context_factory=(lambda *_: tls) if tls else None,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(options)


def bind(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise VedetteError(
            f"Can't listen on {host}, port {port}: {cause}. Choose another with --host or {option}."
        ) from error
