"""What the rows, in order of time, show about a column that may tell devices apart."""

from typing import NamedTuple

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Floats, Ids, Ints

_JUDGED_ROWS = 20_000
_STEADY = 0.7
"""A number that comes by chance is back after its usual gap, give or take a half, under 40% of the time."""


class Order(NamedTuple):
    turns: float
    """The share of rows that have another entity than the row before."""
    ties: float
    """The share of rows that have the time of their entity's row before."""
    jumps: float
    """The mean distance between an entity's consecutive values."""
    in_rounds: bool
    """Whether each entity comes back after about the same number of rows, as steady devices do."""
    steady: bool
    """Whether the entities keep one pace in time, to within a twentieth."""
    in_blocks: bool
    """Whether there are several entities, and each has its rows in one run."""


class Evidence:
    """A stretch from the middle of a table, with the values of one measured column."""

    def __init__(self, times_ns: Ints, values: Floats | None) -> None:
        middle = max(0, len(times_ns) - _JUDGED_ROWS) // 2
        ordered = paged.sorted_by(times_ns, paged.numbered(len(times_ns)))
        self._times_ns, self._rows = (array[middle : middle + _JUDGED_ROWS].copy() for array in ordered)
        self._values = np.zeros(len(self._rows)) if values is None else paged.taken(values, self._rows)
        steps_ns = np.diff(self._times_ns.astype(np.float64))
        self.step_ns = float(np.median(steps_ns)) if len(steps_ns) else 0.0
        """The usual time from one row to the next."""
        self.uneven = self.step_ns > 0 and bool(np.sum(_near(steps_ns, self.step_ns)) < 0.97 * len(steps_ns))
        """Whether the rows keep no steady pace, as those of a single logger would."""

    def order(self, entities: Ids | Floats) -> Order:
        """Measure how the rows follow each other, if each is about the entity of this number."""
        _, codes = np.unique(paged.taken(entities, self._rows), return_inverse=True)
        order = np.argsort(codes, kind="stable")
        same = np.diff(codes[order]) == 0
        jumps = np.abs(np.diff(np.where(np.isfinite(self._values), self._values, np.nan)[order]))[same]
        jumps = jumps[~np.isnan(jumps)]
        gaps, owners = np.diff(order)[same], codes[order][1:][same]
        usual = np.bincount(owners, gaps)[owners] / np.bincount(owners)[owners]
        waits_ns = np.diff(self._times_ns[order].astype(np.float64))[same]
        wait_ns = np.median(waits_ns) if len(waits_ns) else 0.0
        return Order(
            float(np.count_nonzero(np.diff(codes)) / len(codes)),
            float(np.count_nonzero(same & (np.diff(self._times_ns[order]) == 0)) / len(codes)),
            float(jumps.mean()) if len(jumps) >= 20 else np.nan,
            # In a short table, chance alone makes many gaps alike.
            bool(np.sum(_near(gaps, usual)) >= min(len(gaps), _STEADY * len(gaps) + 5) > 0),
            bool(len(waits_ns) and np.mean(np.abs(waits_ns - wait_ns) <= wait_ns / 20) > _STEADY),
            bool(0 < codes.max() == np.count_nonzero(np.diff(codes))),
        )


def _near(gaps: Floats | Ints, usual: Floats | float) -> Flags:
    return np.asarray(np.abs(gaps - usual) < 0.45 * usual)
