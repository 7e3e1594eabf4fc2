"""Listens for NetFlow and IPFIX, and hands the flows to the specialist `network`."""

import asyncio
import logging
import socket
import time
from contextlib import closing, suppress
from typing import Annotated, Any

from msgspec import Meta

from vedette.connect.link import Link
from vedette.connect.settings import Interval, Name
from vedette.core.batch import Reject
from vedette.core.errors import BusyError, InputError
from vedette.core.settings import Section
from vedette.engine.events import BlockArrived
from vedette.engine.services import Services
from vedette.features.specialists.service import Specialists
from vedette.signals.flows.addresses import Subnet, packed, within

log = logging.getLogger(__name__)

_LOOPBACK = Subnet("127.0.0.1"), Subnet("::1")
_SOCKET_BYTES = 4 << 20
MOST_EXPORTERS = 64
QUIET_ROUNDS = 10
"""An exporter sends when flows end, so on a quiet network it counts as heard for this many rounds more."""


class NetflowSettings(Section, frozen=True):
    device: Name = "network"
    host: Name = "127.0.0.1"
    """The address to listen on. Only this computer can reach 127.0.0.1; 0.0.0.0 stands for all of its own."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 2055
    exporters: tuple[Subnet, ...] = _LOOPBACK
    """The addresses or networks that may send, such as the router's."""
    every: Interval = Interval("30s")
    """How often the flows are judged."""

    def __post_init__(self) -> None:
        if self.host not in ("127.0.0.1", "::1", "localhost") and self.exporters == _LOOPBACK:
            raise InputError(f'To listen on {self.host}, say who may send: exporters = ["192.168.1.1"].')


class Netflow(Link, asyncio.DatagramProtocol):
    def __init__(self, services: Services, specialists: Specialists, settings: NetflowSettings) -> None:
        from vedette.formats.flows.netflow import FlowCollector

        self.name = settings.device
        self._services, self._specialists = services, specialists
        self._settings = settings
        self._collector = FlowCollector()
        self._block = b""
        self._quiet_rounds: dict[str, int] = {}

    async def run(self) -> None:
        address = self._settings.host, self._settings.port
        transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, address)
        with closing(transport):
            with suppress(OSError):  # Exporters send in bursts. The system may allow less.
                transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_BYTES
                )
            log.info(
                "%s: listening for NetFlow at %s:%d", self.name, *transport.get_extra_info("sockname")[:2]
            )
            self.trouble = None
            while True:
                await asyncio.sleep(self._settings.every.seconds)
                await self._hand_over()
                await self._note_exporters()

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        sender = addr[0].removeprefix("::ffff:")
        try:
            if not any(within([packed(sender)], self._settings.exporters)):
                raise InputError("The sender is not among `exporters`.")
            self._collector.take(data, sender, time.time())
            if sender in self._quiet_rounds or len(self._quiet_rounds) < MOST_EXPORTERS:
                self._quiet_rounds[sender] = 0
        except InputError as error:
            reject = Reject(f"datagram from {sender}", str(error), "", self.name)
            self._services.intake.rejects.add("netflow", [reject], 1, time.time_ns())

    async def _note_exporters(self) -> None:
        """Give each exporter a steady reading as a device, whose end raises the usual alert of silence."""
        heard = self._quiet_rounds
        self.trouble = None if heard else "No exporter is sending. Check its target, and `exporters`"
        self._quiet_rounds = {sender: count + 1 for sender, count in heard.items() if count < QUIET_ROUNDS}
        for sender in heard:
            with suppress(BusyError):
                device = f"{self.name} exporter {sender}"
                await self._services.messages.take_values(device, {"exporting": 1}, sender=self.name)

    async def _hand_over(self) -> None:
        """While the server is busy the block is kept, and the collector fills up."""
        self._block = self._block or self._collector.log()
        with suppress(BusyError):
            with suppress(InputError):  # It is listed among the rejects.
                if self._block:
                    await self._specialists.take(BlockArrived("network", self.name, self._block))
            self._block = b""
