"""Works out every view of a series from its newest bucket. A view that has nothing to say is NaN."""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.detect.normal import catalog as view
from vedette.detect.normal import day, rhythm
from vedette.detect.normal.catalog import UP
from vedette.detect.normal.peaks import tame

SHORT_BUCKETS, MEDIUM_BUCKETS, LONG_BUCKETS = 3.0, 12.0, 48.0
"""The three averages span about a quarter of an hour, an hour and four hours."""
LONG = view.TREND
"""The long average is not judged by itself. It is kept in the place of the trend, which is made from it."""
ROUGH_TAME = 5.0
"""One bucket counts for at most this many times the record, so that a spike is not taken for noise."""
SMOOTH_FLOOR = 0.05
"""Moving by less than this share of the usual counts as not moving at all."""


@borrowing
def forget(row: Row) -> None:
    for which in range(view.VIEW_COUNT):
        row.running[which], row.views[which] = 0.0, math.nan
    day.forget(row)


@borrowing
def measure(row: Row) -> None:
    _measure_steps(row)  # First, while the averages don't yet include this bucket.
    _measure_levels(row)
    _measure_rhythm(row)
    _measure_roughness(row)


@borrowing
def _measure_steps(row: Row) -> None:
    """A series moves on while its sensor is away, so there are no steps across a gap."""
    row.views[view.JUMP] = row.jump if row.unbroken else math.nan
    # The three-window vote of Rattadilok et al. (2013). Two of three deviations are outside a band
    # exactly when their median is, and the band is then learned like that of any other view.
    expected = _median(row.running[view.SHORT], row.running[view.MEDIUM], row.running[LONG])
    row.views[view.VOTE] = row.mean - expected if _is_settled(row) else math.nan


@borrowing
def _measure_levels(row: Row) -> None:
    row.views[view.HIGHEST] = row.highest
    row.views[view.LOWEST] = row.lowest
    row.views[view.MEAN] = row.mean
    middle = _median(row.mean, row.earlier[0], row.earlier[1]) if row.buckets > 2 else row.mean
    row.views[view.MIDDLE] = middle
    tamed = tame(row, view.MEAN, middle)
    _average(row, view.SHORT, row.mean, SHORT_BUCKETS)
    _average(row, view.MEDIUM, tamed, MEDIUM_BUCKETS)
    _average(row, LONG, tamed, LONG_BUCKETS)
    trend = row.running[view.MEDIUM] - row.running[LONG]
    row.views[view.TREND] = trend if _is_settled(row) else math.nan
    row.views[view.SLOW] = day.average(row, tamed)


@borrowing
def _measure_rhythm(row: Row) -> None:
    off = row.views[view.OFF] = rhythm.departure(row)
    previous, earlier = row.earlier_off[0], row.earlier_off[1]
    row.earlier_off[0], row.earlier_off[1] = off, previous
    middle = off if math.isnan(off + previous + earlier) else _median(off, previous, earlier)
    tamed = tame(row, view.OFF, middle)
    _average(row, view.OFF_SHORT, middle, SHORT_BUCKETS)
    _average(row, view.OFF_MEDIUM, tamed, MEDIUM_BUCKETS)


@borrowing
def _measure_roughness(row: Row) -> None:
    roughness = row.roughness if row.unbroken else row.running[view.ROUGH]
    if row.epochs[view.ROUGH] > 2:
        roughness = min(roughness, ROUGH_TAME * row.peaks[view.ROUGH, UP, 0] + row.grain)
    _average(row, view.ROUGH, roughness, MEDIUM_BUCKETS)
    # Standing quite still is left to `probe`, which knows a rest from a fault.
    _average(row, view.SMOOTH, roughness or row.running[view.SMOOTH], MEDIUM_BUCKETS)
    # Roughness can fall no further than to 0, so quiet is measured by its inverse.
    usual = row.typical[view.ROUGH] + row.grain
    now = row.running[view.SMOOTH] + SMOOTH_FLOOR * usual + view.GRAINS[view.ROUGH] * row.grain
    row.views[view.SMOOTH] = usual / now if row.buckets > MEDIUM_BUCKETS else math.nan


@borrowing
def _is_settled(row: Row) -> bool:
    """Return whether the averages have caught up with what happened during the last gap."""
    return bool(row.unbroken > min(max(row.missed, MEDIUM_BUCKETS), LONG_BUCKETS))


@borrowing
def _average(row: Row, which: int, value: float, buckets: float) -> None:
    """Update an exponential average, which is a plain one until there are enough buckets."""
    if math.isnan(value):
        row.views[which] = math.nan
    else:
        row.running[which] += (value - row.running[which]) / min(buckets, row.buckets)
        row.views[which] = row.running[which]


@borrowing
def _median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))
