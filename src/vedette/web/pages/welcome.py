"""The first visit, at which whoever has the server's link makes an account and says where the site is."""

from typing import Annotated
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from msgspec import Struct

from vedette.core.access import Role
from vedette.core.errors import InputError
from vedette.core.units import System
from vedette.web.access import Administering, TheServices, session_cookie
from vedette.web.bodies import documented, json_body
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.roll import has_devices
from vedette.web.settings import Editor, change_site, site_in_force
from vedette.web.signin import WELCOME, start_session

router = APIRouter()


class Owner(Struct, forbid_unknown_fields=True):
    name: str
    password: str
    timezone: str | None = None
    units: System | None = None


@router.get(WELCOME, dependencies=[signed_in("administer")])
def welcome(request: Request, services: TheServices, editor: Editor) -> Response:
    if services.store.users.all():
        return RedirectResponse("/", 303)
    return page(
        request,
        "settings/welcome.html",
        site=site_in_force(services.settings),
        in_file=editor.in_file,
        zones=sorted(available_timezones()),
        has_zone=services.settings.timezone is not None,
        is_empty=not has_devices(services),
    )


@router.post("/api/welcome", status_code=204, tags=["Users"], openapi_extra=documented(Owner))
def make_first_account(
    request: Request,
    services: TheServices,
    editor: Editor,
    grant: Administering,
    owner: Annotated[Owner, json_body(Owner)],
) -> Response:
    """Set the time zone and the units, add the first user as an administrator, and sign in as them."""
    if services.store.users.all():
        raise InputError("This site has an account already. Further ones are added under Settings, Users.")
    chosen = {key: value for key in ("timezone", "units") if (value := getattr(owner, key))}
    change_site(services, editor, grant, chosen)
    user = services.store.users.put(owner.name, Role.ADMIN, owner.password).user
    services.audit(user.who, "made the first account")
    services.store.tokens.redeem(
        request.cookies.get(session_cookie(services), ""), services.clock(), "session"
    )
    return start_session(request, services, user, Response(status_code=204))
