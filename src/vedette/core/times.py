"""Instants and durations. Inside Vedette both are whole nanoseconds, and instants count from 1970 in UTC."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from vedette.core.errors import InputError

MICROSECOND = 1_000
SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

EARLIEST = -(2**63) + 1
LATEST = 2**63 - 1
# A clock that was never set says 1970 or 2000.
FIRST_BELIEVED = 978_307_200 * SECOND  # 2001-01-01

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"ms": SECOND // 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_UNITS |= {"millisecond": SECOND // 1000, "second": SECOND, "sec": SECOND, "minute": MINUTE, "min": MINUTE}
_UNITS |= {"hour": HOUR, "hr": HOUR, "day": DAY, "week": WEEK}
# A single letter is lower case, since "6M" may well mean months.
_UNIT = rf"(?:((?ai:{'|'.join(name for name in _UNITS if name != 'ms' and name[1:])}))[sS]?|(ms|[smhdw]))"
_PART = rf"((?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+)(?:\.\d+)?)\s*{_UNIT}(?:,? and |, )?\s*"


def parse_duration(text: str) -> int:
    """Read a duration such as "90s", "1h30m" or "10 minutes"."""
    if not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise InputError(f'"{text}" is not a duration. Write it like 90s, 10 minutes, 4h or 30 days.')
    parts = [
        float(amount.replace(",", "")) * _UNITS[letter or word.lower()]
        for amount, word, letter in re.findall(_PART, text)
    ]
    if sum(parts) > LATEST:
        raise InputError(f'"{text[:40]}" is centuries too long.')
    return sum(map(round, parts))


def parse_time(given: str | float, zone: tzinfo) -> int:
    """Read Unix seconds or ISO 8601. A time that names no zone is in `zone`."""
    try:
        try:
            whole, fraction = divmod(float(given), 1)
        except ValueError:
            moment = datetime.fromisoformat(str(given).strip())
            return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=zone))
        # A float of seconds holds about a microsecond; digits past that are noise.
        return int(whole) * SECOND + round(fraction * 1e6) * MICROSECOND
    except (ValueError, OverflowError) as error:
        raise InputError(
            f'"{given}" is not a time. Give Unix seconds, or ISO 8601 like 2026-03-10T12:00:00Z.'
        ) from error


def parse_bound(given: str | float | None, zone: tzinfo, otherwise: int) -> int:
    """Parse one end of a period, or return `otherwise` if it is left open."""
    return otherwise if given is None or given == "" else min(max(parse_time(given, zone), EARLIEST), LATEST)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * MICROSECOND


def to_datetime(time_ns: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + timedelta(microseconds=time_ns // MICROSECOND)).astimezone(zone)


def to_seconds(time_ns: int) -> float:
    return int(time_ns) / SECOND
