"""The embedded broker: lets clients in by their tokens, and keeps their sessions."""

import asyncio
import logging
import secrets
import socket
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import cast

from vedette.connect.mqtt.access import MqttCaller, Reserved
from vedette.connect.mqtt.announcer import Announcer
from vedette.connect.mqtt.connection import MAX_LIFETIME_S, OFFERS, Connection
from vedette.connect.mqtt.fields import Property, ProtocolError, Reason
from vedette.connect.mqtt.keeper import Keeper
from vedette.connect.mqtt.packets import Connect
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.restoring import SessionKey, restore
from vedette.connect.mqtt.retention import Retention
from vedette.connect.mqtt.router import ALONE, Neighbours, Router, check_topic
from vedette.connect.mqtt.sessions import Errand, Session, Tap
from vedette.connect.mqtt.stream import PacketStream
from vedette.core.access import Grant
from vedette.core.batch import Reject
from vedette.core.errors import BusyError, DiskError
from vedette.engine.services import FrontServices
from vedette.store.senders import Senders

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 5_000
MAX_SESSIONS = 10_000
MAX_DEVICE_CONNECTIONS = 16
CONNECT_WITHIN_S = 10
STOP_WITHIN_S = 5
TIDY_EVERY_S = 10


class Broker:
    """The embedded MQTT broker. It lives on the event loop."""

    def __init__(self, services: FrontServices, keeper: Keeper, neighbours: Neighbours = ALONE) -> None:
        self._services, self._neighbours = services, neighbours
        self._announcer = Announcer(services, self)
        self._keeper = keeper
        self._senders = Senders()
        self._retention = Retention(self._keeper)
        self._router = Router(self._retention, self._note, self._announcer.home_assistant_said, neighbours)
        self._sessions: dict[SessionKey, Session] = {}
        self._connections: dict[SessionKey, Connection] = {}
        self._clients: dict[PacketStream, asyncio.Future[None]] = {}

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        check_topic(topic)
        self._router.route(Publication(topic, payload, 1, retain))

    def command(self, topic: str, payload: bytes, errand: Errand) -> None:
        self._router.route(Publication(topic, payload, 1, False), errand=errand)

    def tap(self, taps: Mapping[str, Sequence[Tap]]) -> None:
        self._router.taps = taps

    def recall(self) -> None:
        self._router.recall()

    def has_listener(self, topic: str) -> bool:
        return bool(self._router.listeners(topic))

    def reserve(self, reserved: Reserved) -> None:
        self._router.reserved = reserved

    @asynccontextmanager
    async def serving(self, listener: socket.socket, tls: ssl.SSLContext | None) -> AsyncIterator[None]:
        self._sessions = await restore(self._keeper, self._retention, self._router, self._note, time.time())
        server = await asyncio.start_server(self._serve, sock=listener, ssl=tls, backlog=MAX_CONNECTIONS)
        work = _repeat(self._sweep, 1), _repeat(self._tidy, TIDY_EVERY_S), self._announce()
        chores = [asyncio.create_task(chore) for chore in work]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            server.close()
            for connection in self._connections.values():
                connection.close(Reason.SHUTTING_DOWN)
            for stream in self._clients:
                stream.hang_up(Reason.SHUTTING_DOWN)
            if self._clients:
                await asyncio.wait(self._clients.values(), timeout=STOP_WITHIN_S)
            await self._keeper.settle(since=0)

    async def _announce(self) -> None:
        await self._announcer.run()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stream, name = PacketStream(reader, writer), (writer.get_extra_info("peername") or "?")[0]
        self._clients[stream] = asyncio.get_running_loop().create_future()
        say_no = stream.codec.refuse
        try:
            with suppress(OSError, EOFError):
                async with asyncio.timeout(CONNECT_WITHIN_S):
                    connect = cast(Connect, await stream.read())  # The codec lets nothing else come first.
                caller = await self._admit(connect, stream.codec.version)
                say_no = stream.codec.disconnect
                await self._converse(stream, connect, caller)
        except ProtocolError as error:
            stream.write(say_no(error.reason))
            self._note(name, "connection", str(error))
            _warn(f"The MQTT client at {name} was turned away: {error}", int(time.monotonic() // 600))
            if say_no == stream.codec.disconnect:
                await stream.linger()
        finally:
            stream.close()
            self._clients.pop(stream).set_result(None)

    async def _admit(self, connect: Connect, version: int) -> MqttCaller:
        caller = await self._identify(connect)
        if not (connect.client_id or connect.clean or version == 5):
            raise ProtocolError(
                "it asks for a lasting session, so it needs a client id.", Reason.BAD_CLIENT_ID
            )
        if len(self._clients) > MAX_CONNECTIONS:
            raise ProtocolError(f"there are {MAX_CONNECTIONS:,} connections already.", Reason.BUSY)
        if caller.grant.device and (caller.token, connect.client_id) not in self._connections:
            # A device that restarts under a new client id must not be locked out by its dead connections.
            own = [key for key in self._connections if key[0] == caller.token]
            for key in own[: max(0, len(own) + 1 - MAX_DEVICE_CONNECTIONS)]:
                self._connections[key].close(Reason.OVER_QUOTA)
        return caller

    async def _identify(self, connect: Connect) -> MqttCaller:
        advice = "Set one as its user name or its password."
        if Property.AUTHENTICATION_METHOD in connect.properties:
            raise ProtocolError(
                f"it wants to log in without a token. {advice}", Reason.BAD_AUTHENTICATION_METHOD
            )
        for secret in filter(None, (connect.password, connect.username)):
            try:
                known = await self._look_up(secret)
            except BusyError as error:
                raise ProtocolError(f"its token can't be checked just now. {error}", Reason.BUSY) from error
            if known:
                token, grant = known
                return MqttCaller(token, Grant(grant.role, grant.device, grant.name))  # As it is stored.
        raise ProtocolError(f"it gave no known token. {advice}", Reason.NOT_AUTHORIZED)

    async def _look_up(self, secret: str) -> tuple[str, Grant] | None:
        return self._services.store.tokens.identify(secret, self._services.clock())

    async def _converse(self, stream: PacketStream, connect: Connect, caller: MqttCaller) -> None:
        key = caller.token, connect.client_id or f"auto-{secrets.token_hex(8)}"
        while earlier := self._connections.get(key):
            earlier.close(Reason.TAKEN_OVER)  # Without its will: the client is back.
            await earlier.ended.wait()
        revision = self._keeper.revision
        cancels_will = key in self._sessions and self._sessions[key].will is not None
        session, resumed = self._open_session(key, caller, connect, stream.codec.version)
        parts = self._router, self._services.messages, self._keeper, self._senders, self._note
        connection = self._connections[key] = Connection(stream, connect, session, *parts)
        self._neighbours.connected(key)
        told = dict(OFFERS)
        if not connect.client_id:
            told[Property.ASSIGNED_CLIENT_ID] = session.client_id
        if connect.properties.get(Property.SESSION_EXPIRY, 0) > session.lifetime_s:
            told[Property.SESSION_EXPIRY] = session.lifetime_s
        try:
            if cancels_will or not resumed:
                await self._keeper.settle(revision)
            stream.write(stream.codec.accept(resumed, told))
            await connection.run()
        finally:
            del self._connections[key]
            connection.ended.set()
            session.left_s, session.will = time.time(), connection.will
            session.save()
            self._age(key, session.left_s)
            if len(self._sessions) > MAX_SESSIONS:
                oldest = next(key for key in self._sessions if key not in self._connections)
                self._sessions[oldest].lifetime_s = 0
                self._age(oldest, time.time())

    def _open_session(
        self, key: SessionKey, caller: MqttCaller, connect: Connect, version: int
    ) -> tuple[Session, bool]:
        """Return the client's session, and whether it had that before."""
        unless_stated_s = 0 if connect.clean or version == 5 else MAX_LIFETIME_S
        lifetime_s = min(connect.properties.get(Property.SESSION_EXPIRY, unless_stated_s), MAX_LIFETIME_S)
        earlier = self._sessions.get(key)
        if earlier and (connect.clean or earlier.has_expired(time.time()) or earlier.caller != caller):
            self._forget(key)
        resumed = self._sessions.pop(key, None)
        session = resumed or Session(caller, key[1], self._note, self._keeper if lifetime_s else None)
        self._sessions[key] = session
        session.left_s, session.lifetime_s, session.will = None, lifetime_s, None
        session.save()
        return session, resumed is not None

    def _age(self, key: SessionKey, now_s: float) -> None:
        """Publish the will of a client that is away, and end its session, each when its time has come."""
        session = self._sessions[key]
        with suppress(BusyError):  # The next sweep tries again.
            if session.will and session.is_will_due(now_s):
                self._publish_will(session.will.published(now_s), session)
            if session.has_expired(now_s):
                self._forget(key)

    def _publish_will(self, will: Publication, session: Session) -> None:
        if not self._router.refusal(will, session):
            self._router.route(will, session, self._services.messages.take(will.to_store(session.caller)))
        session.will = None
        session.save()
        self._keeper.commit()

    def _forget(self, key: SessionKey) -> None:
        session = self._sessions.pop(key)
        for pattern in list(session.subscriptions):
            self._router.unsubscribe(session, pattern)
        session.erase()

    async def _sweep(self) -> None:
        """End what is revoked, silent or expired."""
        self._keeper.each_second()
        if not (revoked := {token for token, _ in self._sessions}):
            return
        revoked |= {owner.token for owner in self._router.reserved.commands.values()}
        now_s = time.monotonic()
        try:
            revoked -= await asyncio.to_thread(self._services.store.tokens.ids, self._services.clock())
        except BusyError:
            revoked = set()
        for owner in self._router.reserved.commands.values():
            if owner.token in revoked:
                owner.set("")
        for key in list(self._sessions):
            connection = self._connections.get(key)
            if connection and key[0] in revoked:
                connection.close(Reason.NOT_AUTHORIZED)
            elif key[0] in revoked:
                self._forget(key)
            elif not connection:
                self._age(key, time.time())
            elif now_s > connection.deadline_s:
                connection.close(Reason.SILENT)

    async def _tidy(self) -> None:
        self._retention.clear_expired(time.time())
        with suppress(DiskError):  # A full disk has an alarm of its own.
            await self._keeper.tidy()

    def _note(self, client: str, topic: str, reason: str) -> None:
        reject = Reject(topic[:200], reason, "")
        self._services.intake.rejects.add(f"MQTT client {client[:64]}", [reject], 1, self._services.clock())


async def _repeat(chore: Callable[[], Awaitable[None]], every_s: float) -> None:
    while True:
        await asyncio.sleep(every_s)
        try:
            await chore()
        except Exception:
            log.exception("The broker could not finish a round of its upkeep, and will try again.")


@lru_cache(maxsize=1000)
def _warn(text: str, period: int) -> None:
    """Log a warning once in each period, since a client that is turned away keeps trying."""
    log.warning("%s", text)
