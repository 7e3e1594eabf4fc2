"""The mean and the change of a series over a moving span, from nine slots however fast it reports."""

import numpy as np

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.detect.rules.board import SLOTS

# A mean over a day says little after an hour.
LEAST_SHARE = 0.75


@borrowing
def slide(window: Row, time_ns: int, value: float) -> None:
    slot = (window.slots - 1) % SLOTS
    if window.slots == 0:
        window.first_ns = time_ns
    gap_ns = time_ns - window.starts_ns[slot] if window.slots else 0
    if window.slots == 0 or gap_ns * float(SLOTS - 1) >= window.span_ns:
        slot = window.slots % SLOTS
        window.slots += 1
        window.starts_ns[slot], window.sums[slot], window.counts[slot] = time_ns, value, 1
        window.dips[slot] = window.peaks[slot] = 0
        window.dips_ns[slot] = window.peaks_ns[slot] = time_ns
    elif window.is_mean:
        window.sums[slot] += value
        window.counts[slot] += 1
    else:
        _keep_extreme(window, slot, time_ns, value - window.sums[slot])
    if window.is_mean:
        window.up = window.down = _mean(window, time_ns)
    else:
        _change(window, slot, time_ns, value)
        # A sensor that speaks only on change has stopped changing once it has been quiet for this long.
        window.expires_ns = time_ns + max(window.span_ns, gap_ns + gap_ns // 2)


@borrowing
def _keep_extreme(window: Row, slot: int, time_ns: int, beyond: float) -> None:
    if beyond <= window.dips[slot]:
        window.dips[slot], window.dips_ns[slot] = beyond, time_ns
    if beyond >= window.peaks[slot]:
        window.peaks[slot], window.peaks_ns[slot] = beyond, time_ns


@borrowing
def _mean(window: Row, time_ns: int) -> float:
    total = count = 0.0
    for slot in range(min(window.slots, SLOTS)):
        if window.starts_ns[slot] > time_ns - window.span_ns:
            total += window.sums[slot]
            count += window.counts[slot]
    return total / count if time_ns - window.first_ns >= LEAST_SHARE * window.span_ns else np.nan


@borrowing
def _change(window: Row, slot: int, time_ns: int, value: float) -> None:
    """Measure the change since each slot's lowest, highest and first reading.

    A first reading from before the span counts in proportion.
    """
    up = down = 0.0
    for _ in range(min(window.slots, SLOTS)):
        change, age_ns = value - window.sums[slot], time_ns - window.starts_ns[slot]
        if time_ns - window.dips_ns[slot] <= window.span_ns:
            up = max(up, change - window.dips[slot])
        if time_ns - window.peaks_ns[slot] <= window.span_ns:
            down = min(down, change - window.peaks[slot])
        if age_ns > window.span_ns:
            change *= window.span_ns / age_ns
        up, down = max(up, change), min(down, change)
        if age_ns >= window.span_ns:
            break
        slot = slot - 1 if slot else SLOTS - 1
    window.up, window.down = up, down
