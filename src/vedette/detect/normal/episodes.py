"""Follows a series through one alert: how far it goes, when it matters, and when it comes back."""

import math

from vedette.core.arrays import Row, Structs
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, HOUR, MINUTE, WEEK
from vedette.detect.harm import held, margins
from vedette.detect.harm.held import outward
from vedette.detect.harm.state import DOWN, EIGHT_HOURS, UP
from vedette.detect.normal import band, conditions
from vedette.detect.normal.catalog import DRIFT, NONE, RHYTHM, SHIFT, SPIKE
from vedette.detect.normal.reports import ACCEPTED, BEGAN, CHANGED, ENDED, write
from vedette.detect.normal.weighing import RECURS_WITHIN_NS

LEEWAY = 0.1
"""Healthy readings leave their usual range by up to this share of it."""
RELAPSE = 0.25
"""To leave it again within one alert, they must go this share of the way to their worst."""
HELD_CALM_NS, UNSURE_CALM_NS = HOUR, 6 * HOUR
"""A level that mattered is over once it has been back for that long; for this long if it is unknown."""
SETTLES_AFTER_NS = 3 * DAY
"""A level that does no harm is the new normal after this long, or sooner in a young series."""
YOUNG_NS, YOUNGEST = DAY, 3.0
"""At that age it takes twice the strength to matter, and never over this much more."""
INSIDE = 0.4
"""It takes this much more where the readings have not left their range, or only that of a rhythm
that has not yet seen two weeks."""
AGAIN, AGAIN_NS = 1.5, DAY
"""Within this time of one that was told, it takes that many times its strength."""
TWICE = 2.0
"""It is news again when it is this many times as far from the usual."""
SPIKE_BUCKETS = 2.5
"""What stays away for longer than this many buckets is no spike."""
RAMP = 1.5
"""It is a drift once it is this many times as far from the usual as it was at first."""
WORDING_NS = 20 * MINUTE
"""An alert is worded anew at most this often, except to say that it is back."""
MOVED = 0.2
"""It is worded anew when it has moved by this share of its distance from the usual."""


@borrowing
def report(
    row: Row,
    harm: Row,
    past: Row,
    choice: Row,
    quantity: Row,
    strength: float,
    is_news: bool,
    reports: Structs,
    made: int,
) -> int:
    """`is_news` says that the series has just held a level that is worth a message."""
    if row.kind != NONE:
        _follow(row, harm)
        is_over = not row.stuck and conditions.is_over(row, strength, choice.threshold, choice.pinned)
        is_over &= quantity.follows_detector or not harm.is_held
        if not harm.closed_early and (is_over or _is_over_early(row, harm, choice, quantity)):
            made = _end(row, harm, past, reports, made)
        if is_over or (harm.closed_early and is_news):
            row.kind = NONE
    begins = row.kind == NONE and (is_news or strength >= choice.threshold)
    if begins:
        _begin(row, harm, strength)
    elif row.kind == NONE or harm.closed_early:
        return made
    is_news = is_news and (begins or not _is_told_already(harm))
    is_news |= _is_strong(row, harm, strength / choice.threshold, quantity)
    if begins or is_news or _has_new_words(row, harm):
        harm.news += is_news
        if is_news:
            harm.told_for_strength = math.nan if harm.is_held else harm.now
        harm.worded, harm.worded_ns, harm.worded_away = harm.now, row.last_ns, harm.is_away
        harm.shape = _shape(row, harm)
        write(reports[made], row, row.kind, BEGAN if begins else CHANGED, strength)
        reports[made].news = harm.news
        made += 1
    return made


@borrowing
def _begin(row: Row, harm: Row, strength: float) -> None:
    conditions.begin(row, strength)
    harm.closed_early = False
    harm.news = harm.unusual_ns = 0
    harm.shape = row.kind
    if not harm.is_held:
        harm.is_away = harm.was_outside = harm.is_hourly = False
        harm.low, harm.high = band.overall(row)
        harm.is_hourly = row.kind == RHYTHM and _side_outside(row, harm) < 0
    _follow(row, harm)
    harm.first = harm.now


@borrowing
def _follow(row: Row, harm: Row) -> None:
    harm.now = row.mean if row.meter else row.last
    if not harm.is_held:
        if harm.is_hourly:
            harm.low, harm.high = band.expected(row)
        side = _side_outside(row, harm)
        if side >= 0 and (not harm.was_outside or side != harm.side):
            harm.was_outside, harm.side, harm.since_ns, harm.worst = True, side, row.last_ns, harm.now
        if harm.is_away and side < 0:
            harm.back_ns = row.last_ns
        harm.is_away = side >= 0
    furthest = row.highest if harm.side == UP else row.lowest
    if harm.is_away and outward(furthest, harm.side) > outward(harm.worst, harm.side):
        harm.worst = furthest


