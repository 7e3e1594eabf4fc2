"""Gathers the summary of a week. It calls a week quiet only if it was watched throughout."""

import threading
from datetime import timedelta
from functools import cache, partial

import numpy as np

from vedette.alerts.service import OWN_DEVICE
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.times import LATEST, from_datetime, to_datetime
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.reports.coverage import Span
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary import alerts, upkeep
from vedette.features.reports.summary.readings import Examination
from vedette.features.reports.summary.text import Line, Section, Summary, named
from vedette.replays.protection import SiteProtection
from vedette.web.passers_by import passers_by

QUIET, NOTHING_FOUND = "a quiet week", "no problem found"
_SENSOR_FAULTS = ("stuck", "glitch", "wrong clock")


class Summaries:
    """Any thread may use it. It makes one summary at a time, so that a core is left for the readings."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._protection = SiteProtection(services)
        self._lock = threading.Lock()

    def of(self, scope: Scope, end_ns: int, patience_s: float) -> Summary:
        """Sum up the seven days before `end_ns`, and what is wrong now. Faults are tried for `patience_s`."""
        with self._lock:
            return _Week(self._services, scope, end_ns).summary(self._protection, patience_s)


class _Week:
    def __init__(self, services: Services, scope: Scope, end_ns: int) -> None:
        self._services, self._scope, self._index = services, scope, services.store.series
        self._has = cache(partial(scope.has, services))
        self._end = to_datetime(end_ns, services.zone)
        start_ns, earlier_ns = (from_datetime(self._end - timedelta(weeks=weeks)) for weeks in (1, 2))
        self._week, self._before = Span(start_ns, end_ns), Span(earlier_ns, start_ns)

        held = self._alerts()
        problems = alerts.problems(held)
        over = [one for one in problems if not alerts.is_open(one)]
        self._still = [one for one in problems if alerts.is_open(one)]
        self._past = [one for one in over if not alerts.is_false_alarm(one)]
        self._false_alarms = len(over) - len(self._past)
        self._troubled = {alert.finding.series for problem in problems for alert in problem}
        self._minor = [alert for alert in held if alert.severity == "minor" and alert.real is not False]
        self._faulty = [one for one in self._minor if one.kind in _SENSOR_FAULTS and one.ended_ns is None]

        self._ids = self._expected()
        detect, rules = services.settings.detect, Matcher(services.settings.detect)
        self._learned = [id_ for id_ in self._ids if detect.of(self._index[id_]).watch]
        self._watched = sorted({*self._learned, *(id_ for id_ in self._ids if rules.of(self._index[id_]))})
        self._found = Examination(services, self._week, self._before).run(self._ids, self._troubled)
        self._stopped = upkeep.stopped(services, self._watched, end_ns)
        reporting = set(self._watched).difference(self._stopped)
        self._patchy = {id_: ns for id_, ns in self._found.unrecorded_ns.items() if id_ in reporting}

    def summary(self, protection: SiteProtection, patience_s: float) -> Summary:
        services, zone = self._services, self._services.zone
        unprotected = protection.unprotected(patience_s)
        gaps = [one for one in unprotected.gaps if self._has(one.source.device)]
        exposed, to_see = list(upkeep.unprotected_lines(services, gaps)), self._to_see_to()
        told = self._troubled | {alert.finding.series for alert in self._faulty}
        noticed = [alert for alert in self._minor if alert.finding.series not in told]
        sections = [
            Section("Still open", [alerts.open_line(one, zone) for one in self._still]),
            Section("What happened", alerts.past_lines(self._past, zone)),
            Section("Outside limits", _heaviest_first(self._found.outside)),
            Section("To see to", to_see),
            Section("Unprotected", exposed),
            Section("Use", _heaviest_first(self._found.use)),
            Section("Only noticed", alerts.noticed_lines(noticed, zone)),
        ]
        gist = self._gist()
        is_quiet = gist == QUIET
        if gist in (QUIET, NOTHING_FOUND) and to_see:
            gist += f", with {words.count(len(to_see), 'thing')} to see to"
        elif gist in (QUIET, NOTHING_FOUND) and exposed:
            gist += ", but not all is protected"
        where = f" ({words.one_line(self._scope.name)})" if self._scope.name else ""
        return Summary(
            f"Week to {self._end.day} {self._end:%b}{where}: {gist}",
            self._week,
            is_quiet,
            [section for section in sections if section.lines],
            " ".join(self._footing(unprotected.untried > 0)),
        )

    def _gist(self) -> str:
        services, found = self._services, self._found
        if count := len(self._still) + len(self._past):
            some = f"{len(self._still):,} " if self._past else ""
            return f"{words.count(count, 'problem')}, {f'{some}still open' if self._still else 'now over'}"
        if not self._ids:
            return "nothing is being watched"
        if found.has_excursion:
            return "limits were broken"
        if self._stopped or self._patchy or self._faulty or not (self._watched and services.is_watching):
            return f"{NOTHING_FOUND}, but not all was watched"
        if found.new or any(services.progress(id_) < 1 for id_ in self._learned):
            return f"{NOTHING_FOUND} so far"
        return NOTHING_FOUND if found.examined < len(self._ids) or self._false_alarms else QUIET

    def _to_see_to(self) -> list[Line]:
        silent = {alert.finding.series for one in self._still for alert in one if alert.kind == "silent"}
        return [
            *upkeep.stopped_lines(self._services, [id_ for id_ in self._stopped if id_ not in silent]),
            *upkeep.low_batteries(self._services, self._ids),
            *alerts.noticed_lines(self._faulty, self._services.zone),
            *upkeep.gap_lines(self._services, self._patchy),
        ]

    def _expected(self) -> list[int]:
        """Return the series from which readings are expected, or which had some this week."""
        services, totals = self._services, self._services.store.history.current()
        is_retired, passing = services.runner.pipeline.silence.is_retired, set(passers_by(services))
        is_recent = (totals["last_ns"] >= self._week.start_ns).tolist()
        return [
            id_
            for id_ in np.flatnonzero(totals["count"]).tolist()
            if not (series := self._index[id_]).fate
            and series.device != OWN_DEVICE
            and series.device not in passing
            and self._has(series.device)
            and not is_retired(id_)
            and (is_recent[id_] or not series.is_imported)
        ]

    def _alerts(self) -> list[Alert]:
        return [
            alert
            for alert in self._services.store.alerts.of_series(None, self._week.start_ns, LATEST, LATEST)
            if (alert.finding.time_ns < self._week.end_ns or alert.ended_ns is None)
            and self._has(alert.source.device)
        ]

    def _footing(self, is_untried: bool) -> list[str]:
        ids, found, false_alarms = self._ids, self._found, self._false_alarms
        if not ids:
            return [f"No device {'that fits ' if self._scope.name else ''}reports to Vedette."]
        devices = {self._index[id_].device for id_ in ids}
        is_all = found.examined == len(ids)
        said = [f"This covers {words.count(len(ids), 'series')} of {words.count(len(devices), 'device')}."]
        if not self._services.is_watching:
            said.append("Readings are not being checked now.")
        if not is_all:
            said.append(f"Limits, gaps and use are of the {found.examined:,} that matter most.")
        elif found.has_limits and not found.outside:
            said.append("No reading was outside a limit.")
        if found.new:
            said.append(
                f"New this week: {named(name for name, _ in upkeep.by_device(self._services, found.new))}."
            )
        if false_alarms:
            said.append(f"It leaves out {words.count(false_alarms, 'false alarm')}.")
        if is_untried:
            said.append("Likely faults have not been tried on every series.")
        return said


def _heaviest_first(weighed: list[tuple[float, Line]]) -> list[Line]:
    return [line for _, line in sorted(weighed, key=lambda one: -one[0])]
