"""The first page: whether all is well and, if not, what, where and since when."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from vedette.core.findings import rank
from vedette.core.incident import Incident
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY
from vedette.engine.services import Services
from vedette.web.access import TheServices
from vedette.web.offers import TheOffers
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.pages.gauges import Moment
from vedette.web.pages.protection import gaps
from vedette.web.pages.survey import Device, Survey
from vedette.web.settings import TheLinks

DEVICES_PER_PAGE = 24
SERIES_PER_DEVICE = 4
INCIDENTS_SHOWN = 6
MISSED_FOR = DAY
"""How long an incident stays in view if it ended before anyone acknowledged it."""

router = APIRouter()


@router.get("/", dependencies=[signed_in()])
def overview(
    request: Request,
    services: TheServices,
    links: TheLinks,
    offers: TheOffers,
    q: Annotated[str, Query(max_length=200)] = "",
    place: str = "",
    show: Literal["", "alerts", "learning", "stale"] = "",
    number: PageNumber = 1,
) -> Response:
    survey: Survey = request.app.state.surveyor.current()
    now, incidents = Moment.now(services), _open_incidents(services)
    kinds = {
        "": np.ones(len(survey.devices), np.bool_),
        "alerts": survey.devices_with(now.alerted),
        "learning": survey.learning,
        "stale": survey.devices_with(now.stale),
    }
    terms = q.casefold().split()
    found = [
        (device, ids)
        for device, is_of_kind in zip(survey.devices, kinds[show].tolist(), strict=True)
        if is_of_kind
        and place in ("", device.place)
        and (ids := _matching(device, terms, services.store.series))
    ]
    pages = max(1, -(-len(found) // DEVICES_PER_PAGE))
    number = min(number, pages)
    cards = [
        (device, sorted(ids, key=lambda id_: not now.alerted[id_])[:SERIES_PER_DEVICE])
        for device, ids in found[(number - 1) * DEVICES_PER_PAGE : number * DEVICES_PER_PAGE]
    ]
    return page(
        request,
        "overview.html",
        story=request.app.state.story and request.app.state.story(),
        survey=survey,
        offers=offers.current(),
        incidents=[incident for incident in incidents if incident.lead.matters],
        noticed=services.alerts.noticed(),
        is_alarm=any(rank(incident.lead.severity) >= rank("alarm") for incident in incidents),
        missed=_missed(services),
        most_incidents=INCIDENTS_SHOWN,
        gaps=list(gaps(services, links, survey, stale=~survey.devices_with(~now.stale))),
        rejected=services.intake.rejects.total,
        is_paused=services.alerts.is_paused,
        places=list(dict.fromkeys(device.place for device in survey.devices if device.place)),
        counts={kind: int(flags.sum()) for kind, flags in kinds.items()},
        filters={"q": q, "place": place, "show": show},
        cards=cards,
        gauges=now.gauges(request, [id_ for _, ids in cards for id_ in ids]),
        number=number,
        pages=pages,
    )


@router.get("/rejects", dependencies=[signed_in()])
def rejects(request: Request, services: TheServices) -> Response:
    return page(request, "rejects.html", tallies=services.intake.rejects.by_source())


def _open_incidents(services: Services) -> list[Incident]:
    """Return the open incidents: the unanswered first, then the worst, then the newest."""
    return sorted(
        services.alerts.open_incidents(),
        key=lambda incident: (incident.state != "open", -rank(incident.lead.severity), -incident.opened_ns),
    )


def _missed(services: Services) -> list[Incident]:
    """Return what ended unacknowledged, unless all that it was about has been deleted."""
    store, index = services.store, services.store.series

    def is_there(series: int) -> bool:
        return not index[index.final(series)].fate

    return [
        incident
        for incident in store.incidents.missed(services.clock() - MISSED_FOR)
        if is_there(incident.lead.series)
        or any(is_there(alert.finding.series) for alert in store.alerts.of_incident(incident.id))
    ]


def _matching(device: Device, terms: list[str], index: SeriesIndex) -> list[int]:
    """Return the series that, with their device and place, have every term in their names."""
    own = f"{device.name} {device.title} {device.place}".casefold() if terms else ""
    if not (rest := [term for term in terms if term not in own]):
        return device.series
    names = (
        (id_, f"{index[id_].metric} {index[id_].name} {index[id_].caption}".casefold())
        for id_ in device.series
    )
    return [id_ for id_, name in names if all(term in name for term in rest)]
