"""Hands each bucket to `detect.harm`, and says whether the series has held a level that is news."""

import numpy as np

from vedette.core.arrays import Row, Structs
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, HOUR
from vedette.detect.harm import behaviour, held, margins, neighbours
from vedette.detect.harm.held import outward
from vedette.detect.harm.state import DOWN, EIGHT_HOURS, HALF_HOUR, NAMES, SPAN_COUNT, SPAN_NS, UP, WHOLE_DAY
from vedette.detect.normal import band
from vedette.detect.normal.catalog import MEDIUM, MIDDLE, NONE, OFF

SOLAR, SOLAR_METER = NAMES.index("solar"), NAMES.index("solar meter")
LAGGING_BLOCKS = 3
"""Neighbours close their blocks one after the other, so a single comparison can be of different hours."""
RECURS_WITHIN_NS = 26 * HOUR
"""What is back this soon comes and goes. It is told once more, and then stays open until it stays away."""


@borrowing
def weigh(
    row: Row,
    harm: Row,
    past: Row,
    choice: Row,
    quantities: Structs,
    board: Structs,
    series: int,
    vouched: bool,
) -> bool:
    if not harm.started or harm.named != choice.quantity:
        harm.started &= quantities[harm.quantity].is_use == quantities[choice.quantity].is_use
        harm.named = harm.quantity = choice.quantity
    weight, is_use = float(row.count), quantities[harm.quantity].is_use
    if row.meter or is_use:
        # A count has risen all through a gap. An amount is that of its own interval alone.
        weight = (row.elapsed_ns if row.meter else min(row.elapsed_ns, 2 * row.pace_ns)) / HOUR
        if row.buckets == 1:
            return False
    if not harm.started:
        _start(row, harm, past, choice, row.total / weight, is_use and not row.meter)
    if not held.take(harm, row.last_ns, row.total, weight):
        return False
    return _close_block(row, harm, past, choice, quantities, board, series, vouched)


@borrowing
def _start(row: Row, harm: Row, past: Row, choice: Row, level: float, has_amounts: bool) -> None:
    """Where the detector knows the series already, as after an upgrade, its averages give the first usual."""
    held.start(harm, row.last_ns, level)
    if row.last_ns - row.born_ns > DAY and row.epochs[MEDIUM] and not has_amounts:
        harm.born_ns = row.born_ns
        for span in range(SPAN_COUNT):
            for side in range(2):
                held.seed(harm, past, span, side, row.bar[MIDDLE if span == HALF_HOUR else MEDIUM, side])
        _sum_up(row, harm, past, choice)


@borrowing
def _close_block(
    row: Row,
    harm: Row,
    past: Row,
    choice: Row,
    quantities: Structs,
    board: Structs,
    series: int,
    vouched: bool,
) -> bool:
    now_ns, quantity = row.last_ns, quantities[harm.quantity]
    is_long = held.close_block(harm, now_ns)
    is_solar = harm.quantity == SOLAR or harm.quantity == SOLAR_METER
    if is_solar or quantity.is_weather_if_shared[UP]:
        neighbours.post(board, series, harm, choice.scale, now_ns)
    if is_long and is_solar:
        harm.lagging = neighbours.lagging(board, series, harm, now_ns)
    if harm.is_held:
        _follow(row, harm, choice, quantity, is_long)

    is_news = False
    if vouched:
        margins.vouch(harm, now_ns)
    elif row.kind != NONE or not quantity.follows_detector:
        for span in range(SPAN_COUNT):
            for side in range(2):
                is_far = margins.excess(harm, quantity, choice, row.grain, span, side, now_ns) > 1
                if is_far and not _is_weather(harm, quantity, choice, board, series, span, side, now_ns):
                    is_news |= _hold(row, harm, choice, quantity, span, side)
        if harm.lagging >= LAGGING_BLOCKS and not harm.is_held:
            is_news = _hold(row, harm, choice, quantity, WHOLE_DAY, DOWN)

    margins.learn(harm, quantity, choice, row.grain, now_ns)
    if held.is_day_over(harm, now_ns):
        held.end_day(harm, past, now_ns)
        if not harm.is_held:  # Or the usual would come to meet the fault, and it would seem to be over.
            _sum_up(row, harm, past, choice)
    return is_news


