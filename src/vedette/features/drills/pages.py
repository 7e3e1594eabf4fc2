"""The record of drills, the page of one, and its steps for whoever has the link in its message."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from vedette.alerts.answers import Ticket
from vedette.core.errors import ForbiddenError, NotFoundError
from vedette.features.drills.drill import Drill
from vedette.features.drills.routes import TheDrills
from vedette.features.drills.service import PREFIX
from vedette.web.access import TheServices
from vedette.web.bodies import form_body
from vedette.web.pages.frame import PageNumber, page, signed_in

PER_PAGE = 20
LONGEST_NAME = 60

router = APIRouter()

_SIGNED: dict[str, Any] = {"security": [{"SignedLink": ["respond"]}]}


def _ticket(services: TheServices, token: str) -> Ticket:
    ticket = services.delivery.links.check(token, services.clock())
    if not ticket.alert.startswith(PREFIX):
        raise ForbiddenError("This link is not valid.")
    return ticket


Invited = Annotated[Ticket, Depends(_ticket)]


@router.get("/drills", name="drills", dependencies=[signed_in()])
def drills_page(request: Request, drills: TheDrills, number: PageNumber = 1) -> Response:
    found, total = drills.newest(PER_PAGE, (number - 1) * PER_PAGE)
    scenarios, pages = drills.scenarios().values(), -(-total // PER_PAGE)
    return page(request, "drills/all.html", drills=found, scenarios=scenarios, number=number, pages=pages)


@router.get("/drills/{id}", dependencies=[signed_in()])
def drill_page(request: Request, drills: TheDrills, services: TheServices, id: str) -> Response:
    acts = services.store.activity.newest(incident=id)[::-1]
    return page(request, "drills/one.html", drill=drills.get(id), acts=acts)


@router.get(f"/incidents/{PREFIX}{{rest}}", dependencies=[signed_in()], include_in_schema=False)
def as_an_incident(drills: TheDrills, rest: str) -> Response:
    """Redirect from a drill's address as an incident, where the audit log leads, to its page."""
    return RedirectResponse(f"/drills/{drills.get(PREFIX + rest).id}")


@router.get("/drills/{id}/clips/{step}", dependencies=[signed_in()])
def clip(drills: TheDrills, id: str, step: int) -> Response:
    return _clip(drills.get(id), step)


@router.get("/drill/{token}", openapi_extra=_SIGNED)
def invitation(request: Request, drills: TheDrills, ticket: Invited) -> Response:
    """Show the page for answering a drill. This changes nothing, since mail scanners open links too."""
    drill, visit = drills.get(ticket.alert), secrets.token_hex(8)
    return page(request, "drills/invited.html", drill=drill, answer=None, visit=visit)


@router.post("/drill/{token}", openapi_extra=_SIGNED)
def answer_by_link(
    request: Request,
    drills: TheDrills,
    ticket: Invited,
    form: Annotated[dict[str, str], Depends(form_body)],
) -> Response:
    """Answer a drill. The unchecked form field `name` tells apart people who share a channel.

    Without it each answer counts, unless it is the same `visit`'s form sent again.
    """
    name, link = " ".join(form.get("name", "").split())[:LONGEST_NAME], f"a link sent to {ticket.channel}"
    who = f"{name}, by {link}" if name else link
    visit = "" if name else form.get("visit", "")[:LONGEST_NAME] or secrets.token_hex(8)
    drill = drills.answer(ticket.alert, who, ticket.channel, visit)
    reply = page(request, "drills/invited.html", drill=drill, answer=drill.answer_of(who, visit), visit=visit)
    reply.headers["Access-Control-Allow-Origin"] = "*"  # ntfy's web app presses buttons from its own origin.
    return reply


@router.get("/drill/{token}/clips/{step}", openapi_extra=_SIGNED)
def clip_by_link(drills: TheDrills, ticket: Invited, step: int) -> Response:
    return _clip(drills.get(ticket.alert), step)


def _clip(drill: Drill, step: int) -> Response:
    if not 1 <= step <= len(drill.steps) or (path := drill.clip(step)) is None:
        raise NotFoundError(f"Step {step} has no clip.")
    return FileResponse(path, media_type=f"video/{path.suffix[1:]}")
