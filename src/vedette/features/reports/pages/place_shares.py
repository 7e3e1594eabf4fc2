"""A partition's share of some places, and how the shares add up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.detect.settings import HEARTBEAT
from vedette.engine.services import Services
from vedette.features.reports.pages.trends import STEPS
from vedette.features.reports.rollups import Measure, SeriesGroup, quantities, step_means
from vedette.web.named_device import NamedDevice
from vedette.web.pages.gauges import Moment
from vedette.web.pages.survey import Device, Surveyor, in_order

MOST_DEVICES, MOST_SUGGESTED = 100, 500


@dataclass(frozen=True)
class Figure:
    """A quantity right now. Stale series are left out."""

    quantity: Measure
    is_watched: bool
    """False for housekeeping values, such as signal strength."""
    fresh: int
    total: float
    low: float
    high: float

    @property
    def values(self) -> list[float]:
        """Return the total, or else the lowest and the highest: a mean could hide a warm freezer."""
        if not self.fresh:
            return []
        return [self.total] if self.quantity.adds_up else sorted({self.low, self.high})

    def plus(self, other: "Figure") -> "Figure":
        return Figure(
            replace(self.quantity, count=self.quantity.count + other.quantity.count),
            self.is_watched or other.is_watched,
            self.fresh + other.fresh,
            self.total + other.total,
            min(self.low, other.low),
            max(self.high, other.high),
        )


class Spot(NamedTuple):
    """A device on a place's page."""

    device: NamedDevice
    position: tuple[float, float] | None
    leading: int | None = None
    """The site's id of the series that stands for it, unless nothing is known of it."""
    is_alerted: bool = False

    @property
    def prominence(self) -> tuple[bool, bool]:
        return not self.is_alerted, not self.position


class Standing(Struct):
    """How a place's devices are doing."""

    devices: int = 0
    alerted: int = 0
    stale: int = 0
    unknown: int = 0
    figures: list[Figure] = []
    spots: list[Spot] = []


class Listing(Struct):
    places: list[str]
    unplaced: int
    suggested: list[NamedDevice]
    """The first devices, beginning with those that are in no place."""


class Steps(NamedTuple):
    """A quantity's course over two periods, with a value for each step."""

    sums: list[float]
    known: list[int]
    rises: int
    risen: float
    has_fallen: bool
    """These three are of the later period."""


class WhichPlaces(SiteQuestion[Listing], frozen=True):
    patience_s = PAGE_PATIENCE_S


class HowArePlaces(SiteQuestion[dict[str, Standing]], frozen=True):
    names: list[str]
    with_spots: bool = False
    patience_s = PAGE_PATIENCE_S


class WhichSteps(SiteQuestion[dict[int, Steps]], frozen=True):
    """The reply goes by the positions of the `measures`."""

    place: str
    measures: list[Measure]
    start_ns: int
    step_ns: int


def answer_questions(surveyor: Surveyor) -> None:
    partitions = surveyor.services.store.partitions
    partitions.on(WhichPlaces, lambda _: _listing(surveyor.current().devices))
    partitions.on(HowArePlaces, partial(_standings, surveyor))
    partitions.on(WhichSteps, partial(_steps, surveyor))


def standing_of(services: Services, shares: Iterable[Standing], unknown: list[NamedDevice]) -> Standing:
    """Add up the shares of a place, and its devices of which nothing is known."""
    spots = [Spot(device, services.of_device(device.name).position) for device in unknown]
    whole = Standing(len(unknown), unknown=len(unknown), spots=spots)
    alike = defaultdict(list)
    for share in shares:
        whole.devices += share.devices
        whole.alerted += share.alerted
        whole.stale += share.stale
        whole.spots += share.spots
        for figure in share.figures:
            alike[figure.quantity.key].append(figure)
    figures = (reduce(Figure.plus, own) for own in alike.values())
    whole.figures = sorted(
        (one for one in figures if one.is_watched), key=lambda one: one.quantity.prominence
    )
    whole.spots.sort(key=lambda spot: in_order(spot.device))
    if whole.devices > MOST_DEVICES:
        whole.spots = sorted(whole.spots, key=lambda spot: spot.prominence)[:MOST_DEVICES]
    return whole


