"""Learns how the members of a group move together, and picks the few that predict each one."""

import math

from vedette.core.arrays import Floats, Row, Structs
from vedette.core.kernels import borrowing
from vedette.detect.together.state import DAY_SLOTS, MAX_PARTNERS

MEMORY_FRAMES = 8192
"""Four weeks of full-length frames."""
MIN_FRAMES = 24
"""A member with fewer frames than this neither predicts nor is predicted."""
MAX_ABSENT_FRAMES = 288
"""After a day, those that a silent member predicted look for other partners."""
MIN_SWINGS = 3
"""Any two series that only drift are correlated, so a relation must have held both up and down."""
SWING_SPREADS, NEW_SPREAD = 0.5, 1.05
"""A swing goes that far to each side of the mean. Past ones fade once the spread grows this much."""
MIN_EXPLAINED = 0.7
"""A relation must explain this share of a member's variance."""
NEARLY_ALL = 0.97
"""A relation that explains this much needs no swings."""
MIN_GAIN = 0.25
"""A further partner must explain this share of what is left."""
MIN_NEWS, ENOUGH_LEFT = 0.02, 0.01
"""That share of its variance must be new to the other partners. None is added if this share is left."""
MIN_SCATTER, LOST_PARTNER = 0.01, 1.2
"""The scatter is at least that share of the spread. If it grows by this factor, a partner has been lost."""
ALIBI = 0.4
"""Another member clears a suspect if it predicts it with under this share of the error."""
MAX_HOURLY_WEIGHT = 0.25
"""One frame moves the usual value of its hour by at most this share."""
MAX_LEAP = 8.0
"""No frame teaches a leap of more standard deviations than this."""


@borrowing
def drop_lone_leap(member: Row) -> None:
    """A wild value, such as an error code, counts only from its second frame on."""
    leaping = member.frames >= MIN_FRAMES and abs(member.value - member.mean) > MAX_LEAP * member.spread
    if leaping and not member.leaping:
        member.value = math.nan
    member.leaping = leaping


@borrowing
def learn(rows: Structs, group: Row, hour: int, work: Floats) -> None:
    """Add the frame to each member's mean and range, and to the covariance of each pair that is present."""
    for slot in range(group.size):
        member = rows[group.members[slot]]
        work[0, slot] = work[1, slot] = 0.0
        member.absent_frames = member.absent_frames + 1 if math.isnan(member.value) else 0
        if member.absent_frames:
            continue
        if not member.frames:
            member.mean = member.lowest = member.highest = member.value
        member.frames += 1
        member.vouched_frames += member.vouched
        away = member.value - member.mean
        if member.swings >= MIN_SWINGS:
            away = min(max(away, -MAX_LEAP * member.spread), MAX_LEAP * member.spread)
        member.lowest = min(member.lowest, member.mean + away)
        member.highest = max(member.highest, member.mean + away)
        side = (away > SWING_SPREADS * member.spread) - (away < -SWING_SPREADS * member.spread)
        if side and side != member.side and member.spread > 0:
            member.swings += member.side != 0
            member.side = side
        weight = 1 / min(member.frames, MEMORY_FRAMES)
        member.mean += weight * away
        member.by_hour[hour] += (away - member.by_hour[hour]) * min(DAY_SLOTS * weight, MAX_HOURLY_WEIGHT)
        work[0, slot], work[1, slot] = away, weight
        for other in range(slot + 1):
            pair_weight = max(weight, work[1, other]) if work[1, other] else 0.0
            member.covariance[other] += pair_weight * (away * work[0, other] - member.covariance[other])


@borrowing
def fit(rows: Structs, group: Row, work: Floats) -> None:
    for slot in range(group.size):
        member = rows[group.members[slot]]
        spread = math.sqrt(member.covariance[slot])
        if spread > NEW_SPREAD * member.spread:
            member.swings *= member.spread / spread  # What looked like swings may have been noise.
        member.spread = spread
    for slot in range(group.size):
        _choose_partners(rows, group, slot, work)


