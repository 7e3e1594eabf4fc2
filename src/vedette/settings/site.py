"""A site's settings as one value: the kernel's keys, and those that features add. None are needed."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast, get_args
from zoneinfo import ZoneInfo

from msgspec import Meta, field, structs

from vedette.alerts.settings import Channel, Maintenance, MessageSettings
from vedette.core.alert import Alert
from vedette.core.errors import InputError
from vedette.core.names import check_distinct
from vedette.core.patterns import ByDevice, merged
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import Duration, Section
from vedette.core.times import DAY
from vedette.core.units import System
from vedette.core.zones import find_zone
from vedette.detect.rules.sets import RuleSet
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import Sensitivity, Watch
from vedette.detect.verdicts.known import read_known
from vedette.learn.live.settings import ModelSettings
from vedette.learn.virtual.settings import FormulaSettings, FusionSettings, Virtual, in_order
from vedette.settings.entries import DeviceSettings, SeriesSettings
from vedette.settings.feeds import Feed
from vedette.settings.parts import joined, part_of
from vedette.settings.ties import Tie
from vedette.settings.tls import TlsSettings
from vedette.settings.watchers import WatcherPart, WatcherSettings
from vedette.store.blocks import Kind
from vedette.store.media import Retention
from vedette.store.retention import Keeping

USUAL_SENSITIVITY = 0.5

Part = TypeVar("Part", bound="SettingsPart")
ModelUser = tuple[Any, str]
"""An entry that may name a model file, and the field in which it does."""


class SettingsPart(Section, frozen=True):
    """The top-level keys that a feature adds to the settings, and what the kernel has to know of them."""

    in_cluster: ClassVar[tuple[str, ...]] = ()
    """The keys that a cluster honours. It refuses the others."""
    not_in_cluster: ClassVar[Mapping[str, str]] = {}
    """Why a cluster refuses each of those."""
    only_in_file: ClassVar[tuple[str, ...]] = ()
    """The lists whose entries reach this computer's files or secrets, which the API must not."""

    def check(self, settings: "SiteSettings") -> None:
        """Raise InputError if the entries don't fit together, or don't fit the rest."""

    def ties(self, settings: "SiteSettings") -> Iterable[Tie]:
        """Say what must share one of a cluster's partitions, and which entries only that one runs."""
        return ()

    def beyond_cluster(self) -> Iterable[str]:
        """Say why a cluster can't run some entries, although it honours their keys."""
        return ()

    def watches(self) -> Iterable[Watch]:
        """Say how the series that the feature makes are watched. The user's own entries overrule this."""
        return ()

    def watcher(self, settings: "SiteSettings") -> WatcherPart | None:
        return None

    def on_demand(self) -> Iterable[str]:
        """Name the devices that are read only when asked, so that their series have no normal and no pace."""
        return ()

    def feeds(self) -> Iterable[Feed]:
        """Name the devices and series that the entries bring, so that those go quietly with the entries."""
        return ()

    def rule_names(self) -> Iterable[str]:
        """Name the alerts of the feature that other entries may refer to as they would to a rule."""
        return ()

    def model_users(self) -> Iterable[ModelUser]:
        return ()

    def grounds(self, settings: "SiteSettings", alert: Alert) -> Iterable[object]:
        """Give the entries on which an alert rests. If they change and it then ends, that is no recovery."""
        return ()


