"""One problem, however many alerts it raised, and what is said and done about it."""

from typing import Literal

from msgspec import Struct

from vedette.core.findings import Severity


class Hold(Struct):
    """An alert on old readings waits for its series to catch up: it may be long over."""

    series: int
    behind_ns: int
    """The least that the series has been behind the clock, and since when."""
    since_ns: int


class Member(Struct):
    """What an incident needs to know of one of its alerts."""

    alert: str
    series: int
    device: str
    place: str
    severity: Severity
    title: str
    summary: str
    time_ns: int
    is_rule: bool = False
    is_open: bool = True
    hold: Hold | None = None
    not_before_ns: int = 0
    imported: bool = False
    """No live reading has borne it out, so it pages nobody."""


class Told(Struct):
    severity: Severity
    at_ns: int


IncidentState = Literal["open", "acknowledged", "shelved", "cleared", "still changed"]


class Incident(Struct):
    id: str
    """That of its first alert."""
    lead: Member
    """Its first alert of the highest severity."""
    opened_ns: int
    latest_ns: int
    """The times of its first and its newest alert."""
    keys: dict[str, int]
    """The devices, places and causes by which further alerts join it, each with its newest alert's time."""
    imported: bool = False
    count: int = 0
    members: dict[str, Member] = {}
    """Those that are open or held."""
    closed_ns: int | None = None
    accepted: bool = False
    acknowledged: bool = False
    shelved_until_ns: int = 0
    lingers_until_ns: int = 0
    """A brief breach is over, but may come back. Its all-clear waits until then."""
    raised_ns: int = 0
    """When it could first be told at its present severity. Escalation counts from here."""
    told: dict[str, Told] = {}
    """By channel."""

    @property
    def state(self) -> IncidentState:
        if self.closed_ns is not None:
            return "still changed" if self.accepted else "cleared"
        return "shelved" if self.shelved_until_ns else "acknowledged" if self.acknowledged else "open"

    @property
    def is_active(self) -> bool:
        return bool(self.members or self.shelved_until_ns or self.lingers_until_ns)


class Pause(Struct, frozen=True, kw_only=True):
    """A time in which some devices' alerts are kept but not sent. With no end, they are out of service."""

    id: str
    device: str = "*"
    place: str = "*"
    start_ns: int
    end_ns: int | None = None
    who: str = ""
    note: str = ""


class Notice(Struct, frozen=True, kw_only=True):
    """A message for one channel."""

    channel: str
    kind: Literal["alert", "reminder", "clear", "offline", "downtime", "digest", "test"]
    severity: Severity
    title: str
    body: str
    created_ns: int
    incident: str | None = None
    about: Member | None = None
    """The alert to chart and to answer."""
    catching_up: bool = False
    """It is about something that is no longer new, so several such may go as one."""
    drill: bool = False


class Act(Struct, frozen=True):
    """A line of an incident's timeline, or of the audit log. `who` is empty for Vedette itself."""

    time_ns: int
    who: str
    action: str
    detail: str = ""
    incident: str | None = None


class DeskMemory(Struct):
    pauses: list[Pause] = []
    digest: list[tuple[int, Member]] = []
    """Minor things of the last two days, each with when it was noted."""
    digested_ns: dict[str, int] = {}
    """By channel."""


class Changes(Struct):
    """What has to be stored together."""

    incidents: dict[str, Incident] = {}
    notices: list[Notice] = []
    acts: list[Act] = []
    memory: DeskMemory | None = None

    def __bool__(self) -> bool:
        return bool(self.incidents or self.notices or self.acts or self.memory)
