"""Which partition a device or an entry belongs to. Whatever the settings tie together shares one."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product

from msgspec import Struct, structs

from vedette.alerts.service import OWN_DEVICE
from vedette.core.errors import InputError
from vedette.core.patterns import fits, is_pattern, may_meet
from vedette.settings.site import SiteSettings
from vedette.settings.ties import Thing, Tie, about, devices
from vedette.store.sites import at_site

IN_CLUSTER = (
    *("timezone", "units", "sensitivity", "public_url", "retention", "rollups", "tls"),
    *("series", "device", "notify", "maintenance", "rule", "rule_set", "model"),
    *("virtual", "fusion", "known", "media"),
)
"""The kernel's keys that a cluster honours. Each feature names its own."""
NOT_IN_CLUSTER = {"retention_megabytes": "Each partition knows only the size of its own history."}


class Placement(Struct):
    partitions: int
    named: dict[str, int] = {}
    patterns: dict[str, int] = {}
    """The first that fits a device counts."""
    actuators: dict[str, int] = {}
    others: dict[str, int] = {}
    """Things of any other kind, by their kind and name."""

    def of_device(self, device: str) -> int:
        """Choose the partition for a new device. A device never moves."""
        if device in self.named:
            return self.named[device]
        fitting = (partition for pattern, partition in self.patterns.items() if fits(device, pattern))
        return next(fitting, _hashed(device, self.partitions))

    def of(self, thing: Thing) -> int:
        """Return the partition of something that the settings tie."""
        homes, key = self._listed(thing)
        return homes[key]

    def homes_of(self, things: Iterable[Thing]) -> Iterator[int]:
        """Yield the partition of each of the things that has one."""
        return (homes[key] for homes, key in map(self._listed, things) if key in homes)

    def put(self, thing: Thing, partition: int) -> None:
        homes, key = self._listed(thing)
        homes[key] = partition

    def share(self, config: SiteSettings, partition: int) -> SiteSettings:
        """Return the settings without the entries that other partitions run."""
        foreign = {id(tie.runs) for tie in _ties(config) if tie.runs and self.of(tie.things[0]) != partition}
        own = {
            name: tuple(entry for entry in getattr(config, name) if id(entry) not in foreign)
            for _, name, _ in config.lists()
        }
        return structs.replace(config, **own)

    def _listed(self, thing: Thing) -> tuple[dict[str, int], str]:
        if thing.kind == "device":
            return self.patterns if is_pattern(thing.name) else self.named, thing.name
        return (self.actuators, thing.name) if thing.kind == "actuator" else (self.others, " ".join(thing))


def place(
    config: SiteSettings, partitions: int, homes: Mapping[str, int], earlier: Placement | None = None
) -> Placement:
    """Place devices, given the known ones' `homes`. Raise InputError for what a cluster can't honour.

    What no known device holds in place stays where it was `earlier`, and so does a source that is renamed.
    """
    _check_supported(config)
    homes, earlier = _without_other_sites(homes), earlier or Placement(partitions)
    sources = {
        feed.device: Thing("source", feed.mark) for feed in config.feeds if feed.mark and not feed.metric
    }
    placed = [entry for entry in config.devices if entry.place]
    alone = [devices(entry.device) for entry in placed if not is_pattern(entry.device)]
    circles = _circles([*(tie.things for tie in _ties(config)), *alone])
    placement, neighbourhoods = Placement(partitions), _neighbourhoods(config, partitions, homes)
    for circle in map(sorted, circles):
        names = [name for kind, name in circle if kind == "device"]
        own_sources = [sources[name] for name in names if name in sources]
        if (home := _known_home(names, homes)) is None:
            lasting = [*own_sources, *(thing for thing in circle if thing.kind not in ("device", "group"))]
            beside = (neighbourhoods[at] for name in names if (at := config.of_device(name).place))
            home = next(chain(earlier.homes_of(lasting), beside), _hashed(" ".join(circle[0]), partitions))
        for thing in (*circle, *own_sources):
            placement.put(thing, home)
    for entry in reversed(placed):  # Of two entries that fit a device, the later gives its place.
        if entry.place and is_pattern(entry.device):
            placement.patterns.setdefault(entry.device, neighbourhoods[entry.place])
    return placement


