"""Recognises the head of a plain, small write of line protocol, or of a plain GET."""

import re
from functools import lru_cache
from typing import NamedTuple

import httptools
from fastapi import Request
from starlette.types import Scope

from vedette.web.influx import PRECISIONS
from vedette.web.ingest import SMALL_BODY

MAX_HEAD = 2048

_STARTS = tuple(f"POST {path}".encode() for path in PRECISIONS)
_END = b"\r\n\r\n"
_GET = re.compile(rb"GET (/[\w/]+)\?([!$-~]*) HTTP/1\.1\r\n")
_NOT_PLAIN = {b"content-encoding", b"transfer-encoding", b"expect", b"upgrade", b"x-forwarded-for"}


class RequestHead(NamedTuple):
    request: Request
    """It has no body, and is the same object for heads that differ only in the length that they state."""
    start: int
    end: int
    """The offset at which the body ends."""


class PlainGet(NamedTuple):
    scope: Scope
    keeps_alive: bool


def plain_get(data: bytes) -> PlainGet | None:
    """Parse one whole GET with a query and no body. Return None for anything else."""
    if len(data) > MAX_HEAD or not (line := _GET.match(data)) or not (fields := _of_get(data[line.end() :])):
        return None
    scope = {"type": "http", "method": "GET", "path": line[1].decode(), "query_string": line[2]}
    return PlainGet(scope | {"headers": fields.headers}, fields.keeps_alive)


@lru_cache(maxsize=64)
def _of_get(lines: bytes) -> "_Fields | None":
    """Parse what follows the first line, which is the same in all of a client's requests."""
    if not 0 < lines.find(_END) == len(lines) - len(_END) or lines.startswith(b"\r\n"):
        return None
    try:
        fields = _Fields(b"GET / HTTP/1.1\r\n" + lines)
    except (httptools.HttpParserError, httptools.HttpParserUpgrade):
        return None
    return None if fields.length or any(name in _NOT_PLAIN for name, _ in fields.headers) else fields


def head_of(data: bytes) -> RequestHead | None:
    """Parse the head of a small write. Return None for any other request, or if it is not whole."""
    if data.startswith(_STARTS) and (end := data.find(_END, 0, MAX_HEAD)) > 0:
        return _read(data[: end + len(_END)])
    return None


@lru_cache(maxsize=4096)
def _read(head: bytes) -> RequestHead | None:
    """Parse a head. A sender's heads are all alike, so the cache spares nearly all parsing."""
    try:
        fields = _Fields(head)
        url = httptools.parse_url(fields.url)
    except (httptools.HttpParserError, httptools.HttpParserUpgrade):
        return None
    path, length = url.path.decode("latin-1"), fields.length
    plain = fields.keeps_alive and not any(name in _NOT_PLAIN for name, _ in fields.headers)
    if not (plain and path in PRECISIONS and 0 < length <= SMALL_BODY):
        return None
    return RequestHead(_request(path, url.query or b"", tuple(fields.headers)), len(head), len(head) + length)


@lru_cache(maxsize=4096)
def _request(path: str, query: bytes, headers: tuple[tuple[bytes, bytes], ...]) -> Request:
    return Request(
        {"type": "http", "method": "POST", "path": path, "query_string": query, "headers": headers}
    )


class _Fields:
    def __init__(self, head: bytes) -> None:
        self.url, self.length, self.keeps_alive = b"", 0, False
        self.headers: list[tuple[bytes, bytes]] = []
        self._parser = httptools.HttpRequestParser(self)
        self._parser.feed_data(head)

    def on_url(self, url: bytes) -> None:
        self.url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"content-length":
            self.length = int(value)
        else:
            self.headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        self.keeps_alive = self._parser.get_http_version() == "1.1" and self._parser.should_keep_alive()
