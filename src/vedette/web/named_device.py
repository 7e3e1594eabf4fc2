"""A device as a page names it."""

from typing import NamedTuple


class NamedDevice(NamedTuple):
    name: str
    title: str
    place: str
