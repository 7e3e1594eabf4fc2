"""Which limits a series had at each time, and when it was past them."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import structs

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.records import Configured
from vedette.core.series import Series
from vedette.core.settings import decode_settings
from vedette.core.times import EARLIEST, LATEST
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.settings import Rule
from vedette.features.reports.coverage import LONGEST_PAUSE, Span
from vedette.settings.watchers import WatcherSettings
from vedette.store.store import Store


class RuleTerm(NamedTuple):
    """A rule, for as long as it was in force unchanged."""

    rule: Rule
    span: Span


class Breach(NamedTuple):
    """The time from the first reading past a limit until the first that is back, or until they stop."""

    terms: list[RuleTerm]
    """The rule as it stood during the breach, which goes on through an edit."""
    span: Span
    excess: float
    worst: float
    """The stored value that was furthest past the limit."""

    @property
    def is_too_long(self) -> bool:
        """Return whether it outlasted what the rule allowed at some moment."""
        return any(
            min(self.span.end_ns, span.end_ns) - self.span.start_ns > (rule.for_.ns if rule.for_ else 0)
            for rule, span in self.terms
        )


class RuleHistory:
    """The rules as the journal has them, so that a change never rewrites the past."""

    def __init__(self, store: Store, period: Span) -> None:
        changes = [record for _, record in store.journal.lasting() if isinstance(record, Configured)]
        self._eras = [
            (era, Matcher(decode_settings(change.settings, WatcherSettings)))
            for change, later in zip_longest(changes, changes[1:])
            if (era := Span(change.at_ns or EARLIEST, later.at_ns if later else LATEST)).meets(period)
        ]

    def of(self, series: Series) -> list[list[RuleTerm]]:
        """Return each of the series' rules as its terms, one straight after the other."""
        lines: list[list[RuleTerm]] = []
        for era, matcher in self._eras:
            rules = matcher.of(series)
            for rule in rules:
                ended = (line for line in lines if line[-1].span.end_ns == era.start_ns)
                line = next((line for line in ended if _goes_on(line[-1].rule, rule, rules)), None)
                if line is None:
                    lines.append([RuleTerm(rule, era)])
                elif line[-1].rule == rule:
                    line[-1] = RuleTerm(rule, Span(line[-1].span.start_ns, era.end_ns))
                else:
                    line.append(RuleTerm(rule, era))
        return lines


def backdated(terms: Sequence[RuleTerm]) -> list[RuleTerm]:
    """Return a rule's terms as if the first had always been in force."""
    (rule, span), *later = terms
    return [RuleTerm(rule, Span(EARLIEST, span.end_ns)), *later]


def is_plain_limit(rule: Rule) -> bool:
    return (rule.above is not None or rule.below is not None) and not (rule.mean or rule.and_)


def excess_over(terms: Sequence[RuleTerm], series: Series, readings: Batch, zone: ZoneInfo) -> Floats:
    """Return how far each reading is past the plain limit of its time. It is positive only if it is past."""
    excess = np.zeros(len(readings))
    for rule, span in terms:
        within = slice(*np.searchsorted(readings.times_ns, span))
        if is_plain_limit(rule) and len(values := readings.values[within]):
            limits = limits_of(rule, series.unit)
            applies = rule.during.covers(readings.times_ns[within], zone) if rule.during else True
            excess[within] = np.where(applies, np.maximum(limits.low - values, values - limits.high), 0)
    return excess


def spans_of(flagged: Flags, times_ns: Ints, held_until_ns: Ints) -> Ints:
    """Return the time for which the flagged readings hold, as rows of a start and an end."""
    return np.column_stack([times_ns[flagged], held_until_ns[flagged]])


def breaches(
    terms: Sequence[RuleTerm], excess: Floats, readings: Batch, held_until_ns: Ints
) -> Iterator[Breach]:
    """A gap doesn't end a breach if the readings on both sides are past the limit, unless it lasts days."""
    outside, times_ns = excess > 0, readings.times_ns
    goes_on = outside[:-1] & outside[1:] & (np.diff(times_ns) <= LONGEST_PAUSE)
    firsts = np.flatnonzero(outside & ~np.append(False, goes_on))
    lasts = np.flatnonzero(outside & ~np.append(goes_on, False))
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        span = Span(int(times_ns[first]), max(int(held_until_ns[last]), int(times_ns[last]) + 1))
        worst = first + np.argmax(excess[first : last + 1])
        during = [term for term in terms if term.span.meets(span)]
        yield Breach(during, span, float(excess[worst]), float(readings.values[worst]))


def _goes_on(earlier: Rule, rule: Rule, rules: Sequence[Rule]) -> bool:
    """A rule goes on under its name, or under another if nothing else has changed."""
    if any(one.name == earlier.name for one in rules):
        return rule.name == earlier.name
    return structs.replace(earlier, name=rule.name) == rule
