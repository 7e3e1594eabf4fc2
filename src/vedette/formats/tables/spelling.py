"""What one cell or one name says, taken by itself."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal["empty", "number", "date", "clock", "text"]

MISSING = re.compile(
    r"|-+|\?+|\.|[\u2013\u2014]|#.*[!?]|#?n[/.]?[av]\.?|[-+]?(nan|inf|infinity)|nat|null|none|nil|<na>|\\n"
    r"|missing|unknown|unavailable|undefined|no data",
    re.IGNORECASE,
)

SUMMARY = re.compile(
    r"(grand )?(total[es]?|sum(me)?|gesamt|average|avg|mean|mittelwert|min(imum)?|max(imum)?|count):?",
    re.IGNORECASE,
)

_ON = "on true yes open opened wahr vrai verdadero ja oui ein an offen"
_OFF = "off false no closed close falsch faux falso nein non aus zu geschlossen"
SWITCH = dict.fromkeys(_ON.split(), 1.0) | dict.fromkeys(_OFF.split(), 0.0)

_SYMBOL = (
    r"(?:[°º]\s?[CF]?|%\s?(?i:rh|rf)?|‰|RH|[CFK]|dB[Am]?|[KMGT]iB|min|h|d|t|in|ft|gal|(?:mm|in)Hg"
    r"|(?i:deg(?:rees?)?[ _]?[CF]?|celsius|fahrenheit|percent|pct|pp[mb]|psi[ag]?|rpm|lux|ph|ntu"
    r"|volts?|amps?|watts?|[mk]ph|[gl]pm|cfm|sec|seconds|minutes|hours|days|bytes)"
    r"|[nuµμmchdkMG]?(?:Wh?|VAr?|V|Ah?|Pa|bar|Hz|g|m|s|[lL]|J|Nm?|S|B|Ω|mol|lx|Bq|pCi))(?:\^?-?[123²³])?"
)
UNIT = re.compile(rf"{_SYMBOL}(?:[/.·* ]{_SYMBOL})*")

# These three are also run by DuckDB. In "1,234" the comma may mark decimals or thousands; in "1,23" it can't.
DOUBTFUL = r"^[^\d.,]?[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,eE][^\d]*)?$"
COMMA_DECIMAL = r"^[^\d.,]?(?:[\d.' \xa0]*,\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:\.\d{3}){2,})[^\d.,]*$"
POINT_DECIMAL = r"^[^\d.,]?(?:[\d,' \xa0]*\.\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:,\d{3}){2,})[^\d.,]*$"

_NUMBERS = {
    mark: re.compile(
        rf"(?P<sign>[-+(]?)(?=[{mark}]?\d)(?P<whole>[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?(?P<after>[-)]?) ?(?P<unit>{UNIT.pattern})?"
    )
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")

_HALF_DAYS = (
    "a p, A P, dop. odp., vorm. nachm., de. du., ap. ip., fm em, f.m. e.m., ÖÖ ÖS, SA CH, "
    "π.μ. μ.μ., πμ μμ, ص م, 午前 午後, 上午 下午, 오전 오후"
)
HALVES = {
    word: half
    for pair in _HALF_DAYS.split(",")
    for word, half in zip(pair.split(), ("AM", "PM"), strict=True)
}
"""What programs in other languages write for AM and PM."""
_HALF = rf"[AaPp](?:[Mm]|\.\s?[Mm]\.)|{'|'.join(map(re.escape, HALVES))}"
_CLOCK = (
    rf"(?:(?P<early_half>{_HALF})\s*)?"
    r"(?P<hour>\d{1,2})[:.h-](?P<minute>\d\d)(?:[:.-](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    rf"(?:\s*(?P<half>{_HALF})| Uhr| uur)?"
)
_ZONE = r"(?:\s*(?:(?:UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)(?: UTC)?|(?P<zone>Z|[A-Z]{3,4})))?"
_WEEKDAY = r"(?:(?P<weekday>(?i:mon|tue|wed|thu|fri|sat|sun)[a-zA-Z]*),?\s+)?"
_MONTH_STEMS = (
    "jan jän ene gen, feb fév, mar mär mrz maa mrt, apr avr abr, may mai mei mag maj, jun juin giu, "
    "jul juil lug, aug aoû ago, sep set, oct okt ott out, nov, dec dez déc dic"
)
MONTHS = {stem: month for month, stems in enumerate(_MONTH_STEMS.split(","), 1) for stem in stems.split()}
"""How the months begin in English and its neighbours."""
_MONTH = rf"(?P<month>(?i:{'|'.join(MONTHS)})[^\W\d]*)"
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_THEN_CLOCK = rf"(?:(?:[T_]|,?\s+(?:at |[-@] )?){_CLOCK}{_ZONE})?"
THREE_NUMBERS = r"(?P<first>\d{1,2})[-/.] ?(?P<middle>\d{1,2})[-/.] ?(?P<last>\d{4}|\d\d)"
_DAYS = (
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d{{1,2}})(?:[-/.月] ?{_DAY}[.日]?)",
    rf"{_WEEKDAY}{THREE_NUMBERS}",
    rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH}[.,]?[- /]?{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}\.?[- /]+{_DAY},?[- /]{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
)
_DATES = [
    re.compile(pattern)
    for pattern in (
        *(day + _THEN_CLOCK for day in _DAYS),
        rf"{_WEEKDAY}{_MONTH} +{_DAY} {_CLOCK}{_ZONE} {_YEAR}",
        *(rf"(?=\d+:){_CLOCK}{_ZONE},?\s+(?:on |- )?{day}" for day in _DAYS),
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])",
        r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)"
        r"(?:[T_ -]?(?P<hour>[0-2]\d)"
        r"(?::?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d)(?:\.(?P<fraction>\d+))?)?)?"
        rf"{_ZONE})?",
    )
]
_CLOCK_ALONE = re.compile(rf"(?=\D*\d+:|\d+\.\d\d\.\d\d$|\d\dh){_CLOCK}{_ZONE}")
AFTER_START = re.compile(
    r"\s(?:to|until|till|bis|tot|t/m|à|au?|al|[-/~\u2013\u2014])\s|[-/~\u2013\u2014]| \(|\["
)
"""What follows a time in its cell: the word before the end of a period, or the bracket of a zone's name."""
_TIME_NAME = re.compile(
    r"\b(\w*time|\w*stamp|date\w*|ts|t|when|epoch|unix\w*|utc|millis|elapsed|seconds"
    r"|last changed|last updated|\w+ed at|zeit\w*|uhrzeit|datum|fecha|hora|heure"
    r"|horodat\w+|tijd|tid|czas|时间|日期|日時|(yy)?yymmdd\w*)\b"
)
HOUR_ENDING = r"hour ending|he"
HOUR = rf"{HOUR_ENDING}|hour( (beginning|of day))?|hr|hh|stunde|uur|godzina|hora|ora|heure|timme|tunti|hodina"
PERIOD = (
    r"((settlement|trading) )?(period[eo]?|período|interval+o?|slot)( (no|number))?|half hour|viertelstunde"
    r"|i?sp|ptu|mtu"
)
"""Names, as `plain` gives them, for the numbers of a day's hours and of its other periods."""
SERIAL_DAY = re.compile(r"[345]\d{4}([.,]0+)?")
"""A whole day as a spreadsheet counts it, from 1982 to 2064."""
DATE_PARTS = (
    r"year|yr|yy(yy)?|jahr|jaar|année|año|anno|ano|år|vuosi|rok|год|年",
    r"month|mo|mm|monat|maand|mois|mes|mese|mês|månad|måned|kuukausi|kk|miesiąc|месяц|月",
    r"day|dy|dd|tag|dag|jour|día|dia|giorno|päivä|pv|dzień|день|日",
)


