"""Numbers and durations as a person would say them."""

import math
from decimal import Decimal
from typing import NamedTuple, Self

from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.core.units import SAME, Conversion, Display

_SPANS = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second")]
_MOST_DECIMALS = 300


def number(value: float, within: float = 0.0) -> str:
    """Write three significant digits, or more if it takes more to show a difference of `within`."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    if 0 < within < math.inf:
        decimals = min(max(decimals, -math.floor(math.log10(within))), decimals + 8)
    if decimals > 12 or abs(value) >= 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def quantity(value: float, unit: str | Display, within: float = 0.0) -> str:
    """Write a value with its unit. Given a series' `display`, it takes a stored value and converts it."""
    symbol, convert = Display(unit) if isinstance(unit, str) else unit
    return f"{number(convert.level(value), convert.difference(within))} {symbol}".rstrip()


class Digits(NamedTuple):
    """One precision for all the numbers of a sentence. Compare them only after `rounded`.

    All numbers go in and come out as they are stored. Only the texts are converted.
    """

    decimals: int
    unit: str = ""
    convert: Conversion = SAME

    @classmethod
    def of(
        cls, *values: float, unit: str | Display = "", within: float = 0.0, most: int = _MOST_DECIMALS
    ) -> Self:
        """Choose three digits of the largest value, or enough to show `within`, up to `most` decimals."""
        symbol, convert = Display(unit) if isinstance(unit, str) else unit
        within, most = within * convert.scale, most + math.ceil(-math.log10(2 * convert.scale))
        largest = max((abs(convert.level(value)) for value in values if math.isfinite(value)), default=0.0)
        decimals = 2 - math.floor(math.log10(largest)) if largest else 0
        if 0 < within < math.inf:
            decimals = min(max(decimals, -math.floor(math.log10(within))), decimals + 8)
        return cls(max(min(decimals, most), 0), symbol, convert)

    @property
    def of_differences(self) -> Self:
        return self._replace(convert=Conversion(self.convert.scale))

    def rounded(self, value: float) -> float:
        return self.convert.inverse.level(self._shown(value))

    def rounded_up(self, value: float) -> float:
        """Round the value upwards, so that it stays true after the words "at most"."""
        nearest = self.rounded(value)
        is_enough = nearest >= value or math.isclose(nearest, value, rel_tol=1e-6)
        return nearest if is_enough else self.rounded(nearest + 10.0**-self.decimals / self.convert.scale)

    def number(self, value: float) -> str:
        value = self._shown(value)
        is_plain = 0 < abs(value) < 1e15 and self.decimals <= 12
        return f"{value:,.{self.decimals}f}" if is_plain else number(value)

    def quantity(self, value: float) -> str:
        return f"{self.number(value)} {self.unit}".rstrip()

    def range(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys([self.number(low), self.number(high)]))

    def side(self, value: float, low: float, high: float) -> int:
        """Return 1 if the rounded value reads as above the range, -1 if as below, and otherwise 0."""
        value = self.rounded(value)
        return (value > self.rounded(high)) - (value < self.rounded(low))

    def _shown(self, value: float) -> float:
        return round(self.convert.level(float(value)), self.decimals)


def decimals_in(*readings: float) -> int:
    """Return the most decimals that any of a sensor's readings or steps is written with."""
    # Seven digits leave out the error of a subtraction, and that of a number sent in single precision.
    written = (Decimal(f"{reading:.7g}") for reading in readings if math.isfinite(reading))
    return max([0, *(-int(one.as_tuple().exponent) for one in written)])


def times_as_much(amount: float, usual: float) -> str:
    """Say "about 3 times as much" or "about 30% as much", or nothing if they are alike or `usual` is 0."""
    ratio = float(amount) / float(usual) if usual > 0 else math.nan
    if ratio >= 1.5:
        return f"about {round(ratio)} times as much" if ratio < 100 else "over 100 times as much"
    if ratio <= 0.75:
        return f"about {round(ratio, 1):.0%} as much" if ratio >= 0.1 else "less than a tenth as much"
    return ""


def on_or_off(is_on: object) -> str:
    return "on" if is_on else "off"


def one_line(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())


def count(amount: int, noun: str) -> str:
    """Write an amount with its noun: "1 reading", "1,200 readings"."""
    return f"{amount:,} {noun}{'' if amount == 1 or noun.endswith('s') else 's'}"


def duration(span_ns: float) -> str:
    """Write a rough length of time in one unit: "40 minutes", "3 days"."""
    for unit_ns, noun in _SPANS:
        amount = span_ns / unit_ns
        if amount >= 2 or abs(amount - 1) < 0.05:
            return count(round(amount), noun)
    return f"{number(round(span_ns / SECOND, 1))} seconds" if span_ns > SECOND else "less than a second"
