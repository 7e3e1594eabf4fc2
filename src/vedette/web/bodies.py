"""Request bodies, within limits."""

import asyncio
import gzip
import io
import zlib
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from vedette.core.errors import InputError, LimitError

MAX_BODY = 64 << 20
MAX_SMALL_BODY = 1 << 20
TIMEOUT_S = 120


async def read_body(request: Request, limit: int = MAX_SMALL_BODY) -> bytes:
    """Read a request's body. The limit holds both before and after gzip."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise InputError(f'The Content-Encoding "{encoding}" is not supported. Use gzip, or none.')
    _check(int(request.headers.get("content-length", 0)), limit)
    chunks, length = [], 0
    try:
        async with asyncio.timeout(TIMEOUT_S):
            async for chunk in request.stream():
                chunks.append(chunk)
                _check(length := length + len(chunk), limit)
    except (TimeoutError, ClientDisconnect) as error:
        raise InputError(f"The body did not arrive whole within {TIMEOUT_S} seconds.") from error
    body = b"".join(chunks)
    return await asyncio.to_thread(_unzip, body, limit) if encoding == "gzip" else body


async def form_body(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read_body(request)).decode(errors="replace")))


def json_body(shape: Any) -> Any:
    """Return a route dependency that gives the body as a msgspec Struct, or as one of several."""

    async def decode(request: Request) -> Any:
        try:
            return msgspec.json.decode(await read_body(request), type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"The body can't be used: {error}") from error

    return Depends(decode)


def documented(shape: type[Any], many: bool = False) -> dict[str, Any]:
    """Return the OpenAPI description of a JSON body that a route decodes by itself."""
    [whole], schemas = msgspec.json.schema_components([shape], ref_template="{name}")

    def inlined(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: inlined(value) for key, value in schemas.get(part.get("$ref", ""), part).items()}
        return list(map(inlined, part)) if isinstance(part, list) else part

    schema = inlined({"type": "array", "items": whole} if many else whole)
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _unzip(body: bytes, limit: int) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The body is marked as gzip, but can't be unpacked: {error}") from error
    _check(len(body), limit)
    return body


def _check(length: int, limit: int) -> None:
    if length > limit:
        raise LimitError(f"The body is larger than the limit of {limit >> 20} MiB. Send it in parts.")
