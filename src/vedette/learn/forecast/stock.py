"""Whether a stock will last until a delivery that is ordered now.

After Hussein, Kasem, Omar and Siau, "A Data Mining Approach for Inventory Forecasting", CIIS 2018. They add
up each week's forecast, plus or minus its RMSE. Here the margins come from a back-test of the totals
over past delivery times, so that the bands stand for stated chances.
"""

from statistics import NormalDist
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from vedette.core import words
from vedette.core.errors import InputError
from vedette.core.units import Display
from vedette.learn.forecast.grid import ratio, to_grid, usual_step
from vedette.learn.forecast.intervals import TAIL
from vedette.learn.forecast.model import PastReadings, look_ahead

DELIVERIES_NEEDED = 3
_MOST_STEPS = 24


class StockRisk(NamedTuple):
    stock: float
    expected: float
    """The demand until the delivery. `lower` and `upper` are its 90% interval."""
    lower: float
    upper: float

    @property
    def chance(self) -> float:
        """Return the chance of running out, taking each side of the interval for half a normal curve."""
        spare = self.stock - self.expected
        margin = self.upper - self.expected if spare > 0 else self.expected - self.lower
        return NormalDist().cdf(NormalDist().inv_cdf(TAIL) * spare / margin) if margin else float(spare < 0)

    @property
    def band(self) -> Literal["safe", "low risk", "high risk"]:
        if self.stock >= self.upper:
            return "safe"
        return "low risk" if self.stock >= self.expected else "high risk"

    def describe(self, delivery_ns: int, display: Display) -> str:
        amounts, takes = display.of_differences, words.duration(delivery_ns)
        return (
            f"{words.quantity(self.stock, amounts)} left, and the {takes} of a delivery "
            f"will take about {words.quantity(self.expected, amounts)} "
            f"({words.number(amounts.level(self.lower))} to {words.number(amounts.level(self.upper))})."
        )


def risk_from_demand(demand: PastReadings, stock: float, delivery_ns: int, zone: ZoneInfo) -> StockRisk:
    """Return the risk of running out. A reading is one step's use; a step without one is unknown, not 0."""
    step_ns = usual_step(demand.times_ns)
    grid = to_grid(*demand, step_ns, most=1 << 20)
    steps = max(1, round(delivery_ns / step_ns))
    if len(grid) < DELIVERIES_NEEDED * steps:
        raise InputError(
            f"A delivery time of {words.duration(delivery_ns)} needs "
            f"{words.duration(DELIVERIES_NEEDED * delivery_ns)} of history."
        )
    each = look_ahead(demand, steps, step_ns, zone).mean
    expected = float(each.mean()) * delivery_ns / step_ns
    # Not from the grid: a lone large order is no glitch, and leaving it out would hide the risk.
    span_ns = steps * step_ns
    ago = (grid.end_ns - demand.times_ns + step_ns // 2) // span_ns
    totals = (
        ratio(np.bincount(ago, demand.values), np.bincount(ago))[: len(grid) // steps] * delivery_ns / step_ns
    )
    past = PastReadings.of(grid.end_ns - span_ns * np.arange(len(totals))[::-1], totals[::-1])
    total = look_ahead(past, 1, span_ns, zone)
    below, above = float((total.mean - total.lower)[0]), float((total.upper - total.mean)[0])
    return StockRisk(stock, expected, max(expected - below, min(expected, 0)), expected + above)


def risk_from_level(level: PastReadings, empty: float, delivery_ns: int, zone: ZoneInfo) -> StockRisk | None:
    """Return the risk that a tank or shelf runs out, from its level, or None if the history is short."""
    step_ns = max(delivery_ns // _MOST_STEPS, usual_step(level.times_ns))
    times_ns = np.arange(level.times_ns[-1], level.times_ns[0], -step_ns)[::-1]
    if len(times_ns) <= DELIVERIES_NEEDED * max(1, round(delivery_ns / step_ns)):
        return None
    held = np.interp(times_ns - times_ns[0], level.times_ns - times_ns[0], level.values)
    used = -np.diff(held)
    # Small rises are the gauge's noise, and have to cancel its small falls. Large ones are refills.
    known = used >= -3 * np.quantile(np.abs(used), 0.75)
    demand = PastReadings(times_ns[1:], np.where(known, used, used[known].mean()))
    return risk_from_demand(demand, float(level.values[-1]) - empty, delivery_ns, zone)
