"""The actuators, the proportional controllers, and the log."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response

from vedette.core import words
from vedette.features.actuators.control.follower import Follower
from vedette.features.actuators.controllers import Controllers
from vedette.features.actuators.routes import TheActuators
from vedette.features.actuators.service import ACTIONS
from vedette.web.access import TheServices
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.settings import Editor
from vedette.web.shell import provided

ACTS_PER_PAGE = 30

router = APIRouter()

TheControllers = Annotated[Controllers, provided(Controllers)]


@router.get("/actuators", name="actuators", dependencies=[signed_in()])
def actuators_page(
    request: Request,
    actuators: TheActuators,
    controllers: TheControllers,
    editor: Editor,
    services: TheServices,
    number: PageNumber = 1,
) -> Response:
    acts = services.store.activity.of_actions(ACTIONS, ACTS_PER_PAGE + 1, (number - 1) * ACTS_PER_PAGE)
    editable = {entry["name"]: (key, entry) for key, entry in editor.entries("proportional") if key}
    return page(
        request,
        "actuators.html",
        actuators=actuators.overview(),
        controllers=[_card(one, editable.get(one.settings.name)) for one in controllers.followers],
        stopped_by=actuators.stopped_by,
        unconfirmed=actuators.unconfirmed,
        acts=acts[:ACTS_PER_PAGE],
        number=number,
        has_older=len(acts) > ACTS_PER_PAGE,
    )


def _card(follower: Follower, stored: tuple[str, dict[str, Any]] | None) -> dict[str, Any]:
    """Describe a controller. `stored` is its key and entry, unless the settings file has it."""
    settings, reading, noise = follower.settings, follower.reading, follower.span.noise
    key, entry = stored or ("", None)
    span, level = abs(settings.full_at - settings.zero_at), follower.level
    facts = {
        "Moves": ", ".join(settings.actuators),
        "Follows": settings.sources[0].name,
        "Now": words.quantity(reading.value, reading.series.display) if reading else "No fresh reading",
        "0% at": words.quantity(settings.zero_at, follower.display, span / 100),
        "100% at": words.quantity(settings.full_at, follower.display, span / 100),
        "Noise": "Not known yet" if noise is None else f"{noise:.1%} of the span",
    }
    ends = {"0%": "zero_at", "100%": "full_at"}
    return {
        "name": settings.name,
        "position": follower.position,
        "troubles": [summary for _, summary in follower.troubles()],
        "facts": facts,
        "key": key,
        "calibrations": {end: entry | {ends[end]: level} for end in ends if entry and level is not None},
    }
