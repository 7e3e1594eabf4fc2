"""Routes for users."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from vedette.core.access import Grant, Role, user_of
from vedette.core.errors import ForbiddenError, UnauthorizedError
from vedette.web.access import Administering, TheFrontServices, needs, session_cookie
from vedette.web.bodies import documented, json_body
from vedette.web.replies import json_reply
from vedette.web.signin import check_password, start_session

router = APIRouter(prefix="/api", tags=["Users"])


class User(Struct, forbid_unknown_fields=True):
    role: Role | None = None
    password: str | None = None


class NewPassword(Struct, forbid_unknown_fields=True):
    old: str
    new: str


@router.get("/users", dependencies=[needs("administer")])
def list_users(services: TheFrontServices) -> Response:
    return json_reply([{"name": user.name, "role": user.role} for user in services.store.users.all()])


@router.put("/users/{name}", status_code=204, openapi_extra=documented(User))
def put_user(
    request: Request,
    services: TheFrontServices,
    grant: Administering,
    name: str,
    asked: Annotated[User, json_body(User)],
) -> None:
    """Add a user, or change a role or a password. That signs the user out."""
    session = request.cookies.get(session_cookie(services), "")
    change = services.store.users.put(name, asked.role, asked.password, by=user_of(grant), sparing=session)
    services.store.tokens.distrust()
    services.audit(grant.who, "set a user", f"{change.user.name}, {change.user.role}{change.consequence}")


@router.delete("/users/{name}", status_code=204)
def remove_user(services: TheFrontServices, grant: Administering, name: str) -> None:
    """Remove a user and revoke their tokens, except those with which devices and sites send readings."""
    change = services.store.users.remove(name, by=user_of(grant))
    services.store.tokens.distrust()
    services.audit(grant.who, "removed a user", change.user.name + change.consequence)


@router.post("/password", status_code=204, openapi_extra=documented(NewPassword))
def change_own_password(
    request: Request,
    services: TheFrontServices,
    grant: Annotated[Grant, needs("view")],
    asked: Annotated[NewPassword, json_body(NewPassword)],
) -> Response:
    """Change your password, signing out your other browsers and those of links with your role or less."""
    try:
        name = check_password(request, services, grant.name, asked.old).name
    except UnauthorizedError as error:  # The caller is still signed in.
        raise ForbiddenError("The present password is wrong.") from error
    user = services.store.users.put(name, password=asked.new).user
    services.store.tokens.distrust()
    services.audit(user.who, "changed their password")
    return start_session(request, services, user, Response(status_code=204))