def _listing(devices: list[Device]) -> Listing:
    suggested = sorted(devices, key=lambda device: bool(device.place))[:MOST_SUGGESTED]
    places = list(dict.fromkeys(device.place for device in devices if device.place))
    return Listing(places, sum(not one.place for one in devices), [one.named for one in suggested])


def _standings(surveyor: Surveyor, asked: HowArePlaces) -> dict[str, Standing]:
    places: dict[str, list[Device]] = {name: [] for name in asked.names}
    for device in surveyor.current().devices:
        if device.place in places:
            places[device.place].append(device)
    moment = Moment.now(surveyor.services)  # After the survey, so that it knows every series in that.
    return {
        name: Standing(
            len(devices),
            alerted=sum(bool(moment.alerted[device.series].any()) for device in devices),
            stale=sum(bool(moment.stale[device.series].all()) for device in devices),
            figures=[_figure(moment, group) for group in _groups(surveyor.services, devices)],
            spots=_spots(moment, devices) if asked.with_spots else [],
        )
        for name, devices in places.items()
        if devices
    }


def _steps(surveyor: Surveyor, asked: WhichSteps) -> dict[int, Steps]:
    services, found = surveyor.services, {}
    devices = [device for device in surveyor.current().devices if device.place == asked.place]
    groups = {group.measure.key: group for group in _groups(services, devices)}
    for number, measure in enumerate(asked.measures):
        if group := groups.get(measure.key):
            view = services.store.history.view
            means = group.shown(step_means(view, group.ids, asked.start_ns, asked.step_ns, 2 * STEPS))
            sums, known = np.nansum(means, axis=0), np.count_nonzero(~np.isnan(means), axis=0)
            rises = _rises(means[:, STEPS - 1 :]) if measure.may_be_meters else np.zeros(0)
            found[number] = Steps(
                sums.tolist(), known.tolist(), len(rises), float(rises.sum()), bool((rises < 0).any())
            )
    return found


def _rises(values: Floats) -> Floats:
    return np.concatenate([np.diff(row[~np.isnan(row)]) for row in values])


def _groups(services: Services, devices: list[Device]) -> list[SeriesGroup]:
    index = services.store.series
    return quantities(index, [id_ for device in devices for id_ in _measured_at_home(index, device)])


def _measured_at_home(index: SeriesIndex, device: Device) -> list[int]:
    """Return a device's series, less those that a robot measures in other places on its rounds."""
    if index.find(Series(device.name, HEARTBEAT)) is None:
        return device.series
    return [id_ for id_ in device.series if ("place", device.place) in index[id_].tags]


def _figure(moment: Moment, group: SeriesGroup) -> Figure:
    index, detect, ids = moment.services.store.series, moment.services.settings.detect, np.array(group.ids)
    values = group.shown(moment.totals["last_value"][ids])[~moment.stale[ids]]
    is_watched = any(detect.of(index[id_]).watch for id_ in group.ids)
    total, low, high = values.sum(), values.min(initial=np.inf), values.max(initial=-np.inf)
    return Figure(group.measure, is_watched, len(values), float(total), float(low), float(high))


def _spots(moment: Moment, devices: list[Device]) -> list[Spot]:
    services = moment.services
    spots = [
        (
            Spot(
                one.named, services.of_device(one.name).position, None, bool(moment.alerted[one.series].any())
            ),
            one,
        )
        for one in devices
    ]
    return [
        spot._replace(leading=services.store.partitions.site_id(_leading(moment, device)))
        for spot, device in sorted(spots, key=lambda pair: pair[0].prominence)[:MOST_DEVICES]
    ]


def _leading(moment: Moment, device: Device) -> int:
    """Pick the series for a device: one with an alert, or else the first that isn't housekeeping."""
    index, detect = moment.services.store.series, moment.services.settings.detect
    return min(
        device.series,
        key=lambda id_: (not moment.alerted[id_], not detect.of(index[id_]).watch, not index[id_].unit),
    )