@borrowing
def _sum_up(row: Row, harm: Row, past: Row, choice: Row) -> None:
    held.sum_up(harm, past, row.last_ns)
    margins.learn_home(harm, row.last_ns)
    harm.quantity = behaviour.refine(harm, choice, row.graded, row.rises, band.overall(row)[0], row.last_ns)


@borrowing
def _is_weather(
    harm: Row, quantity: Row, choice: Row, board: Structs, series: int, span: int, side: int, now_ns: int
) -> bool:
    if not quantity.is_weather_if_shared[side] or (harm.is_held and side == harm.side):
        return False
    is_harmless = not margins.harms(harm, quantity, choice, harm.held[span, side], side)
    return is_harmless and neighbours.have_moved_too(board, series, harm, choice.scale, now_ns)


@borrowing
def _hold(row: Row, harm: Row, choice: Row, quantity: Row, span: int, side: int) -> bool:
    """The level of this span matters. Returns whether that is news. A relapse is none."""
    now_ns = row.last_ns
    level = outward(held.newest(harm, span), side) if span < EIGHT_HOURS else harm.held[span, side]
    if harm.is_held and side == harm.side:
        is_news = margins.is_worse(harm, quantity, choice, row.grain, span, now_ns)
        if not (harm.is_away or harm.recurs):
            harm.told = level
        harm.span, harm.longest = min(harm.span, span), max(harm.longest, span)
    elif harm.is_held and span >= EIGHT_HOURS:
        return False  # It can't have turned round that long ago.
    else:
        is_news = True
        _begin_holding(row, harm, quantity, span, side)
    harm.is_held = harm.is_away = harm.was_outside = True
    if is_news:
        harm.told, harm.news_ns, harm.is_accepted = level, now_ns, False
    return is_news


@borrowing
def _begin_holding(row: Row, harm: Row, quantity: Row, span: int, side: int) -> None:
    now_ns, is_open = row.last_ns, row.kind != NONE and not harm.closed_early
    if not (is_open and harm.is_away and side == harm.side):
        harm.since_ns, harm.worst = now_ns - SPAN_NS[span], harm.origin + held.newest(harm, span)
    if quantity.is_use and not row.meter:
        harm.low, harm.high = held.common_range(harm)
    elif not (is_open and harm.was_outside) or harm.is_hourly:
        harm.low, harm.high = band.overall(row)
    harm.span, harm.longest, harm.side, harm.told_ns, harm.is_hourly = span, span, side, now_ns, False
    harm.recurs = harm.over_ns[side] != 0 and now_ns - harm.over_ns[side] < RECURS_WITHIN_NS
    for each in range(SPAN_COUNT):
        harm.known[each] = harm.furthest[each] = harm.held[each, side]


@borrowing
def _follow(row: Row, harm: Row, choice: Row, quantity: Row, is_long: bool) -> None:
    now_ns, side = row.last_ns, harm.side
    for span in range(SPAN_COUNT):
        harm.furthest[span] = np.fmax(harm.furthest[span], harm.held[span, side])
    if is_long:
        margins.follow_known(harm, now_ns)
    is_due = harm.is_away and not (harm.lagging or harm.is_accepted) and (is_long or harm.span < EIGHT_HOURS)
    # A pond that is as low at noon as it should be at dawn is not back.
    if is_due and not row.excess[OFF, side] and margins.is_back(harm, quantity, choice, row.grain, now_ns):
        harm.is_away, harm.back_ns = False, now_ns
        level = held.newest(harm, harm.span)
        if outward(level, side) < outward(held.newest(harm, WHOLE_DAY), side):
            held.interrupt(harm, level)
