"""Whether a check's condition holds, going by its series' newest values, their age and the hour."""

import numpy as np

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, LATEST, MINUTE
from vedette.detect.rules.board import END, RuleBoard

CLEAR, NEAR, BROKEN, UNKNOWN = range(4)
"""`NEAR` is back within the limit, and still in the dead band."""


@borrowing
def assess(board: RuleBoard, check: Row, time_ns: int, now_ns: int) -> tuple[int, int, float]:
    """Return the state, the first term that holds and its value. Set the timer for when that may change."""
    rule = board.rules[check.rule]
    holding = near = unknown = 0
    witness, shown, wake_ns = END, np.nan, LATEST
    number = check.term
    while number != END:
        term = board.terms[number]
        newest = board.newest[term.series]
        up = down = newest.code if term.on_state else newest.value
        if term.window != END:
            window = board.windows[term.window]
            up, down = (window.up, window.down) if time_ns < window.expires_ns else (0.0, 0.0)
            if time_ns < window.expires_ns:
                wake_ns = min(wake_ns, window.expires_ns)
        if rule.max_age_ns and now_ns - rule.max_age_ns >= _heard_ns(board, check, newest):
            unknown |= 1 << term.part
        elif holds(term, up, down, 0.0):
            holding |= 1 << term.part
            if witness == END:
                witness, shown = number, up if up > term.high else down
        elif holds(term, up, down, 1.0):
            near |= 1 << term.part
        number = term.sibling

    check.armed = _suffice(rule, holding)
    check.next_ns = wake_ns if check.armed else LATEST
    if rule.schedule >= 0 and (check.armed or check.open):
        in_hours, flips_ns = hours(board, rule.schedule, time_ns)
        check.next_ns = min(check.next_ns, flips_ns)
        if not in_hours:
            return CLEAR, witness, shown
    if check.armed:
        return BROKEN, witness, shown
    if _suffice(rule, holding | near | unknown):
        return NEAR if _suffice(rule, holding | near) else UNKNOWN, witness, shown
    return CLEAR, witness, shown


@borrowing
def holds(term: Row, up: float, down: float, bands: float) -> bool:
    """With `bands` at 1, the dead band counts as well. Nothing holds for a series without a value."""
    if term.inverted:
        return bool(term.low - bands * term.low_band <= up <= term.high + bands * term.high_band)
    return bool(up > term.high - bands * term.high_band or down < term.low + bands * term.low_band)


@borrowing
def _suffice(rule: Row, parts: int) -> bool:
    return bool(parts == (1 << rule.parts) - 1 if rule.needs_all else parts != 0)


@borrowing
def _heard_ns(board: RuleBoard, check: Row, newest: Row) -> int:
    """Age counts anew from a start of the server, unless the data was stale before."""
    if newest.heard_ns == 0:
        return LATEST
    return int(newest.heard_ns if check.stale else max(newest.heard_ns, board.run[0].up_ns))


@borrowing
def goes_stale(board: RuleBoard, check: Row) -> tuple[int, int]:
    """Return when the check goes stale, by the server's clock, and through which term."""
    rule = board.rules[check.rule]
    oldest, heard_ns = END, LATEST
    number = check.term if rule.max_age_ns else END
    while number != END:
        its_ns = _heard_ns(board, check, board.newest[board.terms[number].series])
        if its_ns < heard_ns:
            oldest, heard_ns = number, its_ns
        number = board.terms[number].sibling
    if oldest == END:
        return LATEST, END
    if rule.schedule >= 0:
        # A device may be off out of hours, and has its whole time to report once they begin.
        for wait_ns in (0, rule.max_age_ns):
            in_hours, flips_ns = hours(board, rule.schedule, heard_ns + wait_ns)
            if not in_hours:
                return flips_ns + rule.max_age_ns, oldest
    return heard_ns + rule.max_age_ns, oldest


@borrowing
def hours(board: RuleBoard, schedule: int, time_ns: int) -> tuple[bool, int]:
    """Return whether the time is in the schedule, and until when at least that stays so."""
    first, last = 0, board.zone.shape[1]
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if board.zone[0, middle] <= time_ns else (first, middle)
    since_monday_ns = time_ns + board.zone[1, first] + 3 * DAY  # 1970 began on a Thursday.
    minutes = board.flips[schedule, since_monday_ns // MINUTE % board.flips.shape[1]]
    flips_ns = time_ns - since_monday_ns % MINUTE + abs(minutes) * MINUTE
    return minutes > 0, min(flips_ns, board.zone[0, last]) if last < board.zone.shape[1] else flips_ns
