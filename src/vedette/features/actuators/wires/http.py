"""An actuator behind URLs. No message here repeats one: it may hold a key."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from functools import partial

import anyio
import httpx

from vedette.core.errors import VedetteError, in_plain_words
from vedette.features.actuators.switching.positions import OFF
from vedette.features.actuators.switching.state import Command
from vedette.features.actuators.wires.settings import ActuatorSettings, Call
from vedette.features.actuators.wires.wire import LOOK_AGAIN_S, FindStanding, UnsentError, Wire, timer_s

MAX_BYTES = 1 << 16
NO_CONNECTION = "Vedette can't connect to it."

logging.getLogger("httpx").setLevel(logging.WARNING)  # Below that, it logs every URL.


def open_client() -> httpx.AsyncClient:
    """Open a client that keeps no connection: on a kept one that died, a command's fate is unknown."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.AsyncClient(timeout=None, trust_env=False, limits=limits)


class HttpWire(Wire):
    def __init__(
        self, settings: ActuatorSettings, heard: Callable[[int], None], client: httpx.AsyncClient, site: str
    ) -> None:
        super().__init__(settings, heard)
        self._client, self._site = client, site

    async def send(self, command: Command, within_s: float) -> None:
        settings, position = self.settings, command.position
        headers = {
            "Idempotency-Key": f"{self._site}-{command.id}",
            "Vedette-Expires": f"{time.time() + within_s:.3f}",
        }
        # A connection that is never made is given up first, so that the command is known not to have left.
        fill = partial(settings.filled, position=position, seconds=timer_s(command.timer_ns))
        await self._request(settings.call_for(position), "POST", headers, fill, connect_s=0.8 * within_s)
        if settings.state is None:
            self.heard(position)
            return
        try:
            while not settings.is_at(await self._read(), position):
                await asyncio.sleep(LOOK_AGAIN_S)
        except VedetteError as error:
            raise VedetteError(f"Its state can't be read. {error}") from None

    async def look(self, standing: FindStanding) -> None:
        if self.settings.state:
            await self._read()
            return
        # Any request might switch it, so this only connects. It also has anyio imported before a command.
        address = self.settings.call_for(OFF).url
        assert address
        url = httpx.URL(self.settings.filled(address.reveal(), OFF, None))
        try:
            stream = await anyio.connect_tcp(url.host, url.port or (443 if url.scheme == "https" else 80))
        except OSError:
            raise VedetteError(NO_CONNECTION) from None
        await stream.aclose()

    async def _read(self) -> int:
        state = self.settings.state
        assert state
        if (position := self.settings.position_in(await self._request(state, "GET", {}))) is None:
            lack = "says neither on nor off" if self.settings.is_relay else "has no number on its scale"
            raise VedetteError(f"The answer {lack}.")
        self.heard(position)
        return position

    async def _request(
        self,
        call: Call,
        method: str,
        headers: Mapping[str, str],
        fill: Callable[[str], str] = str,
        connect_s: float | None = None,
    ) -> bytes:
        assert call.url
        body, answer = fill(call.payload), bytearray()
        sent = httpx.Headers({"Accept-Encoding": "identity", **headers})
        if body:
            sent["Content-Type"] = "application/json" if body.lstrip()[:1] in "{[" else "text/plain"
        sent.update({name: value.reveal().strip() for name, value in self.settings.headers.items()})
        url, timeout = fill(call.url.reveal()), httpx.Timeout(None, connect=connect_s)
        try:
            async with self._client.stream(
                call.method or method, url, headers=sent, content=body, timeout=timeout
            ) as reply:
                if not reply.is_success:
                    status = reply.status_code
                    raise VedetteError(f"The answer is {status} {httpx.codes.get_reason_phrase(status)}.")
                async for chunk in reply.aiter_raw():
                    answer += chunk
                    if len(answer) > MAX_BYTES:
                        break
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise UnsentError(NO_CONNECTION) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise VedetteError(f"The request failed: {in_plain_words(error)}.") from None
        return bytes(answer)
