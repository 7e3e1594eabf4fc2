"""Gathers readings into buckets, so that the rest depends little on how often a sensor reports."""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import inlined, kernel
from vedette.core.times import HOUR, SECOND

WIDTH_NS = 270 * SECOND
"""A little under five minutes, so that a sensor on a five-minute timer closes one with every reading."""
YOUNG_BUCKETS = 300
"""A young series has narrower buckets, this many to its age, so that a short recording is judged too."""
GAP_PACES = 6.0
METER_RISES = 16
"""A series is a meter once it has risen this often and, resets aside, next to never fallen."""
METER_FALLS = 0.01
MAX_MAGNITUDE = 1e30
"""Larger values are cut to this, which leaves room for sums in single precision."""


@inlined
def take(row: Row, time_ns: int, value: float) -> float:
    """Add a reading to the open bucket. Returns what was added: for a meter, its rise."""
    step = value - row.last
    size = abs(step)
    reset = (step < 0) & (0 <= value < 0.5 * row.last)
    row.rises += step > 0
    row.falls += (step < 0) & (not reset)
    row.travel += size
    if size > 0:
        row.resolution = min(row.resolution, size)
        row.changed_ns = time_ns
        row.repeats = 0
    else:
        row.repeats += 1
    row.last = value
    if row.meter:
        value = max(step, 0.0) if not reset else row.mean * (time_ns - row.last_ns) / HOUR
    row.last_ns = time_ns
    row.count += 1
    row.total += value
    row.lowest = min(row.lowest, value)
    row.highest = max(row.highest, value)
    return value


@kernel
def looks_like_meter(row: Row) -> bool:
    return bool(row.rises >= METER_RISES and row.falls <= METER_FALLS * row.rises)


@kernel
def close(row: Row) -> None:
    """Sum the bucket up. A meter's bucket holds its rise per hour."""
    row.elapsed_ns = max(row.last_ns - row.closed_ns, 1)
    row.buckets += 1
    away = row.buckets == 1 or (row.buckets > 2 and row.elapsed_ns > GAP_PACES * row.pace_ns)
    row.unbroken = 0 if away else row.unbroken + 1
    # One long gap must not pass for a slow sensor.
    elapsed_ns = min(row.elapsed_ns, 4 * row.pace_ns) if row.buckets > 2 else row.elapsed_ns
    row.pace_ns += (elapsed_ns - row.pace_ns) / min(max(row.buckets - 1, 1), 16)
    row.previous = row.mean
    if row.meter:
        row.mean = row.lowest = row.highest = row.total * HOUR / row.elapsed_ns
        row.roughness = abs(row.mean - row.previous)
    else:
        row.mean = min(max(row.total / row.count, row.lowest), row.highest)
        row.roughness = row.travel / row.count


@kernel
def begin(row: Row) -> None:
    row.closed_ns = row.last_ns
    row.due_ns = row.last_ns + min(WIDTH_NS, (row.last_ns - row.born_ns) // YOUNG_BUCKETS)
    row.count = 0
    row.total = row.travel = 0.0
    row.lowest, row.highest = math.inf, -math.inf


@kernel
def grain(row: Row) -> float:
    """The smallest difference that means anything: one step of the sensor.

    A series that has hardly ever moved has not shown its step, so its few moves are not taken for one.
    """
    step = row.resolution if row.resolution < math.inf else 0.0
    if row.meter:
        return float(step * HOUR / min(row.pace_ns, row.elapsed_ns))
    shown = min((row.rises + row.falls) / 30, 1.0) ** 2
    return float(max(min(step, max(step * shown, 0.03 * abs(row.mean))), 1e-13 * abs(row.mean), 1e-300))
