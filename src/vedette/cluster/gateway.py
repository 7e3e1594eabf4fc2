"""Passes requests on to the workers, which check the caller themselves."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import httpx
import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from vedette.cluster import leases
from vedette.cluster.cluster import Cluster
from vedette.cluster.peers import PARTITION
from vedette.core.errors import BusyError, InputError
from vedette.core.partitions import unanswered
from vedette.web.errors import MISDIRECTED

_KEPT_IN_MEMORY = 1 << 20
_TIMEOUT = {"timeout": httpx.Timeout(300, connect=3).as_dict()}
_LOOK_EVERY_S = 2
_MOST_DETOURS = 2
_OF_ONE_HOP = {b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"expect", PARTITION.encode()}
_ADDED_ANYWAY = {b"date", b"x-influxdb-version", b"x-influxdb-build", b"x-content-type-options"}


class _NotSentError(BusyError):
    """The worker has not got the request, so another may take it."""


class Gateway:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        # A client would keep one person's cookies for the next.
        self._transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None))

    async def forward(self, request: Request, partition: int | None) -> Response:
        """Pass a request to a partition, or to any that is watched, and again if that one names another."""
        has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
        addresses, unread = await self._addresses(), request.stream()

        async def body() -> AsyncIterator[bytes]:
            kept.seek(0)
            while chunk := kept.read(_KEPT_IN_MEMORY):
                yield chunk
            async for chunk in unread:
                kept.write(chunk)
                yield chunk

        async def send(to: int) -> httpx.Response:
            return await self._send(request, to, addresses[to], body() if has_body else b"")

        async def send_to_any() -> httpx.Response:
            """Always the first, so that a visitor finds again what a worker keeps in memory."""
            for number, address in enumerate(addresses):
                with suppress(_NotSentError):
                    if address is not None:
                        return await send(number)
            raise BusyError("No worker answers. Try again shortly.")

        with SpooledTemporaryFile(_KEPT_IN_MEMORY) as kept:
            reply = await (send_to_any() if partition is None else send(partition))
            for _ in range(_MOST_DETOURS):
                if reply.status_code == MISDIRECTED:
                    reply = await send(msgspec.json.decode(await reply.aread())["partition"])
        if reply.status_code == MISDIRECTED:
            await reply.aclose()
            raise InputError("That concerns devices of different partitions. Ask for each by itself.")

        async def content() -> AsyncIterator[bytes]:
            try:
                async for chunk in reply.aiter_raw():
                    yield chunk
            finally:
                await reply.aclose()

        passed = StreamingResponse(content(), reply.status_code)
        passed.raw_headers = _passed(reply.headers.raw, _ADDED_ANYWAY)
        return passed

    async def ask_all(self, request: Request) -> list[httpx.Response | BusyError]:
        """Send the request, without a body, to every partition. One's failure keeps it from no other."""

        async def ask(partition: int, address: str | None) -> httpx.Response | BusyError:
            with suppress(httpx.TransportError, BusyError):
                reply = await self._send(request, partition, address, None)
                await reply.aread()
                return reply
            return unanswered(partition)

        return await asyncio.gather(*(ask(*pair) for pair in enumerate(await self._addresses())))

    async def _addresses(self) -> list[str | None]:
        return [one.address for one in await asyncio.to_thread(leases.standings, self._cluster.common)]

    async def _send(
        self,
        request: Request,
        partition: int,
        address: str | None,
        body: AsyncIterator[bytes] | bytes | None,
    ) -> httpx.Response:
        if address is None:
            raise unanswered(partition)
        headers = _passed(request.headers.raw, {b"content-length"} if body is None else set())
        headers.append((PARTITION.encode(), b"%d" % partition))
        query = request.scope["query_string"]
        target = request.scope["raw_path"] + (b"?" + query if query else b"")
        extensions = {**_TIMEOUT, "target": target}
        passed = httpx.Request(request.method, address, headers=headers, content=body, extensions=extensions)
        sending = asyncio.create_task(self._transport.handle_async_request(passed))
        try:
            # A backtest or a merge may take long, so a worker is waited for as long as it has its lease.
            while not (await asyncio.wait([sending], timeout=_LOOK_EVERY_S))[0]:
                if (await self._addresses())[partition] != address:
                    raise unanswered(partition)
            return sending.result()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise _NotSentError(*unanswered(partition).args) from error
        except httpx.TransportError as error:
            raise unanswered(partition) from error
        finally:
            sending.cancel()


def _passed(headers: Sequence[tuple[bytes, bytes]], dropped: set[bytes]) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in headers if name.lower() not in _OF_ONE_HOP | dropped]
