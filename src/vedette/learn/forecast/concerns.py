"""The things that an early warning can be about, and its words. Pure logic: each is judged afresh."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol
from zoneinfo import ZoneInfo

import numpy as np

from vedette.core import words
from vedette.core.findings import Severity
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.settings import Rule
from vedette.learn.forecast import crossing, shortfall
from vedette.learn.forecast.crossing import Approach
from vedette.learn.forecast.model import PastReadings
from vedette.learn.forecast.stock import risk_from_level

LIMIT_DAYS, BATTERY_DAYS = 3, 10


class Case(NamedTuple):
    series: Series
    past: PastReadings
    zone: ZoneInfo
    now_ns: int
    holding: bool
    """A warning is open. It then takes less to keep it, so that it doesn't come and go."""


class Omen(NamedTuple):
    """Says what is about to go wrong. An omen that only keeps an open warning needs no words."""

    summary: str = ""
    evidence: dict[str, float] = {}  # noqa: RUF012
    severity: Severity = "warning"


class ForecastConcern(Protocol):
    kind: ClassVar[str]

    @property
    def history_ns(self) -> int: ...

    def judge(self, case: Case) -> Omen | None:
        """Return what is about to go wrong, or None if all is well."""


@dataclass(frozen=True)
class NearingLimit:
    rules: Sequence[Rule]
    kind: ClassVar[str] = "nearing a limit"
    history_ns: ClassVar[int] = crossing.HISTORY

    @staticmethod
    def can_foresee(rule: Rule) -> bool:
        is_limit = rule.above is not None or rule.below is not None
        return is_limit and not (rule.and_ or rule.mean) and not (rule.for_ and rule.for_.ns > DAY)

    def judge(self, case: Case) -> Omen | None:
        value, unit = float(case.past.values[-1]), case.series.unit
        age_ns = max(case.now_ns - int(case.past.times_ns[-1]), 0)
        coming = []
        for rule, sign, limit in self._sides(unit):
            upright = PastReadings(case.past.times_ns, sign * case.past.values)
            approach = Approach.of(upright, sign * limit, rule.for_.ns if rule.for_ else 0, case.zone)
            if case.holding:
                is_past = sign * value > sign * limit
                if is_past or approach.is_unsettled() or approach.within_days(LIMIT_DAYS, True) is not None:
                    return Omen()
            elif sign * value > sign * limit:
                continue  # The rule speaks for itself.
            in_ns = (approach.within_hours() or approach.within_days(LIMIT_DAYS) or 0) - age_ns
            if in_ns > 0 and (
                rule.during is None or rule.during.covers(case.now_ns + round(in_ns), case.zone)
            ):
                coming.append((rule.severity == "minor", in_ns, limit, rule.name))
        if not coming:
            return None
        is_minor, in_ns, limit, name = min(coming)
        now, then = (
            words.quantity(value, case.series.display, abs(limit - value)),
            words.quantity(limit, case.series.display, abs(limit) / 1e4),
        )
        return Omen(
            f"{case.series.label} is {now}. At this rate it crosses {then} in about {_roughly(in_ns)}, "
            f'the limit of "{name}".',
            {"value": value, "limit": limit, "in_s": in_ns / SECOND},
            "minor" if is_minor else "warning",
        )

    def calm_range(self, case: Case) -> tuple[float, float]:
        """Return the range within which nothing is about to happen in a hurry."""
        if case.past.times_ns[-1] - case.past.times_ns[0] < crossing.FEWEST_DAYS * DAY:
            return -math.inf, math.inf
        usual = float(np.median(case.past.values))
        edges = [(sign, usual + (limit - usual) / 4) for _, sign, limit in self._sides(case.series.unit)]
        low = max((edge for sign, edge in edges if sign < 0), default=-math.inf)
        return low, min((edge for sign, edge in edges if sign > 0), default=math.inf)

    def _sides(self, unit: str) -> list[tuple[Rule, int, float]]:
        return [
            (rule, sign, limit)
            for rule in self.rules
            for sign, limit in zip((-1, 1), limits_of(rule, unit)[:2], strict=True)
            if math.isfinite(limit)
        ]


@dataclass(frozen=True)
class RunningDown:
    empty: float
    kind: ClassVar[str] = "running down"
    history_ns: ClassVar[int] = crossing.HISTORY

    def judge(self, case: Case) -> Omen | None:
        value, upright = float(case.past.values[-1]), PastReadings(case.past.times_ns, -case.past.values)
        in_ns = Approach.of(upright, -self.empty, 0, case.zone).within_days(BATTERY_DAYS, case.holding)
        if in_ns is None:
            is_no_better = value <= max(
                self.empty, case.past.since(case.past.times_ns[-1] - 3 * DAY).values[0]
            )
            return Omen() if case.holding and is_no_better else None
        return Omen(
            f"{case.series.label} is {words.quantity(value, case.series.display)}. "
            f"At this rate it is empty in about {_roughly(in_ns)}.",
            {"value": value, "limit": self.empty, "in_s": in_ns / SECOND},
            "minor" if in_ns > 3 * DAY else "warning",
        )


@dataclass(frozen=True)
class StockOut:
    """Warns once the stock is no longer safe, while an order can still come in time."""

    empty: float
    delivery_ns: int
    kind: ClassVar[str] = "time to order"

    @property
    def history_ns(self) -> int:
        return max(56 * DAY, 20 * self.delivery_ns)

    def judge(self, case: Case) -> Omen | None:
        risk = risk_from_level(case.past, self.empty, self.delivery_ns, case.zone)
        if risk is None or risk.stock >= risk.upper * (1.5 if case.holding else 1):
            return None
        return Omen(
            f"{case.series.label} is at {risk.band} of running out: "
            f"{risk.describe(self.delivery_ns, case.series.display)}",
            {**risk._asdict(), "chance": risk.chance},
        )


@dataclass(frozen=True)
class LowOutput:
    light: Callable[[], PastReadings | None]
    kind: ClassVar[str] = "low output"
    history_ns: ClassVar[int] = shortfall.HISTORY

    def judge(self, case: Case) -> Omen | None:
        if (light := self.light()) is None or (output := shortfall.judge_output(case.past, light)) is None:
            return None
        share = output.given / output.expected
        if case.holding:
            return Omen() if share < 1 - output.tolerated_loss / 2 else None
        if max(share, output.median_share) >= 1 - output.tolerated_loss:
            return None
        given, expected = (words.quantity(mean, case.series.display) for mean in output[:2])
        return Omen(
            f"The panels give less than they should. {case.series.label} has averaged {given} over "
            f"{words.duration(shortfall.JUDGED_OVER)} of light that usually gives {expected}.",
            output._asdict(),
        )


KINDS = (NearingLimit.kind, RunningDown.kind, StockOut.kind, LowOutput.kind)


def _roughly(span_ns: float) -> str:
    grain_ns = MINUTE if span_ns < 10 * MINUTE else 5 * MINUTE if span_ns < HOUR else 10 * MINUTE
    return words.duration(max(1, round(span_ns / grain_ns)) * grain_ns)