@borrowing
def has_alibi(rows: Structs, group: Row, slot: int) -> bool:
    """Return whether a member that this one usually follows explains it far better than its partners do."""
    member = rows[group.members[slot]]
    for other in range(group.size):
        witness, shared = rows[group.members[other]], _covariance(rows, group, slot, other)
        slope = shared / witness.covariance[other]
        if other != slot and _is_known(witness) and slope * shared > MIN_EXPLAINED * member.covariance[slot]:
            error = member.value - member.mean - slope * (witness.value - witness.mean)
            if abs(error) < ALIBI * abs(member.value - member.expected):
                return True
    return False


@borrowing
def _is_known(member: Row) -> bool:
    return bool(
        member.frames >= MIN_FRAMES and member.absent_frames < MAX_ABSENT_FRAMES and member.spread > 0
    )


@borrowing
def _covariance(rows: Structs, group: Row, one: int, other: int) -> float:
    return float(rows[group.members[max(one, other)]].covariance[min(one, other)])


@borrowing
def _choose_partners(rows: Structs, group: Row, target: int, work: Floats) -> None:
    """Select partners for least squares one by one, by a Cholesky factorisation that pivots on the best.

    Rows 0 and 1 of `work` hold what is left of each member's variance, and of its covariance with the
    target. The rows after them are the factor's columns.
    """
    member = rows[group.members[target]]
    member.partner_count = 0
    if not _is_known(member):
        return
    for slot in range(group.size):
        work[0, slot] = _covariance(rows, group, slot, slot)
        work[1, slot] = _covariance(rows, group, slot, target)
    count, swings = 0, member.swings
    while count < MAX_PARTNERS:
        # The first need not explain much by itself, as with the terms of a sum.
        best, most = -1, work[0, target] * (MIN_GAIN if count else MIN_GAIN / 2)
        for slot in range(group.size):
            other = rows[group.members[slot]]
            adds_news = work[0, slot] > MIN_NEWS * other.covariance[slot]
            if slot != target and adds_news and _is_known(other):
                gain = work[1, slot] * (work[1, slot] / work[0, slot])
                # Members that were present at different times can seem to explain more than all.
                if most < gain <= 1.001 * work[0, target]:
                    best, most = slot, gain
        if best < 0:
            break
        pivot = math.sqrt(work[0, best])
        along = work[1, best] / pivot
        for slot in range(group.size):
            left = _covariance(rows, group, slot, best)
            for earlier in range(count):
                left -= work[2 + earlier, slot] * work[2 + earlier, best]
            work[2 + count, slot] = left / pivot
            work[0, slot] -= (left / pivot) ** 2
            work[1, slot] -= left / pivot * along
        member.partners[count] = best
        count, swings = count + 1, min(swings, rows[group.members[best]].swings)
        if work[0, target] < ENOUGH_LEFT * member.covariance[target]:
            break
    needed = MIN_EXPLAINED if swings >= MIN_SWINGS else NEARLY_ALL
    if work[0, target] > (1 - needed) * member.covariance[target]:
        return
    member.partner_count, member.offset = count, member.mean
    scatter = max(math.sqrt(max(work[0, target], 0.0)), MIN_SCATTER * member.spread)
    if scatter > LOST_PARTNER * member.scatter > 0:
        # It has lost a partner, and the errors of the past understate those to come.
        member.peaks[2] *= scatter / member.scatter
        member.bar *= scatter / member.scatter
    member.scatter = scatter
    for place in range(count - 1, -1, -1):
        weight = work[2 + place, target]
        for later in range(place + 1, count):
            weight -= work[2 + place, member.partners[later]] * member.weights[later]
        member.weights[place] = weight / work[2 + place, member.partners[place]]
        member.offset -= member.weights[place] * rows[group.members[member.partners[place]]].mean


@borrowing
def forget(rows: Structs, group: Row) -> None:
    """The whole group starts afresh: covariances from different periods don't fit together."""
    group.group_frames = 0
    for slot in range(group.size):
        member = rows[group.members[slot]]
        member.frames = member.vouched_frames = member.partner_count = member.tested = member.epoch_end = 0
        member.swings = member.spread = member.scatter = member.error = member.bar = 0.0
        member.peaks[0] = member.peaks[1] = member.peaks[2] = 0.0