@borrowing
def _side_outside(row: Row, harm: Row) -> int:
    """Return the side on which the newest reading is outside the range, or -1."""
    now, leeway = row.mean if row.meter else row.last, LEEWAY * (harm.high - harm.low) + row.grain
    if harm.was_outside and not harm.is_away:  # Once it is back, it takes more than noise to leave again.
        leeway = max(leeway, RELAPSE * max(harm.worst - harm.high, harm.low - harm.worst))
    return UP if now > harm.high + leeway else DOWN if now < harm.low - leeway else -1


@borrowing
def _is_over_early(row: Row, harm: Row, choice: Row, quantity: Row) -> bool:
    """People who were told get their all-clear without waiting for the average of a day."""
    if not harm.is_held:
        is_back = harm.news and harm.was_outside and not harm.is_away
        is_calm = row.last_ns - harm.back_ns >= conditions.CALM_NS and not row.excess.any()
        return bool(is_back and is_calm and not conditions.is_still_changed(row, False))
    if not harm.is_away:
        calm_ns = UNSURE_CALM_NS if quantity.follows_detector else HELD_CALM_NS
        return bool(row.last_ns - harm.back_ns >= (RECURS_WITHIN_NS if harm.recurs else calm_ns))
    harms = choice.pinned or margins.harms(harm, quantity, choice, held.top(harm, harm.side), harm.side)
    # In its first days, what it began with may have been the odd thing.
    harms &= quantity.is_never_routine[harm.side] or harm.told_ns - harm.born_ns > held.SETTLING_IN_NS
    is_settled = row.last_ns - harm.told_ns >= min(SETTLES_AFTER_NS, (harm.told_ns - harm.born_ns) // 2)
    return bool(harm.is_accepted or (is_settled and not (harms or quantity.follows_detector)))


@borrowing
def _end(row: Row, harm: Row, past: Row, reports: Structs, made: int) -> int:
    came_back = harm.was_outside and not harm.is_away
    is_changed = harm.is_away if harm.is_held else conditions.is_still_changed(row, not came_back)
    write(reports[made], row, row.kind, ACCEPTED if is_changed else ENDED, 0.0)
    if not is_changed:
        reports[made].time_ns = harm.back_ns if came_back else row.unusual_ns
    if harm.is_held:
        if came_back:
            harm.over_ns[harm.side] = harm.back_ns
            margins.learn_routine(harm, row.last_ns)
        elif not harm.is_accepted:
            margins.vouch(harm, row.last_ns)
        held.sum_up(harm, past, row.last_ns)
    harm.closed_early, harm.is_held, harm.lagging = True, False, 0
    return made + 1


@borrowing
def _is_strong(row: Row, harm: Row, strength: float, quantity: Row) -> bool:
    """Return whether the condition has just begun to matter for how unusual it is, whatever its size."""
    youth = min((YOUNG_NS / max(row.last_ns - row.born_ns, 1)) ** 2, YOUNGEST) if quantity.strength > 1 else 0
    again = AGAIN * harm.strong if row.last_ns - harm.strong_ns < AGAIN_NS else 0.0
    is_unsure = harm.is_hourly and row.last_ns - row.born_ns < 2 * WEEK
    is_inside = quantity.follows_detector and (is_unsure or not harm.was_outside)
    if strength < max(quantity.strength * (1 + youth + INSIDE * is_inside), again) or harm.news:
        harm.unusual_ns = 0
        return False
    harm.unusual_ns = harm.unusual_ns or row.last_ns
    if row.last_ns - harm.unusual_ns < quantity.strength_for_ns:
        return False
    harm.strong, harm.strong_ns = strength, row.last_ns
    return True


@borrowing
def _is_told_already(harm: Row) -> bool:
    """Return whether the level now held is about the one that was told for being very unusual."""
    middle, told = (harm.low + harm.high) / 2, harm.told_for_strength
    harm.told_for_strength = math.nan
    return bool(
        harm.news and 0 < outward(harm.now - middle, harm.side) < TWICE * outward(told - middle, harm.side)
    )


@borrowing
def _has_new_words(row: Row, harm: Row) -> bool:
    if harm.worded_away and not harm.is_away:
        return True
    if not harm.was_outside or row.last_ns - harm.worded_ns < WORDING_NS:
        return False
    distance = abs(harm.worded - (harm.low + harm.high) / 2)
    has_moved = harm.is_away and abs(harm.now - harm.worded) > MOVED * distance + row.grain
    return bool(harm.is_away != harm.worded_away or has_moved or _shape(row, harm) != harm.shape)


@borrowing
def _shape(row: Row, harm: Row) -> int:
    """Return the kind that fits what has been seen so far. A first reading can't tell a spike from a ramp."""
    if not harm.is_away or harm.is_hourly or harm.shape == DRIFT:
        return int(harm.shape)
    if not harm.is_held and row.last_ns - harm.since_ns < SPIKE_BUCKETS * row.pace_ns:
        return int(harm.shape)
    middle = (harm.low + harm.high) / 2
    is_ramp = outward(harm.now - middle, harm.side) > RAMP * abs(harm.first - middle)
    if is_ramp or (harm.is_held and harm.span >= EIGHT_HOURS and row.kind != SPIKE):
        return DRIFT
    return SHIFT if harm.is_held or harm.shape == SPIKE else int(harm.shape)
