"""What a feature may add to the pages and the API. Importing this doesn't import the web framework."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from vedette.core.access import Permission
from vedette.core.events import Question
from vedette.web.named_device import NamedDevice

if TYPE_CHECKING:
    from fastapi import APIRouter

    from vedette.web.pages.survey import Surveyor
    from vedette.web.short_cuts import ShortCut

PATTERN_HINT = "The name that it reports under. * stands for anything."
NAMED_DEVICE = {"device": "Device name|Its readings are stored under this name."}


class Tab(NamedTuple):
    """An entry of the main menu."""

    path: str
    symbol: str
    label: str
    is_shown: Callable[[], object] = lambda: True


class Panel(NamedTuple):
    """A feature's part of one of the core pages. It has that page's variables too."""

    template: str
    context: Callable[..., Mapping[str, object]] = lambda *_: {}
    """Is given what the page passes to `slot`, and gives further variables."""


class Topic(NamedTuple):
    """A page of the settings."""

    title: str
    about: str
    symbol: str
    permission: Permission = "administer"


@dataclass(frozen=True)
class Wording:
    """How a list of the settings is put into words."""

    title: str
    one: str
    """A single entry, with its article."""
    about: str = ""
    first: str = ""
    """The fields that show at once, in order. The others are folded away."""
    labels: dict[str, str] = field(default_factory=dict)
    """By field: a label, and after a bar a hint, in place of those from its class."""
    page: str = ""
    """Where its form leads, if the list has a better page than the settings'."""
    topic: str = "more"
    """The page of the settings that shows it."""
    preset: Mapping[str, Any] = field(default_factory=dict)
    """What the form of a new entry begins with, where that is not the file's default."""


@dataclass(frozen=True)
class Pages:
    routers: Sequence["APIRouter"] = ()
    provides: Sequence[object] = ()
    """What its routes may ask for by type, with `provided`."""
    tab: Tab | None = None
    panels: Mapping[str, Panel] = field(default_factory=dict)
    """By the name of the slot that each fills."""
    forms: Mapping[str, Wording] = field(default_factory=dict)
    topics: Mapping[str, Topic] = field(default_factory=dict)
    short_cuts: Mapping[str, "ShortCut"] = field(default_factory=dict)
    """By the path of the route that each goes around."""
    answering: Callable[["Surveyor"], None] = lambda _: None
    """Has this partition answer what its pages ask of all."""


class Gap(NamedTuple):
    """A reason why a quiet site may not be protected."""

    title: str
    """If it names devices, "{}" stands for their number."""
    text: str = ""
    remedy: tuple[str, str] | None = None
    """A link's label and address."""
    devices: tuple[NamedDevice, ...] = ()
    more: int = 0
    """How many devices it concerns besides those named."""


class ProtectionGaps(Question[Iterable[Gap]]):
    """Asks what keeps the overview from being green."""


class SignedRecord(NamedTuple):
    title: str
    address: str


@dataclass(frozen=True)
class SignedRecords(Question[Iterable[SignedRecord]]):
    """Asks which signed records a deletion or a merge would change."""

    moves: Mapping[int, str | None]
    """By series, the device to which its readings would go, or None if they would be deleted."""


@dataclass(frozen=True)
class IncidentDetails(Question[Mapping[str, Any]]):
    """Asks for further fields of an incident in the API."""

    incident: str
