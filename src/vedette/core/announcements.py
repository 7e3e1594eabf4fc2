"""How Vedette knows what it announced to Home Assistant, when that comes back.

As a device it would be announced in turn, without end. So every reader of entities or topics asks here.
"""

import re
from collections.abc import Container, Iterable, Sequence

MARK = "announced_by_vedette"
"""An attribute of each announced entity. It outlasts a change of the id, but not every path carries it."""

_OWN_DEVICE = re.compile(r"vedette_[0-9a-f]{8}")
_OWN_TOPIC = re.compile(r"^vedette(/|$)|/vedette/[0-9a-f]{8}/|(^|/)binary_sensor/[^/]*vedette[^/]*/")


def root_topic(site: str) -> str:
    return f"vedette/{site[:8]}"


def entity_id_of(name: str) -> str:
    """Return the id to ask for. Left to itself, Home Assistant derives one from names that users change."""
    return f"binary_sensor.vedette_{name}"


def is_announced(entity_id: str, attributes: Container[str] = ()) -> bool:
    return MARK in attributes or (entity_id.startswith("binary_sensor.") and "vedette" in entity_id)


def is_announced_device(identifiers: Iterable[Sequence[str]]) -> bool:
    """Go by a device's entry in the registry, which holds even while its entities have no attributes."""
    return any(_OWN_DEVICE.fullmatch(str(identifier[-1])) for identifier in identifiers)


def is_announced_topic(topic: str) -> bool:
    """Return whether a topic is Vedette's own, also behind a bridge's prefix, or one of its entities'."""
    return bool(_OWN_TOPIC.search(topic))
