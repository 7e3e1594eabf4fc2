"""Puts the kernel's reports into words and evidence."""

import math

from vedette.core import words
from vedette.core.arrays import Row
from vedette.core.series import Series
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

_FAMILIES = {KINDS[kind]: kind == KIND_OF for kind in (SPIKE, SHIFT, DRIFT, RHYTHM, NOISIER, QUIETER)}


def evidence(report: Row) -> dict[str, float]:
    """The numbers behind a finding. All but `value`, `low` and `high` are free of the series' scale.

    `strength` is 1 at the default threshold. Under each kind's name is the excess of its strongest view.
    """
    numbers = {name: report[name] for name in ("value", "low", "high", "strength")}
    numbers["direction"] = _direction(report)
    numbers |= {name: report["excess"][views].max() for name, views in _FAMILIES.items()}
    return {name: float(number) for name, number in numbers.items() if math.isfinite(number)}


def _direction(report: Row) -> int:
    if report["kind"] in (STUCK, GLITCH):
        return -1 if report["value"] < (report["low"] + report["high"]) / 2 else 1
    return 1 if report["side"] == UP and report["kind"] != QUIETER else -1


def summary(report: Row, series: Series) -> str:
    kind, value, low, high = report["kind"], report["value"], report["low"], report["high"]
    if kind == GLITCH:
        code = words.quantity(value, series.unit, within=0.01)
        return f"{series.label} reads {code}, which looks like an error code. Check the sensor."

    # Enough digits to tell the value from its usual range.
    within = (high - low) / 4 or abs(value - low) / 2
    if kind == STUCK:
        level = "" if report["meter"] else f" from {words.quantity(value, series.unit, within)}"
        return f"{series.label} has not moved{level} for {words.duration(report['still_ns'])}. Is it stuck?"

    subject, unit = series.label, series.unit
    if report["meter"]:
        subject, unit = f"The rate of {series.name}", f"{unit} an hour".strip()
    if kind in (SPIKE, SHIFT, RHYTHM) and not low <= value <= high:
        usually = _range(low, high, within) + (" at this hour" if report["hourly"] else "")
        return f"{subject} is {words.quantity(value, unit, within)}; usually {usually}."
    return f"{subject} {_by_view(report, unit, within)}."


def _by_view(report: Row, unit: str, within: float) -> str:
    """The sentence of the view that had most to do with the finding."""
    view, up = VIEWS[int(report["lead"])], report["side"] == UP
    seen, low, high = report["seen"], report["seen_low"], report["seen_high"]
    finer = (high - low) / 4 or within
    return view.sentence.format(
        kind=KINDS[report["kind"]],
        value=words.quantity(report["value"], unit, within),
        seen=words.quantity(seen, unit, finer),
        size=words.quantity(abs(seen), unit),
        range=_range(low, high, finer),
        limit=words.number(abs(high if up else low)),
        span=words.duration(view.span * report["pace_ns"]),
        up="up" if up else "down",
        above="above" if up else "below",
        roughness=words.quantity(report["roughness"], unit),
        usual_roughness=words.number(report["usual_roughness"]),
    )


def _range(low: float, high: float, within: float) -> str:
    ends = words.number(low, within), words.number(high, within)
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)
