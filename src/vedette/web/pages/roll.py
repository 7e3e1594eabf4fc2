"""All of a site's devices, for a page that lists them and for a field that suggests them."""

from math import ceil
from typing import NamedTuple

from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.engine.services import FrontServices
from vedette.web.named_device import NamedDevice
from vedette.web.pages.survey import unknown_devices

DEVICES_PER_PAGE, SERIES_LISTED = 50, 12
MOST_SUGGESTED = 500


class Listed(NamedTuple):
    name: str
    title: str
    place: str
    series: list[tuple[int, str]]
    """The ids and captions of the first."""
    total: int | None
    """How many series it has, unless that is unknown."""


class Roll(NamedTuple):
    devices: list[Listed]
    number: int
    pages: int
    missing: list[int]


class WhichTitles(SiteQuestion[tuple[list[NamedDevice], int]], frozen=True):
    """Asks for the first devices in the order of their titles, and for the number of all."""

    most: int
    patience_s = PAGE_PATIENCE_S


class WhichListed(SiteQuestion[list[Listed]], frozen=True):
    names: list[str]
    patience_s = PAGE_PATIENCE_S


class WhichAreKnown(SiteQuestion[set[str]], frozen=True):
    """Asks which of the devices that the settings name have reported."""

    names: list[str]
    patience_s = PAGE_PATIENCE_S


def answer_questions(services: FrontServices) -> None:
    index, partitions = services.store.series, services.store.partitions

    def titles(asked: WhichTitles) -> tuple[list[NamedDevice], int]:
        names = sorted(index.devices(), key=lambda name: (index.title(name).casefold(), name))
        return [_named(services, name) for name in names[: asked.most]], len(names)

    def listed(name: str) -> Listed:
        ids = index.of_device(name)
        series = [(partitions.site_id(id_), index[id_].caption) for id_ in ids[:SERIES_LISTED]]
        return Listed(*_named(services, name), series, len(ids))

    partitions.on(WhichTitles, titles)
    partitions.on(WhichListed, lambda asked: [one for one in map(listed, asked.names) if one.total])
    partitions.on(
        WhichAreKnown,
        lambda asked: {name for name in asked.names if index.of_device(index.device_named(name))},
    )


def roll_of(services: FrontServices, number: int) -> Roll:
    """Return one page of the devices, in the order of their titles."""
    first, count, missing = _first(services, number * DEVICES_PER_PAGE)
    pages = max(1, ceil(count / DEVICES_PER_PAGE))
    shown = first[((number := min(number, pages)) - 1) * DEVICES_PER_PAGE :]
    answers = services.store.partitions.ask(WhichListed([device.name for device in shown]))
    known = {one.name: one for listed in answers.replies.values() for one in listed}
    unknown = {device.name for device in unknown_devices(services, answers.missing)}
    devices = [known.get(one.name) or Listed(*one, [], None if one.name in unknown else 0) for one in shown]
    return Roll(devices, number, pages, sorted({*missing, *answers.missing}))


def suggested_devices(services: FrontServices) -> list[tuple[str, str]]:
    """Return the names that devices report under, each with its title."""
    return [(device.name, device.title) for device in _first(services, MOST_SUGGESTED)[0]]


def has_devices(services: FrontServices) -> bool:
    answers = services.store.partitions.ask(WhichTitles(0))
    return any(count for _, count in answers.replies.values()) or bool(
        unknown_devices(services, answers.missing)
    )


def _first(services: FrontServices, most: int) -> tuple[list[NamedDevice], int, list[int]]:
    """Return the first devices, the number of all, and the partitions that are missing."""
    partitions, named = services.store.partitions, services.settings.named_devices
    answers, known = (
        partitions.ask(WhichTitles(most)),
        partitions.ask(WhichAreKnown(named), None if named else ()),
    )
    awaited = [_named(services, name) for name in set(named).difference(*known.replies.values())]
    others = {one.name: one for one in [*awaited, *unknown_devices(services, answers.missing)]}
    devices = [*(device for own, _ in answers.replies.values() for device in own), *others.values()]
    devices.sort(key=lambda device: (device.title.casefold(), device.name))
    return devices[:most], len(others) + sum(count for _, count in answers.replies.values()), answers.missing


def _named(services: FrontServices, name: str) -> NamedDevice:
    return NamedDevice(name, services.store.series.title(name), services.of_device(name).place or "")
