"""Whether readings that are not yet stored would change how a test stands. Any thread may ask."""

import numpy as np

from vedette.core.arrays import Flags, Floats, Ids, Ints, Structs
from vedette.core.kernels import borrowing
from vedette.detect.rules.board import END, WINDOW, RuleBoard
from vedette.detect.rules.truth import holds
from vedette.detect.rules.windows import slide


def any_crosses(board: RuleBoard, series: Ids, times_ns: Ints, values: Floats, texts: Flags) -> bool:
    """`texts` marks the values that are codes of states, and may be empty. The board stays as it is."""
    tables = board.routes, board.terms, board.checks, board.newest, board.windows
    return _any_crosses(*tables, np.empty(1, WINDOW), series, times_ns, values, texts)


@borrowing
def _any_crosses(
    routes: Structs,
    terms: Structs,
    checks: Structs,
    newest: Structs,
    windows: Structs,
    trial: Structs,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    texts: Flags,
) -> bool:
    for index in range(len(series)):
        if series[index] >= len(routes):  # Which rules are about it is not known yet.
            return True
        last, is_text = newest[series[index]], len(texts) > 0 and texts[index]
        number = routes[series[index]].term
        while number != END:
            if number >= len(terms):
                return True  # The engine is adding to the board.
            term = terms[number]
            check, number = checks[term.check], term.next
            if check.broken and not check.open:  # This reading may show that it has lasted long enough.
                return True
            if is_text and not term.on_state:
                continue
            up = down = values[index]
            was_up = was_down = last.code if term.on_state else last.value
            if term.window != END:
                if _is_repeated(series, index):  # The window would have to take the earlier ones in first.
                    return True
                trial[0] = window = windows[term.window]
                was_up, was_down = (window.up, window.down) if times_ns[index] < window.expires_ns else (0, 0)
                slide(trial[0], times_ns[index], values[index])
                up, down = trial[0].up, trial[0].down
            # The edge of the dead band matters only to an open alert.
            for bands in range(1 + check.open):
                if holds(term, up, down, bands) != holds(term, was_up, was_down, bands):
                    return True
    return False


@borrowing
def _is_repeated(series: Ids, index: int) -> bool:
    earlier = index - 1
    while earlier >= 0 and series[earlier] != series[index]:
        earlier -= 1
    return earlier >= 0
