"""The share of favourable reviews in a group, drawn towards that in all groups while reviews are few."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from msgspec import Struct

WEIGHT = 10.0


def folded(name: str) -> str:
    """Return what the spellings of a name have in common, so that "Dry." is the same group as "dry"."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


class Case(NamedTuple):
    """What a review is about, and by whom. All of it is `folded`."""

    item: str
    effect: str
    group: tuple[str, ...]


class Count(NamedTuple):
    reviews: int = 0
    favourable: int = 0

    def smoothed(self, prior: float, weight: float) -> float:
        """Return (s + m p0) / (n + m): the share as if `weight` more reviews had had the `prior`."""
        return (self.favourable + weight * prior) / (self.reviews + weight) if self.reviews else prior


class Layout(Struct, frozen=True):
    """The names of a table's columns."""

    item: str
    by: tuple[str, ...]
    effect: str | None = None


class Scores(Struct, tag_field="kind", tag="group-scores", dict=True):
    layout: Layout
    weight: float
    counts: list[tuple[Case, Count]]
    names: dict[str, str] = {}
    """Each item, as the reviews first spell it."""

    @classmethod
    def fit(cls, layout: Layout, cases: Iterable[Case], liked: Iterable[bool], weight: float) -> Self:
        counts = _summed((case, Count(1, int(one))) for case, one in zip(cases, liked, strict=True))
        return cls(layout, weight, list(counts.items()))

    def count(self, case: Case) -> Count:
        return self._by_case.get(case, Count())

    def overall(self, case: Case) -> float:
        """Return the item's share in all groups. It is smoothed too, or one good review would win."""
        of_effect = self._by_effect.get(Case("", case.effect, ()), Count()).smoothed(0.5, 2)
        return self._by_item.get(case._replace(group=()), Count()).smoothed(of_effect, WEIGHT)

    def score(self, case: Case) -> float:
        return self.count(case).smoothed(self.overall(case), self.weight)

    def unsmoothed(self, case: Case) -> float:
        return self.count(case).smoothed(self.overall(case), 0)

    def interval(self, case: Case) -> tuple[float, float]:
        """Return the middle 95% of the beta distribution whose mean is the score."""
        from scipy.special import betaincinv

        score, reviews = self.score(case), self.count(case).reviews + self.weight
        low, high = betaincinv(score * reviews, (1 - score) * reviews, [0.025, 0.975]).tolist()
        return low, high

    def ranked(self, effect: str, group: Sequence[str]) -> list[Case]:
        """Return all items that anyone has reviewed for the effect, the best for the group first."""
        cases = [case._replace(group=tuple(group)) for case in self._by_item if case.effect == effect]
        return sorted(cases, key=lambda case: (-self.score(case), case.item))

    @cached_property
    def _by_case(self) -> dict[Case, Count]:
        return dict(self.counts)

    @cached_property
    def _by_item(self) -> dict[Case, Count]:
        return _summed((case._replace(group=()), count) for case, count in self.counts)

    @cached_property
    def _by_effect(self) -> dict[Case, Count]:
        return _summed((case._replace(item=""), count) for case, count in self._by_item.items())


def _summed(counts: Iterable[tuple[Case, Count]]) -> dict[Case, Count]:
    sums = defaultdict[Case, Count](Count)
    for case, (reviews, favourable) in counts:
        sums[case] = Count(sums[case].reviews + reviews, sums[case].favourable + favourable)
    return dict(sums)
