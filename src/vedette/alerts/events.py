"""What features may hear of alerts and messages, and add to them, in the order in which it happens.

Those that lie on a message's way are sent with `offer`, so a handler that fails costs no message.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vedette.alerts.settings import Channel
from vedette.core.alert import Alert
from vedette.core.events import Question
from vedette.core.incident import Act, Notice
from vedette.vision.pictures import Picture


@dataclass(frozen=True)
class IsMinor(Question[bool]):
    """Asks whether one of the engine's alerts belongs in the digest, whatever its watcher made of it."""

    alert: Alert


@dataclass(frozen=True)
class Raising(Question[Sequence[Act]]):
    """An alert is new, or is news again, and is about to be stored. Replies are lines for its timeline."""

    alert: Alert


@dataclass(frozen=True)
class Acknowledged:
    incident: str
    who: str


class IsToldElsewhere(Question[bool]):
    """Asks whether something else sends the alerts that no channel here is for."""


class MessagesQueued:
    """Messages have been put in the outbox."""


class HoldLifted:
    """A message that was told to wait may now be free to go."""


@dataclass(frozen=True)
class ShouldWait(Question[bool]):
    """Asks whether a message should stay in the outbox for now. Nothing may say so for long."""

    notice: Notice


@dataclass
class Enriching:
    """A message about an incident is about to be sent. Handlers add what they know, and never wait."""

    incident: str
    alert: str
    wants_photo: bool
    photo: Picture | None = None
    causes: list[str] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MessageSent:
    notice: Notice
    channel: Channel
    has_link: bool
