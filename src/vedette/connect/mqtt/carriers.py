"""What an actuator needs of a broker."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from vedette.connect.mqtt.access import Reserved
from vedette.connect.mqtt.sessions import Errand, Tap


class Carrier(Protocol):
    """The embedded broker, or a user's."""

    def command(self, topic: str, payload: bytes, errand: Errand) -> None:
        """Publish a command, or raise BusyError if the broker can't be reached."""

    def tap(self, taps: Mapping[str, Sequence[Tap]]) -> None:
        """Set who is told of the messages on each topic, in place of the earlier taps."""

    def recall(self) -> None:
        """Have the taps told what is retained on their topics."""

    def has_listener(self, topic: str) -> bool | None:
        """Return whether a device listens there now, or None if the broker doesn't tell.

        Raises BusyError if the broker can't be reached.
        """


class OwnBroker(Carrier, Protocol):
    """The embedded broker, or those of a cluster's front ends."""

    def reserve(self, reserved: Reserved) -> None:
        """Keep writers from these topics."""
