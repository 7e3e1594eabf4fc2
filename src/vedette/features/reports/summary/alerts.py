"""What the week's alerts come to: a line for each thing that went wrong, however often it did."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from zoneinfo import ZoneInfo

from vedette.alerts.wording import title_of
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.times import MINUTE, to_datetime
from vedette.features.reports.summary.text import Line

Problem = list[Alert]
"""The alerts of an incident that matter, with the worst first."""

_ENDINGS = {"withdrawn": " No recovery was seen.", "still changed": " It has stayed that way."}


def problems(alerts: Sequence[Alert], wholes: Mapping[str, str]) -> list[Problem]:
    """Return the problems, the worst first. `wholes` has the incidents that are parts of another."""
    mattering = [alert for alert in alerts if alert.severity != "minor"]
    mattering.sort(key=lambda alert: (-rank(alert.severity), alert.finding.onset_ns))
    return _grouped(mattering, lambda alert: wholes.get(own := alert.incident or alert.id, own))


def is_open(problem: Problem) -> bool:
    return any(alert.ended_ns is None for alert in problem)


def is_false_alarm(problem: Problem) -> bool:
    return all(alert.real is False for alert in problem)


def open_line(problem: Problem, zone: ZoneInfo) -> Line:
    still = [alert for alert in problem if alert.ended_ns is None]
    answer = "" if any(alert.acknowledged for alert in still) else " Nobody has acknowledged it."
    since = when(min(alert.finding.onset_ns for alert in still), zone)
    return Line(f"{_title(still)}, since {since}.{answer}", _address(problem[0]))


def past_lines(past: Sequence[Problem], zone: ZoneInfo) -> list[Line]:
    """Write a line for the problems of each title: the worst first, and then the longest."""
    alike: dict[str, list[Problem]] = defaultdict(list)
    for problem in sorted(past, key=lambda problem: -_length_ns(problem)):
        alike[_title(problem)].append(problem)
    lines = []
    for title, (longest, *others) in sorted(alike.items(), key=lambda one: -rank(one[1][0][0].severity)):
        lead, lasted = longest[0], words.duration(max(_length_ns(longest), MINUTE))
        start = when(min(alert.finding.onset_ns for alert in longest), zone)
        often = f"{len(others) + 1:,} times; the longest " if others else ""
        remarks = (f" Named: {lead.name}." if lead.name else "") + _ENDINGS.get(lead.state, "")
        lines.append(Line(f"{title} ({often}from {start}, for {lasted}).{remarks}", _address(lead)))
    return lines


def noticed_lines(minor: Sequence[Alert], zone: ZoneInfo) -> list[Line]:
    """Write a line for each series: rules first, then what still holds, then what came most often."""
    by_series = _grouped(
        sorted(minor, key=lambda alert: -alert.finding.time_ns), lambda one: one.finding.series
    )
    by_series.sort(key=lambda own: (not own[0].finding.rule, own[0].ended_ns is not None, -len(own)))
    return [Line(_noticed(own, zone), _address(own[0])) for own in by_series]


def _noticed(own: Sequence[Alert], zone: ZoneInfo) -> str:
    """What still holds keeps its own words. `own` has the newest first."""
    latest, start = own[0], when(own[0].finding.time_ns, zone)
    if latest.ended_ns is None:
        return f"{latest.summary} (Since {start}.)"
    what = title_of(latest) if latest.finding.rule else f"{latest.source.label} was unusual"
    often = f"{len(own):,} times; the last on " if own[1:] else ""
    return f"{what} ({often}{start}).{_ENDINGS.get(latest.state, '') if latest.accepted else ''}"


def when(time_ns: int, zone: ZoneInfo) -> str:
    local = to_datetime(time_ns, zone)
    return f"{local:%a} {local.day} {local:%b %H:%M}"


def _title(problem: Problem) -> str:
    others = len({alert.source.device for alert in problem}) - 1
    return title_of(problem[0]) + (f" and {words.count(others, 'more device')}" if others else "")


def _length_ns(problem: Problem) -> int:
    return max(alert.ended_ns or 0 for alert in problem) - min(alert.finding.onset_ns for alert in problem)


def _address(alert: Alert) -> str:
    return f"/incidents/{alert.incident or alert.id}"


def _grouped(alerts: Iterable[Alert], key: Callable[[Alert], Hashable]) -> list[list[Alert]]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[key(alert)].append(alert)
    return list(groups.values())
