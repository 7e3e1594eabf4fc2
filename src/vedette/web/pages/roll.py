"""All of a site's devices, for a page that lists them and for a field that suggests them."""

from math import ceil
from typing import NamedTuple

from vedette.core.series import Series
from vedette.engine.services import FrontServices

DEVICES_PER_PAGE = 50
MOST_SUGGESTED = 500


class Listed(NamedTuple):
    name: str
    title: str
    place: str
    series: list[tuple[int, Series]]


class Roll(NamedTuple):
    devices: list[Listed]
    number: int
    pages: int


def roll_of(services: FrontServices, number: int) -> Roll:
    """Return one page of the devices, in the order of their titles."""
    index, titles = services.store.series, _titles(services)
    pages = max(1, ceil(len(titles) / DEVICES_PER_PAGE))
    start = ((number := min(number, pages)) - 1) * DEVICES_PER_PAGE
    site_id = services.store.partitions.site_id
    devices = [
        Listed(
            name,
            title,
            services.of_device(name).place or "",
            [(site_id(i), index[i]) for i in index.of_device(name)],
        )
        for name, title in titles[start : start + DEVICES_PER_PAGE]
    ]
    return Roll(devices, number, pages)


def suggested_devices(services: FrontServices) -> list[tuple[str, str]]:
    """Return the names that devices report under, each with its title."""
    return _titles(services)[:MOST_SUGGESTED]


def _titles(services: FrontServices) -> list[tuple[str, str]]:
    index = services.store.series
    names = dict.fromkeys(map(index.device_named, services.settings.known_devices(index)))
    return sorted(((name, index.title(name)) for name in names), key=lambda pair: pair[1].casefold())
