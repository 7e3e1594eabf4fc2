"""The kernels that take a batch, or the clock, through the checks.

Those that raise events stop once `board.events` is half full, and return where to go on.
"""

from typing import Any, cast

import numpy as np

from vedette.core.arrays import Flags, Floats, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing
from vedette.core.times import EARLIEST, LATEST, MINUTE
from vedette.detect.rules.board import END, FRESH_AGAIN, GAPS_KEPT, SHORTEST_GAP, WENT_STALE, RuleBoard
from vedette.detect.rules.judge import alarm_routes, emit, judge
from vedette.detect.rules.truth import goes_stale
from vedette.detect.rules.windows import slide

CURRENT_WITHIN = 5 * MINUTE
"""A reading that is older than this on arrival is old news."""
MAX_TIMERS = 8
"""The most timers that a check runs between two readings. Only a schedule and a gap of days need more."""
MAX_EVENTS_OF_TERM = MAX_TIMERS + 2

# For each literal argument, Numba would compile `judge` once more.
_CURRENT, _PAST, _NO_INDEX = cast(Any, (np.True_, np.False_, np.int64(-1)))


@borrowing
def remember(newest: Structs, series: Ids, times_ns: Ints, values: Floats, arrived_ns: int) -> None:
    """Keep each series' newest reading while there are no rules, so that a first one has one to judge."""
    for index in range(len(series)):
        if times_ns[index] >= newest[series[index]].time_ns:
            _store(newest[series[index]], times_ns[index], values[index], False, arrived_ns)


@borrowing
def observe(
    board: RuleBoard,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    texts: Flags,
    arrived_ns: int,
    any_shared: bool,
    abnormal: Flags,
    late: Ints,
    start: int,
) -> int:
    """`texts` marks the values that are codes of states. It and `abnormal` may be empty.

    `late` gets the positions of the readings that have to be judged again, in order of time.
    """
    scouted = start if any_shared else len(series)
    for index in range(start, len(series)):
        if index == scouted:
            scouted = _scout(board, series, times_ns, index)
        newest, route = board.newest[series[index]], board.routes[series[index]]
        time_ns, value, is_text = times_ns[index], values[index], len(texts) > 0 and texts[index]
        route.awaited = False
        last_ns, last = (newest.code_ns, newest.code) if is_text else (newest.time_ns, newest.value)
        if time_ns < last_ns:
            if route.term != END:
                _note_late(board, late, index)
        elif time_ns > last_ns or value != last:
            if time_ns - SHORTEST_GAP >= last_ns and route.term != END:
                _note_gap(board, series[index], last_ns, last, time_ns, value, is_text)
            is_old = route.shared and time_ns < arrived_ns - SHORTEST_GAP
            if is_old and _any_overtaken(board, route, time_ns):
                _note_late(board, late, index)
            if route.busy:
                _run_timers(board, route, time_ns, index)
            quiet = not is_text and route.low <= value <= route.high
            number = route.window if time_ns > last_ns and not is_text else END
            while number != END:
                window = board.windows[number]
                slide(window, time_ns, value)
                quiet = quiet and not (window.up > window.high or window.down < window.low)
                number = window.next
            _store(newest, time_ns, value, is_text, arrived_ns)
            if quiet and not route.busy:
                continue
            route.busy = False
            if _take(board, route, time_ns, arrived_ns, index) and len(abnormal):
                abnormal[index] = True
        if 2 * board.run[0].events >= len(board.events):
            return index + 1
    return len(series)


@borrowing
def tick(board: RuleBoard, now_ns: int, start: int) -> int:
    """Run out the timers that are due, and judge the checks that never were on their series' newest value."""
    for number in range(start, len(board.checks)):
        check = board.checks[number]
        newest = board.newest[check.series]
        if check.clock_ns == EARLIEST and newest.heard_ns:
            time_ns = newest.code_ns + max(now_ns - newest.heard_ns, 0)
            judge(board, check, time_ns, now_ns, _CURRENT, _NO_INDEX)
        for _ in range(MAX_TIMERS):
            if check.due_ns > now_ns:
                break
            judge(board, check, check.due_ns - check.lag_ns, check.due_ns, _CURRENT, _NO_INDEX)
        if check.clock_ns != EARLIEST and not (check.open or check.broken):
            check.clock_ns = min(check.clock_ns, newest.code_ns)  # A backlog may yet tell of the time since.
        stale_ns, term = goes_stale(board, check)
        if stale_ns <= now_ns and not check.stale:
            check.stale = True
            alarm_routes(board, check)
            silent_ns = now_ns - board.newest[board.terms[term].series].heard_ns
            emit(board, WENT_STALE, term, now_ns, -1, np.nan, silent_ns)
        if 2 * board.run[0].events >= len(board.events):
            return number + 1
    return len(board.checks)


@borrowing
def deadline(board: RuleBoard) -> int:
    due_ns = LATEST
    for number in range(len(board.checks)):
        if not board.stirred[number]:
            continue
        check = board.checks[number]
        due_ns = min(due_ns, check.due_ns)
        if board.rules[check.rule].max_age_ns and not check.stale:
            due_ns = min(due_ns, goes_stale(board, check)[0])
    return due_ns


