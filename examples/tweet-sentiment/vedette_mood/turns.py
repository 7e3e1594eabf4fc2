"""Finds whether the mood has soured, going by how many texts each day's index rests on.

A day's index is taken to be the usual one, plus that day's own whim, plus the luck of its sample.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from statistics import fmean
from typing import NamedTuple

from vedette_mood.index import Tally

USUAL_DAYS, FEWEST_DAYS = 28, 7
SPANS = (1, 3, 7, 14)
"""A sharp turn shows in one day, and one that is slight against the noise takes more."""
FEWEST_TEXTS = 10
LEAST_DROP = 0.05
"""A smaller drop is not worth a message, however sure it is."""

_LEAST_WHIM = 0.02
_SURE_OF_TURN, _SURE_OF_RETURN = 3.3, 2.5
"""In standard errors."""


class Level(NamedTuple):
    mood: float
    error: float


class Usual:
    def __init__(self, days: Sequence[Tally]) -> None:
        self._of_text = Tally.sum(days).variance
        luck = fmean(self._of_text / day.texts for day in days)
        mean = fmean(day.mood for day in days)
        spread = sum((day.mood - mean) ** 2 for day in days) / (len(days) - 1)
        self._whim = max(spread - luck, _LEAST_WHIM**2)
        self.level = self.level_of(days)
        # The first term of Student's correction, since a few days tell their own spread poorly.
        self._limit = _SURE_OF_TURN * (1 + (_SURE_OF_TURN**2 + 1) / (4 * (len(days) - 1)))

    def level_of(self, days: Sequence[Tally]) -> Level:
        weights = [1 / (self._whim + self._of_text / day.texts) for day in days]
        return Level(fmean([day.mood for day in days], weights), sum(weights) ** -0.5)

    def is_above(self, days: Sequence[Tally]) -> bool:
        recent = self.level_of(days)
        margin = max(self._limit * math.hypot(recent.error, self.level.error), LEAST_DROP)
        return Tally.sum(days).texts >= FEWEST_TEXTS and self.level.mood - recent.mood > margin


class Turn(NamedTuple):
    since: date
    tally: Tally
    usual: Usual

    def is_over(self, days_after: Sequence[Tally]) -> bool:
        """Return whether the latest days are surely more than half way back."""
        half_way = (self.tally.mood + self.usual.level.mood) / 2
        spans = [days_after[-span:] for span in (*SPANS, USUAL_DAYS)]
        levels = [self.usual.level_of(days) for days in spans if Tally.sum(days).texts >= FEWEST_TEXTS]
        return any(level.mood - _SURE_OF_RETURN * level.error > half_way for level in levels)


def follow(tallies: Mapping[date, Tally]) -> Iterator[Turn | None]:
    """Yield the turn that holds after each of these days, all of which have texts.

    Sour days never become the usual, so only better texts end a turn.
    """
    calm: list[date] = []
    after: list[Tally] = []
    turn = None
    for day in sorted(tallies):
        if turn:
            after.append(tallies[day])
            turn = None if turn.is_over(after) else turn
        else:
            calm.append(day)
            if turn := _newest_turn(calm, tallies):
                calm, after = calm[: calm.index(turn.since)], []
        yield turn


def _newest_turn(days: Sequence[date], tallies: Mapping[date, Tally]) -> Turn | None:
    for span in SPANS:
        if len(days) >= span + FEWEST_DAYS:
            usual = Usual([tallies[day] for day in days[-span - USUAL_DAYS : -span]])
            if usual.is_above(recent := [tallies[day] for day in days[-span:]]):
                return Turn(days[-span], Tally.sum(recent), usual)
    return None