class SiteSettings(Section, frozen=True, dict=True):
    part_kinds: ClassVar[tuple[type[SettingsPart], ...]] = ()

    timezone: str | None = None
    units: System | None = None
    """Which units are shown. Without it, each series is shown as it is stored."""
    sensitivity: Sensitivity | None = None
    public_url: str | None = None
    retention: Duration | None = None
    retention_megabytes: Annotated[float, Meta(ge=1, le=1e9)] | None = None
    rollups: bool = True
    media: dict[Kind, Retention] = field(default_factory=dict)
    tls: TlsSettings | None = None
    known: list[str] = field(default_factory=list)
    """Files of known patterns. Only the file may name them: the API must not read the disk."""
    series: tuple[SeriesSettings, ...] = ()
    devices: tuple[DeviceSettings, ...] = field(default=(), name="device")
    channels: tuple[Channel, ...] = field(default=(), name="notify")
    maintenance: tuple[Maintenance, ...] = ()
    rules: tuple[Rule, ...] = field(default=(), name="rule")
    rule_sets: tuple[RuleSet, ...] = field(default=(), name="rule_set")
    formulas: tuple[FormulaSettings, ...] = field(default=(), name="virtual")
    fusions: tuple[FusionSettings, ...] = field(default=(), name="fusion")
    models: tuple[ModelSettings, ...] = field(default=(), name="model")

    def __post_init__(self) -> None:
        find_zone(self.timezone)
        if self.retention and self.retention.ns < DAY:
            raise InputError(
                '`retention` must be a day or more. "m" means minutes: write six months as "180d".'
            )
        if self.public_url is not None and not re.fullmatch(r"https?://[^\s,;]+", self.public_url):
            raise InputError(
                f'"{self.public_url}" is not a web address. Write the public_url like https://vedette.example.org.'
            )
        in_order(self.virtual)
        read_known(self.known)
        check_distinct((rule.name for rule in self.rules), 'There are {count} rules called "{name}".')
        check_distinct((model.name for model in self.models), "Two models have the same name.")
        for part in self.parts:
            part.check(self)

    def __getitem__(self, kind: type[Part]) -> Part:
        """Return a feature's own keys."""
        return cast(Part, self._parts.get(kind) or kind())

    @property
    def parts(self) -> Iterable[SettingsPart]:
        return self._parts.values()

    @classmethod
    def lists(cls) -> Iterator[tuple[str, str, type[Section]]]:
        """Give each list's key, its field, and what its entries are."""
        for one in structs.fields(cls):
            if one.default == ():
                yield one.encode_name, one.name, get_args(one.type)[0]

    def loaded(self, folder: Path) -> Self:
        """Return the settings with the files that their entries name read and checked."""
        lists = (name for _, name, shape in self.lists() if hasattr(shape, "loaded"))
        return structs.replace(
            self, **{name: tuple(entry.loaded(folder) for entry in getattr(self, name)) for name in lists}
        )

    @cached_property
    def zone(self) -> ZoneInfo:
        return find_zone(self.timezone)

    @property
    def virtual(self) -> tuple[Virtual, ...]:
        return self.formulas + self.fusions

    @property
    def keeping(self) -> Keeping:
        most_bytes = round(self.retention_megabytes * 1e6) if self.retention_megabytes else None
        return Keeping(self.retention.ns if self.retention else None, most_bytes, self.rollups)

    @cached_property
    def on_demand(self) -> tuple[str, ...]:
        return tuple(device for part in self.parts for device in part.on_demand())

    @property
    def feeds(self) -> list[Feed]:
        made = (Feed(one.device, one.metric) for entry in self.virtual for one in entry.outputs)
        return [*made, *(feed for part in self.parts for feed in part.feeds())]

    @property
    def rule_names(self) -> list[str]:
        others = (name for part in self.parts for name in part.rule_names())
        return [*(rule.name for rule in self.detect.rules), *others]

    @property
    def model_files(self) -> list[tuple[Path, Any, str]]:
        """Return each model file with the entry that names it, and the field in which it does."""
        users: list[ModelUser] = [(entry, "file") for entry in self.models]
        users += [user for part in self.parts for user in part.model_users()]
        return [(Path(file), entry, name) for entry, name in users if (file := getattr(entry, name))]

    @cached_property
    def detect(self) -> WatcherSettings:
        """Return only what the watchers use, so that they are left alone when anything else changes."""
        watch = [Watch(device=entry.device, group=entry.group) for entry in self.devices if entry.group]
        watch += [one for part in self.parts for one in part.watches()]
        watch += [Watch(device=glob.escape(device), watch=False) for device in self.on_demand]
        for entry in self.series:
            given = Watch(**{name: getattr(entry, name) for name in Watch.__struct_fields__})
            if given != Watch(device=entry.device, metric=entry.metric):
                watch.append(given)
        watch += [Watch(device=entry.device, watch=False) for entry in self.devices if entry.replaces]
        rules = [rule for rule_set in self.rule_sets for rule in rule_set.rules]
        rules += [*self.rules, *(rule for fusion in self.fusions for rule in fusion.rules)]
        watchers = [watcher for part in self.parts if (watcher := part.watcher(self))]
        return joined(WatcherSettings, *map(type, watchers))(
            USUAL_SENSITIVITY if self.sensitivity is None else self.sensitivity,
            self.zone.key,
            tuple(watch),
            tuple(rules),
            read_known(self.known),
            frozenset(entry.device for entry in self.devices if entry.replaces),
            self.models,
            **{name: value for watcher in watchers for name, value in structs.asdict(watcher).items()},
        )

    def messaging(self, names: Callable[[str], Sequence[str]]) -> MessageSettings:
        """Return only the settings that messages use. `names` gives all of a device's, its own first."""

        def whereabouts(device: str) -> tuple[str, str]:
            entry = self.of_device(*names(device))
            return entry.place or "", entry.group or ""

        return MessageSettings(
            self.zone, self.channels, self.maintenance, whereabouts, self.public_url, names
        )

    def of_series(self, series: Series) -> SeriesSettings:
        return merged(SeriesSettings(), self._series.of_any(series.guises(same_sensor=True)))

    def of_readings(self, series: Series) -> SeriesSettings:
        """A new sensor takes its forerunner's settings, under any of its own, such as a calibration."""
        forerunner = Series(self.carried_on(series.device), series.metric)
        return merged(self.of_series(forerunner), [self.of_series(series)])

    def of_device(self, device: str, *other_names: str) -> DeviceSettings:
        """Where it stands, and its group, may also be given under its other names."""
        inherited = (
            DeviceSettings(device, place=entry.place, group=entry.group, position=entry.position)
            for name in other_names
            for entry in self._devices.of(name)
        )
        return merged(DeviceSettings(device=device), [*inherited, *self._devices.of(device)])

    def shown(self, series: Series) -> Series:
        """Return the series under the names and the unit that the user gave it."""
        if not (self.series or self.devices or self.units):
            return series
        device = self.of_device(series.device)
        series = structs.replace(
            series, device_title=device.name or series.device_title, former_titles=device.former_names or ()
        )
        own = self.of_series(series)
        unit, display_unit = own.units_of(series, self.units)
        return structs.replace(series, title=own.name or series.title, unit=unit, display_unit=display_unit)

    @property
    def named_devices(self) -> list[str]:
        return [entry.device for entry in self.devices if not set(entry.device) & set("*?[")]

    def known_devices(self, series: SeriesIndex) -> list[str]:
        """Return the devices that the settings name, and then those that have reported."""
        return list(dict.fromkeys([*self.named_devices, *series.devices()]))

    def carried_on(self, device: str) -> str:
        """Return the first device of a line of replacements."""
        seen = {device}
        while (earlier := self.of_device(device).replaces) and earlier not in seen:
            seen.add(device := earlier)
        return device

    @cached_property
    def _series(self) -> ByDevice[SeriesSettings]:
        return ByDevice(self.series)

    @cached_property
    def _devices(self) -> ByDevice[DeviceSettings]:
        return ByDevice(self.devices)

    @cached_property
    def _parts(self) -> dict[type[SettingsPart], SettingsPart]:
        return {kind: part_of(self, kind) for kind in self.part_kinds}
