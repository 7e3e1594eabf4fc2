"""Finds out who is calling, and whether they may."""

import base64
from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes

from vedette.core.access import Grant, Permission
from vedette.core.errors import ForbiddenError, UnauthorizedError
from vedette.engine.services import FrontServices, Services


async def site_of(request: Request) -> FrontServices:
    services: FrontServices = request.app.state.services
    return services


TheServices = Annotated[Services, Depends(site_of)]
TheFrontServices = Annotated[FrontServices, Depends(site_of)]
"""For a route that a cluster's front end answers too."""


def session_cookie(services: FrontServices) -> str:
    """Browsers share cookies between ports, so two servers on one computer need different names."""
    return f"vedette_{services.store.site[:8]}"


def authorize(
    request: Request, services: FrontServices, permission: Permission, *offered: str | None
) -> Grant:
    """Return the caller's Grant, or refuse. `offered` are secrets that came in a protocol's own way."""
    tokens, now_ns = services.store.tokens, services.clock()
    secrets = secrets_of(request, *offered)
    grant = next(filter(None, (tokens.check(secret, now_ns) for secret in secrets)), None)
    if not secrets and (session := request.cookies.get(session_cookie(services))):
        refuse_other_sites(request)
        grant = tokens.check(session, now_ns, "session")
    if grant is None:
        raise UnauthorizedError(
            "The token is not known." if secrets else "A token is needed: send `Authorization: Bearer TOKEN`."
        )
    if not grant.allows(permission):
        raise ForbiddenError(f"The role {grant.role} may not {permission}.")
    return grant


def secrets_of(request: Request, *offered: str | None) -> list[str]:
    return [secret for secret in (*_in_header(request), *offered) if secret]


def refuse_other_sites(request: Request, unless_unmarked: bool = False) -> None:
    """A browser adds the cookie to requests that other sites' pages make too, but marks their origin."""
    headers = request.headers
    if request.method in ("GET", "HEAD") or (
        unless_unmarked and not {"origin", "sec-fetch-site"} & set(headers)
    ):
        return
    same_origin = headers.get("origin", "").partition("://")[2] == headers.get("host")
    if headers.get("sec-fetch-site", "same-origin" if same_origin else "") != "same-origin":
        raise ForbiddenError("A browser may make changes only from Vedette's own pages.")


def address_of(request: Request) -> str:
    return request.client.host if request.client else "unknown"


def needs(permission: Permission) -> Any:
    """Return a route dependency that gives the caller's Grant and shows in the OpenAPI document."""
    return Security(_check, scopes=[permission])


def declared(permission: Permission) -> dict[str, Any]:
    """Return the OpenAPI security entry for a route that calls `authorize` itself."""
    return {"security": [{"HTTPBearer": [permission]}]}


def sender_of(request: Request, grant: Grant) -> str:
    return grant.device or grant.name or (request.client.host if request.client else "unknown")


async def _check(
    request: Request,
    services: TheFrontServices,
    needed: SecurityScopes,
    _: Annotated[Any, Depends(HTTPBearer(auto_error=False))],
) -> Grant:
    permission: Any = needed.scopes[0]
    return authorize(request, services, permission)


def _in_header(request: Request) -> list[str]:
    """Read the secrets of `Bearer T`, `Token T`, `Token user:T`, or Basic with T as password or user."""
    scheme, _, value = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            value = base64.b64decode(value).decode()
        except ValueError:
            return [value]
    user, _, password = value.strip().partition(":")
    return [value.strip(), password, user] if password else [value.strip(), user]


Responding = Annotated[Grant, needs("respond")]
Administering = Annotated[Grant, needs("administer")]
