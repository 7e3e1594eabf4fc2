"""Sends a session's messages to its client, within the limits that the client has named."""

import math
import time
from contextlib import suppress
from typing import Any

from vedette.connect.mqtt.fields import Properties, Property
from vedette.connect.mqtt.packets import Kind, Publish
from vedette.connect.mqtt.sessions import Delivery, Note, Session
from vedette.connect.mqtt.stream import PacketStream

MAX_UNCONFIRMED = 100
MAX_ALIASES = 1000


class Outlet:
    def __init__(self, stream: PacketStream, limits: Properties, session: Session, note: Note) -> None:
        self._stream, self._session, self._note = stream, session, note
        self._window = min(limits.get(Property.RECEIVE_MAXIMUM, MAX_UNCONFIRMED), MAX_UNCONFIRMED)
        self._largest_bytes = limits.get(Property.MAXIMUM_PACKET_SIZE, math.inf)
        self._most_aliases = min(limits.get(Property.ALIAS_MAXIMUM, 0), MAX_ALIASES)
        self._aliases: dict[str, int] = {}
        """The first topics get them, and keep them for the length of the connection."""

    async def run(self) -> None:
        session = self._session
        with suppress(OSError):
            while self._stream.is_open:
                session.woken.clear()
                if delivery := session.next_due(self._window):
                    self._send(delivery)
                    await self._stream.drain()
                else:
                    await session.woken.wait()

    def conclude(self, packet_id: int, is_taken: bool) -> None:
        """Take the client's last word on a message."""
        if delivery := self._session.unconfirmed.get(packet_id):
            self._session.finish(delivery)
            if is_taken and delivery.errand:
                delivery.errand.taken.set()

    def _send(self, delivery: Delivery) -> None:
        if delivery.is_released:
            self._stream.write(self._stream.codec.receipt(Kind.PUBREL, delivery.packet_id))
            return
        topic = delivery.publication.topic
        alias = self._aliases.get(topic, len(self._aliases) + 1)
        if (
            alias <= self._most_aliases
            and len(packet := self._packet(delivery, alias)) <= self._largest_bytes
        ):
            self._aliases[topic] = alias
        elif len(packet := self._packet(delivery, None)) > self._largest_bytes:
            self._note(self._session.client_id, topic, "the message is larger than this client accepts")
            self._session.finish(delivery)
            return
        self._stream.write(packet)
        delivery.was_sent = True
        if delivery.errand:
            delivery.errand.left = True
            if not delivery.packet_id:
                delivery.errand.taken.set()

    def _packet(self, delivery: Delivery, alias: int | None) -> bytes:
        topic, payload, qos, retain, _, passed_on, expires_s = delivery.publication
        properties: dict[Property, Any] = {}
        if delivery.labels:
            properties[Property.SUBSCRIPTION_ID] = delivery.labels
        if expires_s < math.inf:
            properties[Property.MESSAGE_EXPIRY] = min(max(math.ceil(expires_s - time.time()), 1), 0xFFFFFFFF)
        if alias:
            properties[Property.ALIAS] = alias
            topic = "" if topic in self._aliases else topic
        message = Publish(topic, payload, qos, retain, delivery.packet_id, properties)
        return self._stream.codec.publish(message, passed_on, again=delivery.was_sent)
