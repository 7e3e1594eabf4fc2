"""The two passes that every live reading's time goes through: before its correction, and after."""

import numpy as np

from vedette.core.arrays import Flags, Ids, Ints, Row, Structs
from vedette.core.batch import NO_TIME
from vedette.core.kernels import borrowing, kernel
from vedette.core.times import DAY, FIRST_BELIEVED, LATEST, MICROSECOND, MINUTE, SECOND, WEEK
from vedette.formats.clocks.corrections import JITTER, MAX_AHEAD

MAX_LAG = 4 * MINUTE
"""With jitter, a series that is further behind would be old news."""
# A backlog gains on the clock, and a slow clock doesn't. It takes this long to see which it is.
STEADY_ARRIVALS, STEADY_FOR = 3, 15 * SECOND
OLDEST_IN_ANOTHER_UNIT = 5 * 365 * DAY
"""The further back a number may stand for a date in another unit, the more counts since boot do too."""
OLDEST_IF_ROUND = 26 * WEEK
"""A round number may be a count in a named unit, but only some 16 seconds of an uptime are such a date."""
SOME_COUNT = 1
"""Stands in place of a series' last count, if it is only known that it had one."""
NO_COUNT = -1
"""Stands in place of the last count, if the series' times have proved to be dates in another unit."""
DATED = -2
"""Stands in place of the last count, if the times have been dates in the unit that they were read in."""

PACE = np.dtype(
    [
        ("newest_ns", np.int64),  # of the batch in hand, or 0
        ("last_ns", np.int64),  # of the batch before
        ("since_ns", np.int64),  # from when it has been about `behind_ns` behind
        ("behind_ns", np.int64),
        ("arrivals", np.int64),
        ("lag_ns", np.int64),
    ]
)


@kernel
def sift(series: Ids, times_ns: Ints, counts: Ints, corrected: Flags, now_ns: int, rows: Ints) -> int:
    """Mend the units of times, note in `rows` those that are in doubt, and say how many there are.

    `counts` has each series' last time if that was a count since boot, or else 0, `NO_COUNT` or `DATED`.
    """
    # A server whose own clock is unset can't tell what lies in the future.
    latest_ns = now_ns + MAX_AHEAD if now_ns >= FIRST_BELIEVED else LATEST
    found, has_unit = 0, _has_unit(times_ns)
    for row in range(len(series)):
        id_, time_ns = series[row], times_ns[row]
        if time_ns == NO_TIME:
            continue
        count = counts[id_] if id_ >= 0 else 0
        if time_ns < FIRST_BELIEVED <= now_ns:
            # One date in a thousand is round by chance, so the times before and after it have a say.
            counts_on = count <= time_ns < 2 * count and (_is_round(time_ns) or not _is_round(count))
            earliest_ns = now_ns - OLDEST_IN_ANOTHER_UNIT
            if count == SOME_COUNT or counts_on or (has_unit and count > 0):
                earliest_ns = now_ns - WEEK
            elif has_unit and count != NO_COUNT:
                earliest_ns = now_ns - OLDEST_IF_ROUND
            elif count < 0 and time_ns <= now_ns // SECOND:
                # A device that has lost its date counts from zero, and takes long to come this far.
                earliest_ns = FIRST_BELIEVED
            time_ns = times_ns[row] = _in_nanoseconds(time_ns, earliest_ns, now_ns + DAY)
            if id_ >= 0 and count <= 0 and time_ns >= FIRST_BELIEVED:
                counts[id_] = NO_COUNT
        elif not count and id_ >= 0:
            counts[id_] = DATED
        if not FIRST_BELIEVED <= time_ns <= latest_ns or count > 0 or (id_ >= 0 and corrected[id_]):
            rows[found] = row
            found += 1
    return found


@borrowing
def _has_unit(times_ns: Ints) -> bool:
    """Return whether times before 2001 are so round that they were scaled from a unit that the sender named.

    Twenty minutes since boot, in nanoseconds, would otherwise be a date in milliseconds.
    """
    for time_ns in times_ns:  # noqa: SIM110 (Numba compiles no generator.)
        if 0 < time_ns < FIRST_BELIEVED and not _is_round(time_ns):
            return False
    return True


@borrowing
def _is_round(time_ns: int) -> bool:
    return time_ns % (SECOND if time_ns > DAY else 1000 * MICROSECOND) == 0


@borrowing
def _in_nanoseconds(time: int, earliest_ns: int, latest_ns: int) -> int:
    for scale in (1_000_000_000, 1_000_000, 1_000):
        if earliest_ns // scale <= time <= latest_ns // scale:
            return time * scale
    return time


@kernel
def stamp(
    series: Ids,
    times_ns: Ints,
    readings: int,
    stamps_ns: Ints,
    behind: Flags,
    paces: Structs,
    now_ns: int,
    changed: Ids,
) -> int:
    """Date what has no time, note in `changed` the series with a new lag, and say how many there are.

    The rows after the first `readings` are states.
    """
    touched = 0
    for row in range(len(series)):
        id_, time_ns = series[row], times_ns[row]
        if time_ns == NO_TIME:
            time_ns = now_ns
            if row < readings:
                # Two with one time would be one. A microsecond is the least that shows in JSON's seconds.
                time_ns = stamps_ns[id_] = max(now_ns, stamps_ns[id_] + MICROSECOND)
            times_ns[row] = time_ns
        if id_ >= 0 and time_ns > 0 and (time_ns < now_ns - MAX_LAG or behind[id_]):
            if not paces[id_].newest_ns:
                changed[touched], behind[id_] = id_, True
                touched += 1
            paces[id_].newest_ns = max(paces[id_].newest_ns, time_ns)
    found = 0
    for id_ in changed[:touched]:
        before_ns = paces[id_].lag_ns
        behind[id_] = _follow(paces[id_], now_ns)
        if abs(paces[id_].lag_ns - before_ns) > JITTER:
            changed[found] = id_
            found += 1
    return found


@borrowing
def _follow(pace: Row, now_ns: int) -> bool:
    """Take the newest time of an arrival, and say whether the series is behind."""
    newest_ns, pace.newest_ns = pace.newest_ns, 0
    behind_ns = now_ns - newest_ns
    if newest_ns == pace.last_ns:
        return True  # A repeat says nothing about a clock.
    pace.last_ns = newest_ns
    if behind_ns < pace.lag_ns - JITTER:
        pace.lag_ns = 0
    if behind_ns <= MAX_LAG and not pace.lag_ns:
        pace.arrivals = 0
        return False
    wander_ns = abs(behind_ns - pace.behind_ns)
    if wander_ns > JITTER or not pace.arrivals:
        pace.since_ns, pace.behind_ns, pace.arrivals = now_ns, behind_ns, 0
    pace.arrivals += 1
    if pace.arrivals >= STEADY_ARRIVALS and now_ns - pace.since_ns >= max(STEADY_FOR, 4 * wander_ns):
        pace.lag_ns = behind_ns if behind_ns > MAX_LAG - JITTER else 0
    return True
