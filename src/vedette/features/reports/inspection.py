"""The record that an inspector asks for: each day, the limits then in force, gaps and excursions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vedette.core.alert import Alert
from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.errors import InputError, LimitError
from vedette.core.incident import Act
from vedette.core.records import Configured
from vedette.core.series import Series
from vedette.core.settings import decode_settings
from vedette.core.times import EARLIEST, HOUR, LATEST, MINUTE, from_datetime
from vedette.core.units import conversion
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.settings import Rule
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.settings.watchers import WatcherSettings
from vedette.store.strikes import Strike, struck
from vedette.store.view import View

MOST_DAYS, MOST_SERIES, MOST_READINGS = 366, 40, 6_000_000
SHORTEST_GAP, LONGEST_PAUSE = 15 * MINUTE, 26 * HOUR
PACES_IN_A_GAP, NEIGHBOURS = 3.5, 7


class Span(NamedTuple):
    start_ns: int
    end_ns: int
    """The end, which is not part of the span."""

    @property
    def length_ns(self) -> int:
        return self.end_ns - self.start_ns

    def meets(self, other: "Span") -> bool:
        return self.start_ns < other.end_ns and other.start_ns < self.end_ns


class RuleTerm(NamedTuple):
    """A rule, for as long as it was in force unchanged."""

    rule: Rule
    span: Span


@dataclass(frozen=True)
class RecordedDay:
    date: date
    readings: int
    values: tuple[float, float, float] | None
    """The lowest, the mean and the highest."""
    struck: int
    rules: list[RuleTerm]
    outside_ns: int
    unrecorded_ns: int
    span: Span


@dataclass(frozen=True)
class Excursion:
    rule: str
    span: Span
    worst: float | None
    """The worst value, or None if no standing reading shows it."""
    alert: Alert | None = None
    acts: Sequence[Act] = ()
    is_open: bool = False


class StruckReadings(NamedTuple):
    strike: Strike
    readings: int
    low: float
    high: float


@dataclass(frozen=True)
class Sheet:
    """One series' part of the record, with numbers in the unit that it is shown in."""

    series: Series
    days: list[RecordedDay]
    excursions: list[Excursion]
    gaps: list[Span]
    corrections: list[StruckReadings]


