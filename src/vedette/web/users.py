"""Routes for users."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from vedette.core.access import Grant, Role
from vedette.web.access import Administering, ThisSite, needs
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
def list_users(site: ThisSite) -> Response:
    return json_reply([{"name": user.name, "role": user.role} for user in site.store.users.all()])


@router.put("/users/{name}", status_code=204, openapi_extra=documented(User))
def put_user(
    site: ThisSite, grant: Administering, name: str, asked: Annotated[User, json_body(User)]
) -> None:
    """Add a user, or change a role or a password. That signs the user out."""
    user = site.store.users.put(name, asked.role, asked.password)
    site.store.tokens.distrust()
    site.audit(grant.who, "set a user", f"{user.name}, {user.role}")


@router.delete("/users/{name}", status_code=204)
def remove_user(site: ThisSite, grant: Administering, name: str) -> None:
    site.store.users.remove(name)
    site.store.tokens.distrust()
    site.audit(grant.who, "removed a user", name)


@router.post("/password", status_code=204, openapi_extra=documented(NewPassword))
def change_own_password(
    request: Request,
    site: ThisSite,
    grant: Annotated[Grant, needs("view")],
    asked: Annotated[NewPassword, json_body(NewPassword)],
) -> Response:
    """Every other browser of the user is signed out."""
    user = site.store.users.put(check_password(request, site, grant.name, asked.old).name, password=asked.new)
    site.store.tokens.distrust()
    site.audit(user.who, "changed their password")
    return start_session(request, site, user, Response(status_code=204))
