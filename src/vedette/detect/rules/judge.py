"""When a check opens, and when it clears.

Timers run on the readings' own times, so a backlog and a file are judged as if they had come in live.
`now_ns` is the server's clock at the same moment, or 0 for a file.
"""

from vedette.core.arrays import Row
from vedette.core.kernels import borrowing
from vedette.core.times import HOUR, LATEST, MINUTE, SECOND
from vedette.detect.rules.board import BEGAN, END, ENDED, SPELLS, RuleBoard
from vedette.detect.rules.truth import BROKEN, CLEAR, UNKNOWN, assess

# What swings stays away about as long as it stayed. So the first delay is half as long again as the breach.
SHORTEST_DELAY, LONGEST_FIRST_DELAY = 30 * SECOND, 15 * MINUTE
# Once it has come back, the delay is some times the longest pause so far.
RELAPSE_WITHIN, RELAPSE_FACTOR, LONGEST_DELAY = 30 * MINUTE, 4, HOUR
# A value may settle for good inside a dead band that nobody chose.
DELAY_IN_BAND = 30 * MINUTE


@borrowing
def judge(board: RuleBoard, check: Row, time_ns: int, now_ns: int, current: bool, index: int) -> None:
    """`current` says that this is the present, and no part of a backlog."""
    rule = board.rules[check.rule]
    check.clock_ns = time_ns = max(time_ns, check.clock_ns)
    state, witness, value = assess(board, check, time_ns, now_ns)
    live_ns = LATEST
    if state == BROKEN:
        if not check.broken:
            check.broken, check.since_ns, check.since_heard_ns = True, time_ns, now_ns
            if check.open:
                _relapse(check)
        if not check.open and time_ns - check.since_ns >= rule.for_ns:
            check.open = True
            if check.calm_ns >= check.since_ns - RELAPSE_WITHIN:
                _relapse(check)
            else:
                check.hold_ns = 0
            _note_spell(check, check.since_ns, time_ns)
            emit(board, BEGAN, witness, time_ns, index, value, time_ns - check.since_ns)
        elif not check.open:
            check.next_ns = min(check.next_ns, check.since_ns + rule.for_ns)
    elif not check.open:
        if check.broken:  # Late readings may yet show that it began earlier.
            check.broken, check.spell_ns = False, time_ns - check.since_ns
    elif state != UNKNOWN:
        if check.broken:
            check.broken, check.calm_ns, check.clear_ns = False, time_ns, LATEST
            check.spell_ns, check.spell_heard_ns = time_ns - check.since_ns, now_ns - check.since_heard_ns
        check.clear_ns = min(check.clear_ns, time_ns) if state == CLEAR else LATEST
        # A breach that came in a backlog and is over by now has been seen for no time at all.
        clears_ns = _clears_ns(rule, check, check.spell_ns)
        live_ns = min(clears_ns, _clears_ns(rule, check, check.spell_heard_ns))
        if time_ns >= (live_ns if current else clears_ns):
            check.open, check.ends_ns[0], live_ns = False, time_ns, LATEST
            emit(board, ENDED, check.term, time_ns, index, value, 0)
        else:
            check.next_ns = min(check.next_ns, clears_ns)

    live_ns = min(live_ns, check.next_ns)
    check.lag_ns, check.due_ns = now_ns - time_ns, LATEST
    if now_ns and live_ns != LATEST:
        # The rest of a backlog may be on its way.
        check.due_ns = max(live_ns + check.lag_ns, 0 if current else now_ns + SHORTEST_DELAY)
    if check.armed or check.open or witness == check.term:
        alarm_routes(board, check)


@borrowing
def alarm_routes(board: RuleBoard, check: Row) -> None:
    """Have the next reading of each of its series brought to the check."""
    board.stirred[board.terms[check.term].check] = True
    number = check.term
    while number != END:
        board.routes[board.terms[number].series].busy = True
        number = board.terms[number].sibling


@borrowing
def emit(
    board: RuleBoard, what: int, term: int, time_ns: int, index: int, value: float, span_ns: int
) -> None:
    event = board.events[board.run[0].events]
    event.what, event.term, event.time_ns, event.index = what, term, time_ns, index
    event.value, event.span_ns = value, span_ns
    board.run[0].events += 1


@borrowing
def _relapse(check: Row) -> None:
    pause_ns = min(check.since_ns - check.calm_ns, LONGEST_DELAY)
    check.hold_ns = max(check.hold_ns, min(RELAPSE_FACTOR * pause_ns, LONGEST_DELAY))


@borrowing
def _clears_ns(rule: Row, check: Row, spell_ns: int) -> int:
    delay_ns = max(SHORTEST_DELAY, min(spell_ns + spell_ns // 2, LONGEST_FIRST_DELAY), check.hold_ns)
    in_band_ns = max(delay_ns, DELAY_IN_BAND)
    if rule.clear_after_ns >= 0:
        delay_ns = in_band_ns = rule.clear_after_ns
    past_band_ns = LATEST if check.clear_ns == LATEST else check.clear_ns + delay_ns
    return int(past_band_ns if rule.firm_band else min(past_band_ns, check.calm_ns + in_band_ns))


@borrowing
def _note_spell(check: Row, start_ns: int, end_ns: int) -> None:
    """The oldest two become one, so that no period is forgotten and readings sent again stay old news."""
    last = SPELLS - 1
    check.starts_ns[last] = min(check.starts_ns[last], check.starts_ns[last - 1])
    check.ends_ns[last] = max(check.ends_ns[last], check.ends_ns[last - 1])
    for spell in range(last - 1, 0, -1):
        check.starts_ns[spell], check.ends_ns[spell] = check.starts_ns[spell - 1], check.ends_ns[spell - 1]
    check.starts_ns[0], check.ends_ns[0] = start_ns, end_ns
