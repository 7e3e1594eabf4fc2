"""Forecasts from readings that are all there already."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from vedette.charts import outlook as chart
from vedette.charts.notebook import framed, page
from vedette.charts.summary import listed
from vedette.core import words
from vedette.core.arrays import Floats, Ints
from vedette.core.errors import InputError, LimitError
from vedette.core.series import Series
from vedette.core.table import DEFAULT_EVERY, Table
from vedette.core.times import DAY, SECOND, parse_duration
from vedette.core.zones import find_zone
from vedette.formats.frames import to_table
from vedette.learn.forecast.grid import usual_step
from vedette.learn.forecast.model import FEWEST_READINGS, Outlook, PastReadings, Score, look_ahead
from vedette.learn.forecast.stock import StockRisk, risk_from_demand

DEFAULT_STEPS = 16
LONGEST_YEARS = 20
_SIGNED_UNITS = ("°C", "°F", "dB", "dBm")


@dataclass(frozen=True, repr=False)
class Forecast:
    """What a series is expected to do. Nine readings in ten should fall between `lower` and `upper`."""

    series: Series
    past: PastReadings
    outlook: Outlook
    zone: ZoneInfo

    @property
    def times(self) -> Floats:
        """Return the times of the forecast in Unix seconds."""
        whole, fraction = np.divmod(self.outlook.times_ns, SECOND)
        return np.asarray(whole + fraction / SECOND)

    @property
    def mean(self) -> Floats:
        return self.outlook.mean

    @property
    def lower(self) -> Floats:
        return self.outlook.lower

    @property
    def upper(self) -> Floats:
        return self.outlook.upper

    @property
    def method(self) -> str:
        """Return the method with the largest share in the forecast."""
        return self.scores[0].method

    @property
    def scores(self) -> list[Score]:
        """Return every method that was tried, with its RMSE in the back-test and its share."""
        return self.outlook.scores

    def to_dict(self) -> dict[str, Any]:
        """Return the forecast as the API and `--json` give it."""
        columns = {name: getattr(self, name).tolist() for name in ("times", "mean", "lower", "upper")}
        scores = [score._asdict() for score in self.scores]
        return {
            "series": self.series.name,
            "unit": self.series.unit,
            "method": self.method,
            **columns,
            "scores": scores,
        }

    def plot(self) -> Any:
        """Return a Plotly figure of the latest readings and the forecast."""
        return chart.plot(self.series, self.past, self.outlook, self.zone)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the chart as one self-contained HTML file."""
        Path(path).write_text(page(self.plot()), "utf-8", errors="replace")

    def _repr_html_(self) -> str:
        return framed(self.plot(), "Chart of the forecast")

    def __repr__(self) -> str:
        return f"<Forecast of {words.count(len(self.mean), 'step')}: {self.method}>"


def forecast(
    values: Any,
    times: Any = None,
    steps: int = DEFAULT_STEPS,
    *,
    horizon: str | None = None,
    step: str | None = None,
    inputs: Any = None,
    input_times: Any = None,
    signed: bool = False,
    timezone: str | None = None,
    every: str = DEFAULT_EVERY,
) -> Forecast:
    """Say what one column of values will do next, with a 90% interval.

    Args:
        values: A list, an array, or a pandas or Polars object. NaN means missing.
        times: Unix seconds, datetimes or a column's name. A frame's own times are found by themselves.
        steps: How many steps past the last reading to look.
        horizon: How far to look, like "4h", in place of `steps`.
        step: The length of a step, like "15m". By default, the usual time between readings.
        inputs: Columns that are known ahead, such as a weather forecast. They cover the past and the horizon.
        input_times: Their times. Without any, they have a row for each value and then one for each step.
        signed: The values can go below 0. Otherwise a series that never has is taken not to.
        timezone: The site's, for its rhythms and for datetimes that name none. By default this computer's.
        every: The time between rows, if there are no times.
    """
    zone, every_ns = find_zone(timezone), parse_duration(every)
    table = to_table(values, times, zone, every_ns)
    series, past = column_of(table)
    steps, step_ns = plan_steps(past, steps, horizon, step)
    outside = {}
    if inputs is not None:
        given = to_table(inputs, input_times, zone, every_ns)
        if not given.timed:
            given = _beside(given, table, past.times_ns[-1] + step_ns * np.arange(1, steps + 1))
        outside = {one.name: _readings(given, id_) for id_, one in enumerate(given.series)}
    return forecast_readings(series, past, steps, step_ns, zone, outside, signed)