class Inspection:
    """A record of the devices' series that had a rule or are temperatures, or else of all their series."""

    def __init__(self, services: Services, devices: Sequence[str], first_day: date, last_day: date) -> None:
        if not date(1970, 1, 2) <= first_day <= last_day <= date(2200, 1, 1):
            raise InputError("The period must lie between 1970 and 2200, and not end before it starts.")
        if (last_day - first_day).days >= MOST_DAYS:
            raise InputError(f"A record covers at most {MOST_DAYS} days.")
        self._services, self._now_ns = services, services.clock()
        self._view, totals = services.store.history.counted()
        dates = [first_day + timedelta(days) for days in range((last_day - first_day).days + 2)]
        midnights = [
            min(from_datetime(datetime.combine(day, time(), services.zone)), self._now_ns) for day in dates
        ]
        self.span = Span(midnights[0], midnights[-1])
        self._days = {
            day: Span(*ends)
            for day, ends in zip(dates, pairwise(midnights), strict=False)
            if ends[0] < ends[1]
        }

        index, eras = services.store.series, list(_eras(services, self.span))
        ids = [
            id_
            for name in devices
            for id_ in index.of_device(name)
            if id_ < len(totals) and totals["count"][id_]
        ]
        self._terms = {id_: _terms(index[id_], eras) for id_ in ids}
        self.ids = [id_ for id_ in ids if self._terms[id_] or _is_temperature(index[id_])] or ids
        self.ids.sort(key=lambda id_: not _is_temperature(index[id_]))
        if len(self.ids) > MOST_SERIES:
            raise LimitError(f"A record holds at most {MOST_SERIES} series. Make one for each device.")

    def sheets(self) -> list[Sheet]:
        return [self._sheet(id_) for id_ in self.ids] if self._days else []

    def digest(self, until_ns: int) -> str:
        """Return a hash that changes if an earlier reading is added, replaced, struck out or restored."""
        digest = sha256()
        for id_ in sorted(self.ids):
            readings = _readings(self._view, id_, Span(self.span.start_ns, min(until_ns, self.span.end_ns)))
            digest.update(readings.times_ns.astype("<i8").tobytes() + readings.values.astype("<f8").tobytes())
        return digest.hexdigest()

    def _sheet(self, id_: int) -> Sheet:
        series, terms = self._services.store.series[id_], self._terms[id_]
        strikes = [strike for strike in self._view.strikes if strike.series == id_]
        everything = _readings(replace(self._view, strikes=[]), id_, self.span)
        is_struck = struck(everything, strikes)
        standing = everything[~is_struck]
        times_ns, shown = standing.times_ns, series.display.levels(standing.values)

        gaps, held_until_ns = _coverage(times_ns, self.span)

        outside = np.zeros(len(standing), np.bool_)
        runs: list[_Run] = []
        for term in terms:
            excess = self._excess(term, series, standing)
            outside |= excess > 0
            runs += _runs(term.rule, excess, Batch(standing.series, times_ns, shown), held_until_ns)
        breaches = _joined(times_ns[outside], held_until_ns[outside])
        unrecorded = np.array(gaps, np.int64).reshape(-1, 2)

        def day(when: date, span: Span) -> RecordedDay:
            today = shown[slice(*np.searchsorted(times_ns, span))]
            return RecordedDay(
                when,
                len(today),
                (today.min(), today.mean(), today.max()) if len(today) else None,
                int(is_struck[slice(*np.searchsorted(everything.times_ns, span))].sum()),
                [term for term in terms if term.span.meets(span)],
                int(np.diff(breaches.clip(*span)).sum()),
                int(np.diff(unrecorded.clip(*span)).sum()),
                span,
            )

        corrections = [
            StruckReadings(strike, len(hit), hit.min(), hit.max())
            for strike in strikes
            if len(hit := series.display.levels(everything.values[struck(everything, [strike])]))
        ]
        days = [day(*pair) for pair in self._days.items()]
        return Sheet(series, days, self._excursions(id_, runs), gaps, corrections)

    def _excess(self, term: RuleTerm, series: Series, readings: Batch) -> Floats:
        """Return how far each reading is past the rule's limit, or zeros unless it is a plain limit."""
        rule, times_ns = term.rule, readings.times_ns
        if not is_plain_limit(rule):
            return np.zeros(len(readings))
        limits = limits_of(rule, series.unit)
        applies: Flags = (times_ns >= term.span.start_ns) & (times_ns < term.span.end_ns)
        if rule.during and len(readings):
            applies &= rule.during.covers(times_ns, self._services.zone)
        return np.where(applies, np.maximum(limits.low - readings.values, readings.values - limits.high), 0)

    def _excursions(self, id_: int, runs: list["_Run"]) -> list[Excursion]:
        """List every rule alert, even if its readings were struck out, and each breach that deserved one."""
        store, found = self._services.store, []
        for alert in store.alerts.of_series([id_], self.span.start_ns, self.span.end_ns - 1, LATEST):
            if alert.kind != "rule":
                continue
            held = Span(alert.finding.time_ns, max(alert.ended_ns or self._now_ns, alert.finding.time_ns + 1))
            own = [run for run in runs if run.rule.name == alert.finding.rule and run.span.meets(held)]
            runs = [run for run in runs if not (run.rule.name == alert.finding.rule and run.span.meets(held))]
            span = Span(own[0].span.start_ns, own[-1].span.end_ns) if own else held
            if own and own[-1].span.end_ns == self.span.end_ns:  # It ran on past the period.
                span = Span(span.start_ns, max(span.end_ns, held.end_ns))
            worst = max(own, key=lambda run: run.excess).worst if own else None
            acts = [act for act in store.activity.newest(incident=alert.incident or alert.id) if act.who]
            span = Span(min(span.start_ns, held.start_ns), span.end_ns)
            found.append(
                Excursion(alert.finding.rule, span, worst, alert, acts[::-1], span.end_ns == self._now_ns)
            )
        found += [
            Excursion(run.rule.name, run.span, run.worst, is_open=run.span.end_ns == self._now_ns)
            for run in runs
            if run.span.length_ns > (run.rule.for_.ns if run.rule.for_ else 0)
        ]
        return sorted(found, key=lambda excursion: excursion.span)


