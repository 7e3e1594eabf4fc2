"""What Vedette has to know of a device to command it and hear it over MQTT."""

from collections.abc import Callable
from typing import NamedTuple

from vedette.features.actuators.wires.answers import part_of

Message = tuple[str, str]
"""A topic and a payload."""

_PRESENCES = dict.fromkeys(("online", "true", "1"), True) | dict.fromkeys(("offline", "false", "0"), False)


class Topics(NamedTuple):
    command: Callable[[int, int | None], Message]
    """Builds the message for a position, and the seconds after which the device should leave it again."""
    states: tuple[str, ...] = ()
    read: Callable[[bytes], int | None] = lambda payload: None
    """Finds the position in a message on one of `states`, if it has one."""
    ask: Message | None = None
    """The message that has the device say its state."""
    presence: str | None = None
    """Where it is said to be online or offline."""
    may_repeat: bool = False
    """Whether repeating its command is a way to have it say its state."""
    fault: Callable[[bytes], str] = lambda payload: ""
    """Names the protection that a message of its state reports as tripped, if any."""


def presence_in(payload: bytes) -> bool | None:
    """Return whether the message says online, or None if it says neither that nor offline."""
    said = part_of(payload, "state") or part_of(payload, "")
    return _PRESENCES.get(str(said).strip().casefold())