def stock_risk(
    demand: Any, times: Any, stock: float, delivery: str, *, timezone: str | None = None
) -> StockRisk:
    """Say whether a stock will last until a delivery that is ordered now.

    Args:
        demand: What was used in each hour, day or week.
        times: As for `forecast`.
        stock: What is left now.
        delivery: How long a delivery takes, like "4w".
        timezone: As for `forecast`.
    """
    zone = find_zone(timezone)
    _, used = column_of(to_table(demand, times, zone, DAY))
    return risk_of(used, stock, delivery, zone)


def risk_of(demand: PastReadings, stock: float, delivery: str, zone: ZoneInfo) -> StockRisk:
    if not math.isfinite(stock):
        raise InputError(f"The stock must be a number, not {stock}.")
    return risk_from_demand(demand, stock, length_of(delivery), zone)


def forecast_readings(
    series: Series,
    past: PastReadings,
    steps: int,
    step_ns: int,
    zone: ZoneInfo,
    inputs: Mapping[str, PastReadings],
    signed: bool = False,
) -> Forecast:
    end_ns = int(past.times_ns[-1]) + steps * step_ns
    for name, one in inputs.items():
        short_ns = end_ns - int(one.times_ns[-1] if len(one.times_ns) else past.times_ns[0])
        if len(one.times_ns) < FEWEST_READINGS or short_ns >= max(step_ns, usual_step(one.times_ns)):
            raise InputError(
                f'The input "{name}" ends {words.duration(max(short_ns, 0))} before the forecast does. '
                "An input has to be known ahead, as a weather forecast is."
            )
    signed |= series.unit in _SIGNED_UNITS
    return Forecast(series, past, look_ahead(past, steps, step_ns, zone, [*inputs.values()], signed), zone)


def plan_steps(past: PastReadings, steps: int, horizon: str | None, step: str | None) -> tuple[int, int]:
    """Return how many steps, and how long each is."""
    if not isinstance(steps, Integral):
        raise InputError(f'The steps must be a whole number, not {steps!r}. For a time, give horizon="4h".')
    step_ns = length_of(step) if step else usual_step(past.times_ns)
    return math.ceil(length_of(horizon) / step_ns) if horizon else int(steps), step_ns


def enough(series: Series, readings: PastReadings) -> PastReadings:
    if len(readings.values) < FEWEST_READINGS:
        raise InputError(
            f'A forecast needs readings at {FEWEST_READINGS} times at least, and "{series.name}" has '
            f"{len(readings.values)}."
        )
    return readings


def column_of(table: Table, name: str | None = None) -> tuple[Series, PastReadings]:
    """Return the series of that name, in any letter case. With only one, the name may be left out."""
    names = [[one.name, one.metric, f"{one.name} ({one.unit})"] for one in table.series]
    fitting = [id_ for id_, own in enumerate(names) if name in (None, own[0])] or [
        id_ for id_, own in enumerate(names) if str(name).casefold() in map(str.casefold, own)
    ]
    if len(fitting) != 1:
        choice = [names[id_][0] for id_ in fitting or range(len(names))]
        trouble = "A forecast is of one column." if fitting else f'No column of numbers is called "{name}".'
        raise InputError(f"{trouble} Choose among: {listed(choice, 20)}.")
    series = table.series[fitting[0]]
    return series, enough(series, _readings(table, fitting[0]))


def _readings(table: Table, id_: int) -> PastReadings:
    table = table.in_time_order()
    entity, column = divmod(id_, table.values.shape[1])
    rows = slice(None) if table.entities is None else table.entities == entity
    return PastReadings.of(table.times_ns[rows], table.values[rows, column])


def _beside(inputs: Table, table: Table, ahead_ns: Ints) -> Table:
    """Give inputs without times those of the values, and then those of the steps."""
    times_ns = np.append(table.times_ns, ahead_ns[ahead_ns > table.times_ns.max()])
    if len(inputs) != len(times_ns):
        raise InputError(
            f"Inputs without times need {len(times_ns):,} rows, one for each value and each step after "
            f"those, but there are {len(inputs):,}."
        )
    return replace(inputs, times_ns=times_ns)


def length_of(text: str) -> int:
    if not (length_ns := parse_duration(text)):
        raise InputError(f'"{text}" is no time at all.')
    if length_ns > LONGEST_YEARS * 366 * DAY:
        raise LimitError(f'"{text}" is more than the {LONGEST_YEARS} years that a forecast can reach.')
    return length_ns
