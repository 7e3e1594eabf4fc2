"""The kernels. A spell is the time from one switch to the next.

Rattadilok, Petrovski and Petrovski (IDEAL 2013) flag a spell that is over 3 times, or under a 50th of, two of
the means of the last 3, 5 and 10. By itself that flags every night of every door, so a spell must also be 3
times as old as any that has been seen around that hour of the day.
"""

import math

import numpy as np

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, MINUTE, WEEK
from vedette.detect.baselines import RATIO_ABOVE, RATIO_BELOW, RATIO_WINDOWS

RECENT = max(RATIO_WINDOWS)
FEW_SPELLS, MANY_SPELLS = 8, 20
"""It takes that many spells before active ones are judged, and this many for rests."""
MATURE_NS = 8 * DAY
"""Rests are not judged until a series has been through every day of the week."""
LONGEST_MARGIN = 1.5
"""An active spell may last this many times the longest so far."""
MIN_ACTIVE_NS, MAX_VOTE_NS, MIN_REST_NS = 10 * MINUTE, 2 * HOUR, 3 * HOUR
"""These are the least limit of an active spell, the most that recent ones set, and the least of a rest."""
NEAR_HOURS = 2
"""A spell is compared with those within this many hours of the same time of day."""
COMPANY_NS, COMPANY_PATIENCE = 30 * MINUTE, 2.0
"""If another switch in the place has moved within that time, an active spell gets this much longer."""
WEEKLY_FADING = 0.97
"""Each week, the records shrink to this share: by half in about five months."""
REPORTED_GROWTH = 1.5
"""A spell that was reported may raise its hours' records by this factor."""
GIVE_UP_NS = 2 * WEEK
"""A spell that has lasted this long is no longer followed."""
POLLED_NS, OUTAGE_NS = 20 * MINUTE, HOUR
"""A series that repeats its value this often is polled, and a gap this long hides what it did."""

SWITCH = np.dtype(
    [
        ("analogue", np.bool_),  # it has had a value other than 0 and 1
        ("state", np.int8),
        ("polled", np.bool_),
        ("whole", np.bool_),  # whether this spell was seen from its start
        ("unusual", np.bool_),
        ("open", np.bool_),
        ("live", np.bool_),
        ("born_ns", np.int64),
        ("last_ns", np.int64),
        ("since_ns", np.int64),
        ("due_ns", np.int64),  # when the spell is next looked at
        ("lag_ns", np.int64),  # how old the last reading was on arrival
        ("faded_ns", np.int64),
        ("idle_ns", np.int64),  # when it was last reported for not being used
        ("limit", np.float64),
        ("usual", np.float64),  # what the limit went by
        # The rest is by state.
        ("spells", np.int64, 2),
        ("total", np.float64, 2),
        ("shortest", np.float32, 2),
        ("longest", np.float32, 2),
    ],
    align=True,
)
LENGTHS = np.dtype(
    [
        ("logs", np.float64, (2, 2)),  # the sums of the lengths' logarithms, and of their squares
        ("recent", np.float32, (2, RECENT)),
        ("oldest", np.float32, (2, 2, 24)),  # the greatest age at each hour of weekdays, and of weekends
    ]
)
"""These are by state too. They are the row's annex, which an analogue series never writes."""
CHOICE = np.dtype([("place", np.int64), ("strictness", np.float64)])
PLACE = np.dtype([("switched_ns", np.int64), ("idle_ns", np.int64)])
"""When a series of one device or group last switched, and when one was last reported as idle."""

NOTHING, UNPLACED, TOO_LONG, GIVEN_UP, OVER, TOO_SHORT = range(6)
"""Why a kernel stopped. Only the last two have taken the reading that they stopped at."""


