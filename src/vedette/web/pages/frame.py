"""What every page shares: who is looking, the templates, and the headers."""

import gzip
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from vedette.core.access import Grant, Permission
from vedette.engine.services import FrontServices
from vedette.web.access import needs
from vedette.web.errors import MISDIRECTED, explain
from vedette.web.pages.clock import PageClock
from vedette.web.pages.roll import suggested_devices
from vedette.web.replies import link
from vedette.web.shell import Shell

# Plotly makes an empty style element, and fills it by script. This is the hash of nothing.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": f"default-src 'self'; style-src 'self' {_EMPTY}; object-src 'none'; "
    "img-src 'self' data:; "  # Plotly draws a heat map as such a picture.
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

PageNumber = Annotated[int, Query(alias="page", ge=1, le=1 << 30)]
"""Which page of a long list is wanted."""


def signed_in(permission: Permission = "view") -> Any:
    """Return a page dependency that gives the caller's Grant, to the route and to `page`."""

    async def remember(request: Request, grant: Annotated[Grant, needs(permission)]) -> Grant:
        request.state.grant = grant
        return grant

    return Depends(remember)


def page(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    """Every template also gets `request`, `grant` (None if signed out), `may(permission)` and `clock`."""
    services: FrontServices = request.app.state.services
    grant: Grant | None = getattr(request.state, "grant", None)
    shell: Shell = request.app.state.shell
    html = shell.templates.get_template(template).render(
        context,
        request=request,
        grant=grant,
        may=lambda permission: grant is not None and grant.allows(permission),
        clock=PageClock(services.clock(), services.zone),
        shell=shell,
        site_id=services.store.partitions.site_id,
        suggested_devices=partial(suggested_devices, services),
        is_remote=request.app.state.is_remote,
    )
    return packed(request, html.encode(), "text/html", status)


def packed(
    request: Request, body: bytes, media_type: str, status: int = 200, headers: Mapping[str, str] = HEADERS
) -> Response:
    """Build a response, compressed if the client can take that."""
    if "gzip" in request.headers.get("accept-encoding", ""):
        body, headers = gzip.compress(body, 4), {**headers, "Content-Encoding": "gzip"}
    return Response(body, status, headers, media_type)


def explain_to_browser(request: Request, error: Exception) -> Response:
    """Someone who opened a page or sent a form is led to sign in, or shown a page. Programs get JSON."""
    reply = explain(request, error)
    if "text/html" not in request.headers.get("accept", "") or reply.status_code == MISDIRECTED:
        return reply
    if reply.status_code == 401:
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
        return RedirectResponse(link("/signin", next=wanted if wanted != "/" else None), 303)
    message = msgspec.json.decode(reply.body)["message"]
    return page(request, "error.html", reply.status_code, code=reply.status_code, message=message)
