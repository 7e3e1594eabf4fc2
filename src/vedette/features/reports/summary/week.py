"""Gathers the summary of a week. It calls a week quiet only if it was watched throughout."""

import threading
from collections.abc import Iterable

from vedette.alerts import grouping
from vedette.core import words
from vedette.core.partitions import Answers
from vedette.core.times import to_datetime
from vedette.engine.services import Services
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary import alerts, upkeep
from vedette.features.reports.summary.share import Share, WhatOfTheWeek, share_of, weeks_until
from vedette.features.reports.summary.text import Line, Section, Summary, Weighed, named
from vedette.replays.protection import SiteProtection

QUIET, NOTHING_FOUND = "a quiet week", "no problem found"
NOT_WHOLE = "Some devices are left out, since their worker didn't answer."
_SENSOR_FAULTS = ("stuck", "glitch", "wrong clock")


class Summaries:
    """Any thread may use it. It examines one week at a time, so that a core is left for the readings."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._protection = SiteProtection(services)
        self._lock = threading.Lock()
        services.store.partitions.on(WhatOfTheWeek, self._share)

    def of(self, scope: Scope, end_ns: int, patience_s: float) -> Summary:
        """Sum up the seven days before `end_ns`, and what is wrong now. Faults are tried for `patience_s`."""
        answers = self._services.store.partitions.ask(WhatOfTheWeek(scope, end_ns, patience_s))
        return _Week(self._services, scope, answers).summary(end_ns)

    def _share(self, asked: WhatOfTheWeek) -> Share:
        with self._lock:
            return share_of(self._services, self._protection, asked)


class _Week:
    def __init__(self, services: Services, scope: Scope, answers: Answers[Share]) -> None:
        self._services, self._scope = services, scope
        self._shares, self._missing = list(answers.replies.values()), answers.missing
        held = [alert for share in self._shares for alert in share.alerts]
        groups = grouping.as_one(
            (row.partition, row.incident) for share in self._shares for row in share.incidents
        )
        problems = alerts.problems(held, {part.id: group[0].id for group in groups for part in group})
        over = [one for one in problems if not alerts.is_open(one)]
        self._still = [one for one in problems if alerts.is_open(one)]
        self._past = [one for one in over if not alerts.is_false_alarm(one)]
        self._false_alarms = len(over) - len(self._past)
        self._troubled = {alert.finding.series for problem in problems for alert in problem}
        self._minor = [alert for alert in held if alert.severity == "minor" and alert.real is not False]
        self._faulty = [one for one in self._minor if one.kind in _SENSOR_FAULTS and one.ended_ns is None]
        self._series = sum(share.series for share in self._shares)
        self._examined = sum(share.examined for share in self._shares)
        self._is_watching = all(share.is_watching for share in self._shares)

    def summary(self, end_ns: int) -> Summary:
        zone, shares = self._services.zone, self._shares
        exposed = list(upkeep.unprotected_lines([one for share in shares for one in share.exposures]))
        to_see, told = self._to_see_to(), self._troubled | {alert.finding.series for alert in self._faulty}
        noticed = [alert for alert in self._minor if alert.finding.series not in told]
        sections = [
            Section("Still open", [alerts.open_line(one, zone) for one in self._still]),
            Section("What happened", alerts.past_lines(self._past, zone)),
            Section("Outside limits", _heaviest_first(share.outside for share in shares)),
            Section("To see to", to_see),
            Section("Unprotected", exposed),
            Section("Use", _heaviest_first(share.use for share in shares)),
            Section("Only noticed", alerts.noticed_lines(noticed, zone)),
        ]
        gist = self._gist()
        is_quiet = gist == QUIET and not self._missing
        if self._missing:
            gist = f"not whole; {gist}" if self._still or self._past else "not whole"
        elif gist in (QUIET, NOTHING_FOUND) and to_see:
            gist += f", with {words.count(len(to_see), 'thing')} to see to"
        elif gist in (QUIET, NOTHING_FOUND) and exposed:
            gist += ", but not all is protected"
        end, where = (
            to_datetime(end_ns, zone),
            f" ({words.one_line(self._scope.name)})" if self._scope.name else "",
        )
        return Summary(
            f"Week to {end.day} {end:%b}{where}: {gist}",
            weeks_until(self._services, end_ns)[0],
            is_quiet,
            [section for section in sections if section.lines],
            " ".join(self._footing()),
            any(share.has_earlier for share in shares),
            self._missing,
        )

    def _gist(self) -> str:
        shares = self._shares
        if count := len(self._still) + len(self._past):
            some = f"{len(self._still):,} " if self._past else ""
            return f"{words.count(count, 'problem')}, {f'{some}still open' if self._still else 'now over'}"
        if not self._series:
            return "nothing is being watched"
        if any(share.has_excursion for share in shares):
            return "limits were broken"
        is_watched = self._is_watching and any(share.watched for share in shares)
        if self._faulty or any(share.has_lapses for share in shares) or not is_watched:
            return f"{NOTHING_FOUND}, but not all was watched"
        if any(share.new or share.is_learning for share in shares):
            return f"{NOTHING_FOUND} so far"
        return NOTHING_FOUND if self._examined < self._series or self._false_alarms else QUIET

    def _to_see_to(self) -> list[Line]:
        return [
            *(line for share in self._shares for line in share.stopped),
            *_heaviest_first(share.batteries for share in self._shares),
            *alerts.noticed_lines(self._faulty, self._services.zone),
            *_heaviest_first(share.gaps for share in self._shares),
        ]

    def _footing(self) -> list[str]:
        shares, said = self._shares, [NOT_WHOLE] if self._missing else []
        if not self._series:
            return said or [f"No device {'that fits ' if self._scope.name else ''}reports to Vedette."]
        devices = words.count(sum(share.devices for share in shares), "device")
        said.append(f"This covers {words.count(self._series, 'series')} of {devices}.")
        if not self._is_watching:
            said.append("Readings are not being checked now.")
        if self._examined < self._series:
            said.append(f"Limits, gaps and use are of the {self._examined:,} that matter most.")
        elif any(share.has_limits for share in shares) and not any(share.outside for share in shares):
            said.append(
                "None of their readings was outside a limit."
                if self._missing
                else "No reading was outside a limit."
            )
        if new := sorted(name for share in shares for name in share.new):
            said.append(f"New this week: {named(new)}.")
        if self._false_alarms:
            said.append(f"It leaves out {words.count(self._false_alarms, 'false alarm')}.")
        if any(share.is_untried for share in shares):
            said.append("Likely faults have not been tried on every series.")
        return said


def _heaviest_first(shares: Iterable[list[Weighed]]) -> list[Line]:
    return [line for _, line in sorted((one for own in shares for one in own), key=lambda one: -one[0])]
