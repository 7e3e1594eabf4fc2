"""A front end's MQTT broker. It is the one that a single machine has, joined to those of the others."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import msgspec
from msgspec import Struct

from vedette.cluster.broadcasts import Broadcast
from vedette.cluster.carrier import Roll
from vedette.cluster.cluster import Cluster
from vedette.cluster.relays import Relays
from vedette.cluster.shared_map import CatchingUp, load_part
from vedette.connect.mqtt.access import MqttCaller
from vedette.connect.mqtt.broker import Broker
from vedette.connect.mqtt.fields import Reason
from vedette.connect.mqtt.keeper import Keeper, Part
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.restoring import SessionKey
from vedette.connect.mqtt.router import Neighbours
from vedette.core.access import Grant
from vedette.engine.services import FrontServices
from vedette.store.broker_log import Key


class _Published(Struct, array_like=True, tag=True):
    publication: Publication


class _Connected(Struct, array_like=True, tag=True):
    key: SessionKey
    at_s: float


_News = _Published | _Connected


class FrontBroker(Broker, Neighbours):
    def __init__(self, services: FrontServices, cluster: Cluster) -> None:
        self._news, self._roll = Broadcast[_News](cluster.streams, "mqtt", _News), Roll()
        self._shared = _SharedKeeper(services.messages, cluster.common)
        super().__init__(services, self._shared, self)
        load = partial(load_part, cluster.common, Part.RETAINED)
        self._catching_up = CatchingUp(services.messages, load, self._take_up)
        self.relays = Relays(services, cluster, self._router, self._roll)

    @asynccontextmanager
    async def serving(self, listener: socket.socket, tls: ssl.SSLContext | None) -> AsyncIterator[None]:
        async with (
            self.relays.serving(),
            super().serving(listener, tls),
            self._news.listening(self._hear, self._catching_up.begin),
        ):
            yield

    def pass_on(self, publication: Publication) -> None:
        self._note_retained(publication)
        if publication.retain and not self._retention.since_start(publication.topic):
            # Its sender may be repeating what another front end has passed on, but could not store.
            self._retention.put(publication._replace(payload=b""))
        if not self._news.send(_Published(publication)):
            self._note("", publication.topic, "it is too large to reach the subscribers of other front ends")

    def connected(self, key: SessionKey) -> None:
        self._news.send(_Connected(key, time.time()))

    def listeners(self, command: str) -> list[MqttCaller]:
        return self._roll.listeners(command)

    async def _announce(self) -> None:
        """Each round asks every partition, so none is made while no client may read the alerts."""
        await self._announcer.run(
            lambda: any(self._sessions[key].caller.grant.allows("view") for key in self._connections)
        )

    async def _look_up(self, secret: str) -> tuple[str, Grant] | None:
        """A slow PostgreSQL must not hold up the clients that are in already."""
        return await asyncio.to_thread(self._services.store.tokens.identify, secret, self._services.clock())

    def _hear(self, news: _News) -> None:
        if isinstance(news, _Published):
            self._note_retained(news.publication)
            with self._shared.stored_elsewhere():
                self._router.route(news.publication, is_relayed=True)
        elif connection := self._connections.get(news.key):
            if connection.began_s < news.at_s:
                self._sessions[news.key].lifetime_s = 0
                connection.close(Reason.TAKEN_OVER)  # Without its will: the client is back.
        elif news.key in self._sessions:
            self._forget(news.key)

    def _note_retained(self, publication: Publication) -> None:
        if publication.retain:
            self._catching_up.note((Part.RETAINED, publication.topic))

    def _take_up(self, stored: dict[Key, bytes]) -> None:
        own: dict[Key, Publication] = {
            (Part.RETAINED, one.topic): one for one in self._retention.matching("#") if one.sender
        }
        with self._shared.stored_elsewhere():
            for key in (stored.keys() | own.keys()) - self._catching_up.newer:
                if key in stored:
                    kept = msgspec.msgpack.decode(stored[key], type=Publication)
                else:
                    kept = Publication(str(key[1]), b"", 0, True)
                if kept != own.get(key):
                    # If a worker may have been told the outdated one as a relay's word, it is told this too.
                    self._retention.put(kept, is_first_hand=bool(self._retention.since_start(kept.topic)))
                    self._router.recall([kept.topic])


class _SharedKeeper(Keeper):
    """Stores only retained messages. A session stays in the memory of the front end that has its client."""

    async def load(self) -> dict[Key, bytes]:
        stored = await asyncio.to_thread(load_part, self._database, Part.RETAINED)
        for key, value in stored.items():
            self._count(key, len(value))
        return stored

    def put(self, key: Key, value: object, size: int) -> bool:
        return key[0] != Part.RETAINED or super().put(key, value, size)

    def each_second(self) -> None:
        if self._changes:
            self.commit()

    async def tidy(self) -> None:
        """Do nothing, since a value replaces the one before."""

    @contextmanager
    def stored_elsewhere(self) -> Iterator[None]:
        """Leave the changes of the block to the front end that made them. They outdate this one's."""
        own, self._changes = self._changes, {}
        try:
            yield
        finally:
            for key in self._changes:
                own.pop(key, None)
            self._changes = own
