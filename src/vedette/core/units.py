"""The one table of units: how they are spelled, how they convert, and which ones a site shows."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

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

    @property
    def inverse(self) -> "Conversion":
        return Conversion(1 / self.scale, -self.offset / self.scale)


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


class Display(NamedTuple):
    """How stored numbers are shown: in which unit, and how they convert to it."""

    unit: str = ""
    convert: Conversion = SAME

    def level(self, value: float) -> float:
        return self.convert.level(value)

    def levels(self, values: Floats) -> Floats:
        return converted(values, *self.convert)

    @property
    def of_differences(self) -> "Display":
        return Display(self.unit, Conversion(self.convert.scale))

    @property
    def per_hour(self) -> "Display":
        return Display(f"{self.unit} an hour".strip(), Conversion(self.convert.scale))


_POWERS = {"n": -9, "µ": -6, "m": -3, "c": -2, "k": 3, "M": 6, "G": 9, "T": 12}
_GALLON, _CUBIC_FOOT = 3.785411784, 28.316846592


def _prefixed(symbol: str, prefixes: str, size: float = 1.0) -> dict[str, tuple[float, ...]]:
    return {symbol: (size,)} | {prefix + symbol: (size * 10.0 ** _POWERS[prefix],) for prefix in prefixes}


# For each quantity: a unit's symbol and other spellings, and how it converts to a common one.
_QUANTITIES: list[dict[str, tuple[float, ...]]] = [
    {
        "°C C *C degC celsius Cel": (1,),
        "°F F *F degF fahrenheit": (5 / 9, -32 * 5 / 9),
        "K kelvin": (1, -273.15),
    },
    {"% %RH RH %rF %EL percent pct": (1,)},
    {"ppm": (1,), "ppb": (1e-3,), "%vol vol%": (1e4,)},
    {"mg/L": (1,), "µg/L": (1e-3,), "ppm": (1,)},  # in water
    {"µg/m³": (1,), "mg/m³": (1e3,)},
    _prefixed("Pa", "kMm")
    | {"hPa": (100,), "mbar mb": (100,), "bar": (1e5,), "psi": (6894.757293168,)}
    | {"mmHg": (133.322387415,), "inHg": (3386.389,)},
    _prefixed("V", "µmkM") | {"V volt volts": (1,)},
    _prefixed("A", "nµmk") | {"A amp amps": (1,)},
    _prefixed("W", "µmkMG") | {"W watt watts": (1,)},
    _prefixed("Wh", "mkMG") | _prefixed("J", "kMG", 1 / 3600),
    _prefixed("VA", "kM"),
    _prefixed("var", "kM"),
    _prefixed("Ah", "m"),
    _prefixed("Hz", "kMG"),
    _prefixed("Ω", "mkM"),
    _prefixed("N", "mk"),
    _prefixed("m", "µmck") | {"in inch inches": (0.0254,), "ft": (0.3048,), "mi": (1609.344,)},
    {"m/s": (1,), "km/h kph": (1 / 3.6,), "mph mi/h": (0.44704,), "kn kt": (1852 / 3600,)},
    {"L litres liters": (1,), "mL": (1e-3,), "kL": (1e3,), "m³": (1e3,), "gal": (_GALLON,)}
    | {"ft³": (_CUBIC_FOOT,), "CCF": (100 * _CUBIC_FOOT,)},
    {"L/min lpm": (1,), "L/s": (60,), "L/h": (1 / 60,), "m³/h": (1000 / 60,), "gal/min gpm": (_GALLON,)}
    | {"gal/h": (_GALLON / 60,), "ft³/h": (_CUBIC_FOOT / 60,), "ft³/min cfm": (_CUBIC_FOOT,)},
    {"mm/h": (1,), "in/h": (25.4,)},
    {"lx lux": (1,), "klx": (1e3,)},
    _prefixed("g", "nµmk", 1e-3) | {"lb lbs": (0.45359237,)},
    _prefixed("s", "nµm") | {"min": (60,), "h hours": (3600,), "d days": (86400,)},
    _prefixed("S", "µm"),
    {"µS/cm": (1,), "mS/cm": (1e3,)},
    _prefixed("B", "kMGT") | {f"{prefix}iB": (1024**power,) for power, prefix in enumerate("KMGT", 1)},
    *(_prefixed(alone, "") for alone in ("°", "NTU", "pH", "W/m²", "dB", "dBA", "dBFS", "dBm", "rpm")),
]

System = Literal["metric", "US"]
# fmt: off
_COUNTERPARTS: dict[System, dict[str, str]] = {
    "US": {
        "°C": "°F", "mm": "in", "cm": "in", "m": "ft", "km": "mi", "m/s": "mph", "km/h": "mph",
        "mm/h": "in/h", "L": "gal", "m³": "ft³", "L/min": "gal/min", "L/s": "gal/min", "L/h": "gal/h",
        "m³/h": "ft³/h", "hPa": "inHg", "mbar": "inHg", "kPa": "psi", "bar": "psi", "kg": "lb",
    },
    "metric": {
        "°F": "°C", "in": "mm", "ft": "m", "mi": "km", "mph": "km/h", "in/h": "mm/h", "gal": "L",
        "ft³": "m³", "CCF": "m³", "gal/min": "L/min", "gal/h": "L/h", "ft³/h": "m³/h", "ft³/min": "m³/h",
        "inHg": "hPa", "psi": "bar", "lb": "kg",
    },
}
# fmt: on


def symbol_of(spelling: str) -> str:
    """Return the usual spelling of a unit, or "" if it is not known. Case counts only where it must."""
    plain = _plain(spelling)
    return _SYMBOLS.get(plain) or _IN_ANY_CASE.get(plain.lower(), "")


def counterpart(unit: str, system: System) -> str:
    """Return the unit that a system has in the place of this one, or "" if it has no other."""
    return _COUNTERPARTS[system].get(symbol_of(unit), "")


def alternatives(unit: str) -> list[str]:
    """Return the units to which this one converts, itself included."""
    symbol = symbol_of(unit)
    return list(dict.fromkeys(other for units in _UNITS if symbol in units for other in units))


@lru_cache(maxsize=4096)
def conversion(source: str, target: str) -> Conversion | None:
    """Return the conversion, or None if the units measure different things. A missing unit fits any."""
    source, target = (symbol_of(unit) or _plain(unit) for unit in (source, target))
    if source == target or not source or not target:
        return SAME
    for units in _UNITS:
        if source in units and target in units:
            there, back = units[source], units[target]
            return Conversion(there.scale / back.scale, (there.offset - back.offset) / back.scale)
    (amount, _, per), (other_amount, _, other_per) = source.partition("/"), target.partition("/")
    if amount and other_amount and per and _plain(per).lower() == _plain(other_per).lower():
        convert = conversion(amount, other_amount)
        return convert and Conversion(convert.scale)
    return SAME if source.lower() == target.lower() and not symbol_of(source) else None


def _plain(unit: str) -> str:
    """Spell "µg/m³" and "ug/m^3" alike."""
    unit = unicodedata.normalize("NFKC", unit.replace("º", "°")).replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub(r"[\s^]", "", unit)


_UNITS = [
    {names.split()[0]: Conversion(*factors) for names, factors in units.items()} for units in _QUANTITIES
]
_SYMBOLS = {
    _plain(name): names.split()[0] for units in _QUANTITIES for names in units for name in names.split()
}
# The earlier of two wins, so "mw" are milliwatts. A "b" may be a bit or a byte.
_IN_ANY_CASE = {
    plain.lower(): symbol
    for plain, symbol in reversed(_SYMBOLS.items())
    if not re.fullmatch("[kMGT]?B", plain)
}
