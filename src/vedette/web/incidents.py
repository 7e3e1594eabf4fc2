"""Routes for incidents, pauses and the audit log."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from vedette.alerts.service import OWN_DEVICE
from vedette.core.errors import InputError
from vedette.core.incident import Act, Incident, Pause
from vedette.core.names import check_known
from vedette.core.partitions import SiteQuestion
from vedette.core.patterns import fits
from vedette.core.times import DAY, EARLIEST, LATEST, parse_bound, parse_duration, to_seconds
from vedette.engine.services import Services
from vedette.web.access import Responding, TheFrontServices, TheServices, needs
from vedette.web.alerts import shown_alert
from vedette.web.bodies import documented, json_body
from vedette.web.extension import IncidentDetails
from vedette.web.replies import Paged, json_reply

LONGEST_SHELVING = 30 * DAY

router = APIRouter(prefix="/api", tags=["Incidents"])

Remark = Annotated[str, Meta(max_length=4000)]


class Shelving(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    span: str = "1h"


class Note(Struct, forbid_unknown_fields=True):
    text: Remark


class Pausing(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    device: str = "*"
    place: str = "*"
    start: float | str | None = None
    end: float | str | None = None
    span: str | None = None
    note: Remark = ""


class WhichPauses(SiteQuestion[list[Pause]], frozen=True):
    pass


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichPauses, lambda _: services.alerts.pauses())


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
    if open:
        found = [incident for incident in services.store.incidents.active() if incident.closed_ns is None]
        return page.reply([_shown(one) for one in found[page.offset : page.offset + page.limit]], len(found))
    period = parse_bound(start, services.zone, EARLIEST), parse_bound(end, services.zone, LATEST)
    found, total = services.store.incidents.search(page.limit, page.offset, text, *period)
    return page.reply([_shown(incident) for incident in found], total)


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


@router.post("/pauses", openapi_extra=documented(Pausing))
def add_pause(
    services: TheServices, grant: Responding, asked: Annotated[Pausing, json_body(Pausing)]
) -> Response:
    """Pause alerts (kept, not sent) for maintenance, or with no `end` or `for` as out of service."""
    start_ns = parse_bound(asked.start, services.zone, services.clock())
    end_ns = (
        min(start_ns + parse_duration(asked.span), LATEST)
        if asked.span
        else parse_bound(asked.end, services.zone, LATEST)
    )
    if end_ns <= start_ns:
        raise InputError("A pause must end after it starts.")
    if end_ns <= services.clock():
        raise InputError("That pause is already over, so it would hold nothing back. Give a later end.")
    services.store.partitions.require(services.store.partitions.home_of(asked.device))
    _check_scope(services, asked.device, asked.place)
    if end_ns == LATEST and asked.device == asked.place == "*":
        raise InputError("That would silence everything for good. Name a device or a place, or give an end.")
    pause = Pause(
        id=secrets.token_hex(4),
        device=asked.device,
        place=asked.place,
        start_ns=start_ns,
        end_ns=None if end_ns == LATEST else end_ns,
        who=grant.who,
        note=asked.note,
    )
    services.alerts.pause(pause)
    return json_reply(_shown_pause(pause))


@router.get("/pauses", dependencies=[needs("view")])
def list_pauses(services: TheServices) -> Response:
    lists = services.store.partitions.ask(WhichPauses()).whole()
    return json_reply([_shown_pause(pause) for pauses in lists for pause in pauses])


@router.delete("/pauses/{id}", status_code=204)
def remove_pause(services: TheServices, grant: Responding, id: str) -> None:
    """End a pause. The alerts that still hold are then sent."""
    services.alerts.resume(id, grant.who)


@router.get("/audit", dependencies=[needs("administer")])
def list_activity(services: TheFrontServices, page: Paged) -> Response:
    """List who did what and when, newest first."""
    activity = services.store.activity
    return page.reply([shown_act(act) for act in activity.newest(page.limit, page.offset)], activity.count())


def _check_scope(services: Services, device: str, place: str) -> None:
    """Refuse a pause that covers no device, since somebody is about to rely on it."""
    if device == place == "*":
        return
    settings = services.settings
    known = [*settings.known_devices(services.store.series), OWN_DEVICE]
    if not (named := [one for one in known if services.store.series.goes_by(one, device)]):
        check_known("The pause", "device", device, known)
    if not any(fits(services.of_device(one).place or "", place) for one in named):
        places = {entry.place for entry in settings.devices if entry.place}
        if not any(fits(one, place) for one in places):
            check_known("The pause", "place", place, places)
        which = "No device" if device == "*" else f'No device called "{device}"'
        raise InputError(f'{which} is at "{place}", so the pause would hold nothing back.')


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
        "ended": _seconds(incident.closed_ns),
        "shelved_until": _seconds(incident.shelved_until_ns or None),
    }


def _shown_pause(pause: Pause) -> dict[str, Any]:
    fields = {field: getattr(pause, field) for field in ("id", "device", "place", "who", "note")}
    return {**fields, "start": to_seconds(pause.start_ns), "end": _seconds(pause.end_ns)}


def shown_act(act: Act) -> dict[str, Any]:
    fields = {field: getattr(act, field) for field in ("who", "action", "detail", "incident")}
    return {"time": to_seconds(act.time_ns), **fields}


def _seconds(time_ns: int | None) -> float | None:
    return None if time_ns is None else to_seconds(time_ns)
