"""The conversation with a client that has been let in."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from vedette.connect.mqtt.fields import Properties, Property, ProtocolError, Reason
from vedette.connect.mqtt.keeper import Keeper
from vedette.connect.mqtt.outlet import Outlet
from vedette.connect.mqtt.packets import (
    MAX_PUBLISH_BYTES,
    Connect,
    Disconnect,
    Kind,
    Ping,
    Publish,
    Receipt,
    Replay,
    Subscribe,
    Unsubscribe,
)
from vedette.connect.mqtt.publications import Publication, Will
from vedette.connect.mqtt.receipts import MAX_WAITING, Receipts
from vedette.connect.mqtt.router import Router, is_share
from vedette.connect.mqtt.sessions import Note, Session, Subscription
from vedette.connect.mqtt.stream import PacketStream
from vedette.engine.messages import Messages
from vedette.formats.dialects import blocks
from vedette.store.senders import Senders

MAX_ALIASES = 64
MAX_LIFETIME_S = 24 * 3600
AT_ONCE_S = 0.01
"""A client that publishes this soon after an acknowledgement is busy. A gateway may do so by chance."""

OFFERS: Properties = {
    Property.RECEIVE_MAXIMUM: MAX_WAITING,
    Property.MAXIMUM_PACKET_SIZE: MAX_PUBLISH_BYTES,
    Property.ALIAS_MAXIMUM: MAX_ALIASES,
}
"""The limits that each MQTT 5 client is told."""


class Connection:
    def __init__(
        self,
        stream: PacketStream,
        connect: Connect,
        session: Session,
        router: Router,
        messages: Messages,
        keeper: Keeper,
        senders: Senders,
        note: Note,
    ) -> None:
        self._stream, self._codec = stream, stream.codec
        self._session = session
        self._router = router
        self._keeper = keeper
        self._senders, self._address = senders, (stream.host, session.caller.token)
        self._acknowledged_s = -math.inf
        self._outlet = Outlet(stream, connect.properties, session, note)
        self._receipts = Receipts[bytes](messages, self._acknowledge, self._give_up)
        self._patience_s = 1.5 * connect.keep_alive_s or math.inf
        self._topics_by_alias: dict[int, str] = {}
        self.will = Will.of(connect.will, session.caller) if connect.will else None
        """It is None once the connection has ended in a way that calls for none."""
        self.deadline_s = math.inf
        """By when it has to be heard from."""
        self.began_s = time.time()
        self.ended = asyncio.Event()

    async def run(self) -> None:
        """Converse until the connection ends, and all that it brought is stored."""
        # An actuator may have been armed since its messages were queued.
        self._session.rewind(partial(self._router.is_harmless, self._session))
        sending = asyncio.create_task(self._outlet.run())
        try:
            with suppress(OSError, EOFError):
                while await self._next():
                    pass
        finally:
            sending.cancel()
            await self._receipts.settled()

    def close(self, reason: Reason) -> None:
        """End the connection. Only one that has fallen silent leaves its will."""
        if reason != Reason.SILENT:
            self.will = None
        self._stream.hang_up(reason)

    async def _next(self) -> bool:
        self.deadline_s = time.monotonic() + self._patience_s
        await self._stream.drain()
        packet = await self._stream.read()
        self.deadline_s = math.inf  # If it is held back here, that is no silence of its own.
        match packet:
            case Publish():
                await self._publish(packet)
            case Receipt():
                await self._follow_up(packet)
            case Ping():
                self._stream.write(self._codec.pong())
            case Subscribe():
                await self._subscribe(packet)
            case Unsubscribe():
                await self._unsubscribe(packet)
            case Disconnect():
                self._disconnect(packet)
                return False
        return True

    async def _publish(self, packet: Publish) -> None:
        session, qos, packet_id = self._session, packet.qos, packet.packet_id
        if Property.ALIAS in packet.properties:
            packet = packet._replace(topic=self._topic_of(packet))
        kind = Kind.PUBACK if qos == 1 else Kind.PUBREC
        if qos == 2 and packet_id in session.unreleased:
            await self._receipts.add(None, self._codec.receipt(kind, packet_id))
            return
        if qos == 2 and self._codec.version == 5 and len(session.unreleased) >= MAX_WAITING:
            raise ProtocolError(
                f"it has left {MAX_WAITING:,} messages at QoS 2 unfinished", Reason.TOO_MANY_IN_FLIGHT
            )
        publication = Publication.of(packet, session.caller, time.time())
        if refusal := self._router.refusal(publication, session):
            await self._receipts.add(None, self._codec.receipt(kind, packet_id, refusal) if qos else b"")
            return
        is_in_doubt = qos == 1 and time.monotonic() - self._acknowledged_s >= AT_ONCE_S
        patient = is_in_doubt and self._senders.can_wait(self._address, (session.caller.token, packet.topic))
        stored = await self._receipts.take(publication.to_store(session.caller), qos > 0, patient)
        if is_in_doubt:
            stored.add_done_callback(lambda _: self._senders.answered(self._address))
        if qos == 2 and publication.topic.startswith(blocks.PREFIX):
            await self._receipts.settled()  # A block is stored apart, and must be safe before its id is.
            if self._receipts.has_failed:
                return
        revision = self._keeper.revision
        self._router.route(publication, session, stored)
        if qos == 2:
            session.await_release(packet_id)
        if qos:
            self._reply(self._codec.receipt(kind, packet_id), revision, patient)
        else:
            self._receipts.give(b"")

    def _topic_of(self, packet: Publish) -> str:
        if not 0 < (alias := packet.properties[Property.ALIAS]) <= MAX_ALIASES:
            raise ProtocolError(f"a topic alias is not between 1 and {MAX_ALIASES}", Reason.BAD_ALIAS)
        if packet.topic:
            self._topics_by_alias[alias] = packet.topic
        elif alias not in self._topics_by_alias:
            raise ProtocolError("a message has a topic alias that was never given a topic")
        return self._topics_by_alias[alias]

    async def _follow_up(self, receipt: Receipt) -> None:
        """Take the next step of an exchange at QoS 1 or 2, in either direction."""
        kind, packet_id, reason = receipt
        if kind in (Kind.PUBACK, Kind.PUBCOMP) or (kind == Kind.PUBREC and reason >= Reason.FAILURE):
            self._outlet.conclude(packet_id, is_taken=reason < Reason.FAILURE)
            return
        await self._receipts.make_room()
        session, revision = self._session, self._keeper.revision
        if kind == Kind.PUBREL:
            reply, is_known = Kind.PUBCOMP, packet_id in session.unreleased
            session.release(packet_id)
        else:
            reply, is_known = Kind.PUBREL, packet_id in session.unconfirmed
            if is_known:
                session.mark_released(session.unconfirmed[packet_id])
        answer = Reason.SUCCESS if is_known else Reason.NO_SUCH_PACKET
        self._reply(self._codec.receipt(reply, packet_id, answer), revision)

    def _reply(self, reply: bytes, revision: int, patient: bool = False) -> None:
        """Reply once all that has changed since a revision of the broker's state is stored."""
        if self._keeper.revision != revision:
            self._receipts.hold_for(self._keeper.commit(patient))
        self._receipts.give(reply)

    def _acknowledge(self, receipts: list[bytes]) -> None:
        if packets := b"".join(receipts):
            self._acknowledged_s = time.monotonic()
            self._stream.write(packets)

    async def _subscribe(self, packet: Subscribe) -> None:
        if any(one.no_echo and is_share(one.pattern) for one in packet.filters):
            raise ProtocolError("a shared subscription asks not to get its own messages")
        session, revision = self._session, self._keeper.revision
        answers, to_replay = [], []
        for pattern, qos, no_echo, keeps_retain_flag, replay in packet.filters:
            is_wanted = replay == Replay.ALWAYS or (
                replay == Replay.IF_NEW and pattern not in session.subscriptions
            )
            subscription = Subscription(qos, packet.labels, no_echo, keeps_retain_flag)
            answers.append(self._router.subscribe(session, pattern, subscription))
            if is_wanted and answers[-1] < Reason.FAILURE and not is_share(pattern):
                to_replay.append(pattern)
        await self._keeper.settle(revision)
        self._stream.write(self._codec.subscribed(packet.packet_id, answers))
        for pattern in to_replay:
            self._router.replay(session, pattern)

    async def _unsubscribe(self, packet: Unsubscribe) -> None:
        revision = self._keeper.revision
        answers = [self._router.unsubscribe(self._session, pattern) for pattern in packet.patterns]
        await self._keeper.settle(revision)
        self._stream.write(self._codec.unsubscribed(packet.packet_id, answers))

    def _disconnect(self, packet: Disconnect) -> None:
        lifetime_s = packet.properties.get(Property.SESSION_EXPIRY, self._session.lifetime_s)
        if lifetime_s and not self._session.lifetime_s:
            raise ProtocolError("it asks only at the end that its session be kept")
        self._session.lifetime_s = min(lifetime_s, MAX_LIFETIME_S)
        if packet.reason == Reason.SUCCESS:
            self.will = None

    def _give_up(self) -> None:
        """Close the connection. The client sends again whatever was not acknowledged."""
        for packet_id in list(self._session.unreleased):
            self._session.release(packet_id)
        self.close(Reason.BUSY)
