"""The times, lengths, figures and limits of a record. Paper outlives "today", and nobody can ask it more."""

import math
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from vedette.core import words
from vedette.core.series import Series
from vedette.core.times import MINUTE, SECOND, to_datetime
from vedette.detect.rules.explain import describe
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.restating import as_shown
from vedette.features.reports.breaches import RuleTerm, is_plain_limit
from vedette.features.reports.inspection import RecordedDay

MOST_DECIMALS = 10


def length(span_ns: int) -> str:
    """Write a length of time to the minute."""
    hours, minutes = divmod(round(span_ns / MINUTE), 60)
    parts = [f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount]
    return " ".join(parts) or ("< 1 min" if span_ns else "–")  # noqa: RUF001


def figure(value: float, series: Series, terms: list[RuleTerm]) -> str:
    """Write a shown value with as many decimals as it takes to stay on its own side of every limit."""
    limits = {
        limit
        for term in terms
        if term.rule.above is not None or term.rule.below is not None
        for limit in limits_of(as_shown(term.rule, [series]), series.display.unit)[:2]
        if math.isfinite(limit)
    }
    decimals = len(words.number(value).partition(".")[2]) if 0 < abs(value) < 0.1 else 2 - (abs(value) >= 10)
    while decimals < MOST_DECIMALS and any(
        _side(round(value, decimals), float(_limit(limit))) != _side(value, limit) for limit in limits
    ):
        decimals += 1
    return words.number(value) if 0 < abs(value) < 1e-6 else f"{value + 0.0:,.{decimals}f}"


@dataclass(frozen=True)
class RecordWords:
    zone: ZoneInfo

    length = staticmethod(length)
    figure = staticmethod(figure)

    def moment(self, time_ns: int) -> str:
        return f"{to_datetime(time_ns, self.zone):%Y-%m-%d} {self._clock(time_ns)}"

    def span(self, start_ns: int, end_ns: int) -> str:
        """Both ends name their zone if the clocks changed between them."""
        start, end = to_datetime(start_ns, self.zone), to_datetime(end_ns, self.zone)
        if start.utcoffset() != end.utcoffset():
            return f"{start:%Y-%m-%d %H:%M %Z} to {end:%Y-%m-%d %H:%M %Z}"
        until = self._clock(end_ns) if start.date() == end.date() else self.moment(end_ns)
        return f"{self.moment(start_ns)} to {until}"

    def limits(self, day: RecordedDay, series: Series) -> list[str]:
        """Describe each limit of a day, like "at most 5 °C, from 14:20"."""
        return [
            _in_words(term, series)
            + "".join(
                f", {word} {self._clock(time_ns)}"
                for word, time_ns in zip(("from", "until"), term.span, strict=True)
                if day.span.start_ns < time_ns < day.span.end_ns
            )
            for term in day.rules
        ]

    def _clock(self, time_ns: int) -> str:
        """A time of the hour that comes twice says which it is."""
        local = to_datetime(time_ns, self.zone)
        is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
        return f"{local:%H:%M %Z}" if is_repeated else f"{local:%H:%M}"


def _in_words(term: RuleTerm, series: Series) -> str:
    rule, unit = as_shown(term.rule, [series]), series.display.unit
    if not is_plain_limit(rule):
        return f"{rule.name}: {describe(rule)}"
    limits = limits_of(rule, unit)
    ends = ("at least", rule.below, limits.low), ("at most", rule.above, limits.high)
    said = " and ".join(
        f"{word} {_limit(limit)} {unit}".strip() for word, given, limit in ends if given is not None
    )
    if allowed_ns := rule.for_.ns if rule.for_ else 0:
        said += f" ({f'{allowed_ns / SECOND:g} s' if allowed_ns % MINUTE else length(allowed_ns)} allowed)"
    return said + (f", during {rule.during}" if rule.during else "")


def _limit(limit: float) -> str:
    return f"{limit:.6g}"


def _side(value: float, limit: float) -> int:
    """What is left of a change of unit is no difference."""
    return 0 if math.isclose(value, limit, rel_tol=1e-12, abs_tol=1e-12) else 1 if value > limit else -1
