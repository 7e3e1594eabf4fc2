"""Numbers and durations as a person would say them."""

import math

from vedette.core.times import DAY, HOUR, MINUTE, SECOND

_SPANS = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second")]


def number(value: float, within: float = 0.0) -> str:
    """Three significant digits, or more if it takes more to show a difference of `within`."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    if 0 < within < math.inf:
        decimals = min(max(decimals, -math.floor(math.log10(within))), decimals + 8)
    if decimals > 12 or abs(value) >= 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def quantity(value: float, unit: str, within: float = 0.0) -> str:
    return f"{number(value, within)} {unit}".rstrip()


def count(amount: int, noun: str) -> str:
    """An amount with its noun: "1 reading", "1,200 readings"."""
    return f"{amount:,} {noun}{'' if amount == 1 or noun.endswith('s') else 's'}"


def duration(span_ns: float) -> str:
    """A rough length of time in one unit: "40 minutes", "3 days"."""
    for unit_ns, noun in _SPANS:
        amount = span_ns / unit_ns
        if amount >= 2 or abs(amount - 1) < 0.05:
            return count(round(amount), noun)
    return f"{number(span_ns / SECOND)} seconds"
