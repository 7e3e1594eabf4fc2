"""Who is told of what, and when nobody is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import time
from functools import cached_property
from hashlib import sha256
from zoneinfo import ZoneInfo

from msgspec import structs

from vedette.alerts.sending import check_url
from vedette.core.errors import InputError
from vedette.core.findings import Severity, rank
from vedette.core.incident import Member
from vedette.core.patterns import fits
from vedette.core.schedule import Schedule
from vedette.core.settings import Duration, Secret, Section

_UTC = ZoneInfo("UTC")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Channel(Section, frozen=True, dict=True):
    url: Secret
    """Any Apprise URL, or the web address of a webhook."""
    name: str | None = None
    severity: Severity = "warning"
    """The least that is sent at once."""
    device: str = "*"
    place: str = "*"
    hours: Schedule | None = None
    """Outside these, an incident waits until they begin."""
    after: Duration | None = None
    """Escalation: only if nobody has acknowledged for this long."""
    remind: Duration | None = None
    """Repeat until acknowledged. Critical incidents always do."""
    all_clear: bool = True
    photos: bool = True
    """Send the incident's photo with its messages."""
    digest: str = "08:00"
    """When the day's minor things are sent, or "off"."""
    summary: str = "off"
    """When the weekly summary is sent, like "Mon 08:00", or "off"."""
    record: bool = False
    """Send the last month's record for an inspection, on the first of each month."""

    def __post_init__(self) -> None:
        check_url(self.url)
        if not re.fullmatch(r"off|([01]?\d|2[0-3]):[0-5]\d", self.digest):
            raise InputError(f'"{self.digest}" is not a time for the digest. Write it like 08:00, or off.')
        if self.summary != "off":
            weekly_time(self.summary)

    @cached_property
    def key(self) -> str:
        """Return the key that stored messages know the channel by. It doesn't give the URL away."""
        return sha256(self.url.reveal().encode()).hexdigest()[:16]

    @cached_property
    def for_reports(self) -> "Channel":
        """Return the channel with a second queue, so that no slow or refused report holds up an alarm."""
        return _ReportChannel(**structs.asdict(self))

    @property
    def label(self) -> str:
        return self.name or f"{self.url.reveal().partition('://')[0][:12]} {self.key[:4]}"

    def concerns(self, member: Member) -> bool:
        names = member.device, *member.other_names
        return any(fits(name, self.device) for name in names) and fits(member.place, self.place)

    def wants(self, member: Member) -> bool:
        return rank(member.severity) >= rank(self.severity) and self.concerns(member)


class _ReportChannel(Channel, frozen=True):
    @cached_property
    def key(self) -> str:
        return f"{super().key} reports"

    @property
    def label(self) -> str:
        return f"{super().label} (reports)"


def weekly_time(text: str) -> tuple[int, time]:
    """Read a time such as "Mon 08:00". Its day counts from Monday, which is 0."""
    found = re.fullmatch(r"\s*([a-z]{3,}),?\s+([01]?\d|2[0-3]):([0-5]\d)\s*", text.lower())
    days = [number for number, day in enumerate(_DAYS) if found and day.startswith(found[1])]
    if not (found and days):
        raise InputError(f'"{text[:40]}" is not a time of the week. Write it like "Mon 08:00", or "off".')
    return days[0], time(int(found[2]), int(found[3]))


class Maintenance(Section, frozen=True):
    """Hours of every week in which some devices' alerts are kept but not sent."""

    hours: Schedule
    device: str = "*"
    place: str = "*"


@dataclass(frozen=True)
class MessageSettings:
    zone: ZoneInfo = _UTC
    channels: tuple[Channel, ...] = ()
    maintenance: tuple[Maintenance, ...] = ()
    whereabouts: Callable[[str], tuple[str, str]] = lambda device: ("", "")
    """A device's place and group."""
    public_url: str | None = None
    names: Callable[[str], Sequence[str]] = lambda device: (device,)
    """Every name by which a device goes."""
