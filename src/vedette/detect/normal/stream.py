"""The kernel, which takes a batch of many series reading by reading.

Most readings are only added to their series' bucket. One that closes a bucket has it measured, judged,
reported and learned from, in that order. What is learned never depends on the sensitivity.
"""

import math

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing, inlined, prefetch
from vedette.core.times import EARLIEST, HOUR, WEEK
from vedette.detect.normal import band, buckets, conditions, habits, peaks, probe, rhythm, views
from vedette.detect.normal.catalog import GLITCH, MEAN, NONE, STUCK
from vedette.detect.normal.judge import judge
from vedette.detect.normal.reports import ACCEPTED, BEGAN, ENDED, write
from vedette.detect.normal.state import BUCKET_BYTES, READING_BYTES

MAX_MAGNITUDE = 1e30
"""Larger values are cut to this, which single precision can still hold."""
PINNED_AFTER_NS = 2 * WEEK
"""A pinned series learns for this long, and until its peaks can be ranked."""
BROKEN_STRENGTH = 4.0
"""The strength of an error code or a stuck reading. It is that of a plain fault."""
MAX_REPORTS_PER_READING = 4
CACHED_ROWS = 2000
"""Rows of more series than this don't stay in the processor's cache."""


@borrowing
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
    """Go on from `start` until the batch ends or `reports` is full. Returns how far it got with each.

    `vouched` and the four arrays of the trace are each as long as the batch, or empty.
    """
    made = 0
    for index in range(start, len(series)):
        if len(rows) > CACHED_ROWS:
            _look_ahead(rows, series, times_ns, index)
        row, time_ns = rows[series[index]], times_ns[index]
        if (row.started or row.glitching) and time_ns <= row.last_ns:
            continue
        value = min(max(values[index], -MAX_MAGNITUDE), MAX_MAGNITUDE)
        outside = not row.gate_low <= value <= row.gate_high
        glitch = (outside or not row.started) and probe.is_error_code(row, value)
        before = made
        if glitch:
            made = _set_aside(row, time_ns, value, _is_vouched(vouched, index), reports, made)
        else:
            if not row.started:
                _start(row, time_ns, value)
            gross = outside or abs(value - row.last) > row.gate_jump
            buckets.take(row, time_ns, value)
            if gross or time_ns >= row.due_ns:
                if time_ns >= row.ahead_until_ns:
                    rhythm.set_clock(row, starts_ns, ahead_ns)
                made = _close_bucket(row, choices[series[index]], _is_vouched(vouched, index), reports, made)
        if len(scores):
            broken = glitch and not _is_vouched(vouched, index)
            score = _score(BROKEN_STRENGTH) if broken else row.score
            if row.started and (score > scores[index] or math.isnan(scores[index])):
                scores[index] = score
            abnormal[index] |= row.abnormal or broken
            if row.started and not math.isnan(row.low):
                low[index], high[index] = row.low, row.high
        if made > before:
            for new in range(before, made):
                reports[new].index = index
            if made + MAX_REPORTS_PER_READING > len(reports):
                return index + 1, made
    return len(series), made


@borrowing
def _look_ahead(rows: Structs, series: Ids, times_ns: Ints, index: int) -> None:
    """Fetch what the next readings will need. Waiting for memory would take longer than judging does."""
    soon, later = index + 2, index + 8
    if later < len(series):
        prefetch(rows, series[later], READING_BYTES[0], READING_BYTES[1])
        if times_ns[soon] >= rows[series[soon]].due_ns:
            for start, end in BUCKET_BYTES:
                prefetch(rows, series[soon], start, end)


@inlined
def _is_vouched(vouched: Flags, index: int) -> bool:
    return len(vouched) > 0 and vouched[index]


@inlined
def _score(strength: float) -> float:
    return strength / (strength + 1)


@borrowing
def _start(row: Row, time_ns: int, value: float) -> None:
    row.started = True
    row.last_ns = row.changed_ns = time_ns
    row.last, row.resolution = value, math.inf
    row.ahead_until_ns = EARLIEST
    _forget(row)