class Number(NamedTuple):
    value: float
    unit: str


def read_number(cell: str, decimal: str = ".") -> Number | None:
    """Read any usual spelling of a number. `decimal` only settles those that can be read in two ways."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    match = _NUMBERS[decimal].fullmatch(cell) or _NUMBERS["." if decimal == "," else ","].fullmatch(cell)
    if not match or (signs := match["sign"] + match["after"]) not in ("", "+", "-", "()"):
        return None
    whole = re.sub(r"\D", "", match["whole"])
    value = float(f"0{whole}.{match['fraction'] or 0}{match['power'] or ''}")
    return Number(-value if signs in ("-", "()") else value, match["unit"] or "")


def match_date(cell: str) -> re.Match[str] | None:
    """Return the parts of a date, with or without a time of day, as named groups.

    For a period they are those of its start, which is then the `string` of the match.
    """
    return _whole_date(cell) or _start(cell, _whole_date)


def _whole_date(cell: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(cell) for pattern in _DATES)), None)


def _start(cell: str, read: Callable[[str], re.Match[str] | None]) -> re.Match[str] | None:
    """Return the time at the start of a cell, unless what follows it could change its meaning."""

    def is_zoned(time: re.Match[str]) -> bool:
        return any(map(time.groupdict().get, ("offset", "zone")))

    for mark in AFTER_START.finditer(cell if len(cell) < 120 else ""):
        if not (start := read(cell[: mark.start()])):
            continue
        rest = cell[mark.end() :]
        if mark[0] in (" (", "["):
            if is_zoned(start) and rest.endswith((")", "]")):
                return start
        elif end := _whole_date(rest) or _CLOCK_ALONE.fullmatch(rest):
            lacks_half = end.groupdict().get("half") and not start.groupdict().get("half")
            if is_zoned(start) >= is_zoned(end) and not lacks_half:
                return start
    return None


@lru_cache(1024)
def kind_of(cell: str) -> Kind:
    if MISSING.fullmatch(cell):
        return "empty"
    if read_number(cell):
        return "number"
    if _CLOCK_ALONE.fullmatch(cell) and (":" in cell or "h" in cell or cell.endswith(".00")):
        return "clock"
    if match_date(cell):
        return "date"
    return "clock" if ":" in cell and _start(cell, _CLOCK_ALONE.fullmatch) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) not in ("text", "empty")


def plain(name: str) -> str:
    """Return a column's name as lower-case words: "deviceId" and "DEVICE_ID" both give "device id"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.search(plain(name)))
