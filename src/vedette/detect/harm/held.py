"""The level that a series has held over each span, and the levels that it usually holds.

A level is held if no block of the span fell short of it. So a defrost, however high, leaves no trace in the
longer spans. Each day gives its furthest held level, and the days of the last four weeks give the usual.
"""

import math

from vedette.core.arrays import Floats32, Row
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, HOUR, SECOND, WEEK
from vedette.detect.harm.state import BLOCKS, DAYS, DOWN, EIGHT_HOURS, SPAN_COUNT, SPAN_NS, UP, WHOLE_DAY

BLOCK_NS = 530 * SECOND
"""A little under ten minutes, or two of the detector's buckets."""
LONG_BLOCK_NS = 2 * HOUR
"""The two longer spans go by the means of these, in which a compressor's cycle or a meter's step is lost."""
LEAST_BLOCKS = 3
"""Two stray readings in a row hold no level, however far apart they are."""
PACE_BLOCKS = 16
"""The usual length of a block is an average over this many."""
GAP_PACES = 4
"""A block counts as at most this many times that length, so one long gap can't pass for a slow sensor."""
YOUNG_DAYS = 3
"""A young series has shorter days, this many to its age and an hour at the least."""
SETTLING_IN_NS = 2 * DAY
"""At this age its first day is forgotten, in which the probe may have lain on a table."""
ODD_DAYS = 2
"""That many of the furthest days are passed over, one for each week of age: a fault must excuse no other."""


@borrowing
def outward(value: float, side: int) -> float:
    return value if side == UP else -value


@borrowing
def start(harm: Row, now_ns: int, level: float) -> None:
    harm.started, harm.origin = True, level
    harm.born_ns = harm.block_ns = harm.day_ns = now_ns
    harm.blocks = harm.long_blocks = harm.long_count = harm.days = harm.first_days = harm.lagging = 0
    harm.routine[UP] = harm.routine[DOWN] = -math.inf
    harm.home[UP] = harm.home[DOWN] = math.inf
    harm.total = harm.weight = harm.long_total = harm.pace_ns = 0.0
    for span in range(SPAN_COUNT):
        for side in range(2):
            harm.held[span, side] = harm.today[span, side] = harm.bar[span, side] = math.nan
            harm.common[span, side] = harm.scatter[span, side] = math.nan


@borrowing
def take(harm: Row, now_ns: int, total: float, weight: float) -> bool:
    """Add a bucket to the open block. Returns whether the block is complete."""
    harm.total += total
    harm.weight += weight
    return bool(now_ns - harm.block_ns >= BLOCK_NS)


@borrowing
def close_block(harm: Row, now_ns: int) -> bool:
    """Work out the held levels. Returns whether a long block was closed too."""
    level = harm.total / harm.weight - harm.origin
    elapsed_ns = now_ns - harm.block_ns
    elapsed_ns = min(elapsed_ns, GAP_PACES * harm.pace_ns) if harm.blocks else elapsed_ns
    _push(harm.block, level)
    harm.blocks += 1
    harm.pace_ns += (elapsed_ns - harm.pace_ns) / min(harm.blocks, PACE_BLOCKS)
    for span in range(EIGHT_HOURS):
        _hold(harm, span, harm.block, harm.blocks, harm.pace_ns)

    harm.long_total += level
    harm.long_count += 1
    # Long blocks go by the clock, so that neighbours' can be compared.
    is_long = now_ns // LONG_BLOCK_NS != harm.block_ns // LONG_BLOCK_NS
    if is_long:
        _push(harm.long_block, harm.long_total / harm.long_count)
        harm.long_blocks += 1
        harm.long_total, harm.long_count = 0.0, 0
        _hold_long(harm)
    harm.block_ns, harm.total, harm.weight = now_ns, 0.0, 0.0
    return bool(is_long)


@borrowing
def _push(levels: Floats32, level: float) -> None:
    for place in range(len(levels) - 1, 0, -1):
        levels[place] = levels[place - 1]
    levels[0] = level


@borrowing
def _hold_long(harm: Row) -> None:
    for span in range(EIGHT_HOURS, SPAN_COUNT):
        _hold(harm, span, harm.long_block, harm.long_blocks, max(harm.pace_ns, LONG_BLOCK_NS))


