"""What a series usually does at each quarter of an hour of the day, and of the week.

Each profile holds differences from a level that follows the series, as in Holt-Winters smoothing.
"""

import math

import numpy as np

from vedette.core.arrays import Ints, Row
from vedette.core.kernels import kernel
from vedette.core.times import DAY, LATEST
from vedette.detect.normal.state import DAY_SLOTS, PENDING_SLOTS, SLOT_NS, WEEK_SLOTS

DAILY, WEEKLY = 0, 1
REACH = 2
"""A schedule may run this many slots early or late."""
DAILY_VISITS = 7.0
WEEKLY_VISITS = 3.0
"""A slot is the average of about this many visits."""
LEVEL_SLOTS = 96.0
SURPRISE = 4.0
"""A visit that is further off than this many usual errors teaches only that much, unless it repeats."""


@kernel
def _place(period: int, slot: int) -> int:
    return slot % DAY_SLOTS if period == DAILY else DAY_SLOTS + slot % WEEK_SLOTS


@kernel
def follow_clock(row: Row, starts_ns: Ints, ahead_ns: Ints) -> None:
    if row.buckets == 1 or row.last_ns >= row.ahead_until_ns:
        following = 1
        while following < len(starts_ns) and starts_ns[following] <= row.last_ns:
            following += 1
        row.ahead_ns = ahead_ns[following - 1]
        row.ahead_until_ns = starts_ns[following] if following < len(starts_ns) else LATEST


@kernel
def advance(row: Row, frozen: bool) -> None:
    """Move on to the bucket's slot, and look up what is expected there.

    A slot teaches only once it is out of reach. Otherwise a fault would soon be its own excuse.
    """
    slot = (row.last_ns + row.ahead_ns) // SLOT_NS
    if row.buckets == 1:
        row.slot = slot
        for index in range(PENDING_SLOTS):
            row.pending[index] = math.nan
        for period in range(2):
            row.level[period] = row.mean
            _expect(row, period)
    elif slot > row.slot:
        _leave_slots(row, slot, frozen)
        for period in range(2):
            _expect(row, period)
    row.slot_total += row.mean
    row.slot_count += 1


@kernel
def _leave_slots(row: Row, slot: int, frozen: bool) -> None:
    """Slots between two buckets take the nearer one's value, unless the sensor was away."""
    passed = slot - row.slot
    away = row.elapsed_ns > 3 * row.pace_ns + SLOT_NS or row.elapsed_ns > 2 * DAY
    for step in range(min(passed, PENDING_SLOTS + 1) if away else passed):
        value = row.slot_total / row.slot_count if 2 * step <= passed else row.mean
        index = (row.slot + step) % PENDING_SLOTS
        if not frozen and not math.isnan(row.pending[index]):
            for period in range(2):
                _teach(row, period, row.slot + step - PENDING_SLOTS, row.pending[index])
        row.pending[index] = math.nan if away and step > 0 else value
    row.slot = slot
    row.slot_total, row.slot_count = 0.0, 0


@kernel
def _teach(row: Row, period: int, slot: int, value: float) -> None:
    place = _place(period, slot)
    error = value - row.level[period] - row.profile[place]
    visits = row.visits[place]
    row.visits[place] = min(visits + 1, 255)
    if visits == 0:
        row.profile[place] = error
        return
    limit = SURPRISE * row.error[period]
    surprise = int(np.sign(error)) if abs(error) > limit else 0
    tamed = min(max(error, -limit), limit)
    rate = 1 / min(visits + 1.0, DAILY_VISITS if period == DAILY else WEEKLY_VISITS)
    if surprise != 0 and surprise == row.surprise[place]:
        row.profile[place] += error * (rate if period == DAILY else 1.0)
    else:
        row.profile[place] += tamed * rate
    row.surprise[place] = surprise
    row.level[period] += tamed / LEVEL_SLOTS
    pace = 1 / 16 if visits == 1 and period == DAILY else 1 / 200
    if row.error[period] == 0:
        row.error[period] = row.error[DAILY] if row.error[DAILY] > 0 else abs(error)
    else:
        row.error[period] += (abs(tamed) - row.error[period]) * pace


@kernel
def _expect(row: Row, period: int) -> None:
    here = _place(period, row.slot)
    low = high = centre = row.profile[here] if row.visits[here] else math.nan
    reach = REACH if row.pace_ns < 3 * SLOT_NS else 1
    for slot in range(row.slot - reach, row.slot + reach + 1):
        place = _place(period, slot)
        if row.visits[place] and row.visits[here]:
            low, high = min(low, row.profile[place]), max(high, row.profile[place])
    row.expected[period] = row.level[period] + centre
    row.expected_low[period] = row.level[period] + low
    row.expected_high[period] = row.level[period] + high


@kernel
def departure(row: Row, period: int) -> float:
    """How far the bucket lies outside what is expected around now. NaN on a first visit."""
    if math.isnan(row.expected[period]):
        return math.nan
    return float(row.mean - min(max(row.mean, row.expected_low[period]), row.expected_high[period]))
