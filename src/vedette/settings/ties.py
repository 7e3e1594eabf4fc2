"""What an entry of the settings needs to have in one partition. On one machine, everything is."""

from typing import NamedTuple

from vedette.core.settings import Section
from vedette.detect.rules.settings import Condition


class Thing(NamedTuple):
    kind: str
    """Such as device, group or actuator. A feature may have kinds of its own."""
    name: str
    """That of a device or a group may be a pattern."""


class Tie(NamedTuple):
    """Things that share a partition."""

    things: list[Thing]
    runs: Section | None = None
    """An entry that only their partition is given. Every partition has the entries that no tie runs."""


def devices(*names: str) -> list[Thing]:
    return [Thing("device", name) for name in names]


def actuators(*names: str) -> list[Thing]:
    return [Thing("actuator", name) for name in names]


def about(condition: Condition) -> Thing:
    """Return what a rule, or one of its further conditions, looks at."""
    if condition.group and condition.device in (None, "*"):
        return Thing("group", condition.group)
    return Thing("device", condition.device or "*")
