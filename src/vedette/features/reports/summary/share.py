"""What one partition's devices come to in a week."""

from datetime import timedelta
from functools import cache, partial

import numpy as np
from msgspec import Struct, structs

from vedette.alerts.service import OWN_DEVICE
from vedette.core.alert import Alert
from vedette.core.partitions import SiteQuestion
from vedette.core.times import LATEST, from_datetime, to_datetime
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.reports.coverage import Span
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary import upkeep
from vedette.features.reports.summary.readings import Examination
from vedette.features.reports.summary.text import Line, Weighed
from vedette.replays.protection import SiteProtection
from vedette.web.pages.incident_rows import IncidentRow, row_of
from vedette.web.passers_by import passers_by


class Share(Struct, kw_only=True):
    alerts: list[Alert]
    """Their series have the site's ids."""
    incidents: list[IncidentRow]
    """Those of the alerts that matter, if there are other partitions to share them with."""
    series: int
    devices: int
    examined: int
    watched: int
    is_watching: bool
    is_learning: bool
    has_lapses: bool
    """A series has stopped, or has notable gaps."""
    has_limits: bool
    has_excursion: bool
    has_earlier: bool
    is_untried: bool
    new: list[str]
    outside: list[Weighed]
    use: list[Weighed]
    stopped: list[Line]
    batteries: list[Weighed]
    gaps: list[Weighed]
    exposures: list[upkeep.Exposure]


class WhatOfTheWeek(SiteQuestion[Share], frozen=True):
    scope: Scope
    end_ns: int
    trying_s: float
    """For how long likely faults are tried."""
    patience_s = 120


def weeks_until(services: Services, end_ns: int) -> tuple[Span, Span]:
    """Return the week that ends then, and the one before."""
    end = to_datetime(end_ns, services.zone)
    start_ns, earlier_ns = (from_datetime(end - timedelta(weeks=weeks)) for weeks in (1, 2))
    return Span(start_ns, end_ns), Span(earlier_ns, start_ns)


def share_of(services: Services, protection: SiteProtection, asked: WhatOfTheWeek) -> Share:
    index, view, has = (
        services.store.series,
        services.store.history.view,
        cache(partial(asked.scope.has, services)),
    )
    week, before = weeks_until(services, asked.end_ns)
    held = [
        alert
        for alert in services.store.alerts.of_series(None, week.start_ns, LATEST, LATEST)
        if (alert.finding.time_ns < week.end_ns or alert.ended_ns is None) and has(alert.source.device)
    ]
    mattering = [alert for alert in held if alert.severity != "minor"]
    ids = [id_ for id_ in _expected(services, week) if has(index[id_].device)]
    detect, rules = services.settings.detect, Matcher(services.settings.detect)
    learned = [id_ for id_ in ids if detect.of(index[id_]).watch]
    watched = sorted({*learned, *(id_ for id_ in ids if rules.of(index[id_]))})
    found = Examination(services, week, before).run(ids, {alert.finding.series for alert in mattering})
    stopped = upkeep.stopped(services, watched, week.end_ns)
    reporting = set(watched).difference(stopped)
    patchy = {id_: ns for id_, ns in found.unrecorded_ns.items() if id_ in reporting}
    still_open = {one.incident or one.id for one in mattering if one.ended_ns is None}
    silent = {
        one.finding.series
        for one in mattering
        if one.kind == "silent" and (one.incident or one.id) in still_open
    }
    unprotected = protection.unprotected(asked.trying_s)
    shared = {one.incident or one.id for one in mattering} if services.store.partitions.count > 1 else ()
    return Share(
        incidents=[row_of(services, one) for one in map(services.store.incidents.get, shared) if one],
        alerts=[_as_the_sites(services, alert) for alert in held],
        series=len(ids),
        devices=len({index[id_].device for id_ in ids}),
        examined=found.examined,
        watched=len(watched),
        is_watching=services.is_watching,
        is_learning=any(services.progress(id_) < 1 for id_ in learned),
        has_lapses=bool(stopped or patchy),
        has_limits=found.has_limits,
        has_excursion=found.has_excursion,
        has_earlier=any(one.first_ns < week.start_ns for one in view.segments)
        or bool((view.tail.times_ns < week.start_ns).any()),
        is_untried=unprotected.untried > 0,
        new=[name for name, _ in upkeep.by_device(services, found.new)],
        outside=found.outside,
        use=found.use,
        stopped=list(upkeep.stopped_lines(services, [id_ for id_ in stopped if id_ not in silent])),
        batteries=upkeep.low_batteries(services, ids),
        gaps=list(upkeep.gap_lines(services, patchy)),
        exposures=[upkeep.exposure_of(services, one) for one in unprotected.gaps if has(one.source.device)],
    )


def _as_the_sites(services: Services, alert: Alert) -> Alert:
    series = services.store.partitions.site_id(alert.finding.series)
    return structs.replace(alert, finding=structs.replace(alert.finding, series=series))


def _expected(services: Services, week: Span) -> list[int]:
    """Return the series from which readings are expected, or which had some this week."""
    index, totals = services.store.series, services.store.history.current()
    is_retired, passing = services.runner.pipeline.silence.is_retired, set(passers_by(services))
    is_recent = (totals["last_ns"] >= week.start_ns).tolist()
    return [
        id_
        for id_ in np.flatnonzero(totals["count"]).tolist()
        if not (series := index[id_]).fate
        and series.device != OWN_DEVICE
        and series.device not in passing
        and not is_retired(id_)
        and (is_recent[id_] or not series.is_imported)
    ]
