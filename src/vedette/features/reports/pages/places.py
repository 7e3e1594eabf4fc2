"""Places: their plans, totals and trends."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse

from vedette.core.errors import InputError, LimitError, NotFoundError
from vedette.core.partitions import Answers
from vedette.core.patterns import ByDevice
from vedette.engine.services import Services
from vedette.features.reports.pages.place_shares import (
    MOST_SUGGESTED,
    HowArePlaces,
    Listing,
    Standing,
    Steps,
    WhichPlaces,
    WhichSteps,
    standing_of,
)
from vedette.features.reports.pages.trends import SPANS, STEPS, Trend, steps_until, trend_of
from vedette.features.reports.plans import Plans, WhichPlan
from vedette.features.reports.rollups import Measure
from vedette.settings.editor import SettingsEditor
from vedette.settings.entries import DeviceSettings
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import read_body
from vedette.web.named_device import NamedDevice
from vedette.web.owners import own_device
from vedette.web.pages.entries import own_entry
from vedette.web.pages.frame import HEADERS, PageNumber, page, signed_in
from vedette.web.pages.gauges import site_gauges
from vedette.web.pages.survey import in_order, natural, unknown_devices
from vedette.web.replies import json_reply
from vedette.web.settings import Editor
from vedette.web.shell import provided

PLACES_PER_PAGE, MOST_TRENDS, FIGURES_LISTED, UNPLACED_SHOWN = 48, 12, 4, 12
LARGEST_PICTURE = 20 << 20

router = APIRouter()

ThePlans = Annotated[Plans, provided(Plans)]


@dataclass(frozen=True)
class Course:
    quantity: Measure
    trend: Trend
    mean: float
    before: float | None
    """The mean of the period before."""
    counted: float | None
    """For energy or volume meters that never fall: by how much they went up."""


@router.get("/places", dependencies=[signed_in()])
def places_page(request: Request, services: TheServices, number: PageNumber = 1) -> Response:
    listings = services.store.partitions.ask(WhichPlaces())
    unknown, suggested = unknown_devices(services, listings.missing), _suggested(listings)
    places = {
        *(place for one in listings.replies.values() for place in one.places),
        *(one.place for one in unknown),
    }
    names = sorted(places - {""}, key=natural)
    shown = names[(number - 1) * PLACES_PER_PAGE : number * PLACES_PER_PAGE]
    standings, missing = _standings(services, HowArePlaces(shown), listings.missing)
    return page(
        request,
        "places/index.html",
        places=[(name, standings[name], standings[name].figures[:FIGURES_LISTED]) for name in shown],
        unplaced=[device for device in suggested[:UNPLACED_SHOWN] if not device.place],
        all_unplaced=sum(one.unplaced for one in listings.replies.values()),
        missing=missing,
        suggested=suggested,
        number=number,
        pages=ceil(len(names) / PLACES_PER_PAGE),
    )


@router.get("/places/plan", dependencies=[signed_in()])
def place_page(
    request: Request,
    services: TheServices,
    editor: Editor,
    name: str,
    span: Literal["24h", "7d", "30d"] = "24h",
) -> Response:
    partitions, in_file = services.store.partitions, _in_file(editor)
    standing, missing = _standing(services, name, with_spots=True)
    answering = set(range(partitions.count)).difference(missing)
    gauges = site_gauges(services, [spot.leading for spot in standing.spots if spot.leading is not None])
    return page(
        request,
        "places/place.html",
        name=name,
        standing=standing,
        missing=missing,
        devices=[
            (device, None if leading is None else gauges.get(leading), position, in_file.of(device.name))
            for device, position, leading, _ in standing.spots
        ],
        figures=standing.figures[:MOST_TRENDS],
        plan_version=max(partitions.ask(WhichPlan(name), answering).replies.values(), default=0),
        suggested=_suggested(partitions.ask(WhichPlaces(), answering)),
        span=span,
        spans=SPANS,
    )


@router.get("/places/trends", dependencies=[signed_in()])
def trends_part(
    request: Request, services: TheServices, name: str, span: Literal["24h", "7d", "30d"]
) -> Response:
    """Show a place's trends. They load once, apart from the live page, since they read the history."""
    span_ns = SPANS[span][1]
    start_ns, step_ns = steps_until(services.clock(), span_ns)
    measures = [figure.quantity for figure in _standing(services, name)[0].figures[:MOST_TRENDS]]
    answers = services.store.partitions.ask(WhichSteps(name, measures, start_ns - span_ns, step_ns))
    courses = (
        _course(measure, [own[number] for own in answers.replies.values() if number in own])
        for number, measure in enumerate(measures)
    )
    return page(
        request,
        "places/trends.html",
        courses=list(filter(None, courses)),
        missing=answers.missing,
        start_ns=start_ns,
        period=SPANS[span][0].lower(),
    )


