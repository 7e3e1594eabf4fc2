"""What a partition says of its messages, so that another may send them with its own."""

from contextlib import suppress

from msgspec import Struct, field, structs

from vedette.alerts import grouping
from vedette.alerts.service import Alerts
from vedette.core.errors import NotFoundError
from vedette.core.incident import Incident, Member, Notice, Told
from vedette.core.outage import Outage
from vedette.core.partitions import SiteQuestion
from vedette.store.store import Store

RAISING = ("alert", "reminder")


class Part(Struct):
    """One partition's incident, as a channel knows it."""

    incident: str
    is_open: bool = False
    owes_ending: bool = False
    """The channel has been told of it, and will be told when it is over."""
    has_message: bool = False
    """A message about it is waiting."""
    untold: list[Member] = []
    """The open alerts that the channel is still to hear of."""
    told: list[Member] = []
    answered: set[str] = set()


class WhichParts(SiteQuestion[list[Part]], frozen=True):
    """Asks for these incidents, and for those that would have taken in an alert with these keys."""

    channel: str
    incidents: set[str]
    keys: dict[str, int] = field(default_factory=dict)
    patience_s = 3


class HowManyStopped(SiteQuestion[int], frozen=True):
    """Asks how many devices stopped with a silent one, whether or not they have an alert yet."""

    outage: Outage
    patience_s = 3


class HasRecovered(SiteQuestion[list[Member] | None], frozen=True):
    """If the alert led one of these incidents to a recovery, the reply has what else its device has open."""

    incidents: set[str]
    lead: Member
    patience_s = 3


class WhichDigests(SiteQuestion[dict[int, Notice]], frozen=True):
    channel: str
    patience_s = 3


class WhichAreOpen(SiteQuestion[set[str]], frozen=True):
    alerts: set[str]


class WereTold(SiteQuestion[None], frozen=True):
    """A message of another partition has reached the channel with these alerts, or with these digests."""

    channel: str
    members: tuple[Member, ...] = ()
    digests: tuple[int, ...] = ()
    patience_s = 3


class Acknowledge(SiteQuestion[None], frozen=True):
    """Someone has answered what the channel knows as one incident with these."""

    channel: str
    incidents: set[str]
    who: str


class AcknowledgeKindred(SiteQuestion[None], frozen=True):
    """Someone has answered an incident with these keys, which the pages show as one with its kindred."""

    keys: dict[str, int]
    who: str


class Kindred:
    def __init__(self, store: Store, alerts: Alerts) -> None:
        self._outbox, self._alerts = store.outbox, alerts
        store.partitions.on(WhichParts, self._parts)
        store.partitions.on(HasRecovered, self._recovery)
        store.partitions.on(WhichDigests, self._digests)
        store.partitions.on(WhichAreOpen, self._open_among)
        store.partitions.on(WereTold, self._note_told)
        store.partitions.on(Acknowledge, self._acknowledge)
        store.partitions.on(AcknowledgeKindred, self._acknowledge_kindred)

    def _parts(self, asked: WhichParts) -> list[Part]:
        with self._alerts.tracking() as (tracker, _):
            waiting = [one for one in self._outbox.waiting(asked.channel).values() if one.kind in RAISING]
            unsent = {alert for notice in waiting if notice.kind == "alert" for alert in notice.alerts}
            parts = {
                id_: self._part(incident, asked.channel, unsent)
                for id_, incident in tracker.active.items()
                if id_ in asked.incidents or grouping.would_take(incident, asked.keys)
            }
        for id_ in {*parts, *asked.incidents} & {notice.incident or "" for notice in waiting}:
            parts.setdefault(id_, Part(id_)).has_message = True
        return list(parts.values())

    def _part(self, incident: Incident, channel: str, unsent: set[str]) -> Part:
        entries = [one for one in self._alerts.settings.channels if one.key == channel]
        told = incident.told.get(channel)
        part = Part(incident.id, incident.closed_ns is None, told is not None)
        for member in incident.members.values():
            if not member.is_open or not any(entry.wants(member) for entry in entries):
                continue
            is_kept_back = member.hold or member.imported or incident.shelved_until_ns
            if is_kept_back or self._alerts.is_paused(member.device):
                continue
            if is_answered := member.problem in incident.answered:
                part.answered.add(member.alert)
            if told and told.covers(member) and member.alert not in unsent:
                part.told.append(structs.replace(member))
            elif not is_answered or member.alert in unsent:
                part.untold.append(structs.replace(member))
        return part

    def _recovery(self, asked: HasRecovered) -> list[Member] | None:
        for id_ in asked.incidents:
            with suppress(NotFoundError):  # It is another partition's.
                incident = self._alerts.incident(id_)
                if incident.state == "cleared" and incident.lead.alert == asked.lead.alert:
                    with self._alerts.tracking() as (tracker, _):
                        return list(map(structs.replace, tracker.open_on(asked.lead.device)))
        return None

    def _digests(self, asked: WhichDigests) -> dict[int, Notice]:
        self._alerts.review(at_once=True)
        return {id_: one for id_, one in self._outbox.waiting(asked.channel).items() if one.noted}

    def _open_among(self, asked: WhichAreOpen) -> set[str]:
        with self._alerts.tracking() as (tracker, _):
            return {one.alert for one in tracker.open_members() if one.alert in asked.alerts}

    def _note_told(self, said: WereTold) -> None:
        """An alert that has got worse meanwhile is still news, and so is a message that says more."""
        with self._alerts.tracking() as (tracker, now_ns):
            heard = Told("minor", now_ns)
            for member in said.members:
                heard.note(member)
            alerts = {one.alert for one in said.members}
            alerts -= {one.alert for one in tracker.open_members() if not heard.covers(one)}
            tracker.note_told(said.channel, alerts, now_ns)
            waiting = self._outbox.waiting(said.channel)
        settled = [
            id_
            for id_, notice in waiting.items()
            if (notice.noted and id_ in said.digests)
            or (notice.about and heard.covers(notice.about) and alerts.issuperset(notice.alerts))
        ]
        self._outbox.remove(settled, [])

    def _acknowledge(self, asked: Acknowledge) -> None:
        """An answer covers only what has been told."""
        for part in self._parts(WhichParts(asked.channel, asked.incidents)):
            if not part.untold and any(member.alert not in part.answered for member in part.told):
                self._alerts.acknowledge(part.incident, asked.who)

    def _acknowledge_kindred(self, asked: AcknowledgeKindred) -> None:
        """It keeps back no message that a channel is still to get."""
        channels = self._alerts.settings.channels
        for incident in self._alerts.open_incidents():
            is_wanted = any(
                one.wants(member) for one in channels for member in list(incident.members.values())
            )
            if grouping.would_take(incident, asked.keys) and not (incident.acknowledged or is_wanted):
                self._alerts.acknowledge(incident.id, asked.who)
