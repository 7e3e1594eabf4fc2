"""Works out every view of a series from its newest bucket."""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import kernel
from vedette.core.times import DAY
from vedette.detect.normal import catalog as view
from vedette.detect.normal.catalog import DOWN, UP
from vedette.detect.normal.rhythm import DAILY, WEEKLY, departure

SHORT_BUCKETS = 3.0
MEDIUM_BUCKETS = 12.0
LONG_BUCKETS = 48.0
BLOCK_BUCKETS = 12
TAME = 0.3
"""Slow averages take a bucket as at most this many usual ranges outside, so that a spike leaves no tail."""


@kernel
def measure(row: Row) -> None:
    mean = row.mean
    tamed = _tame(row, view.MEAN, mean)
    row.views[view.HIGHEST] = row.highest
    row.views[view.LOWEST] = row.lowest
    row.views[view.MEAN] = mean
    row.views[view.STEP] = mean - row.previous if row.unbroken else math.nan
    row.views[view.VOTE] = _vote(row) if row.unbroken > MEDIUM_BUCKETS else math.nan

    _average(row, view.SHORT, mean, SHORT_BUCKETS)
    _average(row, view.MEDIUM, tamed, MEDIUM_BUCKETS)
    _average(row, view.LONG, tamed, LONG_BUCKETS)
    _average(row, view.SLOW, tamed, min(max(DAY / max(row.pace_ns, 1.0), 12.0), 300.0))
    _extremes(row)

    off_day, off_week = departure(row, DAILY), departure(row, WEEKLY)
    if abs(off_week) < abs(off_day):
        off_day = off_week  # A Sunday is no ordinary day, but it is an ordinary Sunday.
    row.views[view.OFF_DAY] = off_day
    _average(row, view.OFF_DAY_SHORT, off_day, SHORT_BUCKETS)
    _average(row, view.OFF_DAY_MEDIUM, _tame(row, view.OFF_DAY, off_day), MEDIUM_BUCKETS)
    row.views[view.OFF_WEEK] = off_week
    _average(row, view.OFF_WEEK_SHORT, off_week, SHORT_BUCKETS)
    _average(row, view.OFF_WEEK_MEDIUM, _tame(row, view.OFF_WEEK, off_week), MEDIUM_BUCKETS)

    roughness = row.roughness if row.unbroken else row.running[view.ROUGH]
    if row.epochs[view.ROUGH] > 2:
        roughness = min(roughness, 12 * row.peaks[view.ROUGH, UP, 0] + row.resolution)
    _average(row, view.ROUGH, roughness, MEDIUM_BUCKETS)
    _average(row, view.ROUGH_LONG, roughness, LONG_BUCKETS)


@kernel
def _vote(row: Row) -> float:
    """The three-window vote of Rattadilok et al. (2013), as a number.

    Two of three deviations are beyond a band exactly when their median is, and the band is learned.
    """
    short, medium, long = row.running[view.SHORT], row.running[view.MEDIUM], row.running[view.LONG]
    return float(row.mean - max(min(short, medium), min(max(short, medium), long)))


@kernel
def _average(row: Row, which: int, value: float, buckets: float) -> None:
    if math.isnan(value):
        row.views[which] = math.nan
        return
    row.running[which] += (value - row.running[which]) / min(buckets, row.buckets)
    row.views[which] = row.running[which]


@kernel
def _tame(row: Row, like: int, value: float) -> float:
    if row.epochs[like] < 2 or math.isnan(value):
        return value
    low, high = -row.peaks[like, DOWN, 0], row.peaks[like, UP, 0]
    margin = TAME * (high - low) + row.resolution
    return float(min(max(value, low - margin), high + margin))


@kernel
def _extremes(row: Row) -> None:
    """The lowest and highest of the last one or two blocks: a cycle that stops short shows here first."""
    if row.buckets % BLOCK_BUCKETS == 1:
        first = row.buckets == 1
        row.block_low[1] = row.mean if first else row.block_low[0]
        row.block_high[1] = row.mean if first else row.block_high[0]
        row.block_low[0] = row.block_high[0] = row.mean
    row.block_low[0] = min(row.block_low[0], row.mean)
    row.block_high[0] = max(row.block_high[0], row.mean)
    row.views[view.FLOOR] = min(row.block_low[0], row.block_low[1])
    row.views[view.CEILING] = max(row.block_high[0], row.block_high[1])