@router.get("/places/entry", dependencies=[needs("administer")])
def entry_for_device(
    services: TheServices, editor: Editor, device: str, field: Literal["place", "position"]
) -> Response:
    """Return the call and the fields by which the page changes a device's place or position."""
    own_device(services, device)
    if not services.store.series.of_device(device):
        raise NotFoundError(f'No device reports as "{device}".')
    if any(getattr(entry, field) for entry in _in_file(editor).of(device)):
        raise InputError(f"The settings file gives its {field}, so change it there.")
    return json_reply(own_entry(editor, "device", device=device)._asdict())


async def _picture(request: Request) -> bytes:
    try:
        return await read_body(request, LARGEST_PICTURE)
    except LimitError as error:
        raise LimitError(f"The picture is over {LARGEST_PICTURE >> 20} MiB. Make it smaller.") from error


@router.get("/api/plans", dependencies=[needs("view")])
def get_plan(plans: ThePlans, services: TheServices, place: str) -> Response:
    """Return a place's plan, as a WebP picture."""
    _go_to_plan(services, plans, place)
    if (path := plans.find(place)) is None:
        raise NotFoundError(f'"{place}" has no plan.')
    return FileResponse(
        path, headers={**HEADERS, "Cache-Control": "private, no-cache"}, media_type="image/webp"
    )


@router.put("/api/plans", status_code=204)
def put_plan(
    plans: ThePlans,
    services: TheServices,
    grant: Administering,
    place: str,
    picture: Annotated[bytes, Depends(_picture)],
) -> None:
    """Set a place's plan. The body is a PNG, JPEG, WebP or GIF picture."""
    _standing(services, place)
    _go_to_plan(services, plans, place)
    plans.put(place, picture)
    services.audit(grant.who, "set a plan", place)


@router.delete("/api/plans", status_code=204)
def remove_plan(plans: ThePlans, services: TheServices, grant: Administering, place: str) -> None:
    _go_to_plan(services, plans, place)
    plans.remove(place)
    services.audit(grant.who, "removed a plan", place)


def _in_file(editor: SettingsEditor) -> ByDevice[DeviceSettings]:
    return ByDevice(entry for key, entry in editor.decoded("device") if key is None)


def _standings(
    services: Services, asked: HowArePlaces, missing: list[int]
) -> tuple[dict[str, Standing], list[int]]:
    """Return how the places are doing, and the missing partitions, of which `missing` aren't asked."""
    partitions = services.store.partitions
    answers = partitions.ask(asked, set(range(partitions.count)).difference(missing))
    missing, unknown = sorted([*missing, *answers.missing]), defaultdict(list)
    for device in unknown_devices(services, missing):
        unknown[device.place].append(device)
    return {
        name: standing_of(
            services, (own[name] for own in answers.replies.values() if name in own), unknown[name]
        )
        for name in asked.names
    }, missing


def _standing(services: Services, place: str, with_spots: bool = False) -> tuple[Standing, list[int]]:
    standings, missing = _standings(services, HowArePlaces([place], with_spots), [])
    if not (place and standings[place].devices):
        raise NotFoundError(f'No device is in a place called "{place}".')
    return standings[place], missing


def _course(measure: Measure, shares: list[Steps]) -> Course | None:
    if not shares:
        return None
    sums, known = np.sum([one.sums for one in shares], axis=0), np.sum([one.known for one in shares], axis=0)
    earlier, present = np.split(measure.combine(sums, known), 2)
    if not (trend := trend_of(present)):
        return None
    before = float(np.nanmean(earlier)) if np.isfinite(earlier).sum() >= STEPS / 2 else None
    is_counted = any(one.rises for one in shares) and not any(one.has_fallen for one in shares)
    counted = sum(one.risen for one in shares) if is_counted else None
    return Course(measure, trend, float(np.nanmean(present)), before, counted)


def _suggested(listings: Answers[Listing]) -> list[NamedDevice]:
    devices = (device for one in listings.replies.values() for device in one.suggested)
    return sorted(devices, key=lambda device: (bool(device.place), in_order(device)))[:MOST_SUGGESTED]


def _go_to_plan(services: Services, plans: Plans, place: str) -> None:
    """A plan stays with the partition that was first given it."""
    if not plans.find(place):
        answers = services.store.partitions.ask(WhichPlan(place))
        services.store.partitions.require(next((one for one, has in answers.replies.items() if has), None))
        answers.whole()
