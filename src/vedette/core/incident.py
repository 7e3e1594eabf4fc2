"""One problem, however many alerts it raised, and what is said and done about it."""

from typing import Literal

from msgspec import Struct

from vedette.core.findings import Severity, rank
from vedette.core.outage import Outage
from vedette.core.times import EARLIEST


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
    problem: str = ""
    """What it is told and answered as: its own id, or a name that the relapses of a rule share."""
    as_of_ns: int = EARLIEST
    """The time that its words describe."""
    onset_ns: int = EARLIEST
    """When its problem began to matter."""
    cause: str = ""
    news: int = 0
    """Its finding's count, which starts again when a series is learned again."""
    edition: int = 0
    """How often its severity or its news has risen."""
    worsened_ns: int | None = None
    """When it last got worse, unless another alert with its cause had just said so."""
    outage: Outage | None = None
    told_as: str = ""
    """The silence whose message stood for this one too."""
    terms: str = ""
    """A digest of the settings on which it rests, if that is known."""
    terms_changed_ns: int | None = None
    was_paused: bool = False
    """It is over, and its device was paused for as long as its limit was broken."""
    other_names: tuple[str, ...] = ()
    """What else its device is called."""

    @property
    def matters(self) -> bool:
        return self.severity != "minor"


class Told(Struct):
    """What one channel has been told of an incident."""

    severity: Severity
    """The highest severity that the channel has been told so far."""
    at_ns: int
    """The time of the latest message."""
    problems: dict[str, tuple[Severity, int]] = {}
    """The severity and the edition at which each was told."""

    def covers(self, member: Member) -> bool:
        severity, edition = self.problems.get(member.problem, (None, -1))
        return edition >= member.edition and rank(severity) >= rank(member.severity)

    def note(self, member: Member) -> None:
        self.problems[member.problem] = member.severity, member.edition


IncidentState = Literal["open", "acknowledged", "shelved", "cleared", "still changed", "withdrawn"]


class Incident(Struct):
    id: str
    """The id of its first alert, unless that alert had already given its id to a minor incident."""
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
    """The alerts that are open or held, by id."""
    closed_ns: int | None = None
    accepted: bool = False
    withdrawn: str | None = None
    """Why the alert that closed it is no longer judged, if that is how it closed."""
    acknowledged: bool = False
    shelved_until_ns: int = 0
    lingers_until_ns: int = 0
    """A brief breach is over, but may come back. Its all-clear waits until then."""
    raised_ns: int = 0
    """When it could first be told at its present severity. Escalation counts from here."""
    told: dict[str, Told] = {}
    """What each channel has been told, by the channel's key."""
    answered: set[str] = set()
    """The problems that an acknowledgement covers."""
    mattered_ns: int | None = None
    """When the first of its alerts began to matter."""
    merged_into: str | None = None
    """The incident that its only alert went on to."""

    def __post_init__(self) -> None:
        # Version 0.2.0 stored what was told and answered only for the incident as a whole.
        for member in self.members.values():
            if not member.problem:
                member.problem, member.as_of_ns, member.onset_ns = (
                    member.alert,
                    member.time_ns,
                    member.time_ns,
                )
                for told in self.told.values():
                    if rank(member.severity) <= rank(told.severity):
                        told.note(member)
                if self.acknowledged:
                    self.answered.add(member.problem)

    def acknowledge(self) -> None:
        """Cover what has been told. If no message has gone out, a page was read, and that shows it all."""
        self.acknowledged, self.raised_ns = True, 0
        self.answered |= {problem for told in self.told.values() for problem in told.problems}
        for member in self.members.values():
            if self.told and member.matters and not any(told.covers(member) for told in self.told.values()):
                self.answered.discard(member.problem)
            else:
                self.answered.add(member.problem)

    def unanswered(self) -> list[Member]:
        return [member for member in self.members.values() if member.problem not in self.answered]

    @property
    def state(self) -> IncidentState:
        if self.closed_ns is not None:
            return "withdrawn" if self.withdrawn else "still changed" if self.accepted else "cleared"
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


class Document(Struct, frozen=True):
    """A page of HTML that goes with a message, where the service takes files."""

    name: str
    text: str


class Notice(Struct, frozen=True, kw_only=True):
    """A message for one channel."""

    channel: str
    kind: Literal[
        "alert",
        "reminder",
        "clear",
        "withdrawn",
        "offline",
        "downtime",
        "digest",
        "test",
        "summary",
        "record",
    ]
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
    alerts: tuple[str, ...] = ()
    """The ids of all the alerts that it tells of."""
    series: tuple[int, ...] = ()
    """The series that it says are in trouble, or no longer are."""
    document: Document | None = None
    noted: tuple[Member, ...] = ()
    """What a digest tells of."""

    @property
    def is_report(self) -> bool:
        return self.kind in ("summary", "record")


class Act(Struct, frozen=True):
    """A line of an incident's timeline, or of the audit log. `who` is empty for Vedette itself."""

    time_ns: int
    who: str
    action: str
    detail: str = ""
    incident: str | None = None


class TrackerMemory(Struct):
    pauses: list[Pause] = []
    digest: list[tuple[int, Member]] = []
    """Minor things of the last two days, each with when it was noted."""
    digested_ns: dict[str, int] = {}
    """The time up to which each channel has had its digest, by the channel's key."""


class Changes(Struct):
    """What has to be stored together."""

    incidents: dict[str, Incident] = {}
    notices: list[Notice] = []
    acts: list[Act] = []
    memory: TrackerMemory | None = None
    raised: set[str] = set()
    """The alerts that began or are news again, as opposed to those that only have new words."""
    renewed: dict[str, str] = {}
    """The alerts that earlier answers no longer cover, each with the incident that it is now in."""

    def __bool__(self) -> bool:
        return bool(self.incidents or self.notices or self.acts or self.memory)
