"""What a series usually does in each slot of the day, and of the week, in local time.

Each profile holds differences from a level that follows the series, as in Holt-Winters smoothing.
"""

import math

from vedette.core.arrays import Ints, Row
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, LATEST
from vedette.detect.normal.catalog import DOWN, MEAN, UP
from vedette.detect.normal.state import DAY_SLOTS, PENDING_SLOTS, SLOT_NS, WEEK_SLOTS

DAILY, WEEKLY = 0, 1

REACH = 2
"""A schedule may run this many slots early or late."""
AWAY_PACES, AWAY_NS = 3, 2 * DAY
"""Empty slots are an absence once they span that many buckets, or this long."""
DAILY_VISITS = 7.0
WEEKLY_VISITS = 3.0
"""A slot is the average of about this many visits."""
LEVEL_SLOTS = 72.0
LEVEL_BUCKETS = 12.0
"""The level follows within about a day, or within this many buckets if that takes longer."""
ERROR_SLOTS = 150.0
FIRST_ERRORS = 10.0
"""The usual error is an average over that many slots. The second day's count this much more."""
SURPRISE = 3.0
"""A visit that is more than this many usual errors off teaches its slot nothing, unless it repeats."""
SURPRISE_LEVEL = 0.3
SURPRISE_ERROR = 0.1
"""How much it still teaches the level and the usual error, so that a lasting change gets through."""
WEEKLY_GAIN = 0.8
"""A series keeps a weekly schedule if that profile's error is under this share of the daily one's."""


@borrowing
def _place(period: int, slot: int) -> int:
    return slot % DAY_SLOTS if period == DAILY else DAY_SLOTS + slot % WEEK_SLOTS


@borrowing
def set_clock(row: Row, starts_ns: Ints, ahead_ns: Ints) -> None:
    """Look up the site's offset from UTC, and until when it holds."""
    following = 1
    while following < len(starts_ns) and starts_ns[following] <= row.last_ns:
        following += 1
    row.ahead_ns = ahead_ns[following - 1]
    row.ahead_until_ns = starts_ns[following] if following < len(starts_ns) else LATEST


@borrowing
def forget(row: Row) -> None:
    for index in range(PENDING_SLOTS):
        row.pending[index] = math.nan
    for period in range(2):
        row.error[period] = row.miss[period] = 0.0
        row.expected_low[period] = row.expected_high[period] = math.nan
    row.slot_total, row.slot_count, row.weekly = 0.0, 0, False


@borrowing
def forget_profiles(slots: Row) -> None:
    for place in range(DAY_SLOTS + WEEK_SLOTS):
        if slots.visits[place]:  # Writing to the others would take memory.
            slots.profile[place] = slots.visits[place] = slots.surprise[place] = 0


@borrowing
def advance(row: Row, slots: Row, learning: bool) -> None:
    """Move on to the bucket's slot, and look up what is expected there."""
    slot = (row.last_ns + row.ahead_ns) // SLOT_NS
    if not row.slot_count:
        row.slot = slot
        row.level[DAILY] = row.level[WEEKLY] = row.mean
    elif slot > row.slot:
        _leave_slots(row, slots, slot - row.slot, learning)
        row.slot, row.slot_total, row.slot_count = slot, 0.0, 0
        for period in range(2):
            _expect(row, slots, period)
        tried = slots.visits[_place(WEEKLY, slot)] > 1
        row.weekly = tried and row.miss[WEEKLY] < WEEKLY_GAIN * row.miss[DAILY]
    row.slot_total += row.mean
    row.slot_count += 1


@borrowing
def _leave_slots(row: Row, slots: Row, passed: int, learning: bool) -> None:
    """Slots between two buckets take the nearer one's value, unless the sensor was away.

    A slot is held back until it is out of reach, and only then teaches. Otherwise a fault would be its
    own excuse one slot later.
    """
    away = (passed - 1) * SLOT_NS > min(AWAY_PACES * row.pace_ns, AWAY_NS)
    for step in range(min(passed, PENDING_SLOTS + 1) if away else passed):
        slot = row.slot + step
        held = row.pending[slot % PENDING_SLOTS]
        if learning and not math.isnan(held):
            for period in range(2):
                _teach(row, slots, period, slot - PENDING_SLOTS, held)
        value = row.slot_total / row.slot_count if 2 * step <= passed else row.mean
        row.pending[slot % PENDING_SLOTS] = math.nan if away and step else value


