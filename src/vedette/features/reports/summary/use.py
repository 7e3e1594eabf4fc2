"""How much a meter or a counter has counted, through resets and bad readings."""

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Batch
from vedette.core.times import HOUR
from vedette.features.reports.coverage import Span

RESET_SHARE = 0.5
"""A fall to under this share is a reset. A smaller one is jitter, which the next rise makes up for."""
RISES_TO_A_FALL, LEAST_RISES = 10, 16
"""A counter rises that many times for each fall. One that is not named so must have risen that often."""
LONGEST_GLITCH, GLITCH_READINGS = HOUR, 3
LEAP = 20
"""A step this many times all the others together is another meter, and not use."""
UNSEEN_SHARE = 0.05
"""The readings may leave out that much at the ends of a period."""


def counted(readings: Batch, is_named_so: bool) -> tuple[Ints, Floats] | None:
    """Return the use up to each time, or None if the series is no counter.

    A series that `is_named_so` and doesn't count up gives the amount used since its last reading.
    """
    if len(readings) < 2:
        return None
    sound = _without_glitches(readings) if _falls(readings.values) <= len(readings) / 4 else readings
    values, steps = sound.values, np.diff(sound.values)
    is_reset = (values[1:] >= 0) & (values[1:] < RESET_SHARE * values[:-1])
    rises, falls, resets = np.sum(steps > 0), np.sum(steps < 0), np.sum(is_reset)
    if is_named_so:
        climbing = np.sum((steps >= 0) & (values[:-1] > 0))  # An amount seldom stays up for long.
        is_counter = falls * RISES_TO_A_FALL <= rises or (falls == resets and 5 * falls <= climbing)
    else:
        is_counter = rises >= LEAST_RISES and falls == resets and falls * RISES_TO_A_FALL <= rises
    if not is_counter:
        is_amounts = is_named_so and readings.values.min() >= 0 and 2 * values.min() <= values.max()
        return (readings.times_ns, np.cumsum(readings.values)) if is_amounts else None
    # After a reset it has counted from zero, unless it is a new meter that began higher.
    afresh = np.where(values[1:] <= 2 * steps.max(), values[1:], 0)
    steps = np.where(is_reset, afresh, steps)
    others = steps.sum() - steps
    steps[(others > 0) & (steps > LEAP * others) & (steps > values[:-1])] = 0
    return sound.times_ns, np.append(0, np.cumsum(steps))


def use_in(period: Span, times_ns: Ints, totals: Floats) -> float | None:
    """Return the period's use, or None if the readings don't tell. Use in a pause is spread over it."""
    for end_ns in period:
        if np.abs(times_ns - end_ns).min() > max(
            UNSEEN_SHARE * period.length_ns, np.median(np.diff(times_ns))
        ):
            return None
    start, end = np.interp(period, times_ns, totals)
    return float(end - start)


def _falls(values: Floats) -> int:
    return int(np.sum(np.diff(values) < 0))


def _without_glitches(readings: Batch) -> Batch:
    """Leave out what drops to near nothing, or leaps, and soon carries on where it was."""
    times_ns, values = readings.times_ns, readings.values
    keep = np.ones(len(values), np.bool_)
    for last in np.flatnonzero((values[1:] < RESET_SHARE * values[:-1]) & (values[:-1] > 0)).tolist():
        soon = max(np.searchsorted(times_ns, times_ns[last] + LONGEST_GLITCH), last + GLITCH_READINGS + 2)
        back = last + 1 + np.argmax(values[last + 1 : soon] >= values[last])
        if values[back] >= values[last] and values[back - 1] == values[last + 1]:
            keep[last + 1 : back] = False
        elif last and 0 < values[last - 1] <= values[last + 1]:
            keep[last] = False
    return readings[keep]
