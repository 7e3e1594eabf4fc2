"""Signing a browser in, by a link or a password, and out again."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from vedette.core.access import Grant
from vedette.core.errors import TooOftenError, UnauthorizedError
from vedette.core.times import SECOND
from vedette.engine.services import FrontServices
from vedette.store.activity import FAILED_SIGN_IN
from vedette.store.tokens import SESSION_LIFETIME
from vedette.store.users import LONGEST_NAME, plain_name
from vedette.web.access import TheFrontServices, address_of, needs, refuse_other_sites, session_cookie
from vedette.web.attempts import Attempts
from vedette.web.bodies import form_body
from vedette.web.pages.frame import page

WELCOME = "/welcome"

router = APIRouter(tags=["Signing in"])


@router.get("/signin")
def ask_to_sign_in(
    request: Request, services: TheFrontServices, token: str = "", next: str = "/"
) -> Response:
    """Show the sign-in form, or sign the browser in with a link's token, which works once."""
    tokens, now_ns = services.store.tokens, services.clock()
    if token and (grant := tokens.redeem(token, now_ns)):
        first = WELCOME if next == "/" and _is_first_visit(request, services, grant) else _own_page(next)
        return start_session(request, services, grant, RedirectResponse(first, 303))
    if tokens.check(request.cookies.get(session_cookie(services), ""), now_ns, "session"):
        return RedirectResponse(_own_page(next), 303)
    if token:
        return _form_page(request, services, 401, "That link has been used, or has expired.")
    return _form_page(request, services, 200)


@router.post("/signin")
def sign_in(
    request: Request,
    services: TheFrontServices,
    form: Annotated[dict[str, str], Depends(form_body)],
    next: str = "/",
) -> Response:
    """Sign in with the form fields `name` and `password`."""
    refuse_other_sites(request, unless_unmarked=True)
    try:
        grant = check_password(request, services, form.get("name", ""), form.get("password", ""))
    except (UnauthorizedError, TooOftenError) as error:
        return _form_page(request, services, 401 if isinstance(error, UnauthorizedError) else 429, str(error))
    return start_session(request, services, grant, RedirectResponse(_own_page(next), 303))


@router.post("/signout", dependencies=[needs("view")])
def sign_out(request: Request, services: TheFrontServices) -> Response:
    services.store.tokens.redeem(
        request.cookies.get(session_cookie(services), ""), services.clock(), "session"
    )
    reply = RedirectResponse("/signin", 303)
    reply.delete_cookie(session_cookie(services))
    return reply


def check_password(request: Request, services: FrontServices, name: str, password: str) -> Grant:
    attempts: Attempts = request.app.state.attempts
    name, address = plain_name(name[: 2 * LONGEST_NAME]), address_of(request)
    attempts.begin(name, address, services.clock())
    if (grant := services.store.users.check(name, password)) is None:
        # People type passwords into the name field, so only a name that exists is written down.
        known = any(user.name == name for user in services.store.users.all())
        services.audit(name if known else "someone", FAILED_SIGN_IN, f"from {address}")
        raise UnauthorizedError("The name or the password is wrong.")
    attempts.succeeded(name, address)
    return grant


def start_session(request: Request, services: FrontServices, grant: Grant, reply: Response) -> Response:
    secret = services.store.tokens.start_session(grant, services.clock())
    services.audit(grant.who, "signed in", f"from {address_of(request)}")
    lifetime_s, secure = SESSION_LIFETIME // SECOND, request.url.scheme == "https"
    reply.set_cookie(
        session_cookie(services), secret, lifetime_s, secure=secure, httponly=True, samesite="lax"
    )
    reply.headers["Cache-Control"] = "no-store"
    return reply


def _is_first_visit(request: Request, services: FrontServices, grant: Grant) -> bool:
    """The demo needs no account, and a cluster's front end has no settings to ask for."""
    is_own_site = request.app.state.settings is not None and not request.app.state.shell.banner
    return is_own_site and grant.allows("administer") and not services.store.users.all()


def _form_page(request: Request, services: FrontServices, status: int, complaint: str = "") -> Response:
    return page(
        request, "signin.html", status, complaint=complaint, has_users=bool(services.store.users.all())
    )


def _own_page(path: str) -> str:
    """Return the path if it is this site's, or else "/": any other could lead to a look-alike."""
    return path if path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable() else "/"
