"""The first page: whether all is well and, if not, what, where and since when."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from vedette.core.incident import Incident
from vedette.web.access import TheServices
from vedette.web.extension import Gap
from vedette.web.named_device import NamedDevice
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.pages.gauges import site_gauges
from vedette.web.pages.incident_rows import IncidentRow, folded, paused_devices
from vedette.web.pages.protection import NAMED, joined, rule_gaps
from vedette.web.pages.shares import (
    INCIDENTS_SHOWN,
    PASSERS_BY_SHOWN,
    Card,
    Kind,
    Row,
    Top,
    WhatIsYourShare,
    by_urgency,
    lacking,
)
from vedette.web.pages.survey import in_order, natural, unknown_devices
from vedette.web.rejects import at_front_ends, site_rejects

DEVICES_PER_PAGE = 24

router = APIRouter()


@router.get("/", dependencies=[signed_in()])
def overview(
    request: Request,
    services: TheServices,
    q: Annotated[str, Query(max_length=200)] = "",
    place: str = "",
    show: Kind = "",
    number: PageNumber = 1,
) -> Response:
    asked = WhatIsYourShare(q.casefold().split(), place, show, number * DEVICES_PER_PAGE)
    answers = services.store.partitions.ask(asked)
    shares, unknown = list(answers.replies.values()), unknown_devices(services, answers.missing)
    counts = Counter({"": len(unknown), "stale": len(unknown)})
    for share in shares:
        counts.update(share.counts)
    found = _first(
        [*(one.cards for one in shares), _greyed(unknown, asked)], lambda card: in_order(card.device)
    )
    pages = max(1, -(-found.count // DEVICES_PER_PAGE))
    number = min(number, pages)
    cards = found.rows[(number - 1) * DEVICES_PER_PAGE : number * DEVICES_PER_PAGE]
    incidents = _first_incidents((one.incidents for one in shares), by_urgency)
    missed = _first_incidents((one.missed for one in shares), lambda incident: -incident.opened_ns)
    places = {*(place for one in shares for place in one.places), *(one.place for one in unknown)} - {""}
    return page(
        request,
        "overview.html",
        story=request.app.state.story and request.app.state.story(),
        missing=answers.missing,
        unknown=len(unknown),
        reporting=sum(one.reporting for one in shares),
        offers=[offer for one in shares for offer in one.offers],
        incidents=incidents,
        noticed=_first((one.noticed for one in shares), lambda pair: -pair[1].time_ns, INCIDENTS_SHOWN),
        is_alarm=any(one.is_alarm for one in shares),
        missed=missed,
        gaps=[
            *joined(chain(_unknown_gap(unknown), *(one.gaps for one in shares))),
            *rule_gaps([(one.rule_problems, one.rules_applied) for one in shares], not answers.missing),
        ],
        rejected=sum(one.rejected for one in shares) + sum(one.total for one in at_front_ends(services)),
        is_paused=paused_devices(row for one in shares for row in one.incidents.rows).__contains__,
        places=sorted(places, key=natural),
        counts=counts,
        filters={"q": q, "place": place, "show": show},
        cards=cards,
        gauges=site_gauges(services, [id_ for card in cards for id_ in card.ids]),
        passers_by=_first((one.passers_by for one in shares), lambda _: 0, PASSERS_BY_SHOWN),
        number=number,
        pages=pages,
    )


@router.get("/rejects", dependencies=[signed_in()])
def rejects(request: Request, services: TheServices) -> Response:
    return page(request, "rejects.html", tallies=site_rejects(services))


def _first(tops: Iterable[Top[Row]], key: Callable[[Row], Any], most: int | None = None) -> Top[Row]:
    listed = list(tops)
    rows = sorted((row for top in listed for row in top.rows), key=key)
    return Top(rows[:most], sum(top.count for top in listed))


def _first_incidents(tops: Iterable[Top[IncidentRow]], key: Callable[[Incident], Any]) -> Top[Incident]:
    parts = _first(tops, lambda _: 0)
    whole = sorted(folded(parts.rows), key=key)
    return Top(whole[:INCIDENTS_SHOWN], parts.count - len(parts.rows) + len(whole))


def _greyed(unknown: list[NamedDevice], asked: WhatIsYourShare) -> Top[Card]:
    """Nothing recent is known of them, so they are among the stale."""
    found = [
        device
        for device in (unknown if asked.show in ("", "stale") else ())
        if asked.place in ("", device.place) and not lacking(device, asked.terms)
    ]
    return Top([Card(device, []) for device in found[: asked.cards]], len(found))


def _unknown_gap(unknown: list[NamedDevice]) -> list[Gap]:
    named, remedy = tuple(unknown[:NAMED]), ("Show", "/?show=stale")
    return [Gap("Nothing is known of {}:", "", remedy, named, len(unknown) - len(named))] if unknown else []
