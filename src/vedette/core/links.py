"""What the layers beside and below `connect` may ask of the links."""

from typing import Protocol


class Links(Protocol):
    """Used on the event loop."""

    def troubles(self) -> list[tuple[str, str | None]]:
        """Each link's name, and why it doesn't work, or None if it does."""

    def hurry(self, name: str, every_s: float, for_s: float) -> None:
        """Have a link read more often for a while."""


class Publisher(Protocol):
    """An MQTT broker: the embedded one, or a user's. Used on the event loop."""

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Hand a message over at QoS 1, without waiting. Raises BusyError if the broker can't be reached."""
