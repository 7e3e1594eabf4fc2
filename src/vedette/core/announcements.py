"""How Vedette knows what it announced to Home Assistant, when that comes back.

As a device it would be announced in turn, without end. So every reader of entities or topics asks here.
"""

import logging
import re
from collections.abc import Collection, Container, Iterable, Sequence
from functools import lru_cache

log = logging.getLogger(__name__)

MARK = "announced_by_vedette"
"""An attribute of each announced entity. It outlasts a change of the id, but not every path carries it."""

_OWN_DEVICE = re.compile(r"vedette_[0-9a-f]{8}")
# Home Assistant numbers an id that is taken, and cuts the end off a very long one.
_OWN_ENTITY = re.compile(r"binary_sensor\.vedette_((\w+_)?problem(_\d+)?|\w{200,})")
_OWN_TOPIC = re.compile(r"(^|/)(vedette/[0-9a-f]{8}/|binary_sensor/vedette_[0-9a-f]{8}_[^/]+/config$)")
_ENTITY_IN_TOPIC = re.compile(r"(?:^|/)binary_sensor/([^/]+)/")
_MOST_NAMED = 5


def root_topic(site: str) -> str:
    return f"vedette/{site[:8]}"


def object_id_of(name: str) -> str:
    """Return the id to ask for. Left to itself, Home Assistant derives one from names that users change."""
    return f"vedette_{name}"


def is_announced(entity_id: str, attributes: Container[str] = ()) -> bool:
    """The mark is proof. An id is not, so the log names each entity that is passed over for its id alone."""
    if MARK in attributes:
        return True
    if has_own_id := bool(_OWN_ENTITY.fullmatch(entity_id)):
        _log_once(entity_id)
    return has_own_id


@lru_cache(1 << 13)
def _log_once(entity_id: str) -> None:
    log.info(
        "%.255s is not read, as its id is that of a sensor which Vedette announces. "
        "If it is a real sensor, give it another id.",
        entity_id,
    )


def notes_on(passed_over: Collection[str]) -> list[str]:
    """Return what to tell someone whose file had these announced entities."""
    if not passed_over:
        return []
    names, more = ", ".join(sorted(passed_over)[:_MOST_NAMED]), len(passed_over) - _MOST_NAMED
    rest = f" and {more:,} more" if more > 0 else ""
    return [f"Left out as Vedette's own sensors in Home Assistant: {names}{rest}."]


def is_announced_device(identifiers: Iterable[Sequence[str]]) -> bool:
    """Go by a device's entry in the registry, which holds even while its entities have no attributes."""
    return any(_OWN_DEVICE.fullmatch(str(identifier[-1])) for identifier in identifiers)


def is_announced_topic(topic: str) -> bool:
    """Return whether a topic is Vedette's own, also behind a bridge's prefix, or one of its entities'."""
    return bool(_OWN_TOPIC.search(topic)) or any(
        is_announced(f"binary_sensor.{name}") for name in _ENTITY_IN_TOPIC.findall(topic)
    )
