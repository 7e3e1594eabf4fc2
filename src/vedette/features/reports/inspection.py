"""The record that an inspector asks for: each day, the limits then in force, gaps and excursions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from hashlib import sha256
from itertools import chain, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from vedette.core.alert import Alert
from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.errors import InputError, LimitError
from vedette.core.incident import Act
from vedette.core.series import Series
from vedette.core.times import DAY, EARLIEST, LATEST, from_datetime
from vedette.core.units import conversion
from vedette.engine.services import Services
from vedette.features.reports.breaches import (
    Breach,
    RuleHistory,
    RuleTerm,
    backdated,
    breaches,
    excess_over,
    spans_of,
)
from vedette.features.reports.coverage import LONGEST_PAUSE, SHORTEST_GAP, Span, coverage
from vedette.formats.parquet import Selection
from vedette.store.strikes import Strike, struck

MOST_DAYS, MOST_SERIES, MOST_READINGS = 366, 40, 6_000_000
MARGINS = (2 * DAY, 16 * DAY, MOST_DAYS * DAY)
"""How far beyond its period a record looks. It takes the first that shows both ends of every breach."""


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
    """It has its whole length in every period that it touches."""

    rule: str
    span: Span
    worst: float | None
    """The worst value, or None if no standing reading shows it."""
    alerts: Sequence[Alert]
    acts: Sequence[Act]
    unrecorded_ns: int
    is_open: bool
    ends_in_gap: bool
    """No reading shows that it was over then."""


class StruckReadings(NamedTuple):
    strike: Strike
    readings: int
    low: float
    high: float


@dataclass(frozen=True)
class Sheet:
    """One series' part of the record, with numbers in the unit that it is shown in."""

    series: Series
    terms: list[RuleTerm]
    days: list[RecordedDay]
    excursions: list[Excursion]
    gaps: list[Span]
    corrections: list[StruckReadings]


class _Episode(NamedTuple):
    """Breaches and alerts of one rule that overlap."""

    rule: str
    breaches: list[Breach]
    alerts: list[Alert]


