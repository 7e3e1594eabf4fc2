"""Answers a short read on the event loop. Routing and a thread cost several times as much as it does."""

from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from fastapi import Request, Response

from vedette.core.errors import VedetteError

MOST_AT_ONCE = 10_000
"""A reply of so many values holds up the event loop for about a millisecond."""

ShortCut = Callable[[Request], Response | None]
"""Checks the caller and gives the route's own reply to a GET without waiting for anything, or gives None."""


def attempt(short_cut: ShortCut, request: Request) -> Response | None:
    """Whatever is not flawless is left to the route, so the route alone words errors."""
    try:
        return short_cut(request)
    except (VedetteError, UnicodeError):
        return None


def query_pairs(request: Request) -> list[tuple[str, str]]:
    """Return what `request.query_params` holds, in a fraction of its time."""
    pairs = (part.partition("=") for part in request.scope["query_string"].decode("ascii").split("&") if part)
    return [(_unquoted(name), _unquoted(value)) for name, _, value in pairs]


def _unquoted(text: str) -> str:
    text = text.replace("+", " ")
    return unquote_to_bytes(text).decode() if "%" in text else text
