"""The audit log in plain words. What is stored, and what the API gives, is exact and terse."""

import re
from math import ceil
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import structs

from vedette.core.incident import Act
from vedette.core.settings import HIDDEN
from vedette.web.access import TheServices
from vedette.web.incidents import act_of, site_activity
from vedette.web.joining import (
    Stretch,
)
from vedette.web.pages.forms import label_of, plain
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.replies import Page
from vedette.web.settings import SITE_CHANGED
from vedette.web.shell import Shell, TheShell

ACTS_PER_PAGE = 50

_ACTIONS = {
    "confirmed": "confirmed an alert as real",
    "false alarm": "called an alert a false alarm",
    "verdict taken back": "took back a verdict",
    "acknowledged": "acknowledged an incident",
    "noted": "wrote a note",
    "sent": "sent a message",
    "not sent": "did not send a message",
    "looking": "began a closer look",
    "shelved": "shelved an incident",
    "unshelved": "took an incident off the shelf",
    "changed": "saw an incident change",
    "began to matter": "saw an incident begin to matter",
    "withdrawn": "withdrew an incident",
    "maintenance": "paused alerts",
    "out of service": "paused alerts until further notice",
    "back in service": "ended a pause",
    "marked as normal": "marked a period as normal",
    "marked as missed": "marked a period as holding a missed event",
    "struck out": "struck out readings",
    "set a user": "saved a user",
}
_SITE_LABELS = {"timezone": "Time zone", "public_url": "Public address", "retention": "Keep readings for"}

router = APIRouter(prefix="/settings")


@router.get("/audit", dependencies=[signed_in("administer")])
def audit(request: Request, services: TheServices, shell: TheShell, number: PageNumber = 1) -> Response:
    def listed(number: int) -> Stretch:
        return site_activity(services, Page(request, ACTS_PER_PAGE, (number - 1) * ACTS_PER_PAGE))

    acts, total = listed(number)
    if number > (pages := max(1, ceil(total / ACTS_PER_PAGE))):
        acts, number = listed(pages).items, pages
    return page(
        request,
        "settings/audit.html",
        acts=[in_words(act_of(act), shell) for act in acts],
        number=number,
        pages=pages,
    )


def in_words(act: Act, shell: Shell) -> Act:
    act = structs.replace(act, who=re.sub(r"^link token \w+$", "Someone with a sign-in link", act.who))
    if act.action == SITE_CHANGED:
        return structs.replace(act, detail=_fields(_entry_in(act.detail), _SITE_LABELS))
    if change := re.fullmatch(r"(set|removed) a (\w+) entry", act.action):
        wording = shell.wording_of(change[2])
        action = f"{'saved' if change[1] == 'set' else 'removed'} {wording.one}"
        return structs.replace(act, action=action, detail=_fields(_entry_in(act.detail), wording.labels))
    return structs.replace(act, action=_ACTIONS.get(act.action, act.action))


def _entry_in(detail: str) -> dict[str, Any]:
    """Read the JSON that ends a detail. It may follow an entry's key, which can be any text."""
    try:
        return msgspec.json.decode(detail[detail.index('{"') :], type=dict[str, Any])
    except ValueError:
        return {}


def _fields(entry: dict[str, Any], labels: dict[str, str]) -> str:
    return " · ".join(
        f"{labels.get(name, label_of(name)).partition('|')[0]}: {_value(value)}"
        for name, value in entry.items()
        if value not in (HIDDEN, {}, [])
    )


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_fields(value, {}) or 'secret'})"
    if isinstance(value, list):
        return ", ".join(map(_value, value))
    if value is None or isinstance(value, bool):
        return {None: "not set", True: "yes", False: "no"}[value]
    return plain(value)
