"""The arrays that the rules' kernels work on.

A check is one rule on one series. Its terms are the tests that it is made of, each on one series. Terms are
chained by series and by check, so that a new series only adds rows.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vedette.core.arrays import Flags, Ints, Structs
from vedette.core.times import EARLIEST, LATEST, SECOND

END = -1
"""Marks the end of a chain."""
SLOTS = 9
"""A window is summed up in eight parts and the one that is leaving it, whatever its length."""
SPELLS, GAPS_KEPT = 3, 4
"""For judging late readings, a check keeps that many periods that alerted, and a series this many gaps."""
SHORTEST_GAP = 90 * SECOND
"""A pause between two readings from this length on is noted, since a backlog may yet fill it."""

BEGAN, ENDED, WENT_STALE, FRESH_AGAIN = range(4)


def _layout(**fields: type | tuple[type, int]) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


NEWEST = _layout(
    value=np.float64,
    time_ns=np.int64,
    code=np.float64,  # the newest value or text, whichever came last
    code_ns=np.int64,
    heard_ns=np.int64,  # by the server's clock; 0 if it was only ever imported
)
NO_NEWEST = {"value": np.nan, "time_ns": EARLIEST, "code": np.nan, "code_ns": EARLIEST}

GAPS = _layout(
    count=np.int64,  # how many there have been; the first is the time before the series' first reading
    before_ns=(np.int64, GAPS_KEPT),
    before=(np.float64, GAPS_KEPT),
    after_ns=(np.int64, GAPS_KEPT),
    after=(np.float64, GAPS_KEPT),
    is_text=(np.uint8, GAPS_KEPT),
)

ROUTE = _layout(
    low=np.float64,  # Between these two, a reading can break none of its checks.
    high=np.float64,
    term=np.int32,
    window=np.int32,
    busy=np.bool_,  # Its checks must see its next reading, whatever that is.
    shared=np.bool_,  # It is in a check with other series.
    awaited=np.bool_,  # It has a reading of this same instant further on in the batch.
)
NO_ROUTE = {"low": -np.inf, "high": np.inf, "term": END, "window": END, "busy": True}

WINDOW = _layout(
    span_ns=np.int64,
    series=np.int32,
    next=np.int32,
    is_mean=np.bool_,
    low=np.float64,  # as in a route
    high=np.float64,
    up=np.float64,  # the greatest rise and fall, or twice the mean
    down=np.float64,
    first_ns=np.int64,
    expires_ns=np.int64,
    slots=np.int64,  # how many have been begun
    starts_ns=(np.int64, SLOTS),
    sums=(np.float64, SLOTS),  # for a change, the first reading alone
    counts=(np.float64, SLOTS),
    dips=(np.float64, SLOTS),  # the lowest and the highest reading, less the first
    peaks=(np.float64, SLOTS),
    dips_ns=(np.int64, SLOTS),
    peaks_ns=(np.int64, SLOTS),
)
EXTREMES = ("dips", "peaks", "dips_ns", "peaks_ns")
"""Zeros in these fields say that a slot has none."""
NO_WINDOW = {"low": -np.inf, "high": np.inf, "up": np.nan, "down": np.nan, "expires_ns": LATEST}

TERM = _layout(
    check=np.int32,
    series=np.int32,
    window=np.int32,
    part=np.int32,  # which of the rule's conditions it stands for
    low=np.float64,  # the fields of `Limits`
    high=np.float64,
    low_band=np.float64,
    high_band=np.float64,
    inverted=np.bool_,
    on_state=np.bool_,
    next=np.int32,  # of the same series
    sibling=np.int32,  # of the same check
)

RULE = _layout(
    parts=np.int64,
    needs_all=np.bool_,
    firm_band=np.bool_,
    for_ns=np.int64,
    max_age_ns=np.int64,  # or 0
    clear_after_ns=np.int64,  # or -1
    schedule=np.int64,  # or -1
)

CHECK = _layout(
    key=np.int64,  # a digest of the rule, by which the check is found again under other settings
    series=np.int32,
    rule=np.int32,
    term=np.int32,
    armed=np.bool_,  # Its tests hold, though it may be out of hours.
    broken=np.bool_,
    open=np.bool_,
    stale=np.bool_,
    clock_ns=np.int64,  # when it was last judged, by the readings' own times
    lag_ns=np.int64,  # how far the server's clock is ahead of that
    next_ns=np.int64,  # its next timer, by the readings' times
    due_ns=np.int64,  # and by the server's clock
    since_ns=np.int64,
    since_heard_ns=np.int64,
    calm_ns=np.int64,  # since when it is no longer broken
    clear_ns=np.int64,  # since when it is past the dead band too
    spell_ns=np.int64,  # how long it was last broken
    spell_heard_ns=np.int64,  # and how long that took to arrive
    hold_ns=np.int64,  # the delay that its relapses have earned
    starts_ns=(np.int64, SPELLS),  # the periods that have had their alert, newest first
    ends_ns=(np.int64, SPELLS),
)
NO_CHECK = {
    **dict.fromkeys(("clock_ns", "calm_ns", "ends_ns"), EARLIEST),
    **dict.fromkeys(("next_ns", "due_ns", "starts_ns"), LATEST),
    "term": END,
}

EVENT = _layout(
    what=np.int32,
    term=np.int32,
    time_ns=np.int64,
    index=np.int64,
    value=np.float64,
    span_ns=np.int64,
)
RUN = _layout(events=np.int64, up_ns=np.int64, late=np.int64, gaps=np.int64)


class RuleBoard(NamedTuple):
    newest: Structs
    gaps: Structs
    routes: Structs
    windows: Structs
    terms: Structs
    checks: Structs
    stirred: Flags
    """For each check, whether it may have a timer or a past. Most never do, and need not be looked at."""
    rules: Structs
    flips: NDArray[np.int16]
    """By schedule and minute of the week: the minutes until it ends, or minus those until it begins."""
    zone: Ints
    """The two rows of `core.zones.Offsets`."""
    events: Structs
    run: Structs
    """One row: when the server last started, and how many events, late readings and gaps a sweep found."""


def blank(layout: np.dtype[np.void], initial: Mapping[str, float], count: int) -> Structs:
    rows = np.zeros(count, layout)
    for field, value in initial.items():
        rows[field] = value
    return rows


def terms_of(board: RuleBoard, check: int) -> list[int]:
    """Return the numbers of a check's terms. The rule's own test comes first."""
    numbers = [int(board.checks[check]["term"])]
    while (number := int(board.terms[numbers[-1]]["sibling"])) != END:
        numbers.append(number)
    return numbers
