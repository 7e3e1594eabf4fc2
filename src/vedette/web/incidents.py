"""Routes for incidents, pauses and the audit log."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from vedette.core.errors import InputError
from vedette.core.incident import Act, Incident
from vedette.core.times import DAY, EARLIEST, LATEST, SECOND, parse_bound, parse_duration, to_seconds
from vedette.engine.services import FrontServices, Services
from vedette.store.activity import Activity
from vedette.web.access import Responding, TheFrontServices, TheServices, needs
from vedette.web.alerts import shown_alert
from vedette.web.bodies import documented, json_body
from vedette.web.extension import IncidentDetails
from vedette.web.joining import Listing, Stretch, newest_first
from vedette.web.owners import named_partition
from vedette.web.replies import Page, Paged, json_reply

LONGEST_SHELVING = 30 * DAY

router = APIRouter(prefix="/api", tags=["Incidents"])

Remark = Annotated[str, Meta(max_length=4000)]


class Shelving(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    span: str = "1h"


class Note(Struct, forbid_unknown_fields=True):
    text: Remark


class WhichIncidents(Listing, frozen=True):
    only_open: bool
    text: str
    period_ns: tuple[int, int]


class WhichActs(Listing, frozen=True):
    actions: tuple[str, ...] = ()
    """Without any, all are listed, and counted too."""


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichIncidents, partial(_own_incidents, services))
    services.store.partitions.on(WhichActs, partial(_acts, services.store.activity))


@router.get("/incidents", dependencies=[needs("view")])
def list_incidents(
    services: TheServices,
    page: Paged,
    open: bool = False,
    text: str = "",
    start: str | None = None,
    end: str | None = None,
) -> Response:
    """List incidents, newest first: those that still hold, or opened in a period and mention a text."""
    period = parse_bound(start, services.zone, EARLIEST), parse_bound(end, services.zone, LATEST)
    return page.reply(*newest_first(page, WhichIncidents(open, text, period)))


@router.get("/incidents/{id}", dependencies=[needs("view")])
def get_incident(services: TheServices, id: str) -> Response:
    """Return an incident with its alerts, the closer looks, and the timeline of what was done."""
    incident = _shown(services.alerts.incident(id))
    alerts = [shown_alert(alert) for alert in services.store.alerts.of_incident(id)]
    timeline = [shown_act(act) for act in reversed(services.store.activity.newest(incident=id))]
    for details in services.events.ask(IncidentDetails(id)):
        incident |= details
    return json_reply({**incident, "alerts": alerts, "timeline": timeline})


@router.post("/incidents/{id}/ack")
def acknowledge_incident(services: TheServices, grant: Responding, id: str) -> Response:
    """Acknowledge an incident. That ends reminders and escalation, until it gets worse."""
    return json_reply(_shown(services.alerts.acknowledge(id, grant.who)))


@router.post("/incidents/{id}/shelve", openapi_extra=documented(Shelving))
def shelve_incident(
    services: TheServices, grant: Responding, id: str, asked: Annotated[Shelving, json_body(Shelving)]
) -> Response:
    """Keep an incident quiet for a while, unless it gets worse. `"for": "0s"` takes it off the shelf."""
    if (for_ns := parse_duration(asked.span)) > LONGEST_SHELVING:
        raise InputError("An incident can be shelved for 30 days at most. Take the device out of service.")
    return json_reply(_shown(services.alerts.shelve(id, for_ns, grant.who)))


@router.post("/incidents/{id}/notes", status_code=204, openapi_extra=documented(Note))
def add_note(
    services: TheServices, grant: Responding, id: str, note: Annotated[Note, json_body(Note)]
) -> None:
    services.alerts.note(id, "noted", note.text, grant.who)


@router.get("/audit", dependencies=[needs("administer")])
def list_activity(services: TheFrontServices, page: Paged) -> Response:
    """List who did what and when, newest first."""
    return page.reply(*site_activity(services, page))


def site_activity(services: FrontServices, page: Page) -> Stretch:
    """Return a page of the audit log. In a cluster, front ends log sign-ins, users and tokens."""
    if (common := services.store.common) is None or named_partition(page.request) is not None:
        return newest_first(page, WhichActs())
    return newest_first(page, WhichActs(), partial(_acts, Activity(common)))


def _acts(activity: Activity, asked: WhichActs) -> Stretch:
    if asked.actions:
        return Stretch(list(map(shown_act, activity.of_actions(asked.actions, asked.limit, asked.offset))), 0)
    return Stretch(list(map(shown_act, activity.newest(asked.limit, asked.offset))), activity.count())


def _own_incidents(services: Services, asked: WhichIncidents) -> Stretch:
    incidents = services.store.incidents
    if asked.only_open:
        found = [incident for incident in incidents.active() if incident.closed_ns is None]
        return Stretch(list(map(_shown, asked.of(found))), len(found))
    found, total = incidents.search(asked.limit, asked.offset, asked.text, *asked.period_ns)
    return Stretch(list(map(_shown, found)), total)


def _shown(incident: Incident) -> dict[str, Any]:
    return {
        "id": incident.id,
        **{
            field: getattr(incident.lead, field)
            for field in ("title", "summary", "severity", "device", "place")
        },
        "state": incident.state,
        "acknowledged": incident.acknowledged,
        "count": incident.count,
        "time": to_seconds(incident.opened_ns),
        "ended": seconds_of(incident.closed_ns),
        "shelved_until": seconds_of(incident.shelved_until_ns or None),
    }


def act_of(shown: dict[str, Any]) -> Act:
    """Undo `shown_act`."""
    return Act(
        round(shown["time"] * SECOND), shown["who"], shown["action"], shown["detail"], shown["incident"]
    )


def shown_act(act: Act) -> dict[str, Any]:
    fields = {field: getattr(act, field) for field in ("who", "action", "detail", "incident")}
    return {"time": to_seconds(act.time_ns), **fields}


def seconds_of(time_ns: int | None) -> float | None:
    return None if time_ns is None else to_seconds(time_ns)
