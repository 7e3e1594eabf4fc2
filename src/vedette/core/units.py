"""Converts between the units in which sensors report the same quantity."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Floats


class Conversion(NamedTuple):
    """A level converts as `level * scale + offset`, and a difference between two by the scale alone."""

    scale: float = 1.0
    offset: float = 0.0

    def level(self, value: float) -> float:
        # Rounded, so that a reading of exactly 41 °F is not a hair above a limit of 5 °C.
        return value if self == (1, 0) else float(f"{value * self.scale + self.offset:.12g}")

    def difference(self, value: float) -> float:
        return Conversion(self.scale).level(value)

    def then(self, other: "Conversion") -> "Conversion":
        return Conversion(self.scale * other.scale, self.offset * other.scale + other.offset)


SAME = Conversion()
_DIGITS = 12


def converted(values: Floats, scale: Floats | float, offset: Floats | float) -> Floats:
    """Convert levels as `Conversion.level` does, with one scale and offset for all or one for each."""
    changes = np.not_equal(scale, 1) | np.not_equal(offset, 0)
    if not changes.any():
        return values
    with np.errstate(all="ignore"):
        exact = values * scale + offset
        shift = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.maximum(abs(exact), np.abs(offset)))))
        rounded = np.round(exact * shift) / shift
    return np.where(changes & np.isfinite(rounded), rounded, exact)


# For each quantity: the spellings of a unit, and how it converts to the first one.
_QUANTITIES: list[dict[str, tuple[float, ...]]] = [
    {
        "°C C degC celsius Cel": (1,),
        "°F F degF fahrenheit": (5 / 9, -32 * 5 / 9),
        "K kelvin": (1, -273.15),
    },
    {"% %RH RH %rF percent": (1,)},
    {"ppm": (1,), "ppb": (1e-3,), "%vol vol%": (1e4,)},
    {"mg/L": (1,), "ug/L": (1e-3,), "ppm": (1,)},  # in water
    {"ug/m3": (1,), "mg/m3": (1e3,)},
    {
        "Pa": (1,),
        "hPa mbar": (100,),
        "kPa": (1e3,),
        "bar": (1e5,),
        "psi": (6894.757293168,),
        "mmHg": (133.322387415,),
        "inHg": (3386.389,),
    },
    {"V": (1,), "mV": (1e-3,), "kV": (1e3,)},
    {"A": (1,), "mA": (1e-3,)},
    {"W": (1,), "kW": (1e3,)},
    {"Wh": (1,), "kWh": (1e3,)},
    {"m": (1,), "cm": (0.01,), "mm": (1e-3,), "in": (0.0254,), "ft": (0.3048,)},
    {"m/s": (1,), "km/h": (1 / 3.6,), "mph": (0.44704,), "kn kt": (1852 / 3600,)},
    {"L litres liters": (1,), "m3": (1e3,), "gal": (3.785411784,), "ft3": (28.316846592,)},
    {"lx lux": (1,)},
    {"L/min": (1,), "L/s": (60,), "L/h": (1 / 60,), "m3/h": (1000 / 60,)},
    {"kg": (1,), "g": (1e-3,), "lb": (0.45359237,)},
]


def conversion(source: str, target: str) -> Conversion | None:
    """Return the conversion, or None if the units measure different things. A missing unit fits any."""
    source, target = _plain(source), _plain(target)
    if source == target or not source or not target:
        return Conversion()
    for units in _UNITS:
        if source in units and target in units:
            there, back = units[source], units[target]
            return Conversion(there.scale / back.scale, (there.offset - back.offset) / back.scale)
    return None


def _plain(unit: str) -> str:
    """Spell "µg/m³" and "ug/m^3" alike. Case is ignored, except where it tells milli from mega."""
    unit = unicodedata.normalize("NFKC", unit.replace("º", "°")).replace("\N{GREEK SMALL LETTER MU}", "u")
    unit = re.sub(r"[\s^]", "", unit)
    return unit if re.fullmatch("M[VAW]h?", unit) else unit.lower()


_UNITS = [
    {_plain(name): Conversion(*factors) for names, factors in units.items() for name in names.split()}
    for units in _QUANTITIES
]