class Inspection:
    """The record of some days, which are those of `zone` or else the site's."""

    def __init__(
        self, services: Services, first_day: date, last_day: date, zone: ZoneInfo | None = None
    ) -> None:
        if not date(1970, 1, 2) <= first_day <= last_day <= date(2200, 1, 1):
            raise InputError("The period must lie between 1970 and 2200, and not end before it starts.")
        if (last_day - first_day).days >= MOST_DAYS:
            raise InputError(f"A record covers at most {MOST_DAYS} days.")
        self._store, self.now_ns, self.zone = services.store, services.clock(), zone or services.zone
        self._view, self._totals = services.store.history.counted()
        dates = [first_day + timedelta(days) for days in range((last_day - first_day).days + 2)]
        midnights = [
            min(from_datetime(datetime.combine(day, time(), self.zone)), self.now_ns) for day in dates
        ]
        self.span = Span(midnights[0], midnights[-1])
        self._days = {
            day: Span(*ends)
            for day, ends in zip(dates, pairwise(midnights), strict=False)
            if ends[0] < ends[1]
        }
        self._rules = RuleHistory(services.store, Span(self.span.start_ns - MARGINS[-1], LATEST))

    def series_of(self, devices: Sequence[str], may_be_any: bool = True) -> list[int]:
        """Return the devices' temperatures and series that had a rule, or else, if so allowed, all."""
        index, totals = self._store.series, self._totals
        ids = [
            id_
            for name in devices
            for id_ in index.of_device(name)
            if id_ < len(totals) and totals["count"][id_]
        ]
        wanted = [id_ for id_ in ids if self.is_of_interest(index[id_])] or (ids if may_be_any else [])
        begun = self._view.series_in(
            Selection(np.unique(wanted).astype(np.int32), end_ns=self.span.end_ns - 1)
        )
        return sorted(filter(begun.__contains__, wanted), key=lambda id_: not is_temperature(index[id_]))

    def is_of_interest(self, series: Series) -> bool:
        terms = chain.from_iterable(self._rules.of(series))
        return is_temperature(series) or any(term.span.meets(self.span) for term in terms)

    def sheets(self, ids: Sequence[int], most: int = MOST_SERIES) -> list[Sheet]:
        check_size(len(ids), most)
        return [self._whole_sheet(id_) for id_ in ids] if self._days else []

    def digest(self, ids: Sequence[int], until_ns: int) -> str:
        """Return a hash that changes if an earlier reading is added, replaced, struck out or restored."""
        digest, signed = sha256(), Span(self.span.start_ns, min(until_ns, self.span.end_ns))
        for id_ in ids:
            readings = self._view.unstruck(self._readings(id_, signed))
            digest.update(readings.times_ns.astype("<i8").tobytes() + readings.values.astype("<f8").tobytes())
        return digest.hexdigest()

    def _around(self, margin_ns: int) -> Span:
        return Span(self.span.start_ns - margin_ns, min(self.span.end_ns + margin_ns, self.now_ns))

    def _whole_sheet(self, id_: int) -> Sheet:
        for margin_ns in MARGINS:
            window = self._around(margin_ns)
            if (
                margin_ns != MARGINS[0]
                and self._view.extent(_selection(id_, window)).readings > MOST_READINGS
            ):
                break
            sheet = self._sheet(id_, window)
            if not any(
                one.span.start_ns < window.start_ns + LONGEST_PAUSE
                or window.end_ns - LONGEST_PAUSE < one.span.end_ns <= window.end_ns < self.now_ns
                for one in sheet.excursions
            ):
                break
        return sheet

    def _sheet(self, id_: int, window: Span) -> Sheet:
        series = self._store.series[id_]
        rules = self._rules.of(series)
        terms = list(chain.from_iterable(rules))
        strikes = [strike for strike in self._view.strikes if strike.series == id_]
        everything = self._readings(id_, window)
        is_struck = struck(everything, strikes)
        standing = everything[~is_struck]
        times_ns, shown = standing.times_ns, series.display.levels(standing.values)
        gaps, held_until_ns = coverage(
            times_ns,
            self.span,
            lambda: self._view.occupied(_selection(id_, Span(EARLIEST, window.end_ns)), SHORTEST_GAP),
        )

        alerts = self._store.alerts.of_series([id_], *window, LATEST)
        alerts = [alert for alert in reversed(alerts) if alert.kind == "rule"]
        is_outside = np.zeros(len(standing), np.bool_)
        found: list[Breach] = []
        for rule in rules:
            is_outside |= excess_over(rule, series, standing, self.zone) > 0
            found += self._breaches(rule, alerts, series, standing, held_until_ns)
        outside = spans_of(is_outside, times_ns, held_until_ns)

        def day(when: date, span: Span) -> RecordedDay:
            today = shown[slice(*np.searchsorted(times_ns, span))]
            first, after = np.searchsorted(outside[:, 0], span)
            return RecordedDay(
                when,
                len(today),
                (today.min(), today.mean(), today.max()) if len(today) else None,
                int(is_struck[slice(*np.searchsorted(everything.times_ns, span))].sum()),
                [term for term in terms if term.span.meets(span)],
                span.time_in(outside[max(first - 1, 0) : after]),
                span.time_in(gaps),
                span,
            )

        own = everything[slice(*np.searchsorted(everything.times_ns, self.span))]
        corrections = [
            StruckReadings(strike, len(hit), hit.min(), hit.max())
            for strike in strikes
            if len(hit := series.display.levels(own.values[struck(own, [strike])]))
        ]
        excursions = [
            self._excursion(episode, span, series, times_ns, gaps)
            for episode in self._episodes(alerts, found)
            if (span := self._span_of(episode)).meets(self.span)
        ]
        return Sheet(
            series,
            terms,
            [day(*pair) for pair in self._days.items()],
            sorted(excursions, key=lambda excursion: excursion.span),
            [gap for row in gaps.tolist() if (gap := Span(*row)).meets(self.span)],
            corrections,
        )

    def _breaches(
        self, rule: list[RuleTerm], alerts: list[Alert], series: Series, readings: Batch, held_until_ns: Ints
    ) -> list[Breach]:
        """A rule also judges older readings that arrive in its time, and their alerts need their breaches."""
        since_ns, name = rule[0].span.start_ns, rule[0].rule.name
        early = [
            self._held(one) for one in alerts if one.finding.rule == name and one.finding.time_ns < since_ns
        ]
        terms = backdated(rule) if early else rule
        found = breaches(terms, excess_over(terms, series, readings, self.zone), readings, held_until_ns)
        return [one for one in found if one.span.end_ns > since_ns or any(map(one.span.meets, early))]

    def _episodes(self, alerts: list[Alert], found: list[Breach]) -> list[_Episode]:
        """List every rule alert, even if its readings were struck out, and each breach that deserved one."""
        episodes: list[_Episode] = []
        for alert in alerts:
            held, name = self._held(alert), alert.finding.rule
            own = [
                one
                for one in found
                if one.span.meets(held) and any(term.rule.name == name for term in one.terms)
            ]
            # An edit of a rule may end its alert and raise another, while the breach goes on.
            if own and (earlier := next((one for one in episodes if own[0] in one.breaches[-1:]), None)):
                earlier.breaches.extend(own[1:])
                earlier.alerts.append(alert)
            else:
                episodes.append(_Episode(name, own, [alert]))
        alerted = {id(one) for episode in episodes for one in episode.breaches}
        return episodes + [
            _Episode(one.terms[0].rule.name, [one], [])
            for one in found
            if id(one) not in alerted and one.is_too_long
        ]

    def _held(self, alert: Alert) -> Span:
        return Span(alert.finding.time_ns, max(alert.ended_ns or self.now_ns, alert.finding.time_ns + 1))

    def _span_of(self, episode: _Episode) -> Span:
        """The readings say when it ended, since an alert waits for them to be well clear of the limit."""
        held, seen = list(map(self._held, episode.alerts)), [one.span for one in episode.breaches]
        return Span(min(held + seen).start_ns, (seen or held)[-1].end_ns)

    def _excursion(
        self, episode: _Episode, span: Span, series: Series, times_ns: Ints, gaps: Ints
    ) -> Excursion:
        worst = max(episode.breaches, key=lambda one: one.excess, default=None)
        incidents = dict.fromkeys(alert.incident or alert.id for alert in episode.alerts)
        acts = [
            act for one in incidents for act in self._store.activity.newest(incident=one)[::-1] if act.who
        ]
        is_open = span.end_ns >= self.now_ns
        return Excursion(
            episode.rule,
            span,
            series.display.level(worst.worst) if worst else None,
            episode.alerts,
            acts,
            span.time_in(gaps[gaps[:, 1] <= span.end_ns]),
            is_open,
            ends_in_gap=worst is not None and not is_open and span.end_ns not in times_ns,
        )

    def _readings(self, id_: int, span: Span) -> Batch:
        """Return the readings, with those that were struck out."""
        batches, count = [Batch.empty()], 0
        for batch in replace(self._view, strikes=[]).read(_selection(id_, span)):
            batches.append(batch)
            if (count := count + int(np.ptp(np.searchsorted(batch.times_ns, self.span)))) > MOST_READINGS:
                raise LimitError(
                    f"A series has over {MOST_READINGS:,} readings in that period. Choose a shorter one."
                )
        return Batch.join(batches)


def check_size(series: int, most: int = MOST_SERIES) -> None:
    if series > most:
        raise LimitError(f"A record holds at most {most} series. Make one for each device.")


def _selection(id_: int, span: Span) -> Selection:
    return Selection(np.array([id_], np.int32), span.start_ns, span.end_ns - 1)


def is_temperature(series: Series) -> bool:
    return conversion(series.unit, "°C") is not None if series.unit else "temp" in series.metric.lower()
