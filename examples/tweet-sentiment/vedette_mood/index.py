"""The paper's index of a day's texts, and how sure it is."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

_Z = 1.96  # For an interval of 95%.
_IMAGINED = 2
"""So many texts of either extreme are added, as by Agresti and Coull, or a few alike would seem certain."""


class Tally(NamedTuple):
    negative: int = 0
    neutral: int = 0
    positive: int = 0

    @classmethod
    def sum(cls, tallies: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def texts(self) -> int:
        return sum(self)

    @property
    def mood(self) -> float:
        """Return the index: 0 if all texts are negative, 1 if all are positive, and NaN without any."""
        return (self.positive + self.neutral / 2) / self.texts if self.texts else math.nan

    @property
    def variance(self) -> float:
        """Return the variance of one text's score, which is 0, a half or 1."""
        padded = self._padded()
        return (padded.positive + padded.neutral / 4) / padded.texts - padded.mood**2

    @property
    def interval(self) -> tuple[float, float]:
        """Return where the index of endlessly many such texts would lie. It knows of no scorer's bias."""
        if not self.texts:
            return math.nan, math.nan
        padded = self._padded()
        margin = _Z * math.sqrt(self.variance / padded.texts)
        return max(padded.mood - margin, 0), min(padded.mood + margin, 1)

    def _padded(self) -> "Tally":
        return Tally(self.negative + _IMAGINED, self.neutral, self.positive + _IMAGINED)
