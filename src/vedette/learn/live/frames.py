"""The kernels around a live model: readings become rows, and the rows' classes become lasting ones."""

import numpy as np

from vedette.core.arrays import Flags, Floats, Ids, Ints, Structs
from vedette.core.kernels import kernel

NEVER = -(2**62)
CALM = 0
"""The code of every class that raises no alert."""

STATE = np.dtype(
    [
        ("time_ns", np.int64),
        ("value", np.float64),
        ("fresh", np.bool_),  # Reported since the node's last complete round.
        # The rest is the node's, and is kept in the row of its oldest series.
        ("blind", np.bool_),
        ("blind_since_ns", np.int64),
        ("code", np.int64),
        ("code_since_ns", np.int64),
        ("troubled_since_ns", np.int64),
        ("settled", np.int64),
    ],
    align=True,
)
INITIAL = {"time_ns": NEVER, "blind_since_ns": NEVER}


@kernel
def join(
    state: Structs,
    inputs: Ids,
    nodes: Ids,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    max_age_ns: int,
    rows: Floats,
    causes: Ints,
) -> int:
    """Fill `rows` with a node's latest values, NaN for those too old, and `causes` with the reading that did.

    A row is due once every input has reported, so that one message gives one row. If an input reports
    twice before then, the others are slower, and their last values hold. Gives the number of rows.
    """
    count = 0
    for i in range(len(series)):
        own, now_ns = state[series[i]], times_ns[i]
        if now_ns <= own.time_ns:
            continue
        repeats = own.fresh
        own.time_ns, own.value, own.fresh = now_ns, values[i], True
        all_fresh = all_now = newest = True
        for place in range(inputs.shape[1]):
            id_ = inputs[nodes[i], place]
            time_ns = state[id_].time_ns if id_ >= 0 else NEVER
            all_fresh &= id_ >= 0 and state[id_].fresh
            all_now &= time_ns == now_ns
            newest &= time_ns <= now_ns
            rows[count, place] = state[id_].value if time_ns >= now_ns - max_age_ns else np.nan
        if all_fresh or all_now:
            for id_ in inputs[nodes[i]]:
                state[id_].fresh = False
        if newest and (all_fresh or all_now or repeats):
            causes[count] = i
            count += 1
    return count


@kernel
def settle(
    state: Structs,
    anchors: Ids,
    times_ns: Ints,
    codes: Ints,
    complete: Flags,
    lasting_ns: int,
    max_age_ns: int,
    class_changed: Flags,
    sight_changed: Flags,
) -> None:
    """Flag the rows at which a node's class has lasted, and those at which it lost or regained an input."""
    for i in range(len(anchors)):
        node, now_ns, code = state[anchors[i]], times_ns[i], codes[i]
        if not complete[i]:
            if node.blind_since_ns == NEVER:
                node.blind_since_ns = now_ns
            if not node.blind and now_ns - node.blind_since_ns > max_age_ns:
                node.blind = sight_changed[i] = True
            continue
        sight_changed[i], node.blind, node.blind_since_ns = node.blind, False, NEVER
        if code != node.code:
            node.code_since_ns = now_ns
            if node.code == CALM:
                node.troubled_since_ns = now_ns
        node.code = code
        # Wavering between two troubles is still trouble.
        since_ns = node.troubled_since_ns if node.settled == CALM else node.code_since_ns
        if code != node.settled and now_ns - since_ns >= lasting_ns:
            node.settled, class_changed[i] = code, True
