"""What the week's readings show: time outside limits, gaps, and use against the week before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from vedette.core import words
from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR
from vedette.engine.services import Services
from vedette.features.reports.breaches import (
    RuleHistory,
    backdated,
    breaches,
    excess_over,
    is_plain_limit,
    spans_of,
)
from vedette.features.reports.coverage import Span, coverage
from vedette.features.reports.record_words import figure, length
from vedette.features.reports.summary.text import Line
from vedette.features.reports.summary.use import counted, use_in
from vedette.formats.parquet import Selection

MOST_SERIES, MOST_READINGS = 500, 10_000_000
NOTABLE_GAPS = 3 * HOUR
"""Less unrecorded time than this in a week is not worth a line."""
SAME_USE = 0.05


@dataclass
class Findings:
    """Each line comes with its weight."""

    examined: int = 0
    has_limits: bool = False
    has_excursion: bool = False
    outside: list[tuple[float, Line]] = field(default_factory=list)
    use: list[tuple[float, Line]] = field(default_factory=list)
    unrecorded_ns: dict[int, int] = field(default_factory=dict)
    new: list[int] = field(default_factory=list)
    """The series whose first reading came during the week."""


class Examination:
    def __init__(self, services: Services, week: Span, before: Span) -> None:
        self._services, self._week, self._before = services, week, before
        self._view, self._totals = services.store.history.counted()
        self._rules = RuleHistory(services.store, week)

    def run(self, ids: Sequence[int], alerted: set[int]) -> Findings:
        """Examine as many series as is cheap: first those with an alert, a limit or a meter."""
        services, index = self._services, self._services.store.series

        def interest(id_: int) -> tuple[bool, ...]:
            quantity = services.quantity(id_)
            return bool(self._rules.of(index[id_])), id_ in alerted, quantity.is_use, quantity.is_probe

        found = Findings()
        chosen = sorted(ids, key=interest, reverse=True)[:MOST_SERIES]
        while len(chosen) > 1 and self._view.extent(self._selection(chosen)).readings > MOST_READINGS:
            del chosen[len(chosen) // 2 :]
        found.examined = len(chosen)
        for id_, readings in self._read(chosen):
            self._examine(id_, readings, found)
        return found

    def _selection(self, ids: Sequence[int]) -> Selection:
        return Selection(np.sort(ids).astype(np.int32), self._before.start_ns - DAY, self._week.end_ns + DAY)

    def _read(self, ids: Sequence[int]) -> Iterator[tuple[int, Batch]]:
        parts = {id_: [Batch.empty()] for id_ in ids}
        for batch in map(self._view.unstruck, self._view.slices(self._selection(ids)) if ids else ()):
            for first, after in pairwise([*np.flatnonzero(np.diff(batch.series, prepend=-1)), len(batch)]):
                parts[int(batch.series[first])].append(batch[first:after])
        return ((id_, Batch.join(parts.pop(id_))) for id_ in ids)

    def _examine(self, id_: int, readings: Batch, found: Findings) -> None:
        series, quantity = self._services.store.series[id_], self._services.quantity(id_)
        times_ns, week = readings.times_ns, self._week
        gaps, held_until_ns = coverage(times_ns, week, lambda: times_ns)
        is_new = len(readings) >= self._totals["count"][id_] and times_ns[0] > week.start_ns + NOTABLE_GAPS
        if is_new:
            found.new.append(id_)
            gaps = gaps[gaps[:, 1] > times_ns[0]]
        has_limit = self._outside(id_, readings, held_until_ns, found)
        # Others may rest, or report only changes, so they are held to the week before.
        usual_ns = 0 if quantity.is_probe or has_limit else 2 * self._before.time_in(gaps)
        is_event = quantity.spells_matter and not quantity.is_probe
        if (unrecorded_ns := week.time_in(gaps)) >= usual_ns + NOTABLE_GAPS and not is_event:
            found.unrecorded_ns[id_] = unrecorded_ns
        may_count = quantity.is_use or (quantity.name == "unknown" and _is_whole(readings))
        if may_count and (use := counted(readings, quantity.is_use)):
            now, before = use_in(week, *use), use_in(self._before, *use)
            if now is not None and (now or before):
                found.use.append(_use_line(self._services.store.partitions.site_id(id_), series, now, before))

    def _outside(self, id_: int, readings: Batch, held_until_ns: Ints, found: Findings) -> bool:
        """Note the time outside the series' limits, and return whether it had any."""
        series, week = self._services.store.series[id_], self._week
        if not (rules := self._rules.of(series)):
            return False
        # The days before a series' first limit must not pass for days within it.
        rules = [
            backdated(one) if one[0].span.start_ns == rules[0][0].span.start_ns else one for one in rules
        ]
        excesses = [excess_over(rule, series, readings, self._services.zone) for rule in rules]
        found.has_limits |= any(is_plain_limit(term.rule) for term in chain(*rules))
        excess = np.max(excesses, axis=0)
        excess[(held_until_ns <= week.start_ns) | (readings.times_ns >= week.end_ns)] = 0
        if outside_ns := week.time_in(spans_of(excess > 0, readings.times_ns, held_until_ns)):
            is_too_long = any(
                one.span.meets(week) and one.is_too_long
                for rule, own in zip(rules, excesses, strict=True)
                for one in breaches(rule, own, readings, held_until_ns)
            )
            found.has_excursion |= is_too_long
            worst = figure(
                series.display.level(readings.values[excess.argmax()]), series, list(chain(*rules))
            )
            text = f"{series.label}: {length(outside_ns)}, reaching {worst} {series.display.unit}".rstrip()
            text += "." if is_too_long else ", but never for longer than is allowed."
            line = Line(text, f"/series/{self._services.store.partitions.site_id(id_)}")
            found.outside.append((outside_ns + is_too_long * week.length_ns, line))
        return True


def _is_whole(readings: Batch) -> bool:
    return bool(np.all(readings.values % 1 == 0))


def _use_line(site_id: int, series: Series, now: float, before: float | None) -> tuple[float, Line]:
    """The greater the change, the more a line weighs."""
    display = series.display.of_differences
    text, change = f"{series.label}: {words.quantity(now, display)}", 0.0
    if before is not None:
        change, then = abs(now - before) / max(abs(now), abs(before)), words.quantity(before, display)
        if change < SAME_USE:
            text += ", about the same as the week before"
        elif before <= 0 or not 0 < now < 3 * before:
            text += f", against {then} the week before"
        else:
            text += f", {abs(now / before - 1):.0%} {'more' if now > before else 'less'} than the week before"
    return change, Line(f"{text}.", f"/series/{site_id}")
