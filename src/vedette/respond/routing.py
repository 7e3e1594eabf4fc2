"""Which channel gets which message. Each hears of an incident again only if it is worse, or as a reminder."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

from vedette.core.findings import rank
from vedette.core.incident import DeskMemory, Incident, Member, Notice, Told
from vedette.core.times import LATEST, MINUTE, from_datetime, to_datetime
from vedette.respond import wording
from vedette.respond.settings import Channel, DeskSettings

CRITICAL_REMINDER = 10 * MINUTE
FRESH = 2 * MINUTE


def pages(incident: Incident, ready: Sequence[Member], settings: DeskSettings, now_ns: int) -> list[Notice]:
    """For an incident that nobody has answered. What is sent is noted in `incident.told`."""
    notices = []
    for channel in settings.channels:
        members = _worst_first(channel, ready)
        if not members or now_ns < incident.raised_ns + (channel.after.ns if channel.after else 0):
            continue
        lead, told = members[0], incident.told.get(channel.key)
        again = told is not None and rank(lead.severity) <= rank(told.severity)
        if (told and again and now_ns < told.at_ns + _reminder_ns(channel, lead)) or not _on_duty(
            channel, settings, now_ns
        ):
            continue
        incident.told[channel.key] = Told(told.severity if told and again else lead.severity, now_ns)
        notices.append(
            _notice(
                *(channel, wording.raised(members, now_ns, settings.zone, again), now_ns),
                kind="reminder" if again else "alert",
                severity=lead.severity,
                incident=incident.id,
                about=lead,
                catching_up=now_ns - lead.time_ns > FRESH,
            )
        )
    return notices


def all_clears(incident: Incident, settings: DeskSettings, now_ns: int) -> list[Notice]:
    """To those who were told, once. A change that became the new normal gets none."""
    text = wording.cleared(incident)
    return [
        _notice(channel, text, now_ns, kind="clear", severity="minor", incident=incident.id)
        for channel in settings.channels
        if channel.all_clear and not incident.accepted and incident.told.pop(channel.key, None) is not None
    ]


def while_offline(missed: Sequence[Member], settings: DeskSettings, now_ns: int) -> list[Notice]:
    return [
        _notice(
            *(channel, wording.while_offline(members, settings.zone), now_ns),
            kind="offline",
            severity="warning",
            catching_up=True,
        )
        for channel in _first_in_line(settings, now_ns)
        if (members := _worst_first(channel, missed))
    ]


def downtime(down_ns: int, settings: DeskSettings, now_ns: int) -> list[Notice]:
    text = wording.downtime(down_ns, now_ns, settings.zone)
    return [
        _notice(channel, text, now_ns, kind="downtime", severity="warning")
        for channel in _first_in_line(settings, now_ns)
    ]


def digests(memory: DeskMemory, settings: DeskSettings, now_ns: int) -> list[Notice]:
    """What was noted between a channel's last digest and its latest digest time. None if there is nothing."""
    notices = []
    for channel in settings.channels if memory.digest else ():
        if channel.digest == "off" or channel.after:
            continue
        since_ns, until_ns = memory.digested_ns.get(channel.key, 0), _latest(channel.digest, settings, now_ns)
        if members := [
            member
            for noted_ns, member in memory.digest
            if since_ns < noted_ns <= until_ns and channel.concerns(member)
        ]:
            memory.digested_ns[channel.key] = until_ns
            notices.append(
                _notice(
                    channel, wording.digest(members, settings.zone), now_ns, kind="digest", severity="minor"
                )
            )
    return notices


def _notice(channel: Channel, text: wording.Text, now_ns: int, **fields: Any) -> Notice:
    return Notice(channel=channel.key, title=text[0], body=text[1], created_ns=now_ns, **fields)


def _worst_first(channel: Channel, members: Sequence[Member]) -> list[Member]:
    return sorted(
        filter(channel.wants, members), key=lambda member: (-rank(member.severity), not member.is_rule)
    )


def _on_duty(channel: Channel, settings: DeskSettings, now_ns: int) -> bool:
    return channel.hours is None or bool(channel.hours.covers(now_ns, settings.zone))


def _first_in_line(settings: DeskSettings, now_ns: int) -> list[Channel]:
    """Each destination once, though it may stand in several entries."""
    on_duty = (
        channel for channel in settings.channels if not channel.after and _on_duty(channel, settings, now_ns)
    )
    return list({channel.key: channel for channel in on_duty}.values())


def _reminder_ns(channel: Channel, lead: Member) -> int:
    chosen_ns = channel.remind.ns if channel.remind else LATEST
    return min(chosen_ns, CRITICAL_REMINDER) if lead.severity == "critical" else chosen_ns


def _latest(clock: str, settings: DeskSettings, now_ns: int) -> int:
    """The last time at which the site's clocks said that."""
    now = to_datetime(now_ns, settings.zone)
    today = datetime.combine(now.date(), time.fromisoformat(clock.zfill(5)), settings.zone)
    return from_datetime(today if today <= now else today - timedelta(days=1))
