"""What the settings and its own names say of each series, in the form that the kernel reads."""

from functools import lru_cache

import numpy as np

from vedette.core.arrays import Row, Structs
from vedette.core.quantities import QUANTITIES
from vedette.core.recognition import unit_of
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.units import Conversion, conversion
from vedette.detect.harm.state import NAMES
from vedette.detect.settings import DetectSettings

CHOICE = np.dtype(
    [
        ("threshold", "f8"),
        ("strictness", "f8"),  # What the sensitivity multiplies a margin by.
        ("scale", "f8"),  # These two bring a value to the unit of its quantity.
        ("offset", "f8"),
        ("quantity", "i2"),
        ("has_unit", "?"),  # Whether a physical margin applies.
        ("is_set", "?"),  # Whether a person chose the quantity.
        ("pinned", "?"),
    ],
    align=True,
)

_THRESHOLD_RANGE, _MARGIN_RANGE = 16.0, 4.0
"""The threshold and a margin at sensitivity 0, divided by those at 1."""
_SATURATION = Conversion(0.09)
"""Fresh water at 20 °C holds about 9 mg/L of oxygen."""
_NEVER_ASSUMED = ("L", "L/h")
"""A meter that names no unit may count litres or a thousand times as much."""


class Choices:
    """Each series' choices. They follow from the settings and the series, so they are not saved."""

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._rows = np.zeros(0, CHOICE)
        self._chosen: list[Series] = []
        self._revision = series.revision

    def first(self, length: int) -> Structs:
        """Return the choices of at least the first `length` series."""
        if self._revision != self._series.revision:  # Discovery may name a unit after the first reading.
            self._revision = self._series.revision
            for id_, (before, series) in enumerate(zip(self._chosen, self._series, strict=False)):
                if series is not before:
                    self._chosen[id_], self._rows[id_] = series, self._choice(series)
        if (known := len(self._chosen)) < length:
            if length > len(self._rows):
                self._rows = np.resize(self._rows, 2 * length)
            self._chosen += map(self._series.__getitem__, range(known, length))
            self._rows[known:length] = list(map(self._choice, self._chosen[known:]))
        return self._rows

    def of(self, series: int) -> Row:
        """Return the choice for one series. Any thread may call this."""
        return np.array(self._choice(self._series[series]), CHOICE)

    def _choice(self, series: Series) -> tuple[float | bool, ...]:
        watch = self._settings.of(series)
        assert watch.sensitivity is not None
        calm = 0.5 - watch.sensitivity
        return (
            _THRESHOLD_RANGE**calm,
            _MARGIN_RANGE**calm,
            *_measured(self._settings.quantity_of(series).name, unit_of(series)),
            watch.quantity is not None,
            bool(watch.pinned),
        )


@lru_cache(maxsize=1024)
def _measured(quantity: str, unit: str) -> tuple[float, float, int, bool]:
    """A physical margin means nothing in a unit that can't be converted, so its own range has to serve."""
    usual = QUANTITIES[quantity].unit
    converted = _SATURATION if quantity == "oxygen" and "%" in unit else conversion(unit, usual)
    has_unit = bool(unit) or usual not in _NEVER_ASSUMED
    return *(converted or Conversion()), NAMES.index(quantity if converted else "unknown"), has_unit
