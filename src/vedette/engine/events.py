"""What the engine tells the features of, and asks of them."""

from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field

from vedette.core.alert import Alert
from vedette.core.events import Question
from vedette.core.records import Readings
from vedette.settings.site import SiteSettings


@dataclass(frozen=True)
class SettingsChanged:
    """These settings are now in force. The event also comes once at each start."""

    settings: SiteSettings


class Admitting:
    """Live readings are about to be given their time of arrival."""


@dataclass(frozen=True)
class CanWait(Question[bool]):
    """Asks, from any thread, whether readings can wait a fraction of a second for a shared commit."""

    readings: Readings


class Scored:
    """The engine has ended a round, so until the handlers return, the alerts go with the newest readings."""


class HandingOver:
    """The site is about to stop here, and another process will carry it on."""


@dataclass(frozen=True)
class DeviceMerged:
    """The series and states of one device have become another's. Whatever else it had should follow."""

    old: str
    into: str


@dataclass(frozen=True)
class DeviceRemoved:
    """A device's series and states are deleted. Whatever else it had should go too."""

    device: str


@dataclass(frozen=True)
class VerdictGiven:
    alert: Alert
    real: bool | None
    who: str


@dataclass(frozen=True)
class BlockArrived(Question[Awaitable[object]]):
    """A block has come for a specialist. The reply is done once what was made of it is on disk."""

    use: str
    device: str
    content: bytes
    options: Mapping[str, str] = field(default_factory=dict)
    """As the sender gave them, perhaps with a `time`."""
    own_device: str | None = None
    """The device that the sender's token is bound to."""
