"""What is measured, and the names by which it goes."""

from collections.abc import Iterator
from typing import Literal, Self

from msgspec import Struct, structs

from vedette.core.patterns import fits
from vedette.core.units import Display, conversion

MAX_NAME_LENGTH = 512
MAX_TAGS = 64
MAX_SERIES = 1_000_000

DESCRIPTIONS = "unit", "title", "device_title", "device_class"
"""The fields of a series that may change while it stays the same series."""
SENT_IN = "sent_in"
"""This tag sets apart the readings that came in another unit than their series is stored in."""

Tags = tuple[tuple[str, str], ...]
SeriesKey = tuple[str, str, Tags]


class Alias(Struct, frozen=True, gc=False):
    """Another name of a series, so that what was set up under that name still applies to it."""

    device: str
    metric: str
    tags: Tags = ()
    is_same_sensor: bool = False
    """False for a probe that was merged in, whose calibration and unit are its own."""


class Fate(Struct, frozen=True, gc=False, omit_defaults=True):
    """Why a series keeps no readings under its own id."""

    into: int | None = None
    """The series to which they go. Without one, it was removed."""
    is_same_sensor: bool = False
    scale: float = 1.0
    offset: float = 0.0
    """How its history converts to the unit of that series."""
    is_settled: bool = False
    """Whether its history has been moved or deleted."""


class Series(Struct, frozen=True, gc=False, omit_defaults=True):
    """One measured quantity. A file's column has no device. Tags are sorted by their key."""

    device: str
    metric: str
    tags: Tags = ()
    unit: str = ""
    """The unit of its stored values."""
    title: str = ""
    device_title: str = ""
    """Names to show in place of the metric's and the device's."""
    device_class: str = ""
    """What its device says that it is, in Home Assistant's words, such as `moisture`."""
    unit_origin: Literal["", "named", "guessed", "stated"] = ""
    """A guess, such as a dialect's usual unit, gives way to the first unit that is stated.

    A unit that is only `named`, as by `tempf`, is not stored, and is read from the name each time.
    """
    sent_unit: str = ""
    """The unit that its device stated last, and so the unit of a reading that states none."""
    written_as: tuple[SeriesKey, ...] = ()
    """What its lines call it, to the letter, where that is not its name. It goes by these names too."""
    is_imported: bool = False
    """True while all its readings came from files."""
    fate: Fate | None = None
    aliases: tuple[Alias, ...] = ()
    display_unit: str = ""
    """The unit in which people see it, if that is not `unit`."""
    former_titles: tuple[str, ...] = ()

    @property
    def key(self) -> SeriesKey:
        return self.device, self.metric, self.tags

    @property
    def name(self) -> str:
        """Return the name that tells it from every other, such as "host usage (cpu=cpu0)"."""
        return self._untagged_name + self.tags_in_words if self.tags else self._untagged_name

    @property
    def tags_in_words(self) -> str:
        said = (f"in {text}" if key == SENT_IN else f"{key}={text}" for key, text in self.tags)
        return f" ({', '.join(said)})" if self.tags else ""

    @property
    def _untagged_name(self) -> str:
        return f"{self.device_title or self.device} {self.title or self.metric}".strip()

    @property
    def caption(self) -> str:
        """Return the name for a page, where the device goes without saying: "soil moisture (Bed 2)"."""
        return (self.title or self.metric.replace("_", " ").strip() or self.metric) + self._plain_tags

    @property
    def full_caption(self) -> str:
        return f"{self.device_title or self.device} {self.caption}".strip()

    @property
    def _plain_tags(self) -> str:
        """A tag's key is said only where its value is no word, and so means nothing alone."""
        said = (
            f"in {text}" if key == SENT_IN else text if text[:2].isalpha() else f"{key} {text}"
            for key, text in self.tags
        )
        return f" ({', '.join(said)})" if self.tags else ""

    @property
    def display(self) -> Display:
        """Return how its values are shown. Whatever puts one before a person goes through this."""
        convert = self.display_unit and conversion(self.unit, self.display_unit)
        return Display(self.display_unit, convert) if convert else Display(self.unit)

    @property
    def label(self) -> str:
        """Return the name as it starts a sentence. A first word such as "pH" is left alone."""
        name = self._untagged_name + self._plain_tags
        return name[0].upper() + name[1:] if name[:2].islower() else name

    @property
    def described(self) -> "Series":
        """Return only its key and its descriptions, which mean the same in any index."""
        return Series(*self.key, self.unit, self.title, self.device_title, self.device_class)

    @property
    def is_in_other_unit(self) -> bool:
        return any(key == SENT_IN for key, _ in self.tags)

    @property
    def in_any_unit(self) -> Self:
        return structs.replace(self, tags=tuple(tag for tag in self.tags if tag[0] != SENT_IN))

    def sent_in(self, unit: str) -> "Series":
        """Return the series for this one's readings that come in another unit."""
        tags = tuple(sorted((*self.in_any_unit.tags, (SENT_IN, unit))))
        return structs.replace(self.described, tags=tags, unit=unit, unit_origin="stated", device_class="")

    @property
    def device_titles(self) -> list[str]:
        """Return the names under which its device is shown, and was shown before."""
        return [title for title in (self.device_title, *self.former_titles) if title not in ("", self.device)]

    def guises(self, same_sensor: bool = False) -> Iterator[Self]:
        """Yield the series under each of its names, its own first. A device's shown name is one of them."""
        yield self
        for title in self.device_titles:
            yield structs.replace(self, device=title)
        for alias in self.aliases:
            if alias.is_same_sensor or not same_sensor:
                yield structs.replace(self, device=alias.device, metric=alias.metric, tags=alias.tags)

    def matches(self, device: str, metric: str = "*") -> bool:
        """Return whether any of its names fits the two patterns."""
        return any(fits(one.device, device) and fits(one.metric, metric) for one in self.guises())
