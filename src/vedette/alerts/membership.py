"""What becomes of an incident when an alert joins it, gets worse or leaves it."""

import math
from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from vedette.alerts import holds, kin, wording
from vedette.alerts.settings import Channel
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.incident import Incident, Member
from vedette.core.series import Series
from vedette.core.times import EARLIEST, HOUR, MINUTE, SECOND

SILENCES_GATHER = 20 * SECOND
RELAPSE_WITHIN = 30 * MINUTE
# A watcher needs a reading or two to act on new settings, and some sensors report only hourly.
SETTINGS_TAKE = 2 * HOUR
# A reading that is dated just after a change may have been taken in before it, if its clock is ahead.
ON_THEIR_WAY = MINUTE

Values = Callable[[int, int, int], Sequence[float]]
"""A series' values between two times, oldest first."""


def member_of(alert: Alert, place: str, now_ns: int, imported: bool) -> Member:
    finding, device = alert.finding, alert.source.device
    breach = f"{device} {finding.series} {finding.rule} {finding.topic} {finding.label}"
    member = Member(
        alert=alert.id,
        series=finding.series,
        device=device,
        place=place,
        severity=finding.severity,
        title="",
        summary="",
        time_ns=finding.time_ns,
        is_rule=bool(finding.rule),
        hold=holds.hold_for(finding, now_ns, imported),
        not_before_ns=now_ns + SILENCES_GATHER if alert.kind == "silent" else EARLIEST,
        imported=imported,
        problem=breach if finding.rule else alert.id,
        outage=kin.outage_of(finding),
        other_names=other_names(alert.source, device),
    )
    reword(member, alert)
    return member


def other_names(series: Series, device: str) -> tuple[str, ...]:
    return tuple(sorted({one.device for one in series.guises()} - {device}))


def reword(member: Member, alert: Alert) -> None:
    finding = alert.finding
    member.title, member.summary, member.as_of_ns = wording.title_of(alert), alert.summary, finding.latest_ns
    member.cause, member.news = finding.cause, finding.news


def as_it_ended(member: Member, alert: Alert, ended_ns: int, values: Values) -> Alert:
    """Return the alert as withdrawn if a change of its settings may be what ended it."""
    changed_ns = member.terms_changed_ns
    if changed_ns is None or alert.withdrawn or alert.accepted:
        return alert
    is_recovery = ended_ns > changed_ns + SETTINGS_TAKE
    if member.is_rule and alert.finding.evidence.keys() & {"low", "high"}:
        # The readings since the change show whether it was still broken, however seldom they come.
        within = _within(alert, values(member.series, changed_ns + ON_THEIR_WAY, ended_ns))
        is_recovery = not all(within) and (within[-1] or is_recovery)
    if is_recovery:
        return alert
    return structs.replace(alert, withdrawn="It ended after its settings were changed or removed.")


def was_back(alert: Alert, at_ns: int, ended_ns: int, values: Values) -> bool:
    """Whether the readings show the value within its limit from then on. An alert clears only later."""
    finding = alert.finding
    if not finding.evidence.keys() & {"low", "high"}:
        return False
    standing = values(finding.series, finding.time_ns, at_ns)[-1:]
    return bool(standing) and all(_within(alert, [*standing, *values(finding.series, at_ns, ended_ns)]))


def _within(alert: Alert, values: Iterable[float]) -> list[bool]:
    evidence = alert.finding.evidence
    return [evidence.get("low", -math.inf) <= value <= evidence.get("high", math.inf) for value in values]


def join(incident: Incident, member: Member, time_ns: int) -> None:
    lead = incident.lead
    if (
        lead.alert not in incident.members
        and lead.severity == member.severity
        and lead.problem != member.problem
    ):
        incident.lead = member  # The headline is not left to something that is over.
    if member.problem not in incident.answered:
        demand_attention(incident, member)
    incident.members[member.alert] = member
    incident.count += 1
    incident.latest_ns = max(incident.latest_ns, time_ns)
    if member.matters and incident.mattered_ns is None:
        incident.mattered_ns = time_ns
    if holds_open(member, incident):
        incident.closed_ns, incident.lingers_until_ns, incident.withdrawn = None, 0, None


def give_up_headline(incident: Incident, back: Member) -> None:
    """The breach is back in another incident, so no all-clear of this one may bear its name."""
    if incident.lead.problem == back.problem and incident.lead.alert not in incident.members:
        if left := [one for one in incident.members.values() if holds_open(one, incident)]:
            incident.lead = max(left, key=lambda one: rank(one.severity))
        else:
            incident.told = {}


def demand_attention(incident: Incident, member: Member) -> None:
    """The alert is new or worse, so no earlier acknowledgement covers it."""
    if rank(member.severity) > rank(incident.lead.severity):
        incident.lead, incident.accepted = member, False
        incident.acknowledged, incident.shelved_until_ns, incident.raised_ns = False, 0, 0
    elif incident.acknowledged and holds_open(member, incident):
        incident.acknowledged, incident.raised_ns = False, 0


def holds_open(member: Member, incident: Incident) -> bool:
    return member.is_open and (member.matters or not incident.lead.matters)


def close_if_over(incident: Incident, ended_ns: int) -> None:
    if incident.closed_ns is None and not any(holds_open(one, incident) for one in incident.members.values()):
        incident.closed_ns = ended_ns
        if incident.lead.is_rule and incident.told:
            incident.lingers_until_ns = incident.lead.time_ns + RELAPSE_WITHIN


def is_known_relapse(incident: Incident, member: Member) -> bool:
    """What was acknowledged and had passed is news when it is back, unless something as bad still holds."""
    return member.problem not in incident.answered or any(
        other.is_open and rank(other.severity) >= rank(member.severity) for other in incident.members.values()
    )


def forget(incident: Incident, member: Member) -> None:
    incident.answered.discard(member.problem)
    for told in incident.told.values():
        told.problems.pop(member.problem, None)


def raise_anew(incident: Incident) -> None:
    incident.acknowledged, incident.raised_ns, incident.told, incident.answered = False, 0, {}, set()


def tell_as(incident: Incident, twin: Member, member: Member, channels: Iterable[Channel]) -> None:
    """Whoever has been told of the twin has been told of this alert."""
    for told in incident.told.values():
        if told.covers(twin):
            told.note(member)
            member.told_as = twin.alert if member.outage else ""
    has_own_channel = any(one.wants(member) and not one.wants(twin) for one in channels)
    if twin.problem in incident.answered and not has_own_channel:
        incident.answered.add(member.problem)
        member.told_as = twin.alert if member.outage else ""


def leave_behind(incident: Incident, left: Sequence[Member], now_ns: int) -> None:
    """These silences were told as one which has ended. They are news, unless they end soon."""
    wait_ns = max((kin.time_to_return(one.outage) for one in left if one.outage), default=0)
    for member in left:
        forget(incident, member)
        member.told_as, member.not_before_ns = "", now_ns + wait_ns


def withdraw(incident: Incident, member: Member, why: str, ended_ns: int) -> list[str]:
    """See to it that no all-clear speaks of the alert. Return the channels that were told of it."""
    knowing = [key for key, told in incident.told.items() if told.problems.pop(member.problem, None)]
    incident.told = {key: told for key, told in incident.told.items() if told.problems}
    if left := [one for one in incident.members.values() if holds_open(one, incident)]:
        if incident.lead.alert not in incident.members:
            incident.lead = max(left, key=lambda one: rank(one.severity))
    elif incident.closed_ns is None:
        incident.closed_ns, incident.withdrawn, incident.told = ended_ns, why, {}
    return knowing