@borrowing
def watch(
    rows: Structs,
    annex: Structs,
    choices: Structs,
    places: Structs,
    starts_ns: Ints,
    ahead_ns: Ints,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    vouched: Flags,
    arrived_ns: int,
    scores: Floats32,
    abnormal: Flags,
    start: int,
) -> tuple[int, int]:
    """Go on from `start`. Returns where it stopped, and why."""
    for index in range(start, len(series)):
        row, time_ns, value = rows[series[index]], times_ns[index], values[index]
        if row.analogue or time_ns <= row.last_ns:
            continue
        if value != 0 and value != 1:
            row.analogue, row.live = True, False
            if row.open:
                row.open = False
                return index, OVER
            continue
        if row.last_ns == EARLIEST:
            row.born_ns = row.faded_ns = row.since_ns = time_ns
            row.state = value == 1
        elif row.polled and float(time_ns) - row.last_ns > OUTAGE_NS and not row.open:
            row.whole, row.due_ns = False, LATEST
        switches, why = value != row.state, NOTHING
        if switches or time_ns >= row.due_ns:
            choice = choices[series[index]]
            if not choice.strictness:
                return index, UNPLACED
            place, lengths = places[choice.place], annex[series[index]]
            ahead = ahead_ns[np.searchsorted(starts_ns, time_ns, side="right") - 1]
            if not vouched[index] or row.open:
                why = wait_until(row, lengths, choice, place, time_ns, ahead)
            if why != NOTHING:
                return index, why
            if switches:
                why = _switch(row, lengths, time_ns, ahead, vouched[index])
                place.switched_ns = max(place.switched_ns, time_ns)
        if not switches and row.last_ns != EARLIEST:
            row.polled = float(time_ns) - row.last_ns <= POLLED_NS
        row.last_ns, row.live = time_ns, arrived_ns != 0
        row.lag_ns = max(arrived_ns - time_ns, 0) if arrived_ns else 0
        if len(scores) and (row.open or why == TOO_SHORT):
            age = max(float(time_ns) - row.since_ns, row.limit)
            abnormal[index] = True
            if not scores[index] >= age / (age + row.limit):
                scores[index] = age / (age + row.limit)
        if why != NOTHING:
            return index, why
    return len(series), NOTHING


@borrowing
def wait_until(row: Row, lengths: Row, choice: Row, place: Row, now_ns: int, ahead_ns: int) -> int:
    """Let the spell go on, an hour at a time, and stop if it has become too long."""
    while row.due_ns <= now_ns and row.due_ns != LATEST:
        at_ns, active = row.due_ns, _is_active(row)
        if at_ns - row.since_ns >= GIVE_UP_NS:
            was_open, row.open, row.unusual, row.due_ns = row.open, False, False, LATEST
            return GIVEN_UP if was_open else NOTHING
        row.usual = _oldest_near(row, lengths, at_ns + ahead_ns)
        row.limit = _limit(row, lengths) * choice.strictness
        if active and place.switched_ns > max(at_ns - COMPANY_NS, row.since_ns + MINUTE):
            row.limit *= COMPANY_PATIENCE  # Somebody is about.
        if at_ns - row.since_ns < row.limit:
            next_hour_ns = at_ns + HOUR - (at_ns + ahead_ns) % HOUR
            row.due_ns = min(row.since_ns + int(min(row.limit, GIVE_UP_NS)) + 1, next_hour_ns)
            continue
        row.unusual, row.due_ns = True, row.since_ns + GIVE_UP_NS
        # When a whole place lies idle, the first of its sensors speaks for all.
        if active or place.idle_ns <= place.switched_ns:
            if not active:
                row.idle_ns = place.idle_ns = at_ns
            row.open = True
            return TOO_LONG
    return NOTHING


@borrowing
def _is_active(row: Row) -> bool:
    """The state that it spends less time in is the active one, whichever way it is wired."""
    return bool(row.total[row.state] < row.total[1 - row.state])


@borrowing
def _vote(row: Row, lengths: Row) -> float:
    """A bound is passed in two of the three windows exactly if it is passed for the middle mean."""
    total, low, high, means = 0.0, np.inf, 0.0, 0.0
    count = row.spells[row.state]
    for back in range(1, RECENT + 1):
        total += lengths.recent[row.state, (count - back) % RECENT]
        if back in RATIO_WINDOWS:
            mean = total / min(back, count)
            low, high, means = min(low, mean), max(high, mean), means + mean
    return means - low - high


