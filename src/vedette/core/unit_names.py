"""Reads a unit from a name such as `tempf` or "CO2 ppm". A wrong unit is worse than none."""

import re
from collections.abc import Callable
from functools import lru_cache

from vedette.core.units import symbol_of

_DEGREES = re.compile(r"(?:[°º] ?[CF]|[℃℉])(?![A-Za-z])(?! ?(?:/|per\b))")
_SET_OFF = re.compile(r"(?:[(\[] ?([^()\[\]]+?) ?[)\]]|(?:, | in )(\S+)|[ _]([^ _(\[]*[%/³][^ _]*))$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LONE_LETTER = re.compile(r"(.*[\W_\d]|.*[a-z](?=[A-Z]))([CFVWcfvw])([)\]]?)")
_IN_NO_UNIT = re.compile(
    r"\b(?:raw|adc|price|cost|tariff|eur|usd|gbp|per|pro|count|is|units?)\b"
    r"|\b(?:probe|sensor|zone|phase|channel|ch|line|block) \w$"
)
_DIFFERENCE = re.compile(
    r"\b(?:diff\w*|delta\w*|dt|deviation|error|spread|disagreement|superheat|subcool\w*"
    r"|rise|offset|hysteresis|calibration)\b"
)

_TEMPERATURE = r"(?:\w*temp(?:eratur[ea]?)?|dew ?(?:point|pt)|wind ?chill|heat ?index|set ?point)"
_SHORT = {
    rf"{_TEMPERATURE}\b": {"c": "°C", "f": "°F"},
    r"power|leistung": {"k w": "kW", "kw": "kW", "m w": "", "w": "W"},
    r"energ": {"m wh": "", "wh": "Wh"},
    r"volt|bat": {"k v": "kV", "m v": "mV", "mv": "mV", "v": "V"},
    r"current": {"ma": "mA"},
    r"pres|druck": {"m pa": "", "m bar": "mbar", "pa": "Pa", "bar": "bar"},
    r"rain|precip|snow|depth|level|distance|height": {"mm": "mm", "cm": "cm", "ft": "ft"},
    r"weight|mass": {"kg": "kg", "lb": "lb", "lbs": "lb"},
    r"flow": {"lpm": "L/min", "gpm": "gal/min"},
    r"wind|speed|gust": {"m s": "m/s", "km h": "km/h", "mi h": "mph"},
}
"""Endings that may be a place, a phase or a word, and are units only after the name of their quantity."""
_PLAIN = {
    "°C": rf"celsius|deg(?:rees?)? ?c|{_TEMPERATURE}c",
    "°F": rf"fahrenheit|deg(?:rees?)? ?f|{_TEMPERATURE}(?:in)?f",
    "K": "kelvin",
    "%": "percent|pct",
    "ppm": "ppm",
    "ppb": "ppb",
    "mg/L": "mg ?l",
    "hPa": "h ?pa",
    "kPa": "k ?pa",
    "mbar": "mbar",
    "psi": "psi",
    "inHg": "in ?hg|barom(?:rel|abs)?in",
    "mmHg": "mm ?hg",
    "kWh": "k ?wh",
    "kW": "kw",
    "W": "watts?",
    "V": "volts",
    "A": "amps",
    "lx": "lux",
    "dBm": "d ?bm",
    "rpm": "rpm",
    "mph": r"(?:wind\w*)?mph",
    "km/h": "kmh|kph",
    "in": "(?:hourly|daily|weekly|monthly|yearly|event|total)rainin|inches",
}
"""Endings that mean nothing else."""
_PLAIN_ENDING = re.compile(rf"\b(?:{'|'.join(f'({ending})' for ending in _PLAIN.values())})$")
_SHORT_ENDINGS = tuple(f" {ending}" for endings in _SHORT.values() for ending in endings)
_MILLI = re.compile(r"(?<![A-Za-z])m[VA]")


def unit_in(name: str, is_beside: Callable[[str], bool] = lambda _: False) -> str:
    """Return the unit that a name gives, or "". If `temp_b` is beside it, `temp_c` is just the third."""
    unit = unit_named(name)
    if unit and (lettered := _LONE_LETTER.fullmatch(name)):
        start, letter, end = lettered.groups()
        if is_beside(f"{start}{chr(ord(letter) - 1)}{end}"):
            return ""
    return unit


@lru_cache(maxsize=4096)
def without_unit(name: str) -> str:
    """Return what `tempf`, `temp_c` and "Temp (°F)" have in common."""
    name = _DEGREES.sub("", name.removesuffix(".value"))
    stem = re.sub(rf"\b({_TEMPERATURE})[cf]$", r"\1", _in_words(name))
    words = stem.split()
    for kept in range(max(1, len(words) - 2), len(words)):
        if symbol_of("".join(words[kept:])):
            stem = " ".join(words[:kept])
            break
    return " ".join([stem, *re.findall(r"\d+", name)])


def names_a_difference(name: str) -> bool:
    """Return whether the name is that of a difference, of which 0 °C are not 32 °F."""
    return _DIFFERENCE.search(_in_words(name)) is not None


@lru_cache(maxsize=4096)
def unit_named(name: str) -> str:
    """Return the unit that a name gives, taken by itself."""
    name = name.removesuffix(".value").strip()
    if len(degrees := {symbol_of(found) for found in _DEGREES.findall(name)}) == 1:
        return degrees.pop()
    unit = _unit_at_end(name)
    return "" if unit and _IN_NO_UNIT.search(_in_words(name)) else unit


def _unit_at_end(name: str) -> str:
    if set_off := _SET_OFF.search(name):
        spelling = set_off[set_off.lastindex or 0]
        if not (unit := symbol_of(spelling)) or not spelling.isalpha():
            return unit
        if len(spelling) > 1 and unit not in ("min", "in", "bar", "pH") and not spelling.isupper():
            return unit
    if name[-1:].isdigit() or "/" in name[-6:]:
        return ""
    words = _in_words(name)
    if plain := _PLAIN_ENDING.search(words):
        return list(_PLAIN)[(plain.lastindex or 1) - 1]
    if words.endswith(_SHORT_ENDINGS):
        for quantity, endings in _SHORT.items():
            for ending, unit in endings.items():
                if re.search(rf"(?:{quantity}).* {ending}$", words):
                    return unit
    return ""


def _in_words(name: str) -> str:
    return " ".join(_WORD.findall(_MILLI.sub(lambda milli: milli[0].lower(), name))).lower()
