"""Judges whether the span between a reading's two ends can still be followed.

All values here are shares of the span: 0 at one end, 1 at the other, and beyond those outside it.
"""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

NOISE_FROM, FEWEST_FOR_NOISE = 120, 30
"""How many of the newest readings the noise is worked out from."""
TOO_NOISY, QUIET_AGAIN = 1 / 6, 1 / 8
"""At a sixth, three deviations either way fill the whole span."""
SHRUNK, WHOLE = 0.85, 0.92
"""The paper's loose strap left about 0.7."""
STROKES, TO_BOTH_ENDS, TO_NEW_ENDS = 30, 6, 12
"""Of the newest strokes, how many show that the ends are the reading's limits, or that it has new ones."""

_LEAST_STROKE, _LEAST_STROKE_IN_NOISE = 0.15, 4
_NOISE_PAST_AN_END = 0.5
_ALIKE, _SHORT_OF_AN_END, _PAST_AN_END = 0.06, 0.08, 0.2
# The mean of the smaller three quarters of the second differences of unit Gaussian noise.
_TYPICAL_BEND = 0.5149 * math.sqrt(6)


class Verdicts(Struct, frozen=True, omit_defaults=True):
    """What has been found of one calibration. It is stored, so that a restart is no recovery."""

    noise: float | None = None
    """The noise for which the span is refused, while it is."""
    is_bounded: bool = False
    """Whether the ends are where the reading stops, as a muscle's does, and not set points that it passes."""
    reach: tuple[float, float] | None = None
    """What is left of the span, while it has shrunk."""


class Stroke(NamedTuple):
    low: float
    high: float


def noise_of(shares: ArrayLike) -> float:
    """Estimate the noise's standard deviation. Second differences ignore a trend, and the trim real moves."""
    values = np.asarray(shares)
    bends = np.sort(np.abs(np.diff(values, 2)))
    # A reading that flips between two neighbouring steps bends more than noise of that size would.
    return float(min(bends[: len(bends) * 3 // 4].mean() / _TYPICAL_BEND, values.std()))


class Span:
    def __init__(self, verdicts: Verdicts) -> None:
        self.noise: float | None = None
        self._refused_for, self._is_bounded, self._reach = verdicts.noise, verdicts.is_bounded, verdicts.reach
        self._shares: deque[float] = deque(maxlen=NOISE_FROM)
        self._last_five: deque[float] = deque(maxlen=5)
        self._strokes: deque[Stroke] = deque(maxlen=STROKES)
        self._low, self._high = math.inf, -math.inf
        """The extremes of the stroke that is under way."""

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts(self._refused_for, self._is_bounded, self._reach)

    @property
    def steady(self) -> float:
        """Return the median of the last five live readings."""
        return median(self._last_five or [0])

    def recall(self, shares: Iterable[float]) -> None:
        """Take earlier readings. They tell the noise, but their strokes may be older than the calibration."""
        self._shares.extend(shares)

    def add(self, share: float, is_bounded: bool | None = None) -> None:
        """Take a live reading. `is_bounded` is the user's word, which overrules what is learned."""
        self._shares.append(share)
        self._last_five.append(share)
        self._judge_noise()
        if self.noise is not None and self._ends_a_stroke(self.steady, self.noise):
            self._judge_strokes(is_bounded)
        if is_bounded is False:
            self._reach = None

    def _judge_noise(self) -> None:
        if len(self._shares) >= FEWEST_FOR_NOISE:
            # Far past an end, as daylight is for a lamp, noise moves nothing. Nor is that a recovery.
            counts_to = _NOISE_PAST_AN_END if self._refused_for is None else math.inf
            self.noise = noise_of(np.clip(self._shares, -counts_to, 1 + counts_to))
            surely = self.noise * (1 - len(self._shares) ** -0.5)  # Less its own standard error.
            if self.noise < QUIET_AGAIN:
                self._refused_for = None
            elif surely > TOO_NOISY and self._refused_for is None:
                self._refused_for = self.noise

    def _ends_a_stroke(self, share: float, noise: float) -> bool:
        """Follow the reading up from a low, and note the stroke once it has clearly turned back."""
        least = max(_LEAST_STROKE, _LEAST_STROKE_IN_NOISE * noise)
        has_risen = self._high - self._low >= least
        is_over = has_risen and self._high - share >= least
        if is_over:
            self._strokes.append(Stroke(self._low, self._high))
        if is_over or (share < self._low and not has_risen):
            self._low = self._high = share
        self._high = max(self._high, share)
        return is_over

    def _judge_strokes(self, is_bounded: bool | None) -> None:
        if len(strokes := self._strokes) < 2:
            return
        # The second furthest, since one stroke may be a knock.
        lows, highs = sorted(one.low for one in strokes), sorted(one.high for one in strokes)
        low, high = lows[1], highs[-2]
        covered = min(high, 1) - max(low, 0)
        if high - low > 1 + 2 * _PAST_AN_END:
            self._is_bounded = False
        elif sum(map(_stops_at_both_ends, strokes)) >= TO_BOTH_ENDS:
            self._is_bounded = True
        if covered >= WHOLE:
            self._reach = None
        elif covered < SHRUNK and len(strokes) == STROKES and self._reach is None:
            # Gentle use falls short by any amount. A span that has shrunk has new ends, which strokes share.
            alike = sum(abs(one.low - low) <= _ALIKE and abs(one.high - high) <= _ALIKE for one in strokes)
            if alike >= TO_NEW_ENDS and (self._is_bounded if is_bounded is None else is_bounded):
                self._reach = low, high


def _stops_at_both_ends(stroke: Stroke) -> bool:
    return all(-_PAST_AN_END <= gap <= _SHORT_OF_AN_END for gap in (stroke.low, 1 - stroke.high))