@borrowing
def _hold(harm: Row, span: int, blocks: Floats32, count: int, pace_ns: float) -> None:
    needed = min(max(int(SPAN_NS[span] / pace_ns + 0.5), LEAST_BLOCKS), BLOCKS)
    if count >= needed:
        lowest, highest = math.inf, -math.inf
        for back in range(needed):
            lowest, highest = min(lowest, blocks[back]), max(highest, blocks[back])
        harm.held[span, UP], harm.held[span, DOWN] = lowest, -highest


@borrowing
def newest(harm: Row, span: int) -> float:
    """Return the level of the last block of the length that the span goes by."""
    return float(harm.block[0] if span < EIGHT_HOURS else harm.long_block[0])


@borrowing
def interrupt(harm: Row, level: float) -> None:
    """The series has come back to this level, though the long blocks can't show that yet."""
    harm.long_block[0] = level
    _hold_long(harm)


@borrowing
def note(harm: Row, span: int, side: int, level: float) -> None:
    """Count a held level towards the day's furthest."""
    if level > harm.today[span, side] or math.isnan(harm.today[span, side]):
        harm.today[span, side] = level


@borrowing
def is_day_over(harm: Row, now_ns: int) -> bool:
    return bool(now_ns - harm.day_ns >= min(max((now_ns - harm.born_ns) // YOUNG_DAYS, HOUR), DAY))


@borrowing
def end_day(harm: Row, past: Row, now_ns: int) -> None:
    _begin_days(harm, past)
    harm.day_ns = now_ns
    for span in range(SPAN_COUNT):
        for side in range(2):
            _push(past.day[span, side], harm.today[span, side])
            harm.today[span, side] = math.nan
    harm.days += 1
    age_ns = now_ns - harm.born_ns
    if age_ns <= DAY:
        harm.first_days = harm.days
    elif harm.first_days and age_ns >= SETTLING_IN_NS:
        _drop_days(past, harm.days - harm.first_days)
        harm.first_days = 0


@borrowing
def _begin_days(harm: Row, past: Row) -> None:
    """This waits until they are needed, so that they take no memory before."""
    if not harm.days:
        _drop_days(past, harm.days)


@borrowing
def _drop_days(past: Row, kept: int) -> None:
    for span in range(SPAN_COUNT):
        for side in range(2):
            for day in range(kept, DAYS):
                past.day[span, side, day] = math.nan


@borrowing
def seed(harm: Row, past: Row, span: int, side: int, level: float) -> None:
    """Start from what is known otherwise. It stands in the oldest week, so real days soon take its place."""
    _begin_days(harm, past)
    for day in range(DAYS - WEEK // DAY, DAYS):
        past.day[span, side, day] = level - outward(harm.origin, side)
    harm.days = WEEK // DAY


@borrowing
def sum_up(harm: Row, past: Row, now_ns: int) -> None:
    _begin_days(harm, past)
    odd = min((now_ns - harm.born_ns) // WEEK, ODD_DAYS)
    for span in range(SPAN_COUNT):
        for side in range(2):
            days = past.day[span, side]
            known = _at_least(days, -math.inf, DAYS)
            common, total = _ranked(days, known // 2, DAYS), 0.0
            for level in days:
                total += 0.0 if math.isnan(level) else abs(level - common)
            harm.common[span, side], harm.scatter[span, side] = common, total / known
            harm.bar[span, side] = _ranked(days, min(odd, known // 2), DAYS)
            harm.recent[span, side] = _ranked(days, min(odd, 1), WEEK // DAY)


@borrowing
def _ranked(days: Floats32, rank: int, count: int) -> float:
    """Return the furthest level that more than `rank` of the first `count` days have reached, or NaN."""
    furthest = math.nan
    for day in range(count):
        if not days[day] <= furthest and _at_least(days, days[day], count) > rank:
            furthest = days[day]
    return furthest


@borrowing
def _at_least(days: Floats32, level: float, count: int) -> int:
    reached = 0
    for day in range(count):
        reached += days[day] >= level
    return reached


@borrowing
def top(harm: Row, side: int) -> float:
    """Return the level of the last day's furthest two hours, or of the last half hour if that is further."""
    by_day, now = -harm.held[WHOLE_DAY, 1 - side], harm.held[0, side]
    return float(by_day if by_day > now else now)


@borrowing
def usual_range(harm: Row) -> float:
    return float(harm.bar[0, UP] + harm.bar[0, DOWN])


@borrowing
def common_range(harm: Row) -> tuple[float, float]:
    """Return the range of a usual day, low end first: in a steady series, the two sides may have crossed."""
    low, high = harm.origin - harm.common[0, DOWN], harm.origin + harm.common[0, UP]
    return min(low, high), max(low, high)
