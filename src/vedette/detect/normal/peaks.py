"""Judges each view against the highest peaks that it has reached before.

Time is cut into epochs, and each gives one peak per view and side. The low side is kept negated, so
that on both sides higher means further out.
"""

import math

from vedette.core.arrays import Row
from vedette.core.kernels import kernel
from vedette.core.times import DAY, HOUR
from vedette.detect.normal.catalog import GRAINS, KIND_OF, NONE, SPANS, VIEW_COUNT, WEIGHTS
from vedette.detect.normal.state import RANKS

EPOCH_NS = 8 * HOUR
EPOCH_BUCKETS = 6
YOUNG_EPOCHS = 8
MIN_EPOCHS = 8
FADE = 0.002
TYPICAL_NS = 7 * DAY
RANK_EPOCHS = 48.0
YOUTH = 6.0
UNSEEN = 40.0
TAIL = 1.0
GRAIN = 1.0
W_FIRST = 1.0
W_MIDDLE = 1.0
W_LAST = 1.0
CAP = 6.0
POWER = 1.0


@kernel
def judge(row: Row, grain: float) -> float:
    """How far the views are past their peaks, summed."""
    total = 0.0
    for view in range(VIEW_COUNT):
        for side in range(2):
            value = row.views[view] * (1 - 2 * side)
            excess = 0.0
            if value > row.bar[view, side] and row.epochs[view] >= MIN_EPOCHS and KIND_OF[view, side] != NONE:
                excess = WEIGHTS[view] * _excess(row, view, side, value, grain)
            row.excess[view, side] = excess
            total += excess
    return total


@kernel
def _rank(epochs: int, rank: int) -> int:
    return int(rank * min(epochs / RANK_EPOCHS, 1.0))


@kernel
def scale(row: Row, view: int, side: int, peak: float, grain: float) -> float:
    reach = max(peak - row.typical[view] * (1 - 2 * side), 0.0)
    youth = 1 + YOUTH / row.epochs[view] + (UNSEEN * SPANS[view] / row.seen[view]) ** 2
    tail = max(peak - row.common[view, side], 0.0)
    return float((reach + TAIL * tail + GRAIN * GRAINS[view] * grain) * youth)


@kernel
def _excess(row: Row, view: int, side: int, value: float, grain: float) -> float:
    total = 0.0
    for rank, weight in ((0, W_FIRST), (RANKS // 2 - 1, W_MIDDLE), (RANKS - 1, W_LAST)):
        peak = row.peaks[view, side, _rank(row.epochs[view], rank)]
        if value > peak:
            total += weight * min((value - peak) / scale(row, view, side, peak, grain), CAP) ** POWER
    return total


@kernel
def learn(row: Row, vouched: bool) -> None:
    row.vouched |= vouched
    slowest = min(row.pace_ns / TYPICAL_NS, 0.03)
    for view in range(VIEW_COUNT):
        value = row.views[view]
        if math.isnan(value):
            continue
        if row.seen[view] == 0:
            row.rising[view, 0] = row.rising[view, 1] = -math.inf
        row.rising[view, 0] = max(row.rising[view, 0], value)
        row.rising[view, 1] = max(row.rising[view, 1], -value)
        if row.epochs[view]:
            value = min(max(value, -row.bar[view, 1]), row.bar[view, 0])
        row.seen[view] += 1
        row.typical[view] += (value - row.typical[view]) * max(1 / row.seen[view], slowest)
    row.epoch_buckets += 1
    length_ns = min(EPOCH_NS, (row.last_ns - row.born_ns) // YOUNG_EPOCHS)
    if row.epoch_buckets >= EPOCH_BUCKETS and row.last_ns - row.epoch_ns >= length_ns:
        _end_epoch(row)


@kernel
def _end_epoch(row: Row) -> None:
    for view in range(VIEW_COUNT):
        if row.seen[view] and row.rising[view, 0] > -math.inf:
            row.epochs[view] += 1
            for side in range(2):
                _keep_peak(row, view, side)
    row.epoch_ns, row.epoch_buckets, row.vouched = row.last_ns, 0, False


@kernel
def _keep_peak(row: Row, view: int, side: int) -> None:
    peak, epochs = row.rising[view, side], row.epochs[view]
    row.rising[view, side] = -math.inf
    common = row.common[view, side]
    tamed = min(peak, row.bar[view, side]) if epochs > MIN_EPOCHS else peak
    row.common[view, side] += (tamed - common) / min(epochs, 20)
    typical = row.typical[view] * (1 - 2 * side)
    for rank in range(min(epochs, RANKS)):
        kept = row.peaks[view, side, rank]
        kept = kept + FADE * (typical - kept) if rank < epochs - 1 else -math.inf
        row.peaks[view, side, rank] = max(kept, peak)
        if not row.vouched:
            peak = min(kept, peak)
    row.bar[view, side] = row.peaks[view, side, _rank(epochs, RANKS - 1)]
