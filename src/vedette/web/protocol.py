"""uvicorn's HTTP, with short cuts for small writes and reads, and a spelling for ThingSpeak's library."""

import asyncio
import math
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from vedette.store.senders import PROMPT_S
from vedette.web.heads import head_of
from vedette.web.ingest import PROMPT
from vedette.web.short_cuts import WithShortCuts
from vedette.web.small_writes import SmallWrites, Write

STALLED_S = 60


class Http(HttpToolsProtocol):
    """A request costs several times as much in ASGI as a reading does in all the rest.

    So a small write that comes right after a reply on its connection goes to `SmallWrites`. uvicorn sees none
    of its bytes, unless it isn't stored there; it then gets them all, as if they had only just come.
    A short read is offered to the application's short cuts in the same way.
    """

    def __init__(self, small_writes: SmallWrites, **options: Any) -> None:
        super().__init__(**options)
        self._small_writes = small_writes
        self._held = b""  # The start of a small write, or what has come after one.
        self._storing = b""
        self._answered_s = -math.inf
        self._amid_request = self._lately_used = self._stopping = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._drained = 0
        self._watch = self.loop.call_later(STALLED_S, self._drop_if_stalled, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._drained += 1
        super().resume_writing()

    def _drop_if_stalled(self, before: object) -> None:
        """uvicorn would wait for ever for the rest of a request's head, or for a reply to be read."""
        unsent = self.transport.get_write_buffer_size()
        unheard = (not self.cycle or self.cycle.response_complete) and not self.timeout_keep_alive_task
        stall = (id(self.cycle), unsent, self._drained) if unsent or unheard else None
        if stall and stall == before:
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(STALLED_S, self._drop_if_stalled, stall)

    def data_received(self, data: bytes) -> None:
        if self._held:
            data, self._held = self._held + data, b""
        if self._storing:
            self._held = data
            self.flow.pause_reading()
            return
        # uvicorn runs this timer from a reply to the next byte. Without it, the connection counts as stalled.
        is_between = not (self._amid_request or self.flow.write_paused)
        idle = self.timeout_keep_alive_task and is_between
        if (idle or (is_between and not self.cycle)) and self._read_at_once(data):
            return
        head = head_of(data) if idle and self._is_prompt() else None
        if head is None or len(data) > head.end:
            super().data_received(data)
        elif len(data) < head.end:
            self._held, self._lately_used = data, True
        else:
            self._storing, self._lately_used = data, True
            self._small_writes.take(Write(head.request, data[head.start :], self._answer))

    def _read_at_once(self, data: bytes) -> bool:
        """Say whether a short cut has answered the request."""
        app = self.config.app
        if not (isinstance(app, WithShortCuts) and (answer := app.answer(data))):
            return False
        response, keeps_alive = answer
        headers = [*self.server_state.default_headers, *response.raw_headers]
        headers += [] if keeps_alive else [(b"connection", b"close")]
        self.transport.write(_head(b"200 OK", headers) + response.body)
        if not keeps_alive:
            self.transport.close()
        self.on_response_complete()
        return True

    def _answer(self, stored: bool) -> None:
        request, self._storing = self._storing, b""
        if self.transport.is_closing():
            return
        if stored:
            self._answered_s = time.monotonic()
            self.transport.write(_no_content(*self.server_state.default_headers))
        else:
            super().data_received(request)
        if self._stopping:
            super().shutdown()
        elif self._held:
            self.flow.resume_reading()
            self.data_received(b"")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._amid_request = True
        cast(dict[str, Any], self.scope)[PROMPT] = self._is_prompt()

    def on_response_complete(self) -> None:
        self._answered_s = time.monotonic()
        super().on_response_complete()

    def _is_prompt(self) -> bool:
        return time.monotonic() - self._answered_s < PROMPT_S

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        # ThingSpeak's Arduino library searches a reply for `Content-Length:`, and uvicorn writes lower case.
        if self.url.startswith((b"/update", b"/channels/")) and self.cycle:
            self.cycle.transport = cast(asyncio.Transport, _Respelling(self.transport))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._amid_request = False

    def timeout_keep_alive_handler(self) -> None:
        """Small writes leave the timer running, rather than each setting a new one."""
        if self._lately_used:
            self._lately_used = False
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )
        else:
            super().timeout_keep_alive_handler()

    def shutdown(self) -> None:
        self._stopping = True
        if not self._storing:
            super().shutdown()


@lru_cache(maxsize=1)
def _no_content(*headers: tuple[bytes, bytes]) -> bytes:
    return _head(b"204 No Content", headers)


def _head(status: bytes, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"HTTP/1.1 %b\r\n%b\r\n" % (status, b"".join([b"%b: %b\r\n" % header for header in headers]))


class _Respelling:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 "):
            data = data.replace(b"\r\ncontent-length:", b"\r\nContent-Length:", 1)
        self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
