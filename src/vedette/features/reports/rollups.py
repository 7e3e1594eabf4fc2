"""Series that measure the same thing, taken together: as a total or a mean, now and over time."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from vedette.core.arrays import Floats
from vedette.core.series_index import SeriesIndex
from vedette.core.units import Conversion, Display, conversion, converted
from vedette.formats.parquet import Selection
from vedette.store.view import View

_METER_UNITS = ("Wh", "L", "m³", "gal")
_ADDING_UNITS = ("W", "A", "L/min", "kg", *_METER_UNITS)
_COUNTED = re.compile(r"power|energy|people|persons|occupancy|occupied|visitors|vehicles|spaces")


@dataclass(frozen=True)
class SeriesGroup:
    name: str
    unit: str
    """The unit in which they are shown. The methods take values in that, which `shown` gives."""
    ids: tuple[int, ...]
    conversions: tuple[Conversion, ...]

    @property
    def display(self) -> Display:
        return Display(self.unit)

    def shown(self, values: Floats) -> Floats:
        """Convert stored values, with a row for each series."""
        scales, offsets = np.array(self.conversions).T
        return converted(values.T, scales, offsets).T

    @property
    def adds_up(self) -> bool:
        """Return whether the series' values can be summed, as power can and temperature can't."""
        return _unit_adds_up(self.unit) if self.unit else _COUNTED.fullmatch(self.name.casefold()) is not None

    def combine(self, values: Floats) -> Floats:
        """Sum or average along the first axis, leaving out NaN. Where all are NaN, so is the result."""
        known = np.count_nonzero(~np.isnan(values), axis=0)
        total = np.nansum(values, axis=0) / (1 if self.adds_up else np.maximum(known, 1))
        return np.where(known, total, np.nan)

    def counted(self, values: Floats) -> float | None:
        """Return how much the series rose together, if they are energy or volume meters that never fall."""
        if not self.unit or not any(conversion(self.unit, unit) for unit in _METER_UNITS):
            return None
        rises = np.concatenate([np.diff(row[~np.isnan(row)]) for row in values])
        return float(rises.sum()) if len(rises) and rises.min() >= 0 else None


def quantities(index: SeriesIndex, ids: Iterable[int]) -> list[SeriesGroup]:
    """Group series by unit and by the last part of the metric's name. The largest groups come first."""
    found = defaultdict(list)
    spelling: dict[str, str] = {}
    for id_ in ids:
        series = index[id_]
        name = series.metric.removesuffix(".value").rpartition(".")[2]
        found[spelling.setdefault(name.casefold(), name), series.display.unit].append(id_)
    grouped = [
        SeriesGroup(name, unit, tuple(members), tuple(index[id_].display.convert for id_ in members))
        for (name, unit), members in found.items()
    ]
    return sorted(grouped, key=lambda quantity: (-len(quantity.ids), not quantity.unit))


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
