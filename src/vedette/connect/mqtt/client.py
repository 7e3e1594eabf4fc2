"""paho's client, on the event loop's streams.

On a socket of its own, paho makes four system calls for each message, in a thread that has to win the GIL
back after every one. Here it parses from memory, and nothing is read while the store is behind.
"""

import asyncio
import io
from contextlib import suppress
from typing import Any, NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from vedette.connect.mqtt.packets import after_text, without_properties

READ_BYTES = 1 << 15


class Arrival(NamedTuple):
    topic: str
    payload: bytes
    replayed: bool
    packet_id: int
    """0 if it needs no acknowledgement."""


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
        """The broker's, to CONNECT."""
        self.grants: list[ReasonCode] | None = None
        """Its answers to SUBSCRIBE."""
        self.on_connect = lambda _, __, ___, answer, ____: setattr(self, "answer", answer)
        self.on_subscribe = lambda _, __, ___, grants, ____: setattr(self, "grants", grants)

    async def receive(self) -> list[Arrival]:
        """The messages that come next, or none after a second."""
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                if not (data := await self._reader.read(READ_BYTES)):
                    raise ConnectionError("the broker closed the connection")
                self._pipe.incoming = io.BytesIO(data)
                while self._pipe.incoming.tell() < len(data) and not self.loop_read():
                    pass
        self.loop_write()
        if self.loop_misc():
            raise ConnectionError("the broker ended the connection, or stopped answering")
        arrived, self._arrived = self._arrived, []
        return arrived

    def _handle_publish(self) -> MQTTErrorCode:
        """In MQTT 5, paho would spend three quarters of the server's time on properties that nobody reads."""
        flags, body = self._in_packet["command"], bytes(self._in_packet["packet"])
        topic_end = after_text(body, 0)
        payload_start = topic_end + (2 if flags & 0b110 else 0)
        if self.protocol == paho.MQTTv5:
            body = without_properties(body, payload_start)
        topic, packet_id = (
            body[2:topic_end].decode(errors="replace"),
            int.from_bytes(body[topic_end:payload_start]),
        )
        self._arrived.append(Arrival(topic, body[payload_start:], bool(flags & 1), packet_id))
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _create_socket(self) -> Any:
        return self._pipe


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
        """It never blocks."""

    def close(self) -> None:
        """The stream is closed by whoever opened it."""

    def _flush(self) -> None:
        if not self._writer.is_closing():
            self._writer.write(bytes(self._outgoing))
        self._outgoing.clear()
