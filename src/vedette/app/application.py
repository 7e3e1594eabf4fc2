"""A site with its features. A server, the demo and a cluster's partition all start and stop one this way."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from vedette.alerts.kindred import HowManyStopped
from vedette.app.features import FEATURES, packages_of, settings_shape
from vedette.connect.mqtt.broker import Broker
from vedette.connect.mqtt.carriers import OwnBroker
from vedette.connect.mqtt.keeper import Keeper
from vedette.connect.mqtt.renames import Renames
from vedette.connect.sources import SourcesConfig, answer_links
from vedette.connect.supervisor import LinksChanged, Supervisor, Wanted
from vedette.core.links import Listening
from vedette.core.story import Story
from vedette.core.timebase import REAL_TIME, Timebase
from vedette.core.worker import Work, Worker, working, working_beside_the_loop
from vedette.engine.events import SettingsChanged
from vedette.engine.services import HubInlet, Services
from vedette.features.base import Connections, Feature
from vedette.settings.editor import SettingsEditor
from vedette.store.folder import Folder
from vedette.store.store import Store, own_store
from vedette.web.passers_by import make_room

if TYPE_CHECKING:
    from socket import socket
    from ssl import SSLContext

    from starlette.types import ASGIApp

Kind = TypeVar("Kind", bound=Feature)


class Application:
    def __init__(
        self,
        store: Store,
        timebase: Timebase = REAL_TIME,
        features: Sequence[type[Feature]] = FEATURES,
        hub_inlet: HubInlet | None = None,
    ) -> None:
        self.services = Services(store, settings_shape(features), timebase, hub_inlet)
        self.links, self.renames = Supervisor(), Renames(self.services)
        self._features: dict[type[Feature], Feature] = {}
        for kind in features:
            self._features[kind] = kind(self.services, *(self[needed] for needed in kind.needs))
        self._loop: asyncio.AbstractEventLoop | None = None
        self._further_links: Wanted = {}
        self.services.events.on(SettingsChanged, self._follow_settings)
        store.partitions.on(HowManyStopped, self._count_stopped)
        answer_links(self.services)

    def __getitem__(self, kind: type[Kind]) -> Kind:
        return cast(Kind, self._features[kind])

    def web(
        self,
        editor: SettingsEditor,
        listening: Listening,
        stopping: Callable[[], bool],
        banner: str = "",
        story: Callable[[], Story] | None = None,
    ) -> "ASGIApp":
        from vedette.web.app import create_app
        from vedette.web.shell import Shell

        added = [feature.pages() for feature in self._features.values()]
        shell = Shell(packages_of(list(self._features)), added, banner)
        return create_app(self.services, shell, editor, self.links, listening, stopping, story)

    def working(self) -> Work:
        """Return the work of the kernel's and the features' threads. It needs no event loop."""
        own = (worker for feature in self._features.values() for worker in feature.workers())
        room = Worker("passers-by", partial(make_room, self.services), pause_s=600)
        return working([self.services.running(), Worker("renames", self.renames.step), room, *own])

    @asynccontextmanager
    async def running(
        self,
        mqtt: "socket | None" = None,
        tls: "SSLContext | None" = None,
        further_links: Wanted | None = None,
        broker: OwnBroker | None = None,
    ) -> AsyncIterator[None]:
        """Run everything but HTTP for the length of the block. It stops in the reverse order.

        A site that doesn't listen for `mqtt` itself may be given the way to a `broker` that does.
        """
        services, self._further_links = self.services, further_links or {}
        async with working_beside_the_loop(self.working()), self._linked(), AsyncExitStack() as stack:
            if mqtt:
                broker = Broker(services, Keeper(services.messages, services.store.database))
                await stack.enter_async_context(broker.serving(mqtt, tls))
            for feature in self._features.values():
                await stack.enter_async_context(feature.serving(Connections(self.links, broker)))
            yield

    def close(self) -> None:
        self.close_features()
        self.services.close()

    def close_features(self) -> None:
        for feature in reversed(self._features.values()):
            feature.close()

    @asynccontextmanager
    async def _linked(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        try:
            await self._connect()
            yield
        finally:
            self._loop = None
            await self.links.run_only({})

    async def _connect(self) -> None:
        settings = self.services.settings
        wanted = settings[SourcesConfig].links(self.services)
        for feature in self._features.values():
            wanted |= feature.links(settings)
        await self.links.run_only(wanted | self._further_links)
        self.services.events.publish(LinksChanged())

    def _count_stopped(self, asked: HowManyStopped) -> int:
        return self.services.runner.pipeline.silence.devices_stopped_with(asked.outage, self.services.clock())

    def _follow_settings(self, _: SettingsChanged) -> None:
        if loop := self._loop:
            asyncio.run_coroutine_threadsafe(self._connect(), loop).result()


@contextmanager
def open_application(
    folder: Folder, timebase: Timebase = REAL_TIME, features: Sequence[type[Feature]] = FEATURES
) -> Iterator[Application]:
    with own_store(folder, timebase.wall) as store:
        application = Application(store, timebase, features)
        yield application
        application.close()
