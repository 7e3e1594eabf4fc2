"""The actuators, the proportional controllers, and the log."""

from typing import Any

from fastapi import APIRouter, Request, Response

from vedette.core import words
from vedette.core.partitions import Partitions, SiteQuestion
from vedette.features.actuators.control.follower import Follower
from vedette.features.actuators.controllers import Controllers
from vedette.features.actuators.routes import WhatIsOnTheBoard
from vedette.features.actuators.service import ACTIONS
from vedette.web.access import TheServices
from vedette.web.incidents import WhichActs, act_of
from vedette.web.joining import by_time
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.settings import Editor

ACTS_PER_PAGE = 30

router = APIRouter()


class WhichControllers(SiteQuestion[list[dict[str, Any]]], frozen=True):
    editable: dict[str, tuple[str, dict[str, Any]]]
    """By name, the key and the entry of each that was made on the pages."""


def answer_questions(partitions: Partitions, controllers: Controllers) -> None:
    def cards(asked: WhichControllers) -> list[dict[str, Any]]:
        return [_card(one, asked.editable.get(one.settings.name)) for one in controllers.followers]

    partitions.on(WhichControllers, cards)


@router.get("/actuators", name="actuators", dependencies=[signed_in()])
def actuators_page(
    request: Request, services: TheServices, editor: Editor, number: PageNumber = 1
) -> Response:
    """A partition that doesn't answer must not keep anyone from stopping the others' actuators."""
    partitions, end = services.store.partitions, number * ACTS_PER_PAGE
    answers = partitions.ask(WhatIsOnTheBoard())
    boards = list(answers.replies.values())
    logs = partitions.ask(WhichActs(tuple(ACTIONS), limit=end + 1), answers.replies).replies.values()
    acts = by_time(act for log in logs for act in log.items)
    editable = {entry["name"]: (key, entry) for key, entry in editor.entries("proportional") if key}
    cards = partitions.ask(WhichControllers(editable), answers.replies).replies.values()
    return page(
        request,
        "actuators.html",
        actuators=[pair for board in boards for pair in board.actuators],
        controllers=[card for own in cards for card in own],
        stopped_by=next((board.stopped_by for board in boards if board.stopped_by), None),
        is_running=any(board.encoded and not board.stopped_by for board in boards),
        unconfirmed=[name for board in boards for name in board.unconfirmed],
        missing=answers.missing,
        acts=list(map(act_of, acts[end - ACTS_PER_PAGE : end])),
        number=number,
        has_older=len(acts) > end,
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