@borrowing
def _teach(row: Row, slots: Row, period: int, slot: int, value: float) -> None:
    place = _place(period, slot)
    error = value - row.level[period] - slots.profile[place]
    visits = slots.visits[place]
    slots.visits[place] = min(visits + 1, 255)
    if not visits:
        slots.profile[place] = error
        return
    if slots.visits[_place(WEEKLY, slot)]:  # The two profiles are compared where both had a say.
        usual_range = row.bar[MEAN, UP] + row.bar[MEAN, DOWN]
        row.miss[period] += (min(abs(error), usual_range) - row.miss[period]) / WEEK_SLOTS

    # On a steep edge, being a little early or late is no surprise.
    edge = abs(slots.profile[_place(period, slot + 1)] - slots.profile[_place(period, slot - 1)])
    limit = SURPRISE * row.error[period] + edge
    surprise = int(error > limit) - int(error < -limit)
    tamed = min(max(error, -limit), limit)
    rate = 1 / min(visits + 1.0, DAILY_VISITS if period == DAILY else WEEKLY_VISITS)
    if surprise and (surprise == slots.surprise[place] or _first_was_odd(row, slots, period, slot, value)):
        slots.profile[place] += error * (rate if period == DAILY else 1.0)
    elif not surprise or visits == 1:
        slots.profile[place] += tamed * rate
    slots.surprise[place] = surprise

    level_slots = max(LEVEL_SLOTS, LEVEL_BUCKETS * row.pace_ns / SLOT_NS)
    row.level[period] += tamed * (SURPRISE_LEVEL if surprise else 1.0) / level_slots
    _learn_error(row, period, visits, error, limit)


@borrowing
def _learn_error(row: Row, period: int, visits: int, error: float, limit: float) -> None:
    if visits == 1 and not row.error[period]:
        row.error[period] = row.error[DAILY] or abs(error)
        return
    weight = SURPRISE_ERROR if abs(error) > limit else 1.0
    if visits == 1 and period == DAILY:
        weight = FIRST_ERRORS
    row.error[period] += (min(abs(error), limit + row.grain) - row.error[period]) * weight / ERROR_SLOTS


@borrowing
def _first_was_odd(row: Row, slots: Row, period: int, slot: int, value: float) -> bool:
    """Where the first two weeks disagree, the one that is more like any other day is believed."""
    if period != WEEKLY or slots.visits[_place(WEEKLY, slot)] != 2:
        return False
    daily = row.level[DAILY] + slots.profile[_place(DAILY, slot)]
    first = row.level[WEEKLY] + slots.profile[_place(WEEKLY, slot)]
    return bool(abs(value - daily) < abs(first - daily))


@borrowing
def _expect(row: Row, slots: Row, period: int) -> None:
    """Set the expected range from the slots within reach. It is NaN on the first visit."""
    here = _place(period, row.slot)
    low = high = slots.profile[here] if slots.visits[here] else math.nan
    reach = REACH if row.pace_ns < REACH * SLOT_NS else 1
    for slot in range(row.slot - reach, row.slot + reach + 1):
        place = _place(period, slot)
        if slots.visits[place] and slots.visits[here]:
            low, high = min(low, slots.profile[place]), max(high, slots.profile[place])
    row.expected_low[period], row.expected_high[period] = row.level[period] + low, row.level[period] + high


@borrowing
def best_period(row: Row) -> int:
    """Return the profile to go by. Short of a weekly schedule it is the nearer one: a Sunday is no Monday."""
    return WEEKLY if row.weekly or abs(_outside(row, WEEKLY)) < abs(_outside(row, DAILY)) else DAILY


@borrowing
def departure(row: Row) -> float:
    """Return how far the bucket lies outside what is expected around now, or NaN if nothing is."""
    return math.nan if is_first_weekend(row) else _outside(row, best_period(row))


@borrowing
def is_first_weekend(row: Row) -> bool:
    """Return whether it is a weekend with no weekly profile yet. Working days say little about it."""
    weekend = (row.slot // DAY_SLOTS + 3) % 7 >= 5  # 1970 began on a Thursday.
    return bool(weekend and math.isnan(row.expected_low[WEEKLY]))


@borrowing
def swing(row: Row) -> float:
    """Return how far the series is expected to move around now."""
    most = 0.0
    for period in range(2):
        if row.expected_high[period] - row.expected_low[period] > most:
            most = row.expected_high[period] - row.expected_low[period]
    return most


@borrowing
def _outside(row: Row, period: int) -> float:
    if math.isnan(row.expected_low[period]):
        return math.nan
    return float(row.mean - min(max(row.mean, row.expected_low[period]), row.expected_high[period]))