@borrowing
def link(board: RuleBoard, start: int) -> None:
    """Chain the terms from `start` on, and narrow the ranges in which their series need no look."""
    for number in range(start, len(board.terms)):
        term = board.terms[number]
        route, check = board.routes[term.series], board.checks[term.check]
        term.next, route.term, route.busy = route.term, number, True
        route.shared |= board.rules[check.rule].parts > 1
        board.stirred[term.check] |= board.rules[check.rule].max_age_ns > 0
        if check.term == END:
            term.sibling, check.term = END, number
        else:
            head = board.terms[check.term]
            term.sibling, head.sibling = head.sibling, number
            if board.rules[check.rule].needs_all:
                continue  # It matters only while the first term holds, and then its route is kept busy.
        low, high = term.low, term.high
        if term.inverted:  # Of the two sides, the one with a switch's other position.
            low, high = (
                (-np.inf, np.nextafter(low, -np.inf)) if low > 0 else (np.nextafter(high, np.inf), np.inf)
            )
        if term.window == END:
            route.low, route.high = max(route.low, low), min(route.high, high)
        else:
            window = board.windows[term.window]
            window.low, window.high = max(window.low, low), min(window.high, high)


@borrowing
def _store(newest: Row, time_ns: int, value: float, is_text: bool, arrived_ns: int) -> None:
    if not is_text:
        newest.value, newest.time_ns = value, time_ns
    if time_ns >= newest.code_ns:
        newest.code, newest.code_ns = value, time_ns
    # "unavailable" from a thermometer is no fresh temperature.
    if arrived_ns and not (is_text and newest.time_ns != EARLIEST):
        newest.heard_ns = arrived_ns


@borrowing
def _scout(board: RuleBoard, series: Ids, times_ns: Ints, start: int) -> int:
    """Mark the series of one instant, so that a check on several is judged once it has them all."""
    end = start
    while end < len(series) and times_ns[end] == times_ns[start]:
        route = board.routes[series[end]]
        route.awaited = route.shared and times_ns[end] > board.newest[series[end]].code_ns
        end += 1
    return end


@borrowing
def _run_timers(board: RuleBoard, route: Row, until_ns: int, index: int) -> None:
    """A value holds until the next one. No tick may have said so, as in a file."""
    number = route.term
    while number != END:
        check = board.checks[board.terms[number].check]
        for _ in range(MAX_TIMERS):
            if check.next_ns >= until_ns:
                break
            now_ns = 0 if check.due_ns == LATEST else check.next_ns + check.lag_ns
            judge(board, check, check.next_ns, now_ns, _PAST, index)
        number = board.terms[number].next


@borrowing
def _take(board: RuleBoard, route: Row, time_ns: int, arrived_ns: int, index: int) -> bool:
    """Judge the checks of a series that has a new value, and say whether it breaks an open one."""
    current = arrived_ns != 0 and arrived_ns - CURRENT_WITHIN <= time_ns
    abnormal = False
    number = route.term
    while number != END:
        check = board.checks[board.terms[number].check]
        if check.stale and arrived_ns and goes_stale(board, check)[0] > arrived_ns:
            check.stale = False
            emit(board, FRESH_AGAIN, number, arrived_ns, index, np.nan, 0)
        if route.shared and time_ns < arrived_ns - SHORTEST_GAP and _is_overtaken(board, check, time_ns):
            route.busy = True  # It would meet values from after its time, so it is left to the replay.
        elif not (route.shared and _passed_on(board, check)):
            judge(board, check, time_ns, arrived_ns, current, index)
            abnormal |= check.open and check.broken
        if check.stale:
            alarm_routes(board, check)
        number = board.terms[number].next
    return abnormal


@borrowing
def _note_late(board: RuleBoard, late: Ints, index: int) -> None:
    late[board.run[0].late] = index
    board.run[0].late += 1


@borrowing
def _note_gap(
    board: RuleBoard, series: int, before_ns: int, before: float, after_ns: int, after: float, is_text: bool
) -> None:
    gaps = board.gaps[series]
    place = gaps.count % GAPS_KEPT
    gaps.before_ns[place], gaps.before[place], gaps.is_text[place] = before_ns, before, is_text
    gaps.after_ns[place], gaps.after[place] = after_ns, after
    gaps.count += 1
    board.run[0].gaps += 1


@borrowing
def _any_overtaken(board: RuleBoard, route: Row, time_ns: int) -> bool:
    number = route.term
    while number != END:
        if _is_overtaken(board, board.checks[board.terms[number].check], time_ns):
            return True
        number = board.terms[number].next
    return False


@borrowing
def _is_overtaken(board: RuleBoard, check: Row, time_ns: int) -> bool:
    """Return whether one of the check's series has leapt over the time."""
    number = check.term
    while number != END:
        gaps = board.gaps[board.terms[number].series]
        place = (gaps.count - 1) % GAPS_KEPT
        if gaps.before_ns[place] < time_ns < gaps.after_ns[place]:
            return True
        number = board.terms[number].sibling
    return False


@borrowing
def _passed_on(board: RuleBoard, check: Row) -> bool:
    """Leave the check to a reading of this same instant that is still to come, if there is one."""
    number = check.term
    while number != END:
        route = board.routes[board.terms[number].series]
        if route.awaited:
            route.busy = True
            return True
        number = board.terms[number].sibling
    return False
