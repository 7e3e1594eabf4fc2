"""Gathers readings into buckets, so that the rest depends little on how often a sensor reports."""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.core.times import HOUR, SECOND

WIDTH_NS = 270 * SECOND
"""A little under five minutes, so that a sensor on a five-minute timer closes one with every reading."""
YOUNG_BUCKETS = 200
"""A young series has narrower buckets, this many to its age, so that a short recording is judged too."""
GAP_PACES = 6.0
"""A bucket that took this many times as long as usual spans a gap."""
PACE_BUCKETS = 16
JITTER_BUCKETS = 200
"""The usual time between buckets, and the usual difference between them, are averages over so many."""
JITTER_TAME = 8
"""One step counts for at most this many times the noise, so that a jump is not taken for noise."""

METER_RISES = 16
METER_FALLS = 0.01
"""A series is a meter once it has risen that often, with at most this many falls to a rise."""
METER_SLACK = 3
"""One that has been taken for a meter, or is named as one, may have this many times as many falls.
One that is named so is taken for a count from the start, until its falls show that it reports amounts."""
RESET_SHARE, RESET_WEIGHT = 0.5, 0.1
"""A fall to under that share is a meter's reset, and counts this little. A switch has too many."""

SHOWN_CHANGES = 30.0
UNSHOWN_GRAIN = 0.03
"""Until a series has changed that often, a change of over this share of its value is not just one step."""
LEAST_SHOWN = 0.25
"""However seldom it has changed, it counts as having made this share of those changes."""


@borrowing
def take(row: Row, time_ns: int, value: float) -> None:
    """Add a reading to the open bucket. Of a meter's reading, only the rise is added."""
    step = value - row.last
    size = abs(step)
    reset = (value >= 0) & (value < RESET_SHARE * row.last)
    row.rises += step > 0
    row.falls += (step < 0) * (RESET_WEIGHT if reset else 1.0)
    row.travel += size
    row.jump = step if size > abs(row.jump) else row.jump
    row.resolution = min(row.resolution, size if size else math.inf)
    row.changed_ns = time_ns if size else row.changed_ns
    row.repeats = (row.repeats + 1) * (size == 0)
    added = _rise(row, time_ns, value, reset) if row.meter else value
    row.last, row.last_ns = value, time_ns
    row.count += 1
    row.total += added
    row.lowest = min(row.lowest, added)
    row.highest = max(row.highest, added)


@borrowing
def _rise(row: Row, time_ns: int, value: float, reset: bool) -> float:
    # A meter that reads 0 once and then carries on has not used its whole count again.
    since = row.before_reset if value >= row.before_reset > 0 else row.last
    row.before_reset = row.last if reset else 0.0
    if reset:  # What was used meanwhile is unknown, so it is taken to be as before.
        return float(row.mean * (time_ns - row.last_ns) / HOUR)
    return float(max(value - since, 0.0))


@borrowing
def looks_like_meter(row: Row, is_named_so: bool) -> bool:
    """A meter is given some slack, as each change of mind starts the learning afresh."""
    allowed = METER_FALLS * row.rises * (METER_SLACK if row.meter or is_named_so else 1)
    return bool((is_named_so or row.rises >= METER_RISES) and row.falls <= allowed)


@borrowing
def close(row: Row) -> bool:
    """Sum the bucket up. Returns whether it can be judged."""
    row.buckets += 1
    row.elapsed_ns = max(row.last_ns - row.closed_ns, 1)
    gap = row.buckets > 2 and row.elapsed_ns > GAP_PACES * row.pace_ns
    if gap or row.buckets == 1:
        interrupt(row, row.elapsed_ns if gap else 0.0)
    row.unbroken += 1
    # One long gap must not pass for a slow sensor.
    elapsed_ns = GAP_PACES * row.pace_ns if gap else row.elapsed_ns
    row.pace_ns += (elapsed_ns - row.pace_ns) / min(max(row.buckets - 1, 1), PACE_BUCKETS)
    if gap and row.crowded and not row.meter and row.gate_low <= row.last <= row.gate_high:
        return False  # It mixes readings from before the gap with a single one from after it.
    row.crowded = row.count > 1
    row.graded = row.graded or row.lowest < 0 or row.highest > 1 or row.total != math.floor(row.total)
    row.earlier[0], row.earlier[1] = row.mean, row.earlier[0]
    if row.meter:
        _sum_up_meter(row)
    else:
        _sum_up(row)
    row.grain = _grain(row)
    if row.unbroken:
        change = abs(row.mean - row.earlier[0])
        if row.buckets > PACE_BUCKETS:
            change = min(change, JITTER_TAME * row.jitter + row.grain)
        row.jitter += (change - row.jitter) / min(row.buckets - 1, JITTER_BUCKETS)
    return True


@borrowing
def interrupt(row: Row, unseen_ns: float) -> None:
    """The next bucket does not follow on from the last: for that long, the series was not seen."""
    row.unbroken = -1
    row.missed = unseen_ns / max(row.pace_ns, 1.0)


@borrowing
def _sum_up(row: Row) -> None:
    mean, roughness = min(max(row.total / row.count, row.lowest), row.highest), row.travel / row.count
    if row.last_ns < row.due_ns:
        # Closed early by a gross reading, which must weigh no more than it would in a whole bucket.
        share = row.elapsed_ns / (row.due_ns - row.closed_ns)
        mean = row.mean + share * (mean - row.mean)
        roughness = row.roughness + share * (roughness - row.roughness)
    row.mean, row.roughness = mean, roughness


@borrowing
def _sum_up_meter(row: Row) -> None:
    """A meter is judged by its rise per hour."""
    row.mean = row.lowest = row.highest = row.total * HOUR / row.elapsed_ns
    row.jump = row.mean - row.earlier[0]
    row.roughness = abs(row.jump)


@borrowing
def _grain(row: Row) -> float:
    """One step of the sensor. It is never 0, so that it can be divided by."""
    step = row.resolution if row.resolution < math.inf else 0.0
    if row.meter:
        step *= HOUR / min(row.pace_ns, row.elapsed_ns)
    else:
        # A set point or a leak sensor has hardly ever moved: its few moves are events, not its step.
        shown = min(max((row.rises + row.falls) / SHOWN_CHANGES, LEAST_SHOWN), 1.0) ** 2
        step = min(step, max(step * shown, UNSHOWN_GRAIN * abs(row.mean)))
    rounding = 1e-13 * min(abs(row.mean), abs(row.earlier[0]))
    return float(max(step, rounding, 1e-300))


@borrowing
def begin(row: Row) -> None:
    row.closed_ns = row.last_ns
    row.due_ns = row.last_ns + min(WIDTH_NS, (row.last_ns - row.born_ns) // YOUNG_BUCKETS)
    row.count = 0
    row.total = row.travel = row.jump = 0.0
    row.lowest, row.highest = math.inf, -math.inf
