"""Puts the kernel's reports into words."""

import math

import numpy as np

from vedette.core import words
from vedette.core.arrays import Row
from vedette.core.series import Series
from vedette.detect.normal import catalog
from vedette.detect.normal.catalog import KIND_OF, KINDS
from vedette.detect.normal.stream import THRESHOLD


def evidence(report: Row) -> dict[str, float]:
    """The numbers behind a finding. All but `value`, `low` and `high` are free of the series' scale."""
    excess = report["excess"]
    numbers = {
        "value": report["value"],
        "low": report["low"],
        "high": report["high"],
        "strength": report["strength"] / THRESHOLD,
        "direction": _direction(report),
    }
    for kind in range(catalog.SPIKE, catalog.STUCK):
        numbers[KINDS[kind]] = excess[kind == KIND_OF].sum() / THRESHOLD
    return {name: float(number) for name, number in numbers.items() if math.isfinite(number)}


def _direction(report: Row) -> int:
    if report["kind"] in (catalog.STUCK, catalog.GLITCH):
        return -1 if report["value"] < (report["low"] + report["high"]) / 2 else 1
    up, down = np.where(report["kind"] == KIND_OF, report["excess"], 0).sum(axis=0)
    return 1 if up >= down else -1


def summary(report: Row, series: Series) -> str:
    kind, low, high = report["kind"], report["low"], report["high"]
    unit = f"{series.unit} an hour".strip() if report["meter"] else series.unit
    within = (high - low) / 4 or abs(report["value"] - low) / 2
    value = words.quantity(report["value"], unit, within)
    verb = "is rising by" if report["meter"] else "is"
    when = " at this hour" if report["hourly"] else ""
    usually = f"usually {_range(low, high, within)}{when}"
    match kind:
        case catalog.GLITCH:
            code = words.quantity(report["value"], series.unit, 0.01)
            return f"{series.label} reads {code}, which looks like an error code. Check the sensor."
        case catalog.STUCK:
            what = "has not moved" if report["meter"] else f"has stayed at exactly {value}"
            return f"{series.label} {what} for {words.duration(report['span_ns'])}. Check the sensor."
        case catalog.NOISIER | catalog.QUIETER:
            now, typical = report["views"][catalog.ROUGH], report["typical"][catalog.ROUGH]
            return (
                f"{series.label} is {KINDS[kind]} than usual: it moves by {words.quantity(now, unit)} "
                f"between readings; usually by {words.number(typical)}."
            )
        case catalog.DRIFT:
            now, typical = report["views"][catalog.SLOW], report["typical"][catalog.SLOW]
            within = abs(now - typical) / 4
            return (
                f"{series.label} is drifting {'up' if now > typical else 'down'}: it now averages "
                f"{words.quantity(now, unit, within)}; usually {words.number(typical, within)}."
            )
    return f"{series.label} {verb} {value}; {usually}."


def _range(low: float, high: float, within: float) -> str:
    ends = words.number(low, within), words.number(high, within)
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)
