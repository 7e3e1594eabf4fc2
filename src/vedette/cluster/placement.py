"""Which partition a device or an actuator belongs to. Whatever the settings tie together shares one."""

import fnmatch
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product

from msgspec import Struct, structs

from vedette.core.errors import InputError
from vedette.core.patterns import fits
from vedette.detect.rules.settings import Condition
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.fire.config import FireConfig
from vedette.settings.site import SiteSettings

Thing = tuple[str, str]
"""A kind and a name. That of a device or a group may be a pattern."""

SUPPORTED = {
    *("timezone", "sensitivity", "public_url", "retention", "rollups", "tls"),
    *("series", "device", "notify", "maintenance", "rule", "rule_set", "model"),
}
"""The kernel's keys that a cluster honours. Each feature names its own."""
_WILDCARD = re.compile(r"[*?\[\]]")


class Placement(Struct):
    partitions: int
    named: dict[str, int] = {}
    patterns: dict[str, int] = {}
    actuators: dict[str, int] = {}

    def of_device(self, device: str) -> int:
        """Choose the partition for a new device. A device never moves."""
        if device in self.named:
            return self.named[device]
        fitting = (partition for pattern, partition in self.patterns.items() if fits(device, pattern))
        return next(fitting, _hashed(device, self.partitions))

    def share(self, config: SiteSettings, partition: int) -> SiteSettings:
        """Return the settings without other partitions' actuators, and without what switches those."""
        own = {name for name, home in self.actuators.items() if home == partition}
        switching = {
            section: tuple(entry for entry in getattr(config, section) if own.intersection(entry.actuators))
            for section in ("response", "hysteresis", "decision_table", "proportional")
        }
        actuators = tuple(one for one in config[ActuatorsConfig].actuator if one.name in own)
        return structs.replace(config, actuator=actuators, **switching)


def place(config: SiteSettings, partitions: int, homes: Mapping[str, int]) -> Placement:
    """Place devices, given the known ones' `homes`. Raise InputError for what a cluster can't honour."""
    _check_supported(config)
    placement = Placement(partitions)
    for circle in _circles(config):
        names = [name for kind, name in circle if kind == "device"]
        patterns = list(filter(_WILDCARD.search, names))
        known = [name for name in names if name in homes]
        known += [device for pattern in patterns for device in homes if fnmatch.fnmatchcase(device, pattern)]
        examples = {homes[device]: device for device in known}
        if len(examples) > 1:
            first, second, *_ = sorted(examples.values())
            raise InputError(
                f'These settings tie "{first}" and "{second}" together, by a place, group, rule or actuator. '
                "They have already reported to different partitions, and a device can't move."
            )
        home = next(iter(examples), _hashed(" ".join(min(circle)), partitions))
        placement.named |= dict.fromkeys(names, home)
        placement.patterns |= dict.fromkeys(patterns, home)
        placement.actuators |= {name: home for kind, name in circle if kind == "actuator"}
    return placement


def _check_supported(config: SiteSettings) -> None:
    usual, acting = type(config)(), config[ActuatorsConfig]
    supported = SUPPORTED | {key for kind in config.part_kinds for key in kind.in_cluster}
    given = [
        one.encode_name
        for one in structs.fields(config)
        if getattr(config, one.name) != getattr(usual, one.name)
    ]
    if refused := [f"`{key}`" for key in given if key not in supported]:
        raise InputError(f"A cluster can't do {', '.join(refused)}. Take that out of the settings.")
    if any(response.seen for response in acting.response):
        raise InputError("A cluster takes no closer looks, so a response can't wait for what is `seen`.")
    for actuator in acting.actuator:
        if actuator.is_mqtt:
            raise InputError(f'"{actuator.name}" needs MQTT. A cluster switches by HTTP or Modbus.')


def _circles(config: SiteSettings) -> list[set[Thing]]:
    ties = list(_ties(config))
    things = {thing for tie in ties for thing in tie}
    patterns = [thing for thing in things if thing[0] in ("device", "group") and _WILDCARD.search(thing[1])]
    ties += [[a, b] for a, b in product(patterns, things) if a[0] == b[0] and _may_meet(a[1], b[1])]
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


def _ties(config: SiteSettings) -> Iterator[list[Thing]]:
    detect, acting = config.detect, config[ActuatorsConfig]
    for entry in config.devices:
        others = {"place": entry.place, "device": entry.replaces}
        yield from ([("device", entry.device), (kind, name)] for kind, name in others.items() if name)
    yield from ([("device", watch.device), ("group", watch.group)] for watch in detect.watch if watch.group)
    yield from ([("device", fire.device)] for fire in config[FireConfig].fire)
    for rule in detect.rules:
        if elsewhere := [_about(one) for one in rule.conditions[1:] if one.device or one.group]:
            yield [_about(rule), *elsewhere]
    for actuator in acting.actuator:
        yield [("actuator", name) for name in (actuator.name, *actuator.interlock)]
    for response in acting.response:
        causes = [_about(rule) for rule in detect.rules if rule.name == response.rule]
        causes += [("device", model.device) for model in config.models if model.name == response.model]
        if response.device != "*" or not causes:
            causes = [("device", response.device)]
        yield causes + [("actuator", name) for name in response.actuators]
    for controller in acting.controllers:
        probes = [("device", source.device) for source in controller.sources]
        yield probes + [("actuator", name) for name in controller.actuators]


def _about(condition: Condition) -> Thing:
    if condition.group and condition.device in (None, "*"):
        return "group", condition.group
    return "device", condition.device or "*"


def _may_meet(pattern: str, other: str) -> bool:
    """Return whether a name could fit both patterns. In doubt, say that it could."""
    if not _WILDCARD.search(other):
        return fits(other, pattern)
    (head, *_, tail), (other_head, *_, other_tail) = _WILDCARD.split(pattern), _WILDCARD.split(other)
    heads_agree = head.startswith(other_head) or other_head.startswith(head)
    return heads_agree and (tail.endswith(other_tail) or other_tail.endswith(tail))


def _hashed(name: str, partitions: int) -> int:
    return zlib.crc32(name.encode()) % partitions
