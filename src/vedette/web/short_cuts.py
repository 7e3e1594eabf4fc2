"""Answers a short read straight from the socket. ASGI and a thread cost several times as much as it does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from fastapi import FastAPI, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from vedette.web.heads import plain_get

ShortCut = Callable[[Request], Response | None]
"""Checks the caller, and gives the route's own reply to a GET, or None if it would have to wait for that."""


@dataclass(frozen=True)
class WithShortCuts:
    """An ASGI application, some of whose requests can be answered without it."""

    app: ASGIApp
    api: FastAPI
    short_cuts: Mapping[str, ShortCut]
    """By path."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)

    def answer(self, data: bytes) -> tuple[Response, bool] | None:
        """Return the reply to a whole request and whether its connection stays open, or else None."""
        if not ((get := plain_get(data)) and (short_cut := self.short_cuts.get(get.scope["path"]))):
            return None
        get.scope["app"] = self.api
        try:
            response = short_cut(Request(get.scope))
        except Exception:  # noqa: BLE001 The route will meet the same error, and report it.
            return None
        return (response, get.keeps_alive) if response else None


def query_pairs(request: Request) -> list[tuple[str, str]]:
    """Return what `request.query_params` holds, in a fraction of its time."""
    pairs = (part.partition("=") for part in request.scope["query_string"].decode("ascii").split("&") if part)
    return [(_unquoted(name), _unquoted(value)) for name, _, value in pairs]


def _unquoted(text: str) -> str:
    text = text.replace("+", " ")
    return unquote_to_bytes(text).decode() if "%" in text else text
