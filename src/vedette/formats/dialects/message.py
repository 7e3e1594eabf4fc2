"""What comes in."""

from msgspec import Struct


class Message(Struct, frozen=True, gc=False):
    topic: str
    payload: bytes
    retained: bool = False
    """A replay on subscribing: no reading and no sign of life, though it may describe a sensor."""
    device: str | None = None
    """The device that the sender's token is bound to."""
    sender: str = ""
    """The name of the token or link."""
