"""The history of incidents, and the page of one."""

from datetime import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from msgspec import structs

from vedette.alerts import grouping
from vedette.core.incident import Incident
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, MINUTE, to_seconds
from vedette.engine.services import Services
from vedette.web.access import TheServices
from vedette.web.offers import TheOffers
from vedette.web.pages.clock import on_day
from vedette.web.pages.coincidences import moves_around
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.pages.incident_rows import IncidentRow, folded, paused_devices, row_of
from vedette.web.pages.survey import Survey

PER_PAGE = 30
ALERTS_SHOWN = 30
SERIES_CHARTED = 3
LOOK_ALIKES = 5
CANDIDATES, MOVES_SHOWN = 40, 6
LEAD_UP = 3 * HOUR
PARTS_BEGIN_WITHIN = 2 * HOUR

router = APIRouter(prefix="/incidents", dependencies=[signed_in()])


class WhichRows(SiteQuestion[tuple[list[IncidentRow], int]], frozen=True):
    limit: int
    offset: int
    text: str
    start_ns: int
    end_ns: int
    patience_s = PAGE_PATIENCE_S


def answer_questions(services: Services) -> None:
    def search(asked: WhichRows) -> tuple[list[IncidentRow], int]:
        found, total = services.store.incidents.search(*structs.astuple(asked))
        return [row_of(services, incident) for incident in found], total

    services.store.partitions.on(WhichRows, search)


@router.get("")
def history(
    request: Request,
    services: TheServices,
    q: Annotated[str, Query(max_length=200)] = "",
    first: Annotated[str, Query(alias="from")] = "",
    last: Annotated[str, Query(alias="to")] = "",
    number: PageNumber = 1,
) -> Response:
    start_ns = on_day(first, time.min, services.zone) if first else EARLIEST
    end_ns = on_day(last, time.max, services.zone) if last else LATEST
    partitions, before = services.store.partitions, (number - 1) * PER_PAGE
    skipped = before if partitions.count == 1 else 0  # Of several, any may have the whole page.
    answers = partitions.ask(WhichRows(before + PER_PAGE - skipped, skipped, q.strip(), start_ns, end_ns))
    rows = [row for own, _ in answers.replies.values() for row in own]
    rows.sort(key=lambda row: (-row.incident.opened_ns, row.incident.id))
    rows, total = rows[before - skipped :][:PER_PAGE], sum(count for _, count in answers.replies.values())
    incidents = sorted(folded(rows), key=lambda incident: (-incident.opened_ns, incident.id))
    return page(
        request,
        "incidents.html",
        incidents=incidents,
        missing=answers.missing,
        total=total - len(rows) + len(incidents),
        filters={"q": q, "from": first, "to": last},
        number=number,
        pages=-(-total // PER_PAGE),
        is_paused=paused_devices(rows).__contains__,
    )


@router.get("/{id}")
def incident_page(request: Request, services: TheServices, offers: TheOffers, id: str) -> Response:
    store, incident = services.store, services.alerts.incident(id)
    if incident.id != id:
        return RedirectResponse(f"/incidents/{incident.id}")
    alerts = store.alerts.of_incident(id)
    lead = next((alert for alert in alerts if alert.id == incident.lead.alert), None)
    reporting = store.history.counted()[1]["count"]
    series = dict.fromkeys([incident.lead.series, *(alert.finding.series for alert in alerts)])
    silent = {alert.source.device for alert in alerts if alert.kind == "silent" and alert.ended_ns is None}
    now_ns = services.clock()
    length_ns = (incident.closed_ns or now_ns) - incident.opened_ns
    start_ns = incident.opened_ns - max(_lead_up_ns(services, incident.lead.series), 2 * length_ns)
    end_ns = incident.opened_ns + length_ns + max(30 * MINUTE, length_ns // 2)
    return page(
        request,
        "incident.html",
        incident=incident,
        lead=lead,
        other_parts=_other_parts(services, incident),
        offers=offers.about(silent) if silent else [],
        alerts=alerts[:ALERTS_SHOWN],
        charted=[
            services.store.partitions.site_id(id_)
            for id_ in series
            if id_ < len(reporting) and reporting[id_]
        ][:SERIES_CHARTED],
        period={"start": to_seconds(start_ns)} | ({"end": to_seconds(end_ns)} if end_ns < now_ns else {}),
        alikes=[
            (alert, [act for act in store.activity.newest(incident=alert.incident) if act.action == "noted"])
            for alert in (store.alerts.alike(lead, LOOK_ALIKES) if lead else [])
        ],
        acts=store.activity.newest(incident=id),
        is_paused=services.alerts.is_paused,
    )


@router.get("/{id}/moves")
def what_else_moved(request: Request, services: TheServices, id: str) -> Response:
    """Show what else moved. This part of the incident's page is too slow to be made with the rest."""
    incident, index = services.alerts.incident(id), services.store.series
    survey: Survey = request.app.state.surveyor.current()
    lead = incident.lead
    nearest = sorted(
        survey.devices, key=lambda device: (device.name != lead.device, device.place != lead.place)
    )
    own = {alert.finding.series for alert in services.store.alerts.of_incident(id)}
    candidates = [id_ for device in nearest[:CANDIDATES] for id_ in device.series if id_ not in own][
        :CANDIDATES
    ]
    moves = moves_around(services.store.history.view, candidates, incident.opened_ns) if candidates else []
    return page(
        request,
        "moves.html",
        incident=incident,
        moves=[(move, index[move.series]) for move in moves[:MOVES_SHOWN]],
        looked_at=len(candidates),
        period={
            "start": to_seconds(incident.opened_ns - LEAD_UP),
            "end": to_seconds(incident.opened_ns + HOUR),
        },
    )


def _other_parts(services: Services, incident: Incident) -> list[Incident]:
    """Return what other partitions have of the same problem."""
    partitions, own = services.store.partitions, row_of(services, incident)
    others = set(range(partitions.count)) - {own.partition} if own.incident.keys else ()
    period = incident.opened_ns - PARTS_BEGIN_WITHIN, incident.opened_ns + PARTS_BEGIN_WITHIN
    replies = partitions.ask(WhichRows(PER_PAGE, 0, "", *period), others).replies
    rows = [own, *(row for found, _ in replies.values() for row in found)]
    groups = grouping.as_one((row.partition, row.incident) for row in rows)
    return [one for group in groups if own.incident in group for one in group if one.id != incident.id]


def _lead_up_ns(services: Services, series: int) -> int:
    """Return an hour, or as much longer as it takes a slow series to draw a line."""
    timeouts_ns = services.runner.pipeline.silence.timeouts_ns()[series : series + 1]
    return int(min(max(HOUR, 20 * timeouts_ns.max(initial=0)), DAY))
