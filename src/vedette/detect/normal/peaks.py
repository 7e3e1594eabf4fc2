"""Remembers how far each view has gone before.

Time is cut into epochs, and each gives one peak per view and side. The highest few are kept. Going by
ranks needs no assumption about a distribution, and one wild event takes only one of the places.
"""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, HOUR
from vedette.detect.normal import habits
from vedette.detect.normal.catalog import DOWN, UP, VIEW_COUNT
from vedette.detect.normal.state import RANKS

EPOCH_NS = 8 * HOUR
EPOCH_BUCKETS = 4
"""An epoch is at least that long, and has at least this many buckets."""
YOUNG_EPOCHS = 8
"""A young series has shorter epochs, this many to its age."""
MIN_EPOCHS = 10
"""A view is not judged on fewer epochs than this."""
RANK_EPOCHS = 36.0
"""With fewer epochs than this, the lowest kept peak would be an ordinary one, so a higher one stands in."""
YOUNG_CREDIT = 21.0
"""The short epochs of youth count for no more than this many, which still lets a fault come five times."""
COMMON_EPOCHS = 40.0
"""The common peak is an average over this many, about two weeks."""
TYPICAL_NS = 7 * DAY
TYPICAL_BUCKETS = 30.0
"""The typical value is an average over a whole week, or over this many buckets if that is longer."""
FADE = 0.0015
"""Each epoch, the peaks sink by this share towards the typical value: by half in about five months."""
TAME = 0.3
"""How many usual ranges past its record a value may count in an average."""
STALE_EPOCHS = 21
STALE_SHARE = 0.4
STALE_FADE = 0.15
"""Peaks that nothing has come near for a week were left by one long event, and sink fast."""
DRY_EPOCHS = 42
"""Between showers it takes two weeks."""


@borrowing
def outward(value: float, side: int) -> float:
    return value if side == UP else -value


@borrowing
def forget(row: Row) -> None:
    for view in range(VIEW_COUNT):
        row.epochs[view] = row.seen[view] = 0
        row.rising[view, UP] = row.rising[view, DOWN] = -math.inf
    row.epoch_ns, row.epoch_buckets = row.last_ns, 0


@borrowing
def ranked(row: Row, view: int, side: int, rank: int) -> float:
    """Return the peak of that rank, counted from 0, or a higher one while there have been few epochs."""
    epochs = min(row.epochs[view], YOUNG_CREDIT + (row.epoch_ns - row.born_ns) / EPOCH_NS)
    return float(row.peaks[view, side, int(rank * min(epochs / RANK_EPOCHS, 1.0))])


@borrowing
def tame(row: Row, view: int, value: float) -> float:
    """Cut the value to a little past the view's records, so that a wild one leaves no tail in an average."""
    if row.epochs[view] < 2 or math.isnan(value):
        return value
    low, high = -row.peaks[view, DOWN, 0], row.peaks[view, UP, 0]
    margin = TAME * (row.bar[view, UP] + row.bar[view, DOWN]) + row.grain
    return float(min(max(value, low - margin), high + margin))


@borrowing
def vouch(row: Row, vouched: bool) -> None:
    """Say whether a person has called the newest bucket normal. No epoch holds buckets of both sorts."""
    if vouched != row.vouched:
        _end_epoch(row)
        row.vouched = vouched


@borrowing
def learn(row: Row) -> bool:
    """Take in the newest views. Returns whether that ended an epoch."""
    slowest = min(row.pace_ns / TYPICAL_NS, 1 / TYPICAL_BUCKETS)
    for view in range(VIEW_COUNT):
        value = row.views[view]
        if math.isnan(value):
            continue
        row.rising[view, UP] = max(row.rising[view, UP], value)
        row.rising[view, DOWN] = max(row.rising[view, DOWN], -value)
        if row.epochs[view]:
            value = min(max(value, -row.bar[view, DOWN]), row.bar[view, UP])
        row.seen[view] += 1
        row.typical[view] += (value - row.typical[view]) * max(1 / row.seen[view], slowest)
    row.epoch_buckets += 1
    length_ns = min(EPOCH_NS, (row.last_ns - row.born_ns) // YOUNG_EPOCHS)
    if row.epoch_buckets < EPOCH_BUCKETS or row.last_ns - row.epoch_ns < length_ns:
        return False
    _end_epoch(row)
    return True


@borrowing
def _end_epoch(row: Row) -> None:
    row.epoch_ns, row.epoch_buckets = row.last_ns, 0
    for view in range(VIEW_COUNT):
        if row.rising[view, UP] > -math.inf:
            row.epochs[view] += 1
            typical = row.typical[view]
            swing = max(row.rising[view, UP] - typical, row.rising[view, DOWN] + typical)
            for side in range(2):
                near = swing >= STALE_SHARE * (row.bar[view, side] - outward(typical, side))
                row.stale[view, side] = 0 if near else min(row.stale[view, side] + 1, 255)
                _keep_peak(row, view, side)


@borrowing
def _keep_peak(row: Row, view: int, side: int) -> None:
    peak, epochs = row.rising[view, side], row.epochs[view]
    row.rising[view, side] = -math.inf
    tamed = min(peak, row.bar[view, side]) if epochs > MIN_EPOCHS else peak
    row.common[view, side] += (tamed - row.common[view, side]) / min(epochs, COMMON_EPOCHS)

    typical = outward(row.typical[view], side)
    stale = row.stale[view, side] > (DRY_EPOCHS if habits.has_showers(row) else STALE_EPOCHS)
    fade = STALE_FADE if stale else FADE
    for rank in range(min(epochs, RANKS)):
        kept = row.peaks[view, side, rank]
        kept = kept + fade * (typical - kept) if rank < epochs - 1 else -math.inf
        row.peaks[view, side, rank] = max(kept, peak)
        if not row.vouched:  # What a person has called normal takes every place that it can.
            peak = min(kept, peak)
    row.bar[view, side] = ranked(row, view, side, RANKS - 1)
