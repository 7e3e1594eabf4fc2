"""uvicorn's HTTP, with the one spelling that ThingSpeak's Arduino library can't do without."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Http(HttpToolsProtocol):
    """That library searches a reply for the bytes `Content-Length:`, and uvicorn writes lower case."""

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.url.startswith((b"/update", b"/channels/")) and self.cycle:
            self.cycle.transport = cast(asyncio.Transport, _Respelling(self.transport))


class _Respelling:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 "):
            data = data.replace(b"\r\ncontent-length:", b"\r\nContent-Length:", 1)
        self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
