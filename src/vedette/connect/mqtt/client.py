"""paho's client, on the event loop's streams.

On a socket of its own, paho makes four system calls for each message, in a thread that has to win the GIL
back after every one. Here it parses from memory, and nothing is read while the store is behind.
"""

import asyncio
import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from vedette.connect.mqtt.fields import Cursor, Property, read_properties, write_properties
from vedette.connect.mqtt.packets import OF_PUBLISH

READ_BYTES = 1 << 15
MOST_READS = 8
MOST_WAITING_BYTES = 32 << 20
USUAL_WINDOW = 20
"""Before MQTT 5, Mosquitto sends so many messages and then waits for their acknowledgements."""

_REPLAYS, _LIVE = 1, 2  # Subscription identifiers.
_ONLY_LIVE = write_properties({Property.SUBSCRIPTION_ID: [_LIVE]})


class Arrival(NamedTuple):
    topic: str
    payload: bytes
    replayed: bool
    packet_id: int
    """0 if it needs no acknowledgement."""
    retained: bool
    """Of a live message, this is known only if the client `has_labels`."""
    again: bool
    """The broker has tried to deliver it before."""


class StreamClient(paho.Client):
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        client_id: str,
        version: MQTTProtocolVersion,
    ) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if version == paho.MQTTv5 else False,
            protocol=version,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self._reader = reader
        self._pipe = _Pipe(writer)
        self._arrived: list[Arrival] = []
        self.answer: ReasonCode | None = None
        """The broker's answer to CONNECT."""
        self.grants: list[ReasonCode] | None = None
        """The broker's answers to SUBSCRIBE."""
        self.resumed = False
        """Whether the broker has kept the session."""
        self.has_labels = False
        """Whether the broker says which subscription a message is for."""
        self.pings = 0
        """How many pings are not answered yet."""
        self._has_more = False
        self.on_connect = self._note_answer
        self.on_subscribe = lambda _, __, ___, grants, ____: setattr(self, "grants", grants)

    def subscribe_to(self, filters: Sequence[str]) -> None:
        """With labels, a second subscription replaces the first, so that only replays bear the first's."""
        if not self.has_labels:
            self.subscribe([(pattern, 1) for pattern in filters])
            return
        for label, replay in (
            (_REPLAYS, SubscribeOptions.RETAIN_SEND_ON_SUBSCRIBE),
            (_LIVE, SubscribeOptions.RETAIN_DO_NOT_SEND),
        ):
            properties = Properties(PacketTypes.SUBSCRIBE)
            properties.SubscriptionIdentifier = label
            options = SubscribeOptions(qos=1, retainAsPublished=True, retainHandling=replay)
            self.subscribe([(pattern, options) for pattern in filters], properties=properties)

    def ping(self) -> None:
        self._send_pingreq()

    async def receive_waiting(self, arrived: list[Arrival]) -> tuple[list[Arrival], bool]:
        """Return `arrived` plus what the broker sends before it answers a ping, and whether more may wait."""
        self.ping()
        size = 0
        while self.pings and size < MOST_WAITING_BYTES:
            more = await self.receive()
            size += sum(len(arrival.payload) for arrival in more)
            arrived += more
        unacknowledged = sum(1 for arrival in arrived if arrival.packet_id)
        return arrived, bool(self.pings) or (self.protocol != paho.MQTTv5 and unacknowledged >= USUAL_WINDOW)

    async def receive_all(self) -> list[Arrival]:
        """Return messages as `receive` does, but more at a time in a flood."""
        arrived: list[Arrival] = []
        for _ in range(MOST_READS):
            await asyncio.sleep(0)  # A stream with data waiting never yields by itself.
            arrived += await self.receive()
            if not self._has_more:
                break
        return arrived

    async def receive(self) -> list[Arrival]:
        """Return the messages that come next, or none after a second."""
        self._has_more = False
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                if not (data := await self._reader.read(READ_BYTES)):
                    raise ConnectionError("the broker closed the connection")
                self._pipe.incoming, self._has_more = io.BytesIO(data), len(data) == READ_BYTES
                while self._pipe.incoming.tell() < len(data) and not self.loop_read():
                    pass
        self.loop_write()
        if self.loop_misc():
            raise ConnectionError("the broker ended the connection, or stopped answering")
        arrived, self._arrived = self._arrived, []
        return arrived

    def _handle_publish(self) -> MQTTErrorCode:
        """In MQTT 5, paho would spend three quarters of the server's time on properties that nobody reads."""
        flags, body = self._in_packet["command"], Cursor(bytes(self._in_packet["packet"]))
        topic, packet_id = body.binary().decode(errors="replace"), body.short() if flags & 0b110 else 0
        properties = body.block() if self.protocol == paho.MQTTv5 else b""
        retained = bool(flags & 1)
        replayed = retained and not (self.has_labels and _is_live(properties))
        self._arrived.append(Arrival(topic, body.rest(), replayed, packet_id, retained, bool(flags & 8)))
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _note_answer(
        self, _: object, __: object, flags: paho.ConnectFlags, answer: ReasonCode, offers: Properties | None
    ) -> None:
        self.answer, self.resumed = answer, flags.session_present
        self.has_labels = self.protocol == paho.MQTTv5 and bool(
            getattr(offers, "SubscriptionIdentifierAvailable", True)
        )

    def _send_pingreq(self) -> MQTTErrorCode:
        self.pings += 1
        return super()._send_pingreq()

    def _handle_pingresp(self) -> MQTTErrorCode:
        self.pings = max(self.pings - 1, 0)
        return super()._handle_pingresp()

    def _create_socket(self) -> Any:
        return self._pipe


def _is_live(properties: bytes) -> bool:
    if properties == _ONLY_LIVE:
        return True
    labels = read_properties(properties, {*OF_PUBLISH, Property.SUBSCRIPTION_ID}).get(
        Property.SUBSCRIPTION_ID, ()
    )
    return _LIVE in labels and _REPLAYS not in labels


class _Pipe:
    """As much of a socket as paho needs. What is sent in one turn of the loop leaves together."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._outgoing = bytearray()
        self.incoming = io.BytesIO()

    def recv(self, size: int) -> bytes:
        if not (data := self.incoming.read(size)):
            raise BlockingIOError
        return data

    def send(self, data: bytes) -> int:
        if not self._outgoing:
            asyncio.get_running_loop().call_soon(self._flush)
        self._outgoing += data
        return len(data)

    def setblocking(self, blocking: bool) -> None:
        """Do nothing, since the pipe never blocks."""

    def close(self) -> None:
        """Do nothing, since the stream is closed by whoever opened it."""

    def _flush(self) -> None:
        if not self._writer.is_closing():
            self._writer.write(bytes(self._outgoing))
        self._outgoing.clear()
