"""The units that the names of columns give."""

import re
from collections.abc import Sequence

from vedette.core.unit_names import unit_in
from vedette.formats.tables.spelling import UNIT

_WIDE_SIGNS = {"℃": "°C", "℉": "°F", "\uff08": "(", "\uff09": ")", "\uff05": "%"}
_STATED = re.compile(
    rf"\[([^\[\]]{{1,16}})\]$|\(({UNIT.pattern})\)$|(?:, | in |[ _](?=[°%]))({UNIT.pattern})$"
)
_LAST_WORD = re.compile(rf"(?<=\w)[ _]+(?=\S+$)({UNIT.pattern})$")
_ALSO_WORDS = re.compile(r"(?i:.|min|in|ph|rh|us|sec|seconds|minutes|hours|days)|[MG][AgmsLS]|[^m]-?[123]")
_PRESSURE = re.compile(r"pres|druc?k", re.IGNORECASE)
"""Without such a word, a bar is as likely the place where a fridge stands."""
_KILOWATT_HOURS = re.compile(r"(?<![a-z])k ?w ?h\b", re.IGNORECASE)
_REMARK = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")


def units_in(names: Sequence[str]) -> list[str]:
    """Return the unit in each name of a header. Beside "Power (B)", the A of "Power (A)" is a phase."""
    remarks = [_REMARK.fullmatch(name) for name in names]
    phased = {remark[1] for remark in remarks if remark and remark[2] == "B"}
    phased &= {remark[1] for remark in remarks if remark and remark[2] == "A"}
    return [
        _unit_in(remark[1] if remark and remark[1] in phased and remark[2] in "ABCN" else name)
        or unit_in(name, names.__contains__)
        for name, remark in zip(names, remarks, strict=True)
    ]


def _unit_in(name: str) -> str:
    """Return the unit in a name such as "Temp (°C)", "CO2 ppm" or "Humidity, % (serial 17)"."""
    name = _KILOWATT_HOURS.sub("kWh", name.translate(str.maketrans(_WIDE_SIGNS)))
    remark = _REMARK.fullmatch(name[:200])
    before = _unit_in(remark[1]) if remark else ""
    if remark and before and re.fullmatch(r"[ABC]|L?\d+", remark[2]):
        return before
    if stated := _STATED.search(name):
        return stated[stated.lastindex or 0].strip()
    word = _LAST_WORD.search(name)
    if word and not _ALSO_WORDS.fullmatch(word[1]) and (word[1] != "bar" or _PRESSURE.search(name)):
        return {"celsius": "°C", "fahrenheit": "°F"}.get(word[1].lower(), word[1])
    return before