@borrowing
def _limit(row: Row, lengths: Row) -> float:
    """Return a spell's limit at the default sensitivity. It is longer where active spells vary more."""
    limit = max(RATIO_ABOVE * row.usual, min(RATIO_ABOVE * _vote(row, lengths), MAX_VOTE_NS))
    if not _is_active(row):
        return float(max(limit, MIN_REST_NS))
    mean, square = (
        lengths.logs[row.state, 0] / row.spells[row.state],
        lengths.logs[row.state, 1] / row.spells[row.state],
    )
    variety = math.sqrt(max(square - mean**2, 1.0))
    return float(max(max(limit, LONGEST_MARGIN * row.longest[row.state]) * variety**2, MIN_ACTIVE_NS))


@borrowing
def _day_type(hour: int) -> int:
    return int((hour // 24 + 3) % 7 >= 5)  # It is 1 at the weekend: 1970 began on a Thursday.


@borrowing
def _oldest_near(row: Row, lengths: Row, local_ns: int) -> float:
    """Weekends are few, so they also go by weekdays. A young series goes by all hours."""
    near = NEAR_HOURS if float(row.since_ns) - row.born_ns >= MATURE_NS else WEEK // HOUR // 2
    oldest = 0.0
    for hour in range(local_ns // HOUR - near, local_ns // HOUR + near + 1):
        oldest = max(
            oldest,
            lengths.oldest[row.state, 0, hour % 24],
            lengths.oldest[row.state, _day_type(hour), hour % 24],
        )
    return oldest


@borrowing
def _switch(row: Row, lengths: Row, time_ns: int, ahead_ns: int, vouched: bool) -> int:
    length = float(time_ns) - row.since_ns
    why = OVER if row.open else NOTHING
    if row.whole:
        # One flick of a light's switch is no news, unless there has never been anything like it.
        rare = row.spells[row.state] >= MANY_SPELLS and length * RATIO_ABOVE**2 < row.shortest[row.state]
        if (
            rare
            and _is_active(row)
            and not vouched
            and why == NOTHING
            and length * RATIO_BELOW < _vote(row, lengths)
        ):
            why, row.limit, row.usual = TOO_SHORT, length, _vote(row, lengths)
        _learn(row, lengths, length, time_ns + ahead_ns)
    if float(time_ns) - row.faded_ns >= WEEK:
        row.faded_ns = time_ns
        row.longest[0], row.longest[1] = row.longest[0] * WEEKLY_FADING, row.longest[1] * WEEKLY_FADING
        for place in range(2 * 2 * 24):
            lengths.oldest[place // 48, place // 24 % 2, place % 24] *= WEEKLY_FADING
    row.state, row.since_ns, row.whole = 1 - row.state, time_ns, True
    row.open = row.unusual = False
    row.due_ns = time_ns + MIN_ACTIVE_NS // 2 if _is_ready(row) else LATEST
    return why


@borrowing
def _is_ready(row: Row) -> bool:
    age, spells = float(row.since_ns) - row.born_ns, row.spells[row.state]
    if row.since_ns > LATEST - 2 * GIVE_UP_NS:
        return False
    if age >= MATURE_NS:
        return bool(spells >= (FEW_SPELLS if _is_active(row) else MANY_SPELLS))
    return bool(age >= DAY and spells >= MANY_SPELLS and _is_active(row))


@borrowing
def _learn(row: Row, lengths: Row, length: float, local_end_ns: int) -> None:
    """A spell that was reported teaches only a little, so that the same fault is reported again."""
    state, last_hour = row.state, local_end_ns // HOUR
    for hour in range(last_hour, last_hour - WEEK // HOUR, -1):
        age = length - max(local_end_ns - (hour + 1) * HOUR, 0)
        if age <= 0:
            break
        oldest = lengths.oldest[state, _day_type(hour), hour % 24]
        if row.unusual:
            age = min(age, max(REPORTED_GROWTH * oldest, row.limit / 2))
        lengths.oldest[state, _day_type(hour), hour % 24] = max(oldest, age)
    length = min(length, row.limit) if row.unusual else length
    lengths.recent[state, row.spells[state] % RECENT] = length
    row.shortest[state] = min(row.shortest[state], length)
    row.longest[state] = max(row.longest[state], length)
    lengths.logs[state, 0] += math.log(length)
    lengths.logs[state, 1] += math.log(length) ** 2
    row.total[state] += length
    row.spells[state] += 1
