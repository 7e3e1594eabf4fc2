"""The words of messages. The gist comes first, since a lock screen or a text message shows little."""

import re
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from vedette.alerts.kinds import TROUBLES
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.incident import Incident, Member, Notice
from vedette.core.times import MINUTE, to_datetime

LINES_SHOWN = 6
DIGEST_LINES = 10
WORTH_AN_AGE = 5 * MINUTE
CRITICAL, REMINDER, UPDATE = "CRITICAL ", "Reminder. ", "Update. "

_KINDS = {
    "spike": "Spike",
    "shift": "Level shift",
    "drift": "Slow drift",
    "rhythm": "Off its rhythm",
    "stuck": "Stuck",
    "glitch": "Sensor glitch",
    "relation": "Broken relation",
}

Text = tuple[str, str]
"""A title and a body."""


def title_of(alert: Alert) -> str:
    source, finding = alert.source, alert.finding
    what = finding.rule or _KINDS.get(finding.kind) or finding.kind.capitalize()
    device = "" if finding.kind in TROUBLES else source.device_title or source.device
    title = finding.title or f"{what}: {device or source.metric}"
    return re.sub(r"[\s\0]+", " ", title)  # A line break in a mail's subject would block its channel.


def raised(members: Sequence[Member], now_ns: int, zone: ZoneInfo, prefix: str, stopped: int = 0) -> Text:
    """`members` has the most severe first. `stopped` counts the silent devices of all partitions."""
    lead, others = members[0], len({member.device for member in members}) - 1
    prefix = (CRITICAL if lead.severity == "critical" else "") + prefix
    title = prefix + lead.title + (f" and {words.count(others, 'more device')}" if others else "")
    lines = [lead.summary, *_dated(members[1:], zone)]
    if (age_ns := now_ns - lead.as_of_ns) > WORTH_AN_AGE:
        lines.insert(1, f"That was {words.duration(age_ns)} ago, at {_clock(lead.as_of_ns, zone)}.")
    stopped = max(stopped, *(one.outage.others + 1 if one.outage else 0 for one in members))
    if stopped > others + 1:
        lines.insert(1, f"At least {stopped:,} devices stopped together. Check what they share.")
    if lead.place:
        lines.append(f"Place: {lead.place}")
    return title, "\n".join(lines)


def raised_with(notice: Notice, members: Sequence[Member], stopped: int, now_ns: int, zone: ZoneInfo) -> Text:
    """Word a message anew, for more alerts than it had. The one that it is about stays at the top."""
    lead = notice.about and notice.about.alert
    members = sorted(members, key=lambda one: (one.alert != lead, -rank(one.severity), not one.is_rule))
    prefix = next(
        (one for one in (REMINDER, UPDATE) if notice.title.removeprefix(CRITICAL).startswith(one)), ""
    )
    return raised(members, now_ns, zone, prefix, stopped)


def cause(alert: Alert) -> str:
    if alert.name:
        return f"Named: {alert.name}"
    guess = alert.suggestion
    return f"Looks like: {guess.name} ({guess.confidence:.0%} sure)" if guess and guess.name else ""


def cleared(incident: Incident, remaining: Sequence[Member]) -> Text:
    """`remaining` has what is still wrong with its device, in other incidents."""
    lasted = words.duration(max(0, (incident.closed_ns or 0) - incident.opened_ns))
    lines = [f"It is over, after {lasted}.", *(f"Still open. {member.title}" for member in remaining)]
    return f"All clear. {incident.lead.title}", "\n".join(_listed(lines))


def withdrawn(members: Sequence[Member]) -> Text:
    more = f", and {len(members) - 1:,} more" if len(members) > 1 else ""
    lines = [f"{member.title}. {member.summary}" if more else member.summary for member in members]
    return f"Withdrawn. {members[0].title}{more}", "\n".join([*_listed(lines), "No recovery was seen."])


def while_offline(members: Sequence[Member], zone: ZoneInfo) -> Text:
    lead = "This happened while offline, and was over before the readings arrived."
    return f"While offline. {members[0].title}", "\n".join([lead, *_dated(members, zone)])


def digest(members: Sequence[Member], zone: ZoneInfo) -> Text:
    """Write a line for each series, in its latest words. Rules come first, and then what still holds."""
    alike = defaultdict(list)
    for member in members:
        alike[member.device, member.series, member.is_rule and member.title].append(member)
    lines = [
        f"{_clock(last.time_ns, zone)}: {last.summary}"
        + (f" ({len(earlier):,} more before it.)" if earlier else "")
        for *earlier, last in sorted(
            alike.values(), key=lambda own: (not own[-1].is_rule, not own[-1].is_open)
        )
    ]
    return f"Daily digest: {words.count(len(lines), 'minor thing')}", "\n".join(_listed(lines, DIGEST_LINES))


def downtime(down_ns: int, up_ns: int, zone: ZoneInfo) -> Text:
    span = f"{words.duration(up_ns - down_ns)}, from {_clock(down_ns, zone)} to {_clock(up_ns, zone)}"
    return "Vedette is running again", f"Nothing was watched for {span}."


def bundle(notices: Sequence[Notice]) -> Text:
    lines = [f"{notice.title}. {_gist(notice)}" for notice in notices]
    return f"{notices[0].title}, and {len(notices) - 1:,} more", "\n".join(lines)


def _gist(notice: Notice) -> str:
    """Return a notice's first line, or all its lines as one where the later ones tell of further problems."""
    lines = notice.body.splitlines()
    return " ".join(lines) if len(notice.alerts) > 1 or notice.kind in ("offline", "withdrawn") else lines[0]


def _dated(members: Sequence[Member], zone: ZoneInfo) -> list[str]:
    return _listed([f"{_clock(member.time_ns, zone)}: {member.summary}" for member in members])


def _listed(lines: list[str], most: int = LINES_SHOWN) -> list[str]:
    return lines if len(lines) <= most else [*lines[: most - 1], f"And {len(lines) - most + 1:,} more."]


def _clock(time_ns: int, zone: ZoneInfo) -> str:
    return f"{to_datetime(time_ns, zone):%a %d %b %H:%M}"
