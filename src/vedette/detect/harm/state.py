"""What is remembered about a series in order to weigh its changes, and the quantities as kernels read them.

Where a field has two sides, the low side is kept negated, so that on both sides more means further out.
"""

import math

import numpy as np

from vedette.core.arrays import Structs
from vedette.core.quantities import QUANTITIES, SPANS_NS

UP, DOWN = 0, 1
HALF_HOUR, TWO_HOURS, EIGHT_HOURS, WHOLE_DAY = range(SPAN_COUNT := len(SPANS_NS))
SPAN_NS = np.array(SPANS_NS)
BLOCKS, DAYS = 12, 28
"""So many blocks of each length are kept for the held levels, and so many days for what is usual."""

_LEVELS = (SPAN_COUNT, 2)

# Every bucket touches these, so they stand together.
_BUCKET = [
    ("block_ns", "i8"),  # When the open block began.
    ("total", "f8"),
    ("weight", "f8"),
    ("unusual_ns", "i8"),  # Since when the strength has been one that matters, or 0.
    ("named", "i2"),  # The quantity that its names or its setting gave,
    ("quantity", "i2"),  # and what it is taken for now.
    ("started", "?"),
]
_ALERT = [
    ("closed_early", "?"),  # Its alert has ended, though the detector's averages have not calmed down.
    ("was_outside", "?"),  # Whether a reading has left the range at all. Noise and slight drift don't.
    ("is_hourly", "?"),  # Whether it left only the range of its hour.
    ("is_away", "?"),
    ("is_held", "?"),  # Whether it matters for a level that it has held.
    ("is_accepted", "?"),
    ("recurs", "?"),  # Whether it began soon after the last one of its side was over.
    ("worded_away", "?"),
    ("stuck_told", "?"),
    ("side", "i1"),
    ("span", "i1"),  # The shortest over which it has mattered,
    ("longest", "i1"),  # and the longest.
    ("shape", "i1"),  # Its kind as it is now.
    ("news", "i2"),
    ("glitch_news", "i2"),
    ("codes", "i4"),  # Error codes since the last reading that was none.
    ("glitch_told_ns", "i8"),
    ("since_ns", "i8"),
    ("back_ns", "i8"),
    ("told_ns", "i8"),
    ("news_ns", "i8"),
    ("over_ns", "i8", 2),  # When a level that mattered last came back.
    ("worded_ns", "i8"),
    ("first", "f8"),
    ("now", "f8"),
    ("worst", "f8"),
    ("worded", "f8"),
    ("strong_ns", "i8"),  # When it last mattered for its strength alone,
    ("strong", "f8"),  # and how strong it was.
    ("told_for_strength", "f8"),  # The value at which that was news, until a held level is.
    ("low", "f8"),  # The usual range when it began.
    ("high", "f8"),
    ("told", "f4"),  # The level of its last news,
    ("known", "f4", SPAN_COUNT),  # and those that it held in the day that followed.
    ("furthest", "f4", SPAN_COUNT),  # The levels that it has held on its side.
]
_HELD = [
    ("born_ns", "i8"),
    ("origin", "f8"),  # Levels are kept as differences from this, so that single precision will do.
    ("pace_ns", "f8"),
    ("long_total", "f8"),
    ("long_count", "i4"),
    ("blocks", "i4"),
    ("long_blocks", "i4"),
    ("days", "i4"),
    ("lagging", "i4"),  # For how many long blocks it has been far behind its neighbours.
    ("day_ns", "i8"),
    ("block", "f4", BLOCKS),  # Blocks and days have the newest first.
    ("long_block", "f4", BLOCKS),
    ("held", "f4", _LEVELS),
    ("today", "f4", _LEVELS),
    ("bar", "f4", _LEVELS),  # What a healthy day may hold,
    ("recent", "f4", _LEVELS),  # the same by the last week alone,
    ("common", "f4", _LEVELS),  # what the middle day does,
    ("scatter", "f4", _LEVELS),  # and how far the days are from that.
    ("home", "f4", 2),  # The mildest that `common` has been over eight hours.
    ("first_days", "i4"),  # How many of the short days fell into its first 24 hours.
    ("routine_ns", "i8"),
    ("routine_for_ns", "i8"),
    ("routine", "f4", 2),  # The level held for half an hour in the last brief event.
    ("accepted_ns", "i8"),
    ("accepted_alert_ns", "i8"),
    ("accepted", "f8", _LEVELS),  # What a person has called normal.
]
HARM = np.dtype([*_BUCKET, *_ALERT, *_HELD], align=True)
PAST = np.dtype([("day", "f4", (*_LEVELS, DAYS))])
"""Each day's furthest held levels. They are the row's annex, which means nothing until it has `days`."""
HARM_BYTES = np.dtype(_BUCKET).itemsize + 16
"""The part of a row that every bucket touches, with the alert's flags."""

NEIGHBOURS = 31
"""So many series of each quantity speak for the site. As a prime, it spreads out evenly spaced ids."""
NEIGHBOUR = np.dtype([("series", "i4"), ("time_ns", "i8"), ("departure", "f4"), ("share", "f4")], align=True)

_MARGIN_FIELDS = ("amount", "of_range", "of_level", "of_scatter", "by_the_week", "youth_ns")
_MARGIN_LIMITS = ("harms_past", "matters_past")
_MARGIN_FLAGS = ("is_never_routine", "is_weather_if_shared")
QUANTITY = np.dtype(
    [
        ("spans", "f8", _LEVELS),
        *((field, "f8", 2) for field in (*_MARGIN_FIELDS, *_MARGIN_LIMITS)),
        *((field, "u1", 2) for field in _MARGIN_FLAGS),
        ("strength", "f8"),
        ("strength_for_ns", "i8"),
        ("follows_detector", "?"),
        ("is_probe", "?"),
        ("is_use", "?"),
    ],
    align=True,
)
NAMES = list(QUANTITIES)
"""Kernels, and the rows that they save, know a quantity by its place here."""


def quantity_rows() -> Structs:
    rows = np.zeros(len(QUANTITIES), QUANTITY)
    for row, quantity in zip(rows, QUANTITIES.values(), strict=True):
        for field in ("strength", "strength_for_ns", "follows_detector", "is_probe", "is_use"):
            row[field] = getattr(quantity, field)
        for side, margin in enumerate((quantity.up, quantity.down)):
            row["spans"][:, side] = margin.spans
            for field in _MARGIN_LIMITS:
                row[field][side] = _outward_limit(getattr(margin, field), side)
            for field in (*_MARGIN_FIELDS, *_MARGIN_FLAGS):
                row[field][side] = getattr(margin, field)
    return rows


def _outward_limit(level: float | None, side: int) -> float:
    """Every level is past a limit that is not given."""
    if level is None:
        return -math.inf
    return level if side == UP else -level
