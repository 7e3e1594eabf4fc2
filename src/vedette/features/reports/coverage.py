"""Which time a series' readings vouch for, and which is a gap."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vedette.core.arrays import Ints
from vedette.core.times import DAY, HOUR, MINUTE

SHORTEST_GAP, LONGEST_PAUSE = 15 * MINUTE, 26 * HOUR
PACES_IN_A_GAP, NEIGHBOURS = 3.5, 7
SPARSE = 90 * MINUTE
"""A sensor may slow down to this pace without leaving gaps. Past it, it is held to its best day."""


class Span(NamedTuple):
    start_ns: int
    end_ns: int
    """The end, which is not part of the span."""

    @property
    def length_ns(self) -> int:
        return self.end_ns - self.start_ns

    def meets(self, other: "Span") -> bool:
        return self.start_ns < other.end_ns and other.start_ns < self.end_ns

    def time_in(self, spans: Ints) -> int:
        """Return how much of this span the rows cover. Each is a start and an end, and none overlap."""
        return int(np.diff(spans.clip(*self)).sum())


class Coverage(NamedTuple):
    gaps: Ints
    """Rows of a start and an end."""
    held_until_ns: Ints
    """Until when each reading holds: until the next, but not across a gap."""


def coverage(times_ns: Ints, period: Span, past: Callable[[], Ints]) -> Coverage:
    """Find the gaps. Readings from beyond the period give those at its ends their whole length.

    `past` gives the times of all the series' readings, or at least one of each quarter of an hour.
    """
    first_ns, last_ns = times_ns.min(initial=period.start_ns), times_ns.max(initial=period.end_ns)
    edges_ns = np.concatenate([[first_ns], times_ns, [last_ns]])
    pauses_ns = np.diff(edges_ns)
    long = np.flatnonzero(pauses_ns > SHORTEST_GAP)
    # The pace is that of the slower side, so that a sensor may change its pace without leaving gaps.
    around_ns = sliding_window_view(np.pad(pauses_ns, NEIGHBOURS), 2 * NEIGHBOURS + 1)[long]
    sides = around_ns[:, :NEIGHBOURS], around_ns[:, -NEIGHBOURS:]
    paces_ns = np.median(sides, axis=2).max(axis=0).astype(np.int64)
    is_gap = pauses_ns[long] > np.minimum(PACES_IN_A_GAP * paces_ns, LONGEST_PAUSE)
    if len(sparse := np.flatnonzero(~is_gap & (pauses_ns[long] > SPARSE))):
        best_ns = _best_pace(past(), edges_ns[long[sparse]])
        is_gap[sparse] = pauses_ns[long[sparse]] > PACES_IN_A_GAP * best_ns
    gaps, held_until_ns = long[is_gap], edges_ns[1:].copy()
    held_until_ns[gaps] = edges_ns[gaps] + paces_ns[is_gap].clip(1, SHORTEST_GAP)
    return Coverage(np.column_stack([edges_ns[gaps], edges_ns[gaps + 1]]), held_until_ns[1:])


def _best_pace(times_ns: Ints, moments_ns: Ints) -> Ints:
    """Return the pace of the fullest 24 hours before each moment. A burst counts as one reading."""
    quarters_ns = np.unique(times_ns // SHORTEST_GAP) * SHORTEST_GAP
    in_a_day = np.arange(len(quarters_ns)) + 1 - np.searchsorted(quarters_ns, quarters_ns - DAY, "right")
    fullest = np.maximum.accumulate(np.append(1, in_a_day))
    return DAY // fullest[np.searchsorted(quarters_ns, moments_ns, "right")]
