"""What a condition looked like, and when another is like it.

A condition is measured from its readings, whichever watcher raised it. Its first reading says little, since
every slow event starts at the threshold. So its size is five numbers that only grow while it lasts.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.kernels import borrowing
from vedette.core.times import LATEST, to_seconds
from vedette.core.watcher import Trace

ABOVE, BELOW, STRENGTH, AREA, PERSISTENCE = range(5)
"""The furthest reading on either side of the usual range, from its middle; the highest score, as odds;
the summed distance outside the range; and the summed odds of the abnormal readings."""

Size = tuple[float, float, float, float, float]
NO_SIZE: Size = (0.0, 0.0, 0.0, 0.0, 0.0)

TOLERANCE = np.array([1.15, 1.15, 2.5, 3.0, 3.0])
"""A look-alike is at most this many times the size."""
SLACK = np.array([0.5, 0.5, 0.0, 0.25, 8.0])
"""A look-alike may be this much larger still, for noise. Distances are in spreads."""
REBOUND = 0.25
"""An event may swing back to the other side by this share of its reach."""
RESEMBLANCE = 1.25
"""Two reaches are alike if neither is more than this many times the other."""
LONGER = 1.5
"""A spell is like a dismissed one until it has lasted this many times as long."""

_DISTANCES = np.array([True, True, False, True, False])
_LARGEST = float(np.finfo(np.float32).max)
_HIGHEST_SCORE = 0.999
"""Scores are cut to this, since the odds of 1 are infinite."""
# One event can begin as any of these, depending on how it falls across readings.
_OUT_OF_RANGE = frozenset({"spike", "shift", "drift", "rhythm"})


class Stretch(NamedTuple):
    """Scored readings of one series, and what the learners made of them."""

    indices: Ints
    times_ns: Ints
    values: Floats
    low: Floats
    high: Floats
    scores: Floats
    abnormal: Flags

    @classmethod
    def of(cls, batch: Batch, trace: Trace, indices: Ints) -> Self:
        indices = indices[~np.isnan(trace.scores[indices])]
        values, low, high, scores = (
            column[indices].astype(np.float64).clip(-_LARGEST, _LARGEST)
            for column in (batch.values, trace.low, trace.high, trace.scores)
        )
        return cls(indices, batch.times_ns[indices], values, low, high, scores, trace.abnormal[indices])

    def only(self, which: slice | Flags) -> Self:
        return type(self)._make([column[which] for column in self])


def has_lasted(finding: Finding) -> bool:
    """Return whether the finding matters for a level that the series has held."""
    return "held" in finding.evidence


def grown(size: Size, stretch: Stretch, peaks_until_ns: int = LATEST) -> Floats:
    """Return the size after each of these further readings. With no usual range, one has no distances."""
    sizes = np.empty((len(stretch.indices), len(size)))
    _, times_ns, values, low, high, scores, abnormal = stretch
    _grow(size, times_ns, values, low, high, scores, abnormal, peaks_until_ns, sizes)
    return sizes


@borrowing
def _grow(
    size: Size,
    times_ns: Ints,
    values: Floats,
    low: Floats,
    high: Floats,
    scores: Floats,
    abnormal: Flags,
    peaks_until_ns: int,
    sizes: Floats,
) -> None:
    above, below, strength, area, persistence = size
    for at in range(len(values)):
        over, under = np.fmax(values[at] - high[at], 0.0), np.fmax(low[at] - values[at], 0.0)
        spread, score = (high[at] - low[at]) / 2, min(scores[at], _HIGHEST_SCORE)
        odds = score / (1 - score)
        if times_ns[at] <= peaks_until_ns:
            above = max(above, over + spread if over > 0 else 0.0)
            below = max(below, under + spread if under > 0 else 0.0)
            strength = max(strength, odds)
        area += over + under
        persistence += odds * abnormal[at]
        sizes[at, ABOVE], sizes[at, BELOW], sizes[at, STRENGTH] = above, below, strength
        sizes[at, AREA], sizes[at, PERSISTENCE] = area, persistence


class Appearance(Struct, frozen=True, forbid_unknown_fields=True):
    """How a condition began, and how large it has grown."""

    watcher: str
    kind: str
    time_ns: int
    evidence: dict[str, float]
    size: Size = NO_SIZE
    ended_ns: int | None = None
    lasted: bool = False

    @classmethod
    def of(cls, finding: Finding, size: Size = NO_SIZE, ended_ns: int | None = None) -> Self:
        return cls(
            finding.watcher,
            finding.kind,
            finding.time_ns,
            finding.evidence,
            size,
            ended_ns,
            has_lasted(finding),
        )

    @property
    def family(self) -> tuple[str, str, bool]:
        """Only conditions of one family can be alike."""
        outside = abs(self.deviation) > self.spread
        jumped = self.kind == "noisier" and abs(self.deviation) > 2 * self.spread
        kind = "out of range" if self.kind in _OUT_OF_RANGE or jumped else self.kind
        side = self.deviation if outside and kind != "noisier" else self.evidence.get("direction", 0)
        return self.watcher, kind, side >= 0

    @property
    def spread(self) -> float:
        """Return half the width of the usual range when the condition began."""
        return min(max(self.evidence.get("high", 0) - self.evidence.get("low", 0), 0) / 2, _LARGEST)

    @property
    def deviation(self) -> float:
        """Return how far the first reading was from the middle of the usual range."""
        if not {"value", "low", "high"} <= self.evidence.keys():
            return 0.0
        return min(max(self.evidence["value"] - self.evidence["low"] - self.spread, -_LARGEST), _LARGEST)

    @property
    def reach(self) -> float:
        return max(self.size[ABOVE], self.size[BELOW], self.spread)

    @property
    def spell_s(self) -> float | None:
        """Return how long the spell had lasted when the condition began, or None if it is about no spell."""
        return self.evidence.get("duration_s")

    def patience_s(self, other: "Appearance") -> float:
        """Return how much longer the other spell may last and be like this one. It is negative if unlike."""
        own_s, other_s = self.spell_s or 0.0, other.spell_s or 0.0
        usual_s, other_usual_s = (look.evidence.get("usual_s", 0.0) for look in (self, other))
        if other_s < own_s / 2 or not usual_s / 2 <= other_usual_s <= 2 * usual_s:
            return -1.0
        since_s = 0.0 if self.ended_ns is None else to_seconds(self.ended_ns - self.time_ns)
        return LONGER * (own_s + since_s) - other_s

    def limit(self) -> Floats:
        """Return the largest size that is still like this one."""
        least = max(self.spread, REBOUND * self.reach)
        size = np.maximum(self.size, [least, least, 0, 0, 0])
        return np.asarray(TOLERANCE * size + SLACK * np.where(_DISTANCES, self.spread, 1))

    def limit_for(self, other: "Appearance") -> Floats:
        """Return the `limit` for a condition on another series, which has another scale."""
        return self.limit() * np.where(_DISTANCES, other.spread / self.spread if self.spread else 0, 1)


def resembles(reach: Floats, other: float) -> Flags:
    return (reach <= other * RESEMBLANCE) & (other <= reach * RESEMBLANCE)
