"""What is remembered about a series: one row of a structured array and its annex, under 8 KB in all.

Each group of fields belongs to the module that it is named after. Where a field has a low and a high
side, the low side is kept negated, so that on both sides more means further out.
"""

import numpy as np

from vedette.core.times import DAY, HOUR, MINUTE, WEEK
from vedette.detect.normal.catalog import MEAN, ROUGH, VIEW_COUNT

SLOT_NS = 20 * MINUTE
"""The daily and the weekly profile have a value for each slot of this length."""
DAY_SLOTS = DAY // SLOT_NS
WEEK_SLOTS = WEEK // SLOT_NS
WEEK_HOURS = WEEK // HOUR
PENDING_SLOTS = 4
"""So many slots can wait to teach the profiles, which they do only once they are out of reach."""
DAY_BLOCKS = 12
"""The average over a day is made of this many blocks."""
RANKS = 8
"""So many peaks are kept of each view and side. What has happened this often is normal."""

_SIDES = (VIEW_COUNT, 2)

# Every reading touches these, so they stand together.
_READING = [
    ("last_ns", "i8"),
    ("due_ns", "i8"),  # The first reading from then on closes the bucket.
    ("changed_ns", "i8"),
    ("last", "f8"),
    ("gate_low", "f8"),  # So does a reading outside the gate.
    ("gate_high", "f8"),
    ("gate_jump", "f8"),
    ("total", "f8"),
    ("lowest", "f8"),
    ("highest", "f8"),
    ("jump", "f8"),  # The bucket's largest step between two readings.
    ("travel", "f8"),  # The sum of its steps' sizes.
    ("resolution", "f8"),  # The smallest step so far.
    ("count", "i4"),
    ("repeats", "f4"),
    ("rises", "f4"),
    ("falls", "f4"),
    ("score", "f4"),
    ("low", "f4"),
    ("high", "f4"),
    ("started", "?"),
    ("meter", "?"),
    ("abnormal", "?"),
]
_BUCKETS = [
    ("before_reset", "f8"),
    ("born_ns", "i8"),
    ("closed_ns", "i8"),
    ("buckets", "i8"),
    ("unbroken", "i8"),  # Buckets since the last gap.
    ("missed", "f4"),  # How many would have fitted into it.
    ("crowded", "?"),  # Whether the last bucket held several readings.
    ("graded", "?"),  # Whether it has ever read anything but 0 and 1.
    ("elapsed_ns", "f8"),
    ("pace_ns", "f8"),  # The usual time between two buckets.
    ("mean", "f8"),
    ("earlier", "f8", 2),  # The two means before it.
    ("roughness", "f8"),
    ("jitter", "f8"),  # The usual difference between two buckets.
    ("grain", "f8"),
]
_VIEWS = [
    ("views", "f8", VIEW_COUNT),
    ("running", "f8", VIEW_COUNT),
    ("earlier_off", "f8", 2),
]
_DAY = [
    ("day_average", "f8"),
    ("block", "i4"),
    ("block_count", "i4"),
    ("block_total", "f8"),
    ("blocks", "f8", DAY_BLOCKS),
    ("usual_blocks", "f8", DAY_BLOCKS),
]
_REFILLS = [
    ("moves", "f4"),
    ("tilt", "f4"),  # From -1, if every block falls, to 1.
    ("usual_move", "f8"),
    ("refilled", "?"),
]
_PEAKS = [
    ("epoch_ns", "i8"),
    ("epoch_buckets", "i4"),
    ("vouched", "?"),
    ("epochs", "i4", VIEW_COUNT),
    ("seen", "f4", VIEW_COUNT),
    ("typical", "f8", VIEW_COUNT),
    ("rising", "f8", _SIDES),  # The peak of this epoch so far.
    ("common", "f8", _SIDES),  # The peak of an average epoch.
    ("bar", "f8", _SIDES),  # The lowest of the peaks that count.
    ("stale", "u1", _SIDES),  # Epochs since anything came near the bar.
    ("peaks", "f8", (*_SIDES, RANKS)),
]
_JUDGE = [("excess", "f4", _SIDES)]
_HABITS = [
    ("restless", "f8"),
    ("spiky", "f8"),
    ("usual_jump", "f8"),
    ("blips", "f8"),
    ("idle", "f4"),  # The share of buckets that held nothing but 0.
    ("epoch_strength", "f8"),
    ("hour_strength", "f8"),
    ("hour", "i8"),
    ("routine", "u1", (WEEK_HOURS, 2)),  # Each hour's strength in the last two weeks.
]
_CONDITIONS = [
    ("kind", "i4"),
    ("calm_buckets", "i4"),
    ("began_epoch", "i4"),
    ("began_ns", "i8"),
    ("unusual_ns", "i8"),
    ("envelope", "f8"),
    ("trough", "f8"),
    ("before", "f8", _SIDES),  # The limits of normal when it began.
]
_PROBE = [
    ("glitching", "?"),
    ("stuck", "?"),
    ("resting", "u1"),
    ("glitch_ns", "i8"),
    ("still_since_ns", "i8"),
    ("still_ns", "f8"),
    ("longest_still_ns", "f8", 2),  # In mid-range, and resting.
]
_RHYTHM = [
    ("ahead_ns", "i8"),  # Local time is this far ahead of UTC,
    ("ahead_until_ns", "i8"),  # until the clocks next change.
    ("slot", "i8"),
    ("slot_total", "f8"),
    ("slot_count", "i4"),
    ("weekly", "?"),
    ("pending", "f8", PENDING_SLOTS),
    # These are per period: daily, weekly.
    ("level", "f8", 2),
    ("error", "f8", 2),  # The usual error, surprises aside.
    ("miss", "f8", 2),  # The mean error, surprises included.
    ("expected_low", "f8", 2),
    ("expected_high", "f8", 2),
]

STATE = np.dtype(
    [
        *_READING,
        *_BUCKETS,
        *_VIEWS,
        *_DAY,
        *_REFILLS,
        *_PEAKS,
        *_JUDGE,
        *_HABITS,
        *_CONDITIONS,
        *_PROBE,
        *_RHYTHM,
    ],
    align=True,
)
_SLOTS = DAY_SLOTS + WEEK_SLOTS
PROFILES = np.dtype([("profile", "f4", _SLOTS), ("visits", "u1", _SLOTS), ("surprise", "i1", _SLOTS)])
"""The day's slots, and then the week's. They are the row's annex, which is not written in the first hour."""


def _bytes_of(first: str, following: str) -> tuple[int, int]:
    assert STATE.fields
    return STATE.fields[first][1], STATE.fields[following][1]


def _peaks_of(view: int) -> int:
    start, end = _bytes_of("peaks", "excess")
    return start + view * (end - start) // VIEW_COUNT


READING_BYTES = _bytes_of("last_ns", "before_reset")
BUCKET_BYTES = (
    _bytes_of("before_reset", "blocks"),
    _bytes_of("epoch_ns", "common"),
    (_bytes_of("bar", "peaks")[0], _peaks_of(MEAN + 1)),
    (_peaks_of(ROUGH), _peaks_of(ROUGH) + 1),
    _bytes_of("excess", "routine"),
    _bytes_of("kind", "calm_buckets"),
    (_bytes_of("glitching", "stuck")[0], STATE.itemsize),
)
"""The parts of a row that every reading touches, and those that every bucket does."""
