"""Puts the kernel's reports into words and evidence."""

import math

from vedette.core import words
from vedette.core.arrays import Row
from vedette.core.series import Series
from vedette.core.units import Display
from vedette.detect.normal.catalog import (
    DRIFT,
    GLITCH,
    KIND_OF,
    KINDS,
    NOISIER,
    QUIETER,
    RHYTHM,
    SHIFT,
    SPIKE,
    STUCK,
    UP,
    VIEWS,
)

_FAMILIES = {
    KINDS[kind]: [place for place, its_kind in enumerate(KIND_OF.flat) if its_kind == kind]
    for kind in (SPIKE, SHIFT, DRIFT, RHYTHM, NOISIER, QUIETER)
}


def evidence(report: Row) -> dict[str, float]:
    """Return the numbers behind a finding. All but `value`, `low` and `high` are free of the series' scale.

    `strength` is 1 at the default threshold. Under each kind's name is the excess of its strongest view.
    """
    numbers = {name: report[name] for name in ("value", "low", "high", "strength")}
    numbers["direction"] = _direction(report)
    excess = report["excess"].ravel().tolist()
    numbers |= {name: max(map(excess.__getitem__, places)) for name, places in _FAMILIES.items()}
    return {name: float(number) for name, number in numbers.items() if math.isfinite(number)}


def _direction(report: Row) -> int:
    if report["kind"] in (STUCK, GLITCH):
        return -1 if report["value"] < (report["low"] + report["high"]) / 2 else 1
    return 1 if report["side"] == UP and report["kind"] != QUIETER else -1


def wording(report: Row, series: Series) -> tuple[str, str]:
    """Write a title and a summary. A sentence gives numbers only if they bear it out as they are written."""
    kind, subject, display = report["kind"], series.label, series.display
    if kind == GLITCH:
        code = words.quantity(report["value"], display, within=0.01)
        headline, said = (
            "reads an error code",
            f"reads {code}, which looks like an error code. Check the sensor.",
        )
    elif kind == STUCK:
        headline, said = (
            "is stuck",
            f"{_standstill(report, display)} for {words.duration(report['still_ns'])}.",
        )
        said += " Is it stuck?"
    else:
        if report["meter"]:
            subject, display = f"The rate of {series.name}", display.per_hour
        headline, said = (
            _of_switch(report) if report["switch"] and not display.unit else _of_number(report, display)
        )
        said += "."
    return words.one_line(f"{subject} {headline}"), f"{subject} {said}"


def _standstill(report: Row, display: Display) -> str:
    if report["meter"]:
        return "has not moved"
    if report["switch"] and not display.unit:
        return f"has been {words.on_or_off(report['value'])}"
    digits = _digits(report, display, report["value"], report["low"], report["high"])
    return f"has not moved from {digits.quantity(report['value'])}"


def _of_switch(report: Row) -> tuple[str, str]:
    view, kind, state = VIEWS[int(report["lead"])], report["kind"], words.on_or_off(report["value"])
    if kind in (NOISIER, QUIETER):
        said = f"is switching {'more' if kind == NOISIER else 'less'} often than usual"
        return said, said
    is_unheard_of = not report["low"] - 0.5 <= report["value"] <= report["high"] + 0.5
    if (view.span == 1 or is_unheard_of) and bool(report["value"]) == (report["side"] == UP):
        return f"is {state}", f"is {state}, which is unusual{_at_this_hour(report)}"
    more = f"{words.on_or_off(report['side'] == UP)} more than usual"
    return f"is {more}", f"has been {more}{_at_this_hour(report)} for about {_span(report)}"


def _of_number(report: Row, display: Display) -> tuple[str, str]:
    kind, value, low, high = report["kind"], report["value"], report["low"], report["high"]
    if kind in (NOISIER, QUIETER):
        return f"is {KINDS[kind]} than usual", _roughness(report)
    digits = _digits(report, display, value, low, high)
    if kind != DRIFT and (side := digits.side(value, low, high)):
        usually = digits.range(low, high) + _at_this_hour(report)
        return (
            f"is unusually {'high' if side > 0 else 'low'}",
            f"is {digits.quantity(value)}; usually {usually}",
        )
    view, up = VIEWS[int(report["lead"])], report["side"] == UP
    if kind == DRIFT:
        headline = vaguely = f"is drifting {'up' if up else 'down'}"
    elif view.stepwise:
        headline = vaguely = f"{'rose' if up else 'fell'} unusually fast"
    else:
        how = "unusually high" if up else "unusually low"
        headline, vaguely = f"is {how}", f"has been {how}"
    return headline, _by_view(report, display) or f"{vaguely}, and is now {digits.quantity(value)}"


def _roughness(report: Row) -> str:
    """Describe the roughness as a ratio, since the mean step may be far finer than the sensor."""
    kind, now, usual = report["kind"], report["roughness"], report["usual_roughness"]
    as_much = words.times_as_much(now, usual)
    if not as_much or (now > usual) != (kind == NOISIER):
        return f"has been {KINDS[kind]} than usual for about {_span(report)}"
    return VIEWS[int(report["lead"])].sentence.format(kind=KINDS[kind], as_much=as_much)


def _by_view(report: Row, display: Display) -> str:
    """Return the sentence of the view that led to the finding, or "" if rounding would belie it."""
    view, up = VIEWS[int(report["lead"])], report["side"] == UP
    seen, low, high = report["seen"], report["seen_low"], report["seen_high"]
    sign, is_difference = 1 if up else -1, view.stepwise or view.rhythmic
    digits = _digits(report, display, seen, low, high, *([report["value"]] if is_difference else []))
    steps = digits.of_differences
    limit = steps.rounded_up(abs(high if up else low))
    if is_difference:
        holds = steps.rounded(sign * seen) > (limit if view.stepwise else 0)
    else:
        holds = digits.side(seen, low, high) == sign
    if not holds:
        return ""
    return view.sentence.format(
        value=digits.quantity(report["value"]),
        seen=digits.quantity(seen),
        size=steps.quantity(abs(seen)),
        range=digits.range(low, high),
        limit=steps.number(limit),
        span=_span(report),
        up="up" if up else "down",
        above="above" if up else "below",
    )


def _digits(
    report: Row, display: Display, value: float, low: float, high: float, *more: float
) -> words.Digits:
    """Choose enough digits to tell a value from its usual range, and no more than the sensor has."""
    beyond = max(value - high, low - value)
    within = min((gap for gap in ((high - low) / 4, beyond) if gap > 0), default=0.0)
    # A rate is worked out, and a slow one is less than a step of its meter.
    if report["meter"]:
        return words.Digits.of(value, low, high, *more, unit=display, within=(high - low) / 4)
    most = words.decimals_in(report["resolution"], report["value"])
    return words.Digits.of(value, low, high, *more, unit=display, within=within, most=most)


def _span(report: Row) -> str:
    return words.duration(VIEWS[int(report["lead"])].span * report["pace_ns"])


def _at_this_hour(report: Row) -> str:
    return " at this hour" if report["hourly"] else ""
