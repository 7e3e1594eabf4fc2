"""The kernel: takes a batch of many series, reading by reading."""

import math

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.kernels import kernel
from vedette.core.times import DAY, WEEK
from vedette.detect.normal import buckets, conditions, peaks, probe, rhythm, views
from vedette.detect.normal.catalog import (
    DOWN,
    GLITCH,
    HIGHEST,
    LOWEST,
    MEAN,
    NONE,
    OFF_DAY,
    STUCK,
    UP,
    VIEW_COUNT,
)
from vedette.detect.normal.conditions import BEGAN, ENDED, report
from vedette.detect.normal.state import DAY_SLOTS, WEEK_SLOTS

THRESHOLD = 8.0
"""The strength that alerts at the default sensitivity."""
GATE = 0.5
GLITCH_CALM_NS = DAY
PINNED_AFTER_NS = 2 * WEEK
MAX_REPORTS_PER_READING = 4


@kernel
def watch(
    rows: Structs,
    choices: Structs,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    vouched: Flags,
    starts_ns: Ints,
    ahead_ns: Ints,
    scores: Floats32,
    abnormal: Flags,
    low: Floats32,
    high: Floats32,
    reports: Structs,
    start: int,
) -> tuple[int, int]:
    """Go on from `start` until the batch ends or `reports` is full. Returns how far it got with each."""
    made = 0
    for index in range(start, len(series)):
        row, time_ns = rows[series[index]], times_ns[index]
        value = min(max(values[index], -buckets.MAX_MAGNITUDE), buckets.MAX_MAGNITUDE)
        if not row.started:
            _start(row, time_ns, value)
        elif time_ns <= row.last_ns:
            continue
        before = made
        gross = not row.gate_low <= value <= row.gate_high
        glitch = gross and probe.is_error_code(row, value)
        if glitch:
            made = _set_aside(row, time_ns, value, len(vouched) > 0 and vouched[index], reports, made)
        else:
            buckets.take(row, time_ns, value)
            if gross or time_ns >= row.due_ns:
                known = len(vouched) > 0 and vouched[index]
                buckets.close(row)
                rhythm.follow_clock(row, starts_ns, ahead_ns)
                made = _close_bucket(row, choices[series[index]], known, reports, made)
        if len(scores):
            score = 1.0 if glitch else row.score
            if score > scores[index] or math.isnan(scores[index]):
                scores[index] = score
            abnormal[index] |= row.abnormal or glitch
            if not math.isnan(row.low):
                low[index], high[index] = row.low, row.high
        if made > before:
            for new in range(before, made):
                reports[new].index = index
            if made + MAX_REPORTS_PER_READING > len(reports):
                return index + 1, made
    return len(series), made


@kernel
def _start(row: Row, time_ns: int, value: float) -> None:
    row.started = True
    row.last_ns = row.changed_ns = time_ns
    row.last = value
    row.resolution = math.inf
    _forget(row)


@kernel
def _forget(row: Row) -> None:
    row.born_ns = row.epoch_ns = row.last_ns
    row.buckets = row.epoch_buckets = row.slot_count = 0
    row.slot_total = row.error[0] = row.error[1] = 0.0
    row.gate_low, row.gate_high = -math.inf, math.inf
    row.score = row.low = row.high = row.usual_low = row.usual_high = math.nan
    for view in range(VIEW_COUNT):
        row.epochs[view] = row.seen[view] = 0
        row.running[view] = 0.0
    for place in range(DAY_SLOTS + WEEK_SLOTS):
        row.profile[place] = 0.0
        row.visits[place] = row.surprise[place] = 0
    buckets.begin(row)


@kernel
def _set_aside(row: Row, time_ns: int, value: float, vouched: bool, reports: Structs, made: int) -> int:
    row.last_ns = row.glitch_ns = time_ns
    if row.glitching or vouched:
        return made
    row.glitching = True
    made = report(row, reports, made, GLITCH, BEGAN, 10 * THRESHOLD)
    reports[made - 1].value = value
    return made


@kernel
def _close_bucket(row: Row, choice: Row, vouched: bool, reports: Structs, made: int) -> int:
    if buckets.looks_like_meter(row) != row.meter and row.kind == NONE:
        row.meter = not row.meter
        _forget(row)
        return made
    frozen = (
        choice.pinned
        and not vouched
        and row.last_ns - row.born_ns > PINNED_AFTER_NS
        and row.epochs[MEAN] >= 24
    )
    rhythm.advance(row, frozen)
    views.measure(row)
    grain = buckets.grain(row)
    strength = peaks.judge(row, grain)
    ready = row.epochs[MEAN] >= peaks.MIN_EPOCHS
    if ready:
        _expect(row, grain)
    if vouched:
        strength = 0.0

    if row.glitching and row.last_ns - row.glitch_ns >= GLITCH_CALM_NS:
        row.glitching = False
        made = report(row, reports, made, GLITCH, ENDED, 0.0)
    stuck = probe.is_stuck(row) and ready and not vouched
    if stuck != row.stuck:
        row.stuck = stuck
        made = report(row, reports, made, STUCK, BEGAN if stuck else ENDED, THRESHOLD)
    if stuck:
        strength = THRESHOLD
    else:
        made = conditions.follow(row, strength, choice.threshold, reports, made)
    row.abnormal = stuck or (row.kind != NONE and row.calm_buckets == 0)
    row.score = strength / (strength + THRESHOLD) if ready else math.nan

    if not frozen and not stuck:
        peaks.learn(row, vouched)
    _set_gate(row, grain)
    buckets.begin(row)
    return made


@kernel
def _set_gate(row: Row, grain: float) -> None:
    if row.meter or not row.epochs[MEAN]:
        return
    low, high = -row.bar[LOWEST, DOWN], row.bar[HIGHEST, UP]
    margin = GATE * (high - low) + grain
    row.gate_low = min(low, row.lowest) - margin
    row.gate_high = max(high, row.highest) + margin


@kernel
def _expect(row: Row, grain: float) -> None:
    low, high = -row.bar[LOWEST, DOWN], row.bar[HIGHEST, UP]
    period = rhythm.WEEKLY
    if math.isnan(row.expected[period]) or row.error[rhythm.DAILY] < row.error[period]:
        period = rhythm.DAILY
    if row.epochs[OFF_DAY] and not math.isnan(row.expected[period]):
        below = row.common[OFF_DAY, DOWN] + row.typical[MEAN] - row.typical[LOWEST]
        above = row.common[OFF_DAY, UP] + row.typical[HIGHEST] - row.typical[MEAN]
        low, high = (
            min(max(low, row.expected_low[period] - max(below, 0.0)), high),
            max(min(high, row.expected_high[period] + max(above, 0.0)), low),
        )
    row.usual_low, row.usual_high = low, high
    if not row.meter:
        row.low, row.high = low, high
