"""Puts into words how an alert stands: where the series is now, the worst, and since when."""

import math
from zoneinfo import ZoneInfo

from vedette.core import words
from vedette.core.arrays import Row
from vedette.core.quantities import QUANTITIES, SPANS_NS
from vedette.core.recognition import unit_of
from vedette.core.series import Series
from vedette.core.times import to_datetime
from vedette.core.units import Display
from vedette.detect.harm.state import DOWN, EIGHT_HOURS, NAMES, UP, WHOLE_DAY

RANGE_STEPS = 4
"""Numbers have enough digits to tell this many steps within the usual range."""


class HarmStanding:
    """One alert, as its series' row has it."""

    def __init__(self, harm: Row, series: Series, report: Row, zone: ZoneInfo) -> None:
        """`report` is the detector's, which knows what sort of sensor it is."""
        is_meter, resolution = report["meter"], report["resolution"]
        self._is_switch = bool(report["switch"]) and not unit_of(series)
        self._harm, self._series, self._zone = harm, series, zone
        self._quantity = QUANTITIES[NAMES[harm["quantity"]]]
        self._sign = 1 if harm["side"] == UP else -1
        self._margin = self._quantity.up if harm["side"] == UP else self._quantity.down
        self._now, self._low, self._high = (float(harm[field]) for field in ("now", "low", "high"))
        shown = self._now, self._low, self._high, float(harm["worst"])
        within = max(self._high - self._low, abs(shown[-1] - self._high)) / RANGE_STEPS
        display = series.display if series.unit else Display(unit_of(series))
        if is_meter or (self._quantity.is_use and harm["is_held"]):
            self._subject = f"The rate of {series.name}"
            self._digits = words.Digits.of(*shown, unit=display.per_hour, within=within)
        else:
            self._subject, most = series.label, words.decimals_in(resolution, self._now)
            self._digits = words.Digits.of(*shown, unit=display, within=within, most=most)

    def title(self) -> str:
        plainly = f"is {words.on_or_off(self._sign > 0)}" if self._is_switch else f"is unusually {self._way}"
        doing = (self._harm["is_held"] and self._margin.title) or plainly
        return words.one_line(f"{self._series.label} {doing}")

    def cause(self) -> str:
        return (
            f"{self._quantity.name} {self._way}"
            if self._harm["is_held"] and self._margin.is_one_problem
            else ""
        )

    def evidence(self) -> dict[str, float]:
        numbers = {"value": self._now, "low": self._low, "high": self._high, "direction": float(self._sign)}
        if self._harm["is_held"]:
            numbers["held"] = self._level("held", int(self._harm["span"]), int(self._harm["side"]))
        return {name: number for name, number in numbers.items() if math.isfinite(number)}

    def summary(self) -> str:
        harm, digits = self._harm, self._digits
        since_ns, back_ns, worst = int(harm["since_ns"]), int(harm["back_ns"]), digits.quantity(harm["worst"])
        if self._is_switch:
            state, since = words.on_or_off(self._now), self._clock(since_ns if harm["is_away"] else back_ns)
            return f"{self._subject} has been {state}{'' if harm['is_away'] else ' again'} since {since}."
        if not harm["is_away"]:
            is_slow = harm["is_held"] and harm["span"] >= EIGHT_HOURS  # Its extremes were ordinary ones.
            return (
                f"{self._subject} is back in range since {self._clock(back_ns)}. "
                f"It was {self._way} for {words.duration(back_ns - since_ns)}"
            ) + ("." if is_slow else f", and reached {worst}.")
        since = f"has been {self._way} since {self._clock(since_ns)}"
        if harm["lagging"]:
            share = self._level("held", WHOLE_DAY, DOWN) / self._level("common", WHOLE_DAY, DOWN)
            return (
                f"{self._subject} {since}. It reached {max(share, 0):.0%} of a usual day's best, "
                "while the site's other panels did much better."
            )
        now = digits.quantity(self._now)
        reached = "" if worst == now else f", and reached {worst}"
        if digits.side(self._now, self._low, self._high) == self._sign:
            usually = digits.range(self._low, self._high) + (" at this hour" if harm["is_hourly"] else "")
            return f"{self._subject} is {now}; usually {usually}. It {since}{reached}."
        return f"{self._subject} {since}{self._unbroken() or reached}. It is now {now}."

    def _unbroken(self) -> str:
        """Describe a level that is ordinary in itself and has only gone on for too long, or return ""."""
        span, side, digits = int(self._harm["longest"]), int(self._harm["side"]), self._digits
        held, usual = self._level("held", span, side), self._level("common", span, side)
        if (
            not self._harm["is_held"]
            or math.isnan(held + usual)
            or digits.side(held, usual, usual) != self._sign
        ):
            return ""
        limit, moves = ("below", "falls to") if side == UP else ("above", "reaches")
        return (
            f". For {words.duration(SPANS_NS[span])} it has not been {limit} about {digits.quantity(held)}, "
            f"though it usually {moves} {digits.quantity(usual)} in that time"
        )

    @property
    def _way(self) -> str:
        return "high" if self._sign > 0 else "low"

    def _level(self, field: str, span: int, side: int) -> float:
        level = float(self._harm[field][span, side])
        return float(self._harm["origin"]) + (level if side == UP else -level)

    def _clock(self, time_ns: int) -> str:
        return f"{to_datetime(time_ns, self._zone):%a %d %b %H:%M}"
