"""The kernel, which takes a batch of many series reading by reading.

Most readings are only added to their series' bucket. One that closes a bucket has it weighed, judged,
reported and learned from, in that order. What is learned never depends on the sensitivity.
"""

import math

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing, prefetch
from vedette.core.times import EARLIEST, HOUR, WEEK
from vedette.detect.harm.state import HARM_BYTES
from vedette.detect.normal import band, buckets, episodes, habits, peaks, probe, rhythm, views, weighing
from vedette.detect.normal.catalog import GLITCH, MEAN, NONE, STUCK
from vedette.detect.normal.judge import judge
from vedette.detect.normal.reports import BEGAN, CHANGED, ENDED, write
from vedette.detect.normal.state import BUCKET_BYTES, READING_BYTES

MAX_MAGNITUDE = 1e30
"""Larger values are cut to this, which single precision can still hold."""
PINNED_AFTER_NS = 2 * WEEK
"""A pinned series learns for this long, and until its peaks can be ranked."""
BROKEN_STRENGTH = 4.0
"""The strength of an error code or a stuck reading. It is that of a plain fault."""
CACHED_ROWS = 2000
"""Rows of more series than this don't stay in the processor's cache."""


@borrowing
def watch(
    rows: Structs,
    profiles: Structs,
    harms: Structs,
    pasts: Structs,
    choices: Structs,
    quantities: Structs,
    board: Structs,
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
    """Go on from `start` until the batch ends or a reading gives reports. Returns how far, and how many.

    `vouched` and the four arrays of the trace are each as long as the batch, or empty.
    """
    for index in range(start, len(series)):
        if len(rows) > CACHED_ROWS:
            _look_ahead(rows, harms, series, times_ns, index)
        id_, time_ns = series[index], times_ns[index]
        row = rows[id_]
        if (row.started or row.glitching) and time_ns <= row.last_ns:
            continue
        value = min(max(values[index], -MAX_MAGNITUDE), MAX_MAGNITUDE)
        outside = not row.gate_low <= value <= row.gate_high
        glitch = (outside or not row.started) and probe.is_error_code(row, value)
        is_vouched, made = len(vouched) > 0 and vouched[index], 0
        if glitch:
            made = _set_aside(row, harms[id_], time_ns, value, is_vouched, reports)
        else:
            if not row.started:
                _start(row, harms[id_], time_ns, value)
            gross = outside or abs(value - row.last) > row.gate_jump
            buckets.take(row, time_ns, value)
            if gross or time_ns >= row.due_ns:
                if time_ns >= row.ahead_until_ns:
                    rhythm.set_clock(row, starts_ns, ahead_ns)
                slots, harm, past, choice = profiles[id_], harms[id_], pasts[id_], choices[id_]
                made = _close_bucket(
                    row, slots, harm, past, choice, quantities, board, id_, is_vouched, reports
                )
        if len(scores):
            broken = glitch and not is_vouched
            score = _score(BROKEN_STRENGTH) if broken else row.score
            if row.started and (score > scores[index] or math.isnan(scores[index])):
                scores[index] = score
            abnormal[index] |= row.abnormal or broken
            if row.started and not math.isnan(row.low):
                low[index], high[index] = row.low, row.high
        if made:
            return index + 1, made
    return len(series), 0


@borrowing
def _look_ahead(rows: Structs, harms: Structs, series: Ids, times_ns: Ints, index: int) -> None:
    """Fetch what the next readings will need. Waiting for memory would take longer than judging does."""
    soon, later = index + 3, index + 10
    if later < len(series):
        prefetch(rows, series[later], READING_BYTES[0], READING_BYTES[1])
        if times_ns[soon] >= rows[series[soon]].due_ns:
            prefetch(harms, series[soon], 0, HARM_BYTES)
            for start, end in BUCKET_BYTES:
                prefetch(rows, series[soon], start, end)


@borrowing
def _score(strength: float) -> float:
    return strength / (strength + 1)


@borrowing
def _start(row: Row, harm: Row, time_ns: int, value: float) -> None:
    row.started = True
    row.last_ns = row.changed_ns = time_ns
    row.last, row.resolution = value, math.inf
    row.ahead_until_ns = EARLIEST
    _forget(row, harm)


@borrowing
def _forget(row: Row, harm: Row) -> None:
    row.born_ns, row.buckets = row.last_ns, 0
    row.hour = (row.last_ns + row.ahead_ns) // HOUR
    # With no range yet, a reading that is far from the first is looked at as a possible error code.
    row.gate_low, row.gate_high = row.last - abs(row.last) - 1, row.last + abs(row.last) + 1
    row.gate_jump = math.inf
    row.score = row.low = row.high = math.nan
    harm.started = False
    views.forget(row)
    peaks.forget(row)
    rhythm.forget(row)
    habits.forget(row)
    buckets.begin(row)


@borrowing
def _set_aside(row: Row, harm: Row, time_ns: int, code: float, vouched: bool, reports: Structs) -> int:
    harm.codes = harm.codes + 1 if row.glitch_ns == row.last_ns else 1
    row.last_ns = row.glitch_ns = time_ns
    if vouched:
        return 0
    if not row.glitching:
        row.glitching, harm.glitch_news = True, 0
        write(reports[0], row, GLITCH, BEGAN, BROKEN_STRENGTH)
    elif probe.is_blind(row, harm):
        harm.glitch_news, harm.glitch_told_ns = harm.glitch_news + 1, time_ns
        write(reports[0], row, GLITCH, CHANGED, BROKEN_STRENGTH)
    else:
        return 0
    reports[0].value, reports[0].news = code, harm.glitch_news
    return 1


@borrowing
def _close_bucket(
    row: Row,
    slots: Row,
    harm: Row,
    past: Row,
    choice: Row,
    quantities: Structs,
    board: Structs,
    series: int,
    vouched: bool,
    reports: Structs,
) -> int:
    is_meter = buckets.looks_like_meter(row, quantities[choice.quantity].is_use)
    if is_meter != row.meter and row.kind == NONE:
        row.meter = not row.meter
        _forget(row, harm)
        rhythm.forget_profiles(slots)
        return 0
    made = 0
    if buckets.close(row):
        is_news = weighing.weigh(row, harm, past, choice, quantities, board, series, vouched)
        quantity = quantities[harm.quantity]
        made = _report_sensor(row, harm, quantity, vouched, reports)
        strength = 0.0 if row.stuck else _judge(row, slots, choice, vouched)
        if is_news or row.kind != NONE or strength >= choice.threshold:
            made = episodes.report(row, harm, past, choice, quantity, strength, is_news, reports, made)
        _show(row, harm, BROKEN_STRENGTH if row.stuck else strength)
        if row.stuck:
            buckets.interrupt(row, row.still_ns)
        else:
            _learn(row, choice, vouched)
    buckets.begin(row)
    return made


@borrowing
def _judge(row: Row, slots: Row, choice: Row, vouched: bool) -> float:
    learning = _is_learning(row, choice, vouched)
    rhythm.advance(row, slots, learning)
    if learning:
        habits.turn_hour(row)
    peaks.vouch(row, vouched)
    views.measure(row)
    unusual = judge(row)
    if learning:
        habits.note_strength(row, unusual)
    return 0.0 if vouched else habits.discount(row, unusual)


@borrowing
def _learn(row: Row, choice: Row, vouched: bool) -> None:
    if _is_learning(row, choice, vouched):
        habits.learn(row)
        if peaks.learn(row):
            habits.end_epoch(row)
    band.set_gate(row)


@borrowing
def _is_learning(row: Row, choice: Row, vouched: bool) -> bool:
    is_grown = row.last_ns - row.born_ns > PINNED_AFTER_NS and row.epochs[MEAN] >= peaks.RANK_EPOCHS
    return bool(vouched or not (choice.pinned and is_grown))


@borrowing
def _report_sensor(row: Row, harm: Row, quantity: Row, vouched: bool, reports: Structs) -> int:
    made = 0
    if row.glitching and row.last_ns - row.glitch_ns >= probe.GLITCH_CALM_NS:
        row.glitching = False
        write(reports[made], row, GLITCH, ENDED, 0.0)
        made += 1
    stuck = probe.is_stuck(row, quantity.is_probe) and row.epochs[MEAN] >= peaks.MIN_EPOCHS and not vouched
    matters = stuck and quantity.is_probe and probe.is_dead(row)
    if stuck != row.stuck or (matters and not harm.stuck_told):
        write(
            reports[made], row, STUCK, (CHANGED if row.stuck else BEGAN) if stuck else ENDED, BROKEN_STRENGTH
        )
        row.stuck = stuck
        reports[made].news = harm.stuck_told = matters
        made += 1
    return made


@borrowing
def _show(row: Row, harm: Row, strength: float) -> None:
    """Set what the trace gets until the next bucket closes. A meter's band is of its rate, and not shown."""
    is_held = harm.is_held and harm.is_away
    row.abnormal = row.stuck or is_held or (row.kind != NONE and not (row.calm_buckets or harm.closed_early))
    if row.epochs[MEAN] >= peaks.MIN_EPOCHS or is_held:
        row.score = _score(max(strength, 1.0) if is_held else strength)
        if not (row.meter or row.stuck):
            row.low, row.high = band.expected(row)
