"""What is remembered about a series: one row of a structured array."""

import numpy as np

from vedette.core.times import DAY, MINUTE
from vedette.detect.normal.catalog import VIEWS

SLOT_NS = 15 * MINUTE
DAY_SLOTS = DAY // SLOT_NS
WEEK_SLOTS = 7 * DAY_SLOTS
PENDING_SLOTS = 4
RANKS = 8

_SIDES = (len(VIEWS), 2)

# Every reading touches these, so they stand together.
_READING = [
    ("last_ns", "i8"),
    ("due_ns", "i8"),
    ("last", "f8"),
    ("gate_low", "f8"),
    ("gate_high", "f8"),
    ("total", "f8"),
    ("travel", "f8"),
    ("lowest", "f8"),
    ("highest", "f8"),
    ("resolution", "f8"),
    ("changed_ns", "i8"),
    ("count", "i4"),
    ("repeats", "i4"),
    ("rises", "f4"),
    ("falls", "f4"),
    ("score", "f4"),
    ("low", "f4"),
    ("high", "f4"),
    ("meter", "?"),
    ("abnormal", "?"),
    ("started", "?"),
]
_BUCKETS = [
    ("born_ns", "i8"),
    ("closed_ns", "i8"),
    ("buckets", "i8"),
    ("unbroken", "i8"),
    ("pace_ns", "f8"),
    ("elapsed_ns", "f8"),
    ("mean", "f8"),
    ("roughness", "f8"),
    ("previous", "f8"),
    ("usual_low", "f8"),
    ("usual_high", "f8"),
]
_VIEWS = [
    ("views", "f8", len(VIEWS)),
    ("running", "f8", len(VIEWS)),
    ("block_low", "f8", 2),
    ("block_high", "f8", 2),
]
_PEAKS = [
    ("epoch_ns", "i8"),
    ("epoch_buckets", "i8"),
    ("vouched", "?"),
    ("epochs", "i4", len(VIEWS)),
    ("seen", "f4", len(VIEWS)),
    ("typical", "f8", len(VIEWS)),
    ("rising", "f8", _SIDES),
    ("bar", "f8", _SIDES),
    ("common", "f8", _SIDES),
    ("excess", "f4", _SIDES),
    ("peaks", "f8", (*_SIDES, RANKS)),
]
_CONDITIONS = [
    ("kind", "i4"),
    ("calm_buckets", "i4"),
    ("began_ns", "i8"),
    ("unusual_ns", "i8"),
    ("worst", "f8"),
    ("before", "f8", _SIDES),
    ("glitch_ns", "i8"),
    ("glitching", "?"),
    ("stuck", "?"),
    ("still_ns", "f8", 2),
    ("still_run_ns", "f8"),
    ("still_since_ns", "i8"),
    ("still_place", "i4"),
]
_RHYTHM = [
    ("ahead_ns", "i8"),
    ("ahead_until_ns", "i8"),
    ("slot", "i8"),
    ("slot_total", "f8"),
    ("slot_count", "i8"),
    ("pending", "f8", PENDING_SLOTS),
    ("level", "f8", 2),
    ("expected", "f8", 2),
    ("expected_low", "f8", 2),
    ("expected_high", "f8", 2),
    ("error", "f8", 2),
    ("profile", "f4", DAY_SLOTS + WEEK_SLOTS),
    ("visits", "u1", DAY_SLOTS + WEEK_SLOTS),
    ("surprise", "i1", DAY_SLOTS + WEEK_SLOTS),
]

STATE = np.dtype([*_READING, *_BUCKETS, *_VIEWS, *_PEAKS, *_CONDITIONS, *_RHYTHM], align=True)

CHOICE = np.dtype([("threshold", "f8"), ("pinned", "?")], align=True)
"""What the user has set for a series. It is not saved."""

REPORT = np.dtype(
    [
        ("index", "i8"),
        ("kind", "i4"),
        ("change", "i4"),
        ("meter", "?"),
        ("hourly", "?"),
        ("value", "f8"),
        ("low", "f8"),
        ("high", "f8"),
        ("strength", "f8"),
        ("span_ns", "f8"),
        ("pace_ns", "f8"),
        ("views", "f8", len(VIEWS)),
        ("typical", "f8", len(VIEWS)),
        ("common", "f8", _SIDES),
        ("excess", "f4", _SIDES),
    ],
    align=True,
)
"""A finding as the kernel hands it over."""