def site_device(device: str) -> str:
    """Return the device that stands for the site which a name like `pump@north` would be from, or ""."""
    _, mark, site = device.rpartition("@")
    return mark and at_site(OWN_DEVICE, site)


def unsupported(shape: type[SiteSettings]) -> dict[str, str]:
    """Return the keys that a cluster refuses, each with the reason if its feature gives one."""
    honoured = {*IN_CLUSTER, *(key for kind in shape.part_kinds for key in kind.in_cluster)}
    reasons = NOT_IN_CLUSTER | {k: why for kind in shape.part_kinds for k, why in kind.not_in_cluster.items()}
    keys = (one.encode_name for one in structs.fields(shape))
    return {key: reasons.get(key, "") for key in keys if key not in honoured}


def _check_supported(config: SiteSettings) -> None:
    usual, refused = type(config)(), unsupported(type(config))
    complaints = [
        f"A cluster can't do `{one.encode_name}`. {refused[one.encode_name]}".strip()
        for one in structs.fields(config)
        if one.encode_name in refused and getattr(config, one.name) != getattr(usual, one.name)
    ]
    if complaints := complaints + [reason for part in config.parts for reason in part.beyond_cluster()]:
        raise InputError(f"{' '.join(complaints)} Take that out of the settings.")


def _without_other_sites(homes: Mapping[str, int]) -> dict[str, int]:
    """A site that forwards judges its devices itself, so no pattern here ties them."""
    return {device: home for device, home in homes.items() if site_device(device) not in homes}


def _known_home(names: list[str], homes: Mapping[str, int]) -> int | None:
    """Return the partition of those of the tied devices that have reported, if any has."""
    examples = {homes[device]: device for device in _known(names, homes)}
    if len(examples) > 1:
        first, second, *_ = sorted(examples.values())
        raise InputError(
            f'These settings tie "{first}" and "{second}" together, by a group, a rule, an actuator or the '
            "like. They have already reported to different partitions, and a device can't move."
        )
    return next(iter(examples), None)


def _known(names: Iterable[str], homes: Mapping[str, int]) -> Iterator[str]:
    for name in names:
        if is_pattern(name):
            yield from (device for device in homes if fits(device, name))
        if name in homes:
            yield name


def _neighbourhoods(config: SiteSettings, partitions: int, homes: Mapping[str, int]) -> dict[str, int]:
    """Return the partition for each place's new devices, which is the one with most of its others."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for entry in config.devices:
        if entry.place:
            counts[entry.place].update(homes[device] for device in _known([entry.device], homes))
    return {
        at: max(sorted(count), key=count.__getitem__, default=_hashed(at, partitions))
        for at, count in counts.items()
    }


def _circles(ties: list[list[Thing]]) -> list[set[Thing]]:
    things = {thing for tie in ties for thing in tie}
    patterns = [thing for thing in things if thing.kind in ("device", "group") and is_pattern(thing.name)]
    ties += [[a, b] for a, b in product(patterns, things) if a.kind == b.kind and may_meet(a.name, b.name)]
    neighbours: dict[Thing, set[Thing]] = defaultdict(set)
    for first, *others in filter(None, ties):
        neighbours[first].update(others)
        for other in others:
            neighbours[other].add(first)
    circles = []
    while neighbours:
        circle, reached = set(), [next(iter(neighbours))]
        while reached:
            circle.add(thing := reached.pop())
            reached += neighbours.pop(thing, ())
        circles.append(circle)
    return circles


def _ties(config: SiteSettings) -> Iterator[Tie]:
    yield from (Tie(devices(entry.device, entry.replaces)) for entry in config.devices if entry.replaces)
    for watch in config.detect.watch:
        if watch.group:
            yield Tie([*devices(watch.device), Thing("group", watch.group)])
    for rule in config.detect.rules:
        if elsewhere := [about(one) for one in rule.conditions[1:] if one.device or one.group]:
            yield Tie([about(rule), *elsewhere])
    for sensor in config.virtual:
        yield Tie(devices(sensor.device, *(source.device for source in sensor.sources)))
    for part in config.parts:
        yield from part.ties(config)


def _hashed(name: str, partitions: int) -> int:
    return zlib.crc32(name.encode()) % partitions
