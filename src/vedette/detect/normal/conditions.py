"""Turns scores into conditions that begin and end."""

from vedette.core.arrays import Row, Structs
from vedette.core.kernels import kernel
from vedette.core.times import HOUR
from vedette.detect.normal.catalog import (
    DRIFT,
    KIND_OF,
    LASTING,
    NOISIER,
    NONE,
    QUIETER,
    RHYTHM,
    SHIFT,
    SPIKE,
    VIEW_COUNT,
)

CHANGES = ("began", "ended", "accepted")
BEGAN, ENDED, ACCEPTED = range(len(CHANGES))

RELEASE = 0.4
CALM_NS = 4 * HOUR
CALM_BUCKETS = 6
YOUNG_CALM = 20


@kernel
def report(row: Row, reports: Structs, made: int, kind: int, change: int, strength: float) -> int:
    """Write one more report, and return how many there are."""
    out = reports[made]
    out.kind, out.change, out.strength = kind, change, strength
    out.meter, out.pace_ns = row.meter, row.pace_ns
    out.value = row.mean if row.meter else row.last
    out.low, out.high = row.usual_low, row.usual_high
    out.hourly = row.epochs[11] > 0
    out.span_ns = row.still_run_ns
    for view in range(VIEW_COUNT):
        out.views[view], out.typical[view] = row.views[view], row.typical[view]
        for side in range(2):
            out.excess[view, side], out.common[view, side] = row.excess[view, side], row.common[view, side]
    return made + 1


@kernel
def follow(row: Row, strength: float, threshold: float, reports: Structs, made: int) -> int:
    if row.kind == NONE:
        if strength < threshold:
            return made
        row.kind, row.began_ns = _kind(row), row.last_ns
        for view in range(VIEW_COUNT):
            for side in range(2):
                reach = row.bar[view, side] - row.typical[view] * (1 - 2 * side)
                row.before[view, side] = row.bar[view, side] + 0.25 * reach
        made = report(row, reports, made, row.kind, BEGAN, strength)
    if strength >= RELEASE * threshold:
        row.unusual_ns, row.calm_buckets = row.last_ns, 0
        return made
    row.calm_buckets += 1
    calm_ns = min(CALM_NS, (row.began_ns - row.born_ns) // YOUNG_CALM)
    if row.calm_buckets >= CALM_BUCKETS and row.last_ns - row.unusual_ns >= calm_ns:
        made = report(row, reports, made, row.kind, ACCEPTED if _still_changed(row) else ENDED, strength)
        row.kind = NONE
    return made


@kernel
def _kind(row: Row) -> int:
    best, most = SPIKE, 0.0
    for kind in (SPIKE, SHIFT, DRIFT, RHYTHM, NOISIER, QUIETER):
        highest = 0.0
        for view in range(VIEW_COUNT):
            for side in range(2):
                if KIND_OF[view, side] == kind:
                    highest = max(highest, row.excess[view, side])
        if kind == RHYTHM:
            highest *= 0.5
        if highest > most:
            best, most = kind, highest
    return best


@kernel
def _still_changed(row: Row) -> bool:
    changed = 0
    for view in range(VIEW_COUNT):
        for side in range(2):
            if LASTING[view] and KIND_OF[view, side] != NONE:
                changed += row.views[view] * (1 - 2 * side) > row.before[view, side]
    return changed >= 1 and row.last_ns - row.began_ns > 3 * (row.last_ns - row.unusual_ns)
