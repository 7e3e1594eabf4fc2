"""Places: their plans, totals and trends."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse

from vedette.core.errors import InputError, LimitError, NotFoundError
from vedette.core.patterns import ByDevice
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.detect.settings import HEARTBEAT
from vedette.engine.services import Services
from vedette.features.reports.pages.trends import SPANS, STEPS, Trend, steps_until, trend_of
from vedette.features.reports.plans import Plans
from vedette.features.reports.rollups import SeriesGroup, quantities, step_means
from vedette.settings.editor import SettingsEditor
from vedette.settings.entries import DeviceSettings
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import read_body
from vedette.web.pages.entries import own_entry
from vedette.web.pages.frame import HEADERS, PageNumber, page, signed_in
from vedette.web.pages.gauges import Moment
from vedette.web.pages.survey import Device
from vedette.web.replies import json_reply
from vedette.web.settings import Editor
from vedette.web.shell import provided

PLACES_PER_PAGE, MOST_DEVICES, MOST_TRENDS, MOST_SUGGESTED = 48, 100, 12, 500
LARGEST_PICTURE = 20 << 20

router = APIRouter()

ThePlans = Annotated[Plans, provided(Plans)]


@dataclass(frozen=True)
class Figure:
    """A quantity right now. Stale series are left out."""

    quantity: SeriesGroup
    values: list[float]
    """The total, or else the lowest and the highest: a mean could hide a warm freezer."""
    fresh: int


@dataclass(frozen=True)
class Course:
    quantity: SeriesGroup
    trend: Trend
    mean: float
    before: float | None
    """The mean of the period before."""
    counted: float | None
    """For meters: by how much they went up."""


def devices_by_place(request: Request) -> dict[str, list[Device]]:
    """Group the devices by place. Those with no place are under ""."""
    places = defaultdict(list)
    for device in request.app.state.surveyor.current().devices:
        places[device.place].append(device)
    return dict(places)


def devices_in(request: Request, place: str) -> list[Device]:
    if not place or not (devices := devices_by_place(request).get(place)):
        raise NotFoundError(f'No device is in a place called "{place}".')
    return devices


@router.get("/places", dependencies=[signed_in()])
def places_page(request: Request, services: TheServices, number: PageNumber = 1) -> Response:
    places, moment = devices_by_place(request), Moment.now(services)
    unplaced = places.pop("", [])
    shown = list(places.items())[(number - 1) * PLACES_PER_PAGE : number * PLACES_PER_PAGE]
    return page(
        request,
        "places/index.html",
        places=[
            (name, devices, _troubles(moment, devices), _figures(moment, devices, 4))
            for name, devices in shown
        ],
        unplaced=unplaced,
        suggested=_suggested(request),
        number=number,
        pages=ceil(len(places) / PLACES_PER_PAGE),
    )


@router.get("/places/plan", dependencies=[signed_in()])
def place_page(
    request: Request,
    plans: ThePlans,
    services: TheServices,
    editor: Editor,
    name: str,
    span: Literal["24h", "7d", "30d"] = "24h",
) -> Response:
    devices = devices_in(request, name)
    moment = Moment.now(services)  # After the survey, so that it knows every series in that.
    in_file = _in_file(editor)
    positions = {device.name: services.of_device(device.name).position for device in devices}
    shown = devices
    if len(devices) > MOST_DEVICES:
        shown = sorted(
            devices, key=lambda one: (not moment.alerted[one.series].any(), not positions[one.name])
        )
        del shown[MOST_DEVICES:]
    leading = {device.name: _leading(moment, device) for device in shown}
    gauges, plan = moment.gauges(request, list(leading.values())), plans.find(name)
    return page(
        request,
        "places/place.html",
        name=name,
        count=len(devices),
        devices=[
            (device, gauges[leading[device.name]], positions[device.name], in_file.of(device.name))
            for device in shown
        ],
        troubles=_troubles(moment, devices),
        figures=_figures(moment, devices, MOST_TRENDS),
        plan_version=plan and plan.stat().st_mtime_ns,
        suggested=_suggested(request),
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
    courses = []
    for quantity in _quantities(services, devices_in(request, name))[:MOST_TRENDS]:
        both = step_means(services.store.history.view, quantity.ids, start_ns - span_ns, step_ns, 2 * STEPS)
        both = quantity.shown(both)
        earlier, present = np.split(quantity.combine(both), 2)
        if trend := trend_of(present):
            before = float(np.nanmean(earlier)) if np.isfinite(earlier).sum() >= STEPS / 2 else None
            counted = quantity.counted(both[:, STEPS - 1 :])
            courses.append(Course(quantity, trend, float(np.nanmean(present)), before, counted))
    return page(
        request, "places/trends.html", courses=courses, start_ns=start_ns, period=SPANS[span][0].lower()
    )


@router.get("/places/entry", dependencies=[needs("administer")])
def entry_for_device(
    services: TheServices, editor: Editor, device: str, field: Literal["place", "position"]
) -> Response:
    """Return the call and the fields by which the page changes a device's place or position."""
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
def get_plan(plans: ThePlans, place: str) -> Response:
    """Return a place's plan, as a WebP picture."""
    if (path := plans.find(place)) is None:
        raise NotFoundError(f'"{place}" has no plan.')
    return FileResponse(
        path, headers={**HEADERS, "Cache-Control": "private, no-cache"}, media_type="image/webp"
    )