def is_plain_limit(rule: Rule) -> bool:
    return (rule.above is not None or rule.below is not None) and not (rule.mean or rule.and_)


class _Run(NamedTuple):
    rule: Rule
    span: Span
    excess: float
    worst: float


def _coverage(times_ns: Ints, period: Span) -> tuple[list[Span], Ints]:
    """Return the gaps, and until when each reading holds: until the next, but not across a gap."""
    edges_ns = np.concatenate([[period.start_ns], times_ns, [period.end_ns]])
    pauses_ns = np.diff(edges_ns)
    long = np.flatnonzero(pauses_ns > SHORTEST_GAP)
    # The pace is that of the slower side, so that a sensor may change its pace without leaving gaps.
    around_ns = sliding_window_view(np.pad(pauses_ns, NEIGHBOURS), 2 * NEIGHBOURS + 1)[long]
    sides = around_ns[:, :NEIGHBOURS], around_ns[:, -NEIGHBOURS:]
    paces_ns = np.median(sides, axis=2).max(axis=0).astype(np.int64)
    is_gap = pauses_ns[long] > np.minimum(PACES_IN_A_GAP * paces_ns, LONGEST_PAUSE)
    gaps, held_until_ns = long[is_gap], edges_ns[1:].copy()
    held_until_ns[gaps] = edges_ns[gaps] + paces_ns[is_gap].clip(1, SHORTEST_GAP)
    return list(map(Span, edges_ns[gaps].tolist(), edges_ns[gaps + 1].tolist())), held_until_ns[1:]


def _runs(rule: Rule, excess: Floats, readings: Batch, held_until_ns: Ints) -> Iterator[_Run]:
    outside = excess > 0
    for start_ns, end_ns in _joined(readings.times_ns[outside], held_until_ns[outside]).tolist():
        first, after = np.searchsorted(readings.times_ns, [start_ns, end_ns])
        worst = first + np.argmax(excess[first:after])
        yield _Run(rule, Span(start_ns, end_ns), excess[worst], readings.values[worst])


def _joined(starts_ns: Ints, ends_ns: Ints) -> Ints:
    """Join the spans that touch, and return all in order, as rows of a start and an end."""
    apart = starts_ns[1:] > ends_ns[:-1]
    return np.column_stack(
        [np.append(starts_ns[:1], starts_ns[1:][apart]), np.append(ends_ns[:-1][apart], ends_ns[-1:])]
    )


def _readings(view: View, id_: int, span: Span) -> Batch:
    batches, count = [Batch.empty()], 0
    for batch in view.read(Selection(np.array([id_], np.int32), span.start_ns, span.end_ns - 1)):
        batches.append(batch)
        if (count := count + len(batch)) > MOST_READINGS:
            raise LimitError(
                f"A series has over {MOST_READINGS:,} readings in that period. Choose a shorter one."
            )
    return Batch.join(batches)


def _eras(services: Services, period: Span) -> Iterator[tuple[Span, Matcher]]:
    """Yield each span of the period's settings, with a matcher for those that were in force."""
    changes = [record for _, record in services.store.journal.lasting() if isinstance(record, Configured)]
    ends_ns = [*(change.at_ns for change in changes[1:]), LATEST]
    for change, end_ns in zip(changes, ends_ns, strict=False):
        if (era := Span(change.at_ns or EARLIEST, end_ns)).meets(period):
            yield era, Matcher(decode_settings(change.settings, WatcherSettings))


def _terms(series: Series, eras: list[tuple[Span, Matcher]]) -> list[RuleTerm]:
    terms: list[RuleTerm] = []
    for era, matcher in eras:
        for rule in matcher.of(series):
            going_on = next(
                (one for one in terms if one.span.end_ns == era.start_ns and one.rule == rule), None
            )
            if going_on:
                terms[terms.index(going_on)] = RuleTerm(rule, Span(going_on.span.start_ns, era.end_ns))
            else:
                terms.append(RuleTerm(rule, era))
    return terms


def _is_temperature(series: Series) -> bool:
    return conversion(series.unit, "°C") is not None if series.unit else "temp" in series.metric.lower()