@borrowing
def _forget(row: Row) -> None:
    row.born_ns, row.buckets = row.last_ns, 0
    row.hour = (row.last_ns + row.ahead_ns) // HOUR
    # With no range yet, a reading that is far from the first is looked at as a possible error code.
    row.gate_low, row.gate_high = row.last - abs(row.last) - 1, row.last + abs(row.last) + 1
    row.gate_jump = math.inf
    row.score = row.low = row.high = math.nan
    views.forget(row)
    peaks.forget(row)
    rhythm.forget(row)
    habits.forget(row)
    buckets.begin(row)


@borrowing
def _set_aside(row: Row, time_ns: int, code: float, vouched: bool, reports: Structs, made: int) -> int:
    row.last_ns = row.glitch_ns = time_ns
    if row.glitching or vouched:
        return made
    row.glitching = True
    write(reports[made], row, GLITCH, BEGAN, BROKEN_STRENGTH)
    reports[made].value = code
    return made + 1


@borrowing
def _close_bucket(row: Row, choice: Row, vouched: bool, reports: Structs, made: int) -> int:
    if buckets.looks_like_meter(row) != row.meter and row.kind == NONE:
        row.meter = not row.meter
        _forget(row)
        return made
    if buckets.close(row):
        made = _report_sensor(row, vouched, reports, made)
        if row.stuck:
            buckets.interrupt(row, row.still_ns)
            _show(row, BROKEN_STRENGTH)
        else:
            made = _judge_and_learn(row, choice, vouched, reports, made)
    buckets.begin(row)
    return made


@inlined
def _judge_and_learn(row: Row, choice: Row, vouched: bool, reports: Structs, made: int) -> int:
    learning = vouched or not (choice.pinned and _is_grown(row))
    rhythm.advance(row, learning)
    if learning:
        habits.turn_hour(row)
    peaks.vouch(row, vouched)
    views.measure(row)
    unusual = judge(row)
    strength = 0.0 if vouched else habits.discount(row, unusual)
    made = _report_condition(row, strength, choice, reports, made)
    _show(row, strength)
    if learning:
        habits.learn(row, unusual)
        if peaks.learn(row):
            habits.end_epoch(row)
    band.set_gate(row)
    return made


@borrowing
def _is_grown(row: Row) -> bool:
    return bool(row.last_ns - row.born_ns > PINNED_AFTER_NS and row.epochs[MEAN] >= peaks.RANK_EPOCHS)


@inlined
def _report_sensor(row: Row, vouched: bool, reports: Structs, made: int) -> int:
    if row.glitching and row.last_ns - row.glitch_ns >= probe.GLITCH_CALM_NS:
        row.glitching = False
        write(reports[made], row, GLITCH, ENDED, 0.0)
        made += 1
    stuck = probe.is_stuck(row) and row.epochs[MEAN] >= peaks.MIN_EPOCHS and not vouched
    if stuck != row.stuck:
        row.stuck = stuck
        write(reports[made], row, STUCK, BEGAN if stuck else ENDED, BROKEN_STRENGTH)
        made += 1
    return made


@inlined
def _report_condition(row: Row, strength: float, choice: Row, reports: Structs, made: int) -> int:
    if row.kind != NONE and conditions.is_over(row, strength, choice.threshold, choice.pinned):
        changed = conditions.is_still_changed(row)
        write(reports[made], row, row.kind, ACCEPTED if changed else ENDED, strength)
        row.kind = NONE
        made += 1
    if row.kind == NONE and strength >= choice.threshold:
        conditions.begin(row, strength)
        write(reports[made], row, row.kind, BEGAN, strength)
        made += 1
    return made


@borrowing
def _show(row: Row, strength: float) -> None:
    """Set what the trace gets until the next bucket closes. A meter's band is of its rate, and not shown."""
    row.abnormal = row.stuck or (row.kind != NONE and not row.calm_buckets)
    if row.epochs[MEAN] >= peaks.MIN_EPOCHS:
        row.score = _score(strength)
        if not row.meter:
            row.low, row.high = band.expected(row)
