"""A client's socket, as a stream of packets."""

import asyncio
from contextlib import suppress

from vedette.connect.mqtt.fields import Reason
from vedette.connect.mqtt.packets import Codec, Packet

READ_BYTES = 1 << 16
LAST_WORD_S = 0.05
"""The time that a DISCONNECT gets to leave, since an orderly close waits for a peer that may be dead."""
LINGER_S = 5


class PacketStream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._hanging_up: asyncio.TimerHandle | None = None
        self._has_said_all = False
        self.codec = Codec()

    @property
    def is_open(self) -> bool:
        return not (self._hanging_up or self._has_said_all or self._writer.is_closing())

    @property
    def host(self) -> str:
        """Return the client's address, which is unknown if it has hung up at once."""
        return str((self._writer.get_extra_info("peername") or [""])[0])

    async def read(self) -> Packet:
        """Return the next packet. Raise EOFError at the end, and ProtocolError for a mistake."""
        while (packet := self.codec.next_packet()) is None:
            if not (data := await self._reader.read(READ_BYTES)):
                raise EOFError
            self.codec.feed(data)
        return packet

    def write(self, packets: bytes) -> None:
        if packets and self.is_open:
            self._writer.write(packets)

    async def drain(self) -> None:
        """Wait while the client is behind with reading."""
        if self.is_open and self._writer.transport.get_write_buffer_size():
            await self._writer.drain()

    def hang_up(self, reason: Reason) -> None:
        """Break the connection off, so that whoever reads or drains it returns."""
        if self.is_open and (last_word := self.codec.disconnect(reason)):
            self.write(last_word)
            self._hanging_up = asyncio.get_running_loop().call_later(
                LAST_WORD_S, self._writer.transport.abort
            )
        elif not self._hanging_up:
            self._writer.transport.abort()

    async def linger(self) -> None:
        """Let a client finish sending. A close would reset its connection before it has read the reason."""
        self._has_said_all = True
        with suppress(OSError):
            if self._writer.can_write_eof() and not self._writer.is_closing():
                self._writer.write_eof()
            async with asyncio.timeout(LINGER_S):
                while await self._reader.read(READ_BYTES):
                    pass

    def close(self) -> None:
        if self._hanging_up:
            self._hanging_up.cancel()
        self._writer.close()
