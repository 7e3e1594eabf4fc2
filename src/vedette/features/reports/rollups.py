"""Series that measure the same thing, taken together: as a total or a mean, now and over time."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.series_index import SeriesIndex
from vedette.core.units import Conversion, Display, conversion, converted
from vedette.formats.parquet import Selection
from vedette.store.view import View

_METER_UNITS = ("Wh", "L", "m³", "gal")
_ADDING_UNITS = ("W", "A", "L/min", "kg", *_METER_UNITS)
_COUNTED = re.compile(r"power|energy|people|persons|occupancy|occupied|visitors|vehicles|spaces")


@dataclass(frozen=True)
class Measure:
    """What some series measure."""

    name: str
    unit: str
    """The unit in which they are shown."""
    count: int

    @property
    def key(self) -> tuple[str, str]:
        return self.name.casefold(), self.unit

    @property
    def prominence(self) -> tuple[int, bool]:
        """Return a sort key that puts the largest groups first."""
        return -self.count, not self.unit

    @property
    def display(self) -> Display:
        return Display(self.unit)

    @property
    def adds_up(self) -> bool:
        """Return whether the series' values can be summed, as power can and temperature can't."""
        return _unit_adds_up(self.unit) if self.unit else _COUNTED.fullmatch(self.name.casefold()) is not None

    @property
    def may_be_meters(self) -> bool:
        return bool(self.unit) and any(conversion(self.unit, unit) for unit in _METER_UNITS)

    def combine(self, sums: Floats, known: Ints) -> Floats:
        """Return the total or the mean of each step, given its sum over the `known` series, or else NaN."""
        return np.where(known, sums / (1 if self.adds_up else np.maximum(known, 1)), np.nan)


@dataclass(frozen=True)
class SeriesGroup:
    measure: Measure
    ids: tuple[int, ...]
    conversions: tuple[Conversion, ...]

    def shown(self, values: Floats) -> Floats:
        """Convert stored values, with a row for each series."""
        scales, offsets = np.array(self.conversions).T
        return converted(values.T, scales, offsets).T


def quantities(index: SeriesIndex, ids: Iterable[int]) -> list[SeriesGroup]:
    """Group series by unit and by the last part of the metric's name. The largest groups come first."""
    found = defaultdict(list)
    spelling: dict[str, str] = {}
    for id_ in ids:
        series = index[id_]
        name = series.metric.removesuffix(".value").rpartition(".")[2]
        found[spelling.setdefault(name.casefold(), name), series.display.unit].append(id_)
    grouped = [
        SeriesGroup(
            Measure(name, unit, len(members)),
            tuple(members),
            tuple(index[id_].display.convert for id_ in members),
        )
        for (name, unit), members in found.items()
    ]
    return sorted(grouped, key=lambda quantity: quantity.measure.prominence)


def step_means(view: View, ids: Iterable[int], start_ns: int, step_ns: int, steps: int) -> Floats:
    """Return each series' mean in each step, a row each. A short pause is bridged; a long one is NaN."""
    wanted = np.array(list(ids), np.int32)
    order, cells = np.argsort(wanted), len(wanted) * steps
    sums, counts = np.zeros(cells), np.zeros(cells)
    for batch in view.read(Selection(wanted, start_ns, start_ns + steps * step_ns - 1)):
        rows = order[np.searchsorted(wanted[order], batch.series)]
        cell = rows * steps + (batch.times_ns - start_ns) // step_ns
        sums += np.bincount(cell, batch.values, cells)
        counts += np.bincount(cell, minlength=cells)
    means = np.divide(sums, counts, out=np.full(cells, np.nan), where=counts > 0).reshape(-1, steps)
    for row in means:
        if len(known := np.flatnonzero(~np.isnan(row))) > 1:
            later = np.arange(known[0], steps)
            latest = known[np.searchsorted(known, later, "right") - 1]
            row[later] = np.where(later - latest <= 2 * np.median(np.diff(known)), row[latest], np.nan)
    return np.asarray(means)


@cache
def _unit_adds_up(unit: str) -> bool:
    return any(conversion(unit, other) is not None for other in _ADDING_UNITS)
