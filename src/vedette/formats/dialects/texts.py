"""What a value that came as text stands for."""

import re
from collections.abc import Mapping
from typing import Any

from vedette.core.errors import InputError
from vedette.core.units import conversion, symbol_of

SWITCHES = {"on": 1.0, "off": 0.0, "true": 1.0, "false": 0.0}

_ALSO_LABELS = frozenset("BNJd")
"""After a number, these more often name a flat or a model than a unit."""

_NUMBER = re.compile(r"([-+]?) *(\d+(?:[.,' ]\d+)*[.]?|[.,]\d+)([eE][-+]?\d{1,3})? *(\D.{0,11})?", re.ASCII)
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"-?\d+(\.\d+)? ")
_UNIT_KEYS = frozenset(("unit", "Unit", "units", "uom", "unit_of_measurement"))
_LONG_DIGITS = re.compile(r"0\d{9,}|\d{15,}")
_SPELLINGS = str.maketrans({"\u2212": "-", "\u2013": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"})

is_failure = re.compile(r"[-+]?(nan(\(\w*\))?|inf(inity)?|ovf|1\.#\w+)( ?\S{1,3})?(?<!info)").fullmatch
"""How printf and Arduino's print spell what is not a number, in lower case."""
is_placeholder = re.compile(r"[-?_.* ]*|null|none|nil|undefined|unknown|unavailable|n/?a|no ?data").fullmatch
is_moment = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|(\d+T)?\d\d?:\d\d(:\d\d|$)").match
is_number_list = re.compile(r"[-+]?[\d.]++([,;\s]++[-+]?[\d.]++)++").fullmatch


def by_name(names_by_unit: dict[str, str]) -> dict[str, str]:
    return {name: unit for unit, names in names_by_unit.items() for name in names.split()}


def with_unit(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Write the unit of `{"value": 4.2, "unit": "kW"}` after its number, where it is read as any other."""
    if _UNIT_KEYS.isdisjoint(values):
        return values
    unit = next(values[key] for key in values if key in _UNIT_KEYS)
    if not (isinstance(unit, str) and symbol_of(unit)):
        return values
    meant = ("value", "temp", "temperature") if conversion(unit, "°C") else ("value",)
    texts = {key: f"{value} {unit}" for key, value in values.items() if key.lower() in meant}
    return {**values, **{key: text for key, text in texts.items() if _PLAIN.match(text) and number_in(text)}}


def number_in(text: str, near: float | None = None) -> tuple[float, str] | None:
    """Return the number and unit of, say, "-1 013,2 hPa". `near` settles if 1,013 is about 1 or 1000."""
    found = _NUMBER.fullmatch(text if text.isascii() else text.translate(_SPELLINGS))
    if not found or _LONG_DIGITS.fullmatch(text):
        return None
    sign, digits, exponent, spelling = found.groups("")
    unit = symbol_of(spelling) if spelling else ""
    if (spelling and not unit) or unit in _ALSO_LABELS:
        return None
    meanings = set()
    if digits.replace(",", ".").replace(".", "", 1).isdigit():
        meanings.add(float(sign + digits.replace(",", ".") + exponent))
    if not (meanings and "." in digits) and (grouped := _GROUPED.fullmatch(digits)):
        meanings.add(float(f"{sign}{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}{exponent}"))
    if len(meanings) < 2:
        return (meanings.pop(), unit) if meanings else None
    if not near:
        raise InputError("its comma may mark decimals or thousands")
    small, large = sorted(meanings, key=abs)
    return small if near * near < small * large else large, unit
