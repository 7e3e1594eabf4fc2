"""The interface of watchers that take blocks, such as waveforms, where others take readings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct

from vedette.core.findings import Severity
from vedette.core.series import Tags
from vedette.core.settings import Section

Given = TypeVar("Given", bound=Section)


class Measure(NamedTuple):
    """A measure becomes a reading of the device, watched like any other, unless it isn't finite."""

    metric: str
    value: float
    unit: str = ""
    tags: Tags = ()
    time_ns: int | None = None
    """By default, a measure has its block's time."""


class Concern(NamedTuple):
    """A concern is an alert for as long as observations list it."""

    metric: str
    """This is the metric of the series that the alert is shown with."""
    kind: str
    summary: str
    severity: Severity = "warning"
    tags: Tags = ()
    rule: str = ""
    """A name by which a response can refer to it."""
    time_ns: int | None = None


class Moment(NamedTuple):
    """A state that came and went within a block. Rules see it too."""

    name: str
    text: str
    time_ns: int


class Observation(NamedTuple):
    measures: Sequence[Measure] = ()
    states: Mapping[str, str] = {}
    concerns: Sequence[Concern] | None = ()
    """These are all the concerns that hold now. None leaves them as they were."""
    moments: Sequence[Moment] = ()
    """These are in order of time, and come before `states`."""


class Picture(NamedTuple):
    title: str
    caption: str
    """What it shows, for those who can't see it."""
    figure: Mapping[str, Any]
    """Plotly's `data` and `layout`, as plain values. Plotly reads text as HTML, so escape users' text."""


class Specialist(ABC, Generic[Given]):
    """Watches one device. A subclass is registered under `vedette.specialists`.

    It reads no clock and does no I/O, and is used by one thread.
    """

    Options: ClassVar[type[Section]] = Section
    """What `options` in the settings may say."""
    per_block: ClassVar[tuple[str, ...]] = ()
    """The options that a sender may give with a block, such as its sampling rate."""
    models: ClassVar[tuple[type[Struct], ...]] = ()
    """The kinds of model that it can be given."""
    rules: ClassVar[tuple[str, ...]] = ()
    """The names that its concerns give as their `rule`."""
    stored_as: ClassVar[str] = "other"
    """Its blocks fall under the retention of this kind."""
    is_private: ClassVar[bool] = False
    """Whether no block is stored, not even for an incident, unless the settings give `keep_every`."""
    saves_each_block: ClassVar[bool] = False
    """Whether `save` is on disk before each block is acknowledged, as it must be for one that counts."""

    def __init__(self, name: str, model: Any, zone: ZoneInfo) -> None:
        """`name` is what people call the device. `model` may be None, and is shared with other devices."""
        self.name, self.model, self.zone = name, model, zone

    @abstractmethod
    def observe(self, content: bytes, time_ns: int, options: Given) -> Observation:
        """Judge a block, which may come twice. If it is of no use, raise InputError and learn nothing."""

    def picture(self) -> Picture | None:
        """Return a picture for the device's page, or None."""
        return None

    def set_back(self, now_ns: int) -> None:
        """Allow for a clock that may have gone back: memories of a later time must not hide new blocks."""

    def save(self) -> bytes:
        """Return what has been learned. Unless it `saves_each_block`, a kill loses up to a minute."""
        return b""

    def load(self, saved: bytes) -> None:
        """Continue from what this or an earlier version saved."""
