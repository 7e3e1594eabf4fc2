"""Routes for the names of alerts, and for what may come next."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from vedette.core.partitions import Partitions, SiteQuestion
from vedette.features.causes.naming import CauseNamer
from vedette.features.causes.outlook import TroubleOutlook
from vedette.features.causes.queries import Names
from vedette.learn.outlook.network import HORIZON_H, Chance
from vedette.web.access import Responding, TheServices, needs
from vedette.web.alerts import ThatAlert, shown_alert
from vedette.web.bodies import documented, json_body
from vedette.web.joining import (
    joined,
)
from vedette.web.replies import json_reply
from vedette.web.shell import provided

router = APIRouter(prefix="/api", tags=["Alerts"])

TheNamer = Annotated[CauseNamer, provided(CauseNamer)]


class GivenName(Struct, forbid_unknown_fields=True):
    name: str | None


class WhichNames(SiteQuestion[list[tuple[str, int]]], frozen=True):
    pass


class WhichChances(SiteQuestion[list[Chance]], frozen=True):
    pass


def answer_questions(partitions: Partitions, names: Names, outlook: TroubleOutlook) -> None:
    partitions.on(WhichNames, lambda _: list(names.used().items()))
    partitions.on(WhichChances, lambda _: outlook.chances())


@router.post("/alerts/{id}/name", openapi_extra=documented(GivenName))
def name_alert(
    namer: TheNamer,
    services: TheServices,
    grant: Responding,
    alert: ThatAlert,
    asked: Annotated[GivenName, json_body(GivenName)],
) -> Response:
    """Say what it was, so that the name is suggested for alerts like it. `null` takes the name away."""
    namer.name(alert, asked.name, grant.who)
    return json_reply(shown_alert(services.store.alerts.get(alert.id) or alert))


@router.get("/names", dependencies=[needs("view")])
def list_names(request: Request) -> Response:
    """List the names in use, the commonest first."""
    used = Counter[str]()
    for name, count in joined(request, WhichNames()):
        used[name] += count
    return json_reply([{"name": name, "count": count} for name, count in used.most_common()])


@router.get("/outlook", dependencies=[needs("view")])
def get_outlook(request: Request) -> Response:
    """Return the chance of each kind of trouble in the next hours, for kinds that proved foreseeable."""
    likeliest: dict[str, Chance] = {}
    for chance in sorted(joined(request, WhichChances()), key=lambda chance: -chance.probability):
        likeliest.setdefault(chance.name, chance)
    return json_reply({"hours": HORIZON_H, "chances": list(likeliest.values())})
