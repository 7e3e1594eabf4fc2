"""Which channel gets which message. Each hears of an alert again only if it is worse, or as a reminder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from msgspec import structs

from vedette.alerts import wording
from vedette.alerts.settings import Channel, MessageSettings
from vedette.core.findings import rank
from vedette.core.incident import Incident, Member, Notice, Told, TrackerMemory
from vedette.core.times import LATEST, MINUTE, from_datetime, to_datetime

CRITICAL_REMINDER = 10 * MINUTE
FRESH = 2 * MINUTE
BURST = MINUTE
"""What joins an incident this soon after a message goes together, when the time is up."""


def pages(
    incident: Incident, ready: Sequence[Member], settings: MessageSettings, now_ns: int, gather: bool = True
) -> list[Notice]:
    """Return messages for the alerts that nobody has answered, and note them in `incident.told`."""
    notices = []
    for channel in settings.channels:
        wanted, told = _worst_first(filter(channel.wants, ready)), incident.told.get(channel.key)
        new = [member for member in wanted if not (told and told.covers(member))]
        if all(now_ns < member.not_before_ns for member in new):
            new = []
        members = new or [member for member in wanted if told and told.covers(member)]
        if not members or now_ns < incident.raised_ns + (channel.after.ns if channel.after else 0):
            continue
        lead = members[0]
        if told is None or (new and (not gather or rank(lead.severity) > rank(told.severity))):
            due_ns = now_ns
        else:
            due_ns = told.at_ns + (BURST if new else _reminder_ns(channel, lead))
        if now_ns < due_ns or not _on_duty(channel, settings, now_ns):
            continue
        told = incident.told.setdefault(channel.key, Told(lead.severity, now_ns))
        is_update = lead.edition and lead.problem in told.problems
        prefix = wording.REMINDER if not new else wording.UPDATE if is_update else ""
        told.severity, told.at_ns = max(told.severity, lead.severity, key=rank), now_ns
        for member in members:
            told.note(member)
        notices.append(
            _notice(
                channel.key,
                wording.raised(members, now_ns, settings.zone, prefix),
                now_ns,
                kind="alert" if new else "reminder",
                severity=lead.severity,
                incident=incident.id,
                about=structs.replace(lead),
                catching_up=now_ns - lead.as_of_ns > FRESH,
                alerts=tuple(member.alert for member in members),
                series=tuple(member.series for member in members),
            )
        )
    return notices


def is_gathered(incident: Incident, member: Member, settings: MessageSettings, now_ns: int) -> bool:
    """Return whether the alert is waiting for the end of a burst."""
    return any(
        told and now_ns < told.at_ns + BURST and channel.wants(member) and not told.covers(member)
        for channel in settings.channels
        for told in [incident.told.get(channel.key)]
    )


def all_clears(
    incident: Incident, remaining: Sequence[Member], settings: MessageSettings, now_ns: int
) -> list[Notice]:
    """Return an all-clear, once, for those who were told. A change that became the new normal gets none."""
    text = wording.cleared(incident, remaining)
    return [
        _notice(
            channel.key,
            text,
            now_ns,
            kind="clear",
            severity="minor",
            incident=incident.id,
            series=(incident.lead.series,),
        )
        for channel in settings.channels
        if channel.all_clear and not incident.accepted and incident.told.pop(channel.key, None) is not None
    ]


def withdrawals(told: Mapping[str, Sequence[Member]], settings: MessageSettings, now_ns: int) -> list[Notice]:
    """Return one message per channel. `told` has the alerts that each knew of, summed up by why they went."""
    return [
        _notice(
            key,
            wording.withdrawn(told[key]),
            now_ns,
            kind="withdrawn",
            severity="warning",
            series=tuple(member.series for member in told[key]),
        )
        for key in _by_key(settings.channels if told else ())
        if key in told
    ]


def while_offline(missed: Sequence[Member], settings: MessageSettings, now_ns: int) -> list[Notice]:
    notices = []
    for key, entries in _by_key(_first_in_line(settings, now_ns) if missed else ()).items():
        if members := _worst_first(one for one in missed if any(entry.wants(one) for entry in entries)):
            text = wording.while_offline(members, settings.zone)
            notices.append(_notice(key, text, now_ns, kind="offline", severity="warning", catching_up=True))
    return notices


def downtime(down_ns: int, settings: MessageSettings, now_ns: int) -> list[Notice]:
    text = wording.downtime(down_ns, now_ns, settings.zone)
    return [
        _notice(key, text, now_ns, kind="downtime", severity="warning")
        for key in _by_key(_first_in_line(settings, now_ns))
    ]


def digests(memory: TrackerMemory, settings: MessageSettings, now_ns: int) -> list[Notice]:
    """Return for each channel what was noted between its last digest and its latest digest time, if any."""
    if not memory.digest:
        return []
    notices = []
    wanting = (channel for channel in settings.channels if channel.digest != "off" and not channel.after)
    for key, entries in _by_key(wanting).items():
        since_ns, until_ns = memory.digested_ns.get(key, 0), _latest(entries[0].digest, settings, now_ns)
        if members := [
            member
            for noted_ns, member in memory.digest
            if since_ns < noted_ns <= until_ns and any(entry.concerns(member) for entry in entries)
        ]:
            memory.digested_ns[key] = until_ns
            text = wording.digest(members, settings.zone)
            notices.append(_notice(key, text, now_ns, kind="digest", severity="minor", noted=tuple(members)))
    return notices


def _notice(key: str, text: wording.Text, now_ns: int, **fields: Any) -> Notice:
    return Notice(channel=key, title=text[0], body=text[1], created_ns=now_ns, **fields)


def _by_key(channels: Iterable[Channel]) -> dict[str, list[Channel]]:
    """Group the entries by destination, since one may stand in several."""
    entries = defaultdict(list)
    for channel in channels:
        entries[channel.key].append(channel)
    return entries


def _worst_first(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=lambda member: (-rank(member.severity), not member.is_rule))


def _on_duty(channel: Channel, settings: MessageSettings, now_ns: int) -> bool:
    return channel.hours is None or bool(channel.hours.covers(now_ns, settings.zone))


def _first_in_line(settings: MessageSettings, now_ns: int) -> list[Channel]:
    return [one for one in settings.channels if not one.after and _on_duty(one, settings, now_ns)]


def _reminder_ns(channel: Channel, lead: Member) -> int:
    chosen_ns = channel.remind.ns if channel.remind else LATEST
    return min(chosen_ns, CRITICAL_REMINDER) if lead.severity == "critical" else chosen_ns


def _latest(clock: str, settings: MessageSettings, now_ns: int) -> int:
    """Return the last time at which the site's clocks said that."""
    now = to_datetime(now_ns, settings.zone)
    today = datetime.combine(now.date(), time.fromisoformat(clock.zfill(5)), settings.zone)
    return from_datetime(today if today <= now else today - timedelta(days=1))
