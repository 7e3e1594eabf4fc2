"""Routes for pauses. One that may cover devices of several partitions is kept by each, under one id."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from vedette.alerts.service import OWN_DEVICE
from vedette.core.errors import InputError, NotFoundError
from vedette.core.incident import Pause
from vedette.core.names import check_known
from vedette.core.partitions import SiteQuestion
from vedette.core.patterns import fits, is_pattern
from vedette.core.times import LATEST, parse_bound, parse_duration, to_seconds
from vedette.engine.services import Services
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.incidents import Remark, seconds_of
from vedette.web.joining import (
    chosen_partitions,
    joined,
)
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api", tags=["Incidents"])


class Pausing(Struct, forbid_unknown_fields=True, rename={"span": "for"}):
    device: str = "*"
    place: str = "*"
    start: float | str | None = None
    end: float | str | None = None
    span: str | None = None
    note: Remark = ""


class WhichPauses(SiteQuestion[list[Pause]], frozen=True):
    pass


class WhichPlaces(SiteQuestion[set[str]], frozen=True):
    """Asks for the places of the devices that go by a pattern."""

    device: str


class WhichDevices(SiteQuestion[list[str]], frozen=True):
    pass


class BeginPause(SiteQuestion[None], frozen=True):
    pause: Pause
    logged_by: int | None
    """The one partition that puts it in the audit log."""


class EndPause(SiteQuestion[None], frozen=True):
    id: str
    who: str
    logged_by: int | None


def answer_questions(services: Services) -> None:
    partitions, alerts, index = services.store.partitions, services.alerts, services.store.series

    def known() -> list[str]:
        return [*services.settings.known_devices(index), OWN_DEVICE]

    def places(asked: WhichPlaces) -> set[str]:
        return {services.of_device(one).place or "" for one in known() if index.goes_by(one, asked.device)}

    def end(asked: EndPause) -> None:
        with suppress(NotFoundError):  # Somebody else was quicker.
            alerts.resume(asked.id, asked.who, asked.logged_by == partitions.own)

    partitions.on(WhichPauses, lambda _: alerts.pauses())
    partitions.on(WhichPlaces, places)
    partitions.on(WhichDevices, lambda _: known())
    partitions.on(BeginPause, lambda asked: alerts.pause(asked.pause, asked.logged_by == partitions.own))
    partitions.on(EndPause, end)


@router.post("/pauses", openapi_extra=documented(Pausing))
def add_pause(
    request: Request, services: TheServices, grant: Responding, asked: Annotated[Pausing, json_body(Pausing)]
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
    partitions = services.store.partitions
    home = _home(services, asked.device)
    among = chosen_partitions(request) if home is None else [home]
    _check_scope(services, asked.device, asked.place, among)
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
    if (answers := partitions.ask(BeginPause(pause, among[0]), among)).missing:
        partitions.ask(EndPause(pause.id, grant.who, among[0]), among)  # The caller is told that it failed.
        answers.whole()
    return json_reply(_shown_pause(pause))


@router.get("/pauses", dependencies=[needs("view")])
def list_pauses(request: Request) -> Response:
    pauses = {pause.id: pause for pause in joined(request, WhichPauses())}
    return json_reply(list(map(_shown_pause, pauses.values())))


@router.delete("/pauses/{id}", status_code=204)
def remove_pause(services: TheServices, grant: Responding, id: str) -> None:
    """End a pause. The alerts that still hold are then sent."""
    end_pause(services, id, grant.who)


def end_pause(services: Services, id_: str, who: str) -> None:
    """End a pause wherever it is kept. Raise BusyError if a partition that may keep it doesn't answer."""
    partitions = services.store.partitions
    answers = partitions.ask(WhichPauses())
    kept = {at: one for at, pauses in answers.replies.items() for one in pauses if one.id == id_}
    if not kept:
        answers.whole()
        raise NotFoundError(f'There is no pause "{id_}".')
    partitions.ask(EndPause(id_, who, min(kept)), kept).whole()
    if _home(services, kept[min(kept)].device) is None:
        answers.whole()


def _home(services: Services, device: str) -> int | None:
    """Return the one partition that a pause of this device concerns, if there is only one."""
    return None if device == OWN_DEVICE or is_pattern(device) else services.store.partitions.home_of(device)


def _check_scope(services: Services, device: str, place: str, among: Sequence[int]) -> None:
    """Refuse a pause that covers no device, since somebody is about to rely on it."""
    ask = services.store.partitions.ask
    found = [one for places in ask(WhichPlaces(device), among).whole() for one in places]
    if not found:
        known = [one for devices in ask(WhichDevices()).whole() for one in devices]
        check_known("The pause", "device", device, list(dict.fromkeys(known)))
    if not any(fits(one, place) for one in found):
        places = {entry.place for entry in services.settings.devices if entry.place}
        if not any(fits(one, place) for one in places):
            check_known("The pause", "place", place, places)
        which = "No device" if device == "*" else f'No device called "{device}"'
        raise InputError(f'{which} is at "{place}", so the pause would hold nothing back.')


def _shown_pause(pause: Pause) -> dict[str, Any]:
    fields = {field: getattr(pause, field) for field in ("id", "device", "place", "who", "note")}
    return {**fields, "start": to_seconds(pause.start_ns), "end": seconds_of(pause.end_ns)}