@router.put("/api/plans", status_code=204)
def put_plan(
    request: Request,
    plans: ThePlans,
    services: TheServices,
    grant: Administering,
    place: str,
    picture: Annotated[bytes, Depends(_picture)],
) -> None:
    """Set a place's plan. The body is a PNG, JPEG, WebP or GIF picture."""
    devices_in(request, place)
    plans.put(place, picture)
    services.audit(grant.who, "set a plan", place)


@router.delete("/api/plans", status_code=204)
def remove_plan(plans: ThePlans, services: TheServices, grant: Administering, place: str) -> None:
    plans.remove(place)
    services.audit(grant.who, "removed a plan", place)


def _in_file(editor: SettingsEditor) -> ByDevice[DeviceSettings]:
    return ByDevice(entry for key, entry in editor.decoded("device") if key is None)


def _quantities(services: Services, devices: list[Device]) -> list[SeriesGroup]:
    """Return the devices' quantities, without housekeeping values such as signal strength."""
    index, detect = services.store.series, services.settings.detect
    ids = [id_ for device in devices for id_ in _measured_at_home(index, device)]
    return [one for one in quantities(index, ids) if any(detect.of(index[id_]).watch for id_ in one.ids)]


def _measured_at_home(index: SeriesIndex, device: Device) -> list[int]:
    """Return a device's series, less those that a robot measures in other places on its rounds."""
    if index.find(Series(device.name, HEARTBEAT)) is None:
        return device.series
    return [id_ for id_ in device.series if ("place", device.place) in index[id_].tags]


def _figures(moment: Moment, devices: list[Device], most: int) -> list[Figure]:
    def figure(quantity: SeriesGroup) -> Figure:
        ids = np.array(quantity.ids)
        values = quantity.shown(moment.totals["last_value"][ids])[~moment.stale[ids]]
        if not len(values):
            return Figure(quantity, [], 0)
        shown = [values.sum()] if quantity.adds_up else sorted({values.min(), values.max()})
        return Figure(quantity, shown, len(values))

    return list(map(figure, _quantities(moment.services, devices)[:most]))


def _troubles(moment: Moment, devices: list[Device]) -> tuple[int, int]:
    """Return how many devices have an alert, and how many are stale."""
    return (
        sum(bool(moment.alerted[device.series].any()) for device in devices),
        sum(bool(moment.stale[device.series].all()) for device in devices),
    )


def _leading(moment: Moment, device: Device) -> int:
    """Pick the series for a device: one with an alert, or else the first that isn't housekeeping."""
    index, detect = moment.services.store.series, moment.services.settings.detect
    return min(
        device.series,
        key=lambda id_: (not moment.alerted[id_], not detect.of(index[id_]).watch, not index[id_].unit),
    )


def _suggested(request: Request) -> list[Device]:
    devices = request.app.state.surveyor.current().devices
    return sorted(devices, key=lambda device: bool(device.place))[:MOST_SUGGESTED]
