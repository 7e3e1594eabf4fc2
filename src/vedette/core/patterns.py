"""Finds the settings that apply to a name, quickly even when there are thousands."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Generic, Protocol, TypeVar

from msgspec import Struct, structs


class ForDevices(Protocol):
    @property
    def device(self) -> str: ...


class Named(ForDevices, Protocol):
    @property
    def metric(self) -> str: ...


Entry = TypeVar("Entry", bound=ForDevices)
Merged = TypeVar("Merged", bound=Struct)

_WILDCARD = re.compile(r"[*?\[\]]")


def fits(name: str, pattern: str) -> bool:
    """Return whether the name equals the pattern, or fits it if it is one such as `freezer-*`."""
    return pattern in ("*", name) or fnmatchcase(name, pattern)


def is_pattern(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def may_meet(pattern: str, other: str) -> bool:
    """Return whether a name could fit both patterns. In doubt, say that it could."""
    if not (is_pattern(pattern) and is_pattern(other)):
        return fits(other, pattern) or fits(pattern, other)
    (head, *_, tail), (other_head, *_, other_tail) = _WILDCARD.split(pattern), _WILDCARD.split(other)
    heads_agree = head.startswith(other_head) or other_head.startswith(head)
    return heads_agree and (tail.endswith(other_tail) or other_tail.endswith(tail))


class ByDevice(Generic[Entry]):
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._named: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        self._patterns: list[tuple[int, Entry]] = []
        for place, entry in enumerate(entries):
            (self._patterns if is_pattern(entry.device) else self._named[entry.device]).append((place, entry))

    def of(self, device: str) -> list[Entry]:
        """Return the entries that fit the device, in their order."""
        fitting = [pair for pair in self._patterns if fits(device, pair[1].device)]
        return [entry for _, entry in sorted(fitting + self._named.get(device, []), key=lambda pair: pair[0])]

    def of_any(self, names: Iterable[Named]) -> list[Entry]:
        """Return the entries whose device and metric fit any of these names, in their order."""
        fitting = {
            place: entry
            for name in names
            for place, entry in (*self._patterns, *self._named.get(name.device, ()))
            if fits(name.device, entry.device) and fits(name.metric, getattr(entry, "metric", "*"))
        }
        return [fitting[place] for place in sorted(fitting)]


def merged(base: Merged, entries: Iterable[Merged]) -> Merged:
    """Lay the entries over the base. Later entries win, and None leaves a field as it is."""
    for entry in entries:
        base = structs.replace(
            base, **{key: value for key, value in structs.asdict(entry).items() if value is not None}
        )
    return base
