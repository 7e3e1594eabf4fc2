"""The zone that a file names, in the heading of its times or in the lines above the table."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from vedette.core.times import HOUR, MINUTE, SECOND
from vedette.core.zones import find_zone
from vedette.formats.tables.spelling import plain

HOURS_AHEAD = {
    name: hours
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "PDT MST", -6: "MDT", -5: "CDT EST", -4: "EDT",
        -3: "ADT BRT", 0: "Z UTC GMT WET", 1: "WEST BST CET MEZ WAT", 2: "CEST MESZ EET SAST",
        3: "EEST MSK", 5: "PKT", 7: "WIB ICT", 8: "AWST HKT SGT PHT MYT WITA", 9: "JST KST", 10: "AEST",
        11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_UNCLEAR = ("CST", "IST", "AST", "ACST", "ACDT")
_BY_SUMMER_NAME = {
    "PDT": "America/Los_Angeles", "MDT": "America/Denver", "CDT": "America/Chicago",
    "EDT": "America/New_York", "BST": "Europe/London", "WEST": "Europe/Lisbon", "CEST": "Europe/Berlin",
    "MESZ": "Europe/Berlin", "EEST": "Europe/Helsinki", "AEDT": "Australia/Sydney",
    "NZDT": "Pacific/Auckland",
}  # fmt: skip
_REGIONS = {
    "central europe(an)?|mitteleuropäische|w europe|romance": "Europe/Berlin",
    "eastern european": "Europe/Helsinki", "western european": "Europe/Lisbon",
    "british|uk|gmt(?= standard)": "Europe/London", "aus(tralian)? eastern": "Australia/Sydney",
    "(aus(tralian)? central|cen australia)": "Australia/Adelaide", "australian western": "Australia/Perth",
    "new zealand": "Pacific/Auckland", "india(n)?": "Asia/Kolkata", "china|beijing": "Asia/Shanghai",
    "japan": "Asia/Tokyo", "korean?": "Asia/Seoul", "south africa(n)?": "Africa/Johannesburg",
    "eastern": "America/New_York", "central": "America/Chicago", "mountain": "America/Denver",
    "pacific": "America/Los_Angeles", "alaskan?": "America/Anchorage", "atlantic": "America/Halifax",
    "hawaii(an)?": "Pacific/Honolulu",
}  # fmt: skip
_INITIALS = {"ET": "Eastern", "CT": "Central", "MT": "Mountain", "PT": "Pacific"}
_SEASON = r"(?: (?:(?P<summer>daylight(?: savings?)?|summer|sommer)|(?P<winter>standard|winter|normal)))?"
_UTC = re.compile(r"\b(utc|gmt|ut|tu|z|zulu|universal|greenwich|weltzeit)\b(?! offset)")
_OFFSET = re.compile(
    r"(?:utc|gmt|(?:zone|offset)\W*?|[(\[]) ?([-+]) ?(\d\d?)(?:(?::|[.,](?=30|45))?(\d\d)|[.,](\d+))?"
    r"(?![\d.])(?! ?(?:min|s|d))"
)
_UNSIGNED_OFFSET = re.compile(r"(?i)(utc|gmt)([._]+(0[1-9]|1[0-4])([._]\d\d)?| (0[1-9]|1[0-4])[: ][03]0\W*$)")
"""R and databases respell the heading "GMT-05:00" as "GMT.05.00" or "GMT_05_00"."""
_ABOUT_ZONE = re.compile(
    r"time[ _]?zone|zeitzone|tijdzone|tidszone?|fuseau( horaire)?|zona horaria|fuso (orario|horário)|\btz\b"
    r"|(utc|gmt)[ _]offset|(?P<prose>\ball times\b|\btime(stamp)?s (are|in)\b)",
    re.IGNORECASE,
)
_WINDOWS_ZONE = re.compile(r"\((UTC|GMT)[-+:\d]*\) \w")
"""Windows writes "(UTC+01:00) Amsterdam" in summer too, so the number says too little."""
_LIKE_A_ZONE = re.compile(
    r"[(\[]((?!DST|GPST|START)[A-Z]{2,4}T|[A-Z][\w. ]+ (Standard|Daylight|Summer) Time)[)\]]"
)
_LOCAL = re.compile(r"\b(lo[ck]al\w*|lt|ldt|ortszeit|device|system|auto\w*|default|none)\b")


class UnclearZone(NamedTuple):
    """The file names a zone, but not one that is known, or by a name that several have."""

    name: str


Stated = ZoneInfo | int | UnclearZone | None
"""A number is how many nanoseconds the clock is ahead of UTC all year."""


def stated_zone(heading: str, titles: Sequence[str], local: str | None) -> Stated:
    """Return what a file says about the zone of a column. `local` is the zone of times that name none."""
    texts, unknown = [heading], [found[1] for found in _LIKE_A_ZONE.finditer(heading)]
    for line, below in zip(titles, [*titles[1:], ""], strict=False):
        if not (about := _ABOUT_ZONE.search(line)):
            continue
        cells = zip(re.split(r"[,;\t]", line), re.split(r"[,;\t]", below), strict=False)
        texts += [line, *(cell for label, cell in cells if re.fullmatch(r"(?i)\W*time.?zone\W*", label))]
        value = re.match(r'"?\s*[:=][\s,;"]*([^\s,;"][^,;\t"]*)', line[about.end() :])
        if value and not about["prose"]:
            unknown.append(value[1].strip())
    zone = next((zone for text in texts if (zone := _zone_in(text, local)) is not None), None)
    if zone is None:
        return next((UnclearZone(name) for name in unknown if not _LOCAL.search(plain(name))), None)
    return None if zone == 0 and "local" in heading.lower() else zone


def _zone_in(text: str, local: str | None) -> Stated:
    text = text.replace("\u2212", "-").replace("\u2013", "-")
    text = re.sub(r"[(\[]([ECMP]T)[)\]]", lambda found: f" {_INITIALS[found[1]]} Time", text)
    if zone := _by_database_name(text):
        return zone
    if _WINDOWS_ZONE.search(text):
        return _by_region(plain(text), local) or _by_city(text)
    if offset := _OFFSET.search(text.lower()):
        sign, hours, minutes, fraction = offset.groups("0")
        ahead_ns = round((int(hours) + float(f".{fraction}")) * HOUR) + int(minutes) * MINUTE
        return -ahead_ns if sign == "-" else ahead_ns
    if unsigned := _UNSIGNED_OFFSET.search(text):
        return UnclearZone(unsigned[0].strip())
    words = plain(text)
    for zone_or_offset in _by_region(words, local), _by_abbreviation(text, local):
        if zone_or_offset is not None:
            return zone_or_offset
    if re.search(r"\b(lst|local standard)\b", words) and not re.search(r"\b(ldt|daylight)\b", words):
        return min(_offsets_ns(find_zone(local)))
    return 0 if _UTC.search(words) else _by_city(text)


@cache
def _database() -> dict[str, str]:
    """Return the names of the zone database, by their spelling in lower case and with spaces."""
    return {name.lower().replace("_", " "): name for name in sorted(available_timezones()) if "/" in name}


def _by_database_name(text: str) -> ZoneInfo | None:
    if not re.search(r"(?i)(?<!date)(?<!datum)(?<=[a-z]{2})/[a-z]{3}", text):
        return None
    spelled = text.lower().replace("_", " ")
    found = [name for name in _database() if name in spelled]
    return find_zone(_database()[max(found, key=len)]) if found else None


def _by_city(text: str) -> ZoneInfo | None:
    """A city counts in brackets or after a label, since a column may also be named after a place."""
    if len(parts := re.split(r"[(\[:]", text, maxsplit=1)) < 2:
        return None
    named = {plain(part).removesuffix(" time") for part in re.split(r"[,;()\[\]]", parts[1])}
    cities = (zone for name, zone in _database().items() if name.rpartition("/")[2] in named)
    return next((find_zone(zone) for zone in cities if not zone.startswith(("Australia/", "Brazil/"))), None)


def _by_region(words: str, local: str | None) -> ZoneInfo | int | None:
    """Read a name such as "Eastern Daylight Time". Without a season, it follows summer time."""
    for region, name in _REGIONS.items():
        if found := re.search(rf"\b(?:{region}){_SEASON} ?(?:time|zeit)\b", words):
            zone = find_zone(name)
            if found["summer"]:
                return max(_offsets_ns(zone))
            if found["winter"] and min(_offsets_ns(zone)) == min(_offsets_ns(here := find_zone(local))):
                return zone if found[0].startswith("gmt") else here  # Windows writes it all year.
            return min(_offsets_ns(zone)) if found["winter"] else zone
    return None


def _by_abbreviation(text: str, local: str | None) -> Stated:
    """In small letters, only the last word of a name such as "time_edt" is one."""
    words = re.findall(r"(?<![A-Za-z])[A-Z]{3,4}(?![A-Za-z])", text)
    words += [word.upper() for word in re.findall(r"(?:time|stamp|date) ([a-z]{3,4})$", plain(text))]
    names = [word for word in dict.fromkeys(words) if word in HOURS_AHEAD or word in _UNCLEAR]
    if not names:
        return None
    if len(names) > 1 and (summer := next((name for name in names if name in _BY_SUMMER_NAME), None)):
        return find_zone(_BY_SUMMER_NAME[summer])  # Such as "CET/CEST".
    if names[0] in _UNCLEAR:
        return UnclearZone(names[0])
    return _local_zone_called(names[0], local) or HOURS_AHEAD[names[0]] * HOUR


def _local_zone_called(name: str, local: str | None) -> ZoneInfo | None:
    """Return the local zone if this is the name of its winter time, which many loggers write all year."""
    if name in ("UTC", "GMT") or name in _BY_SUMMER_NAME:
        return None
    zone = find_zone(local)
    return zone if name.replace("MEZ", "CET") in {day.tzname() for day in _both_seasons(zone)} else None


def _both_seasons(zone: ZoneInfo) -> list[datetime]:
    return [datetime(2026, month, 15, tzinfo=zone) for month in (1, 7)]


def _offsets_ns(zone: ZoneInfo) -> list[int]:
    return [
        round(day.replace(tzinfo=UTC).timestamp() - day.timestamp()) * SECOND for day in _both_seasons(zone)
    ]
