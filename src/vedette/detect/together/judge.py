"""Compares each member with what its partners predict, and decides which one is to blame."""

import math

from vedette.core.arrays import Row, Structs
from vedette.core.kernels import borrowing
from vedette.detect.together import relations
from vedette.detect.together.state import NOBODY

ERROR_FRAMES = 6
"""The error that is judged is an average over this many frames."""
MAX_ERROR = 2.5
"""The most that one frame's error counts for, in bars, so that one wild frame is no broken relation."""
MIN_SCATTERS = 2.5
"""The bar is at least this many times the scatter of the fit."""
MIN_SPREADS = 0.25
"""However tight the relation, a smaller error than this is of no interest."""
MARGIN = 2.0
"""The bar is this many times the largest errors of the past."""
YOUTH_FRAMES, VOUCHED_WORTH = 1000, 8
"""The margin starts doubled, and is 1.5 times after that many frames. A baseline's count this much."""
VOUCHED_MARGIN, MIN_VOUCHED = 1.6, 48
"""That is the margin where at least half of the frames, and this many, are known to be normal."""
MIN_TESTED, MIN_SWINGS = 256, 10
"""Otherwise a member has no bar until it has been predicted in that many frames, and has swung this often."""
YOUNG_EPOCHS, MAX_EPOCH_FRAMES = 8, 288
"""A young member has that many epochs to its age. A grown one's last a day."""
NEAR_TIE = 0.5
"""A member may be to blame if its surprise is at least this share of the greatest."""
RELEASE, CALM_FRAMES = 0.6, 48
"""A broken relation holds again once the strain has been under that for this many frames, or four hours."""
ACCEPT_FRAMES = 864
"""One that stays broken for three days is given up, and learned anew."""


@borrowing
def measure(rows: Structs, group: Row, member: Row) -> None:
    member.strain = math.nan
    member.expected = member.offset if member.partner_count else math.nan
    for place in range(member.partner_count):
        member.expected += member.weights[place] * rows[group.members[member.partners[place]]].value
    error = abs(member.value - member.expected)
    if math.isnan(error):
        return
    # A straight line that was fitted within a range says less and less outside it.
    error = max(error - max(member.lowest - member.expected, member.expected - member.highest, 0.0), 0.0)
    error = min(error, MAX_ERROR * (member.bar * member.strictness if member.bar else member.spread))
    member.error += (error - member.error) * (1 / ERROR_FRAMES)
    if member.bar:
        member.strain = 0.0 if member.vouched else member.error / member.bar


@borrowing
def set_bar(member: Row) -> None:
    """An error raises the bar only an epoch later, or a fault that creeps in would push it along."""
    if math.isnan(member.value - member.expected):
        return
    member.tested += 1
    member.peaks[0] = max(member.peaks[0], member.error)
    if member.tested < member.epoch_end and not member.vouched:
        return
    epoch = 1 if member.vouched else min(1 + member.tested // YOUNG_EPOCHS, MAX_EPOCH_FRAMES)
    member.epoch_end = member.tested + epoch
    # The large errors of the first, rough fits fade quickly. Later ones last for weeks.
    fading = 1 - epoch / min(member.tested + epoch, relations.MEMORY_FRAMES)
    member.peaks[2] = max(member.peaks[2] * fading, member.peaks[1])
    member.peaks[1], member.peaks[0] = member.peaks[0], 0.0
    if 2 * member.vouched_frames >= max(member.frames, 2 * MIN_VOUCHED) and member.tested >= MIN_VOUCHED:
        margin = VOUCHED_MARGIN
    elif member.bar or (member.tested >= MIN_TESTED and member.swings >= MIN_SWINGS):
        margin = MARGIN * (
            1 + YOUTH_FRAMES / (YOUTH_FRAMES + member.tested + VOUCHED_WORTH * member.vouched_frames)
        )
    else:
        return
    member.bar = max(margin * member.peaks[2], MIN_SCATTERS * member.scatter, MIN_SPREADS * member.spread)


@borrowing
def blame(rows: Structs, group: Row, hour: int) -> None:
    """A fault in one member spoils the prediction of its partners too, but less than its own.

    A near tie goes against one that agrees with no other member, and then, as it must in a pair, against
    the one further from its own daily habit.
    """
    worst = 0.0
    for slot in range(group.size):
        if rows[group.members[slot]].strain > 0:
            worst = max(worst, _surprise(rows[group.members[slot]]))
    oddest = -math.inf
    for slot in range(group.size):
        member = rows[group.members[slot]]
        if member.strain > 0 and _surprise(member) >= NEAR_TIE * worst:
            oddness = abs(member.value - member.mean - member.by_hour[hour]) / member.spread
            if relations.has_alibi(rows, group, slot):
                oddness = -1 / (1 + oddness)
            if oddness > oddest:
                group.culprit, oddest = slot, oddness
    if group.culprit != NOBODY:
        culprit = rows[group.members[group.culprit]]
        culprit.broken = culprit.abnormal = True
        culprit.accepted = False
        group.broken_frames = group.calm_frames = 0


@borrowing
def _surprise(member: Row) -> float:
    return float(abs(member.value - member.expected) / member.scatter)


@borrowing
def follow(rows: Structs, group: Row, strain: float) -> None:
    """A broken relation ends once all have held again for a while, or is given up."""
    culprit = rows[group.members[group.culprit]]
    group.broken_frames += 1
    culprit.abnormal = strain > RELEASE
    if culprit.abnormal:
        group.calm_frames = 0
    elif not math.isnan(culprit.strain):
        group.calm_frames += 1
    culprit.accepted = group.broken_frames >= ACCEPT_FRAMES * (1 if culprit.abnormal else 2)
    if culprit.accepted:
        relations.forget(rows, group)
    if culprit.accepted or group.calm_frames >= CALM_FRAMES:
        culprit.broken = culprit.abnormal = False
        group.culprit = NOBODY
