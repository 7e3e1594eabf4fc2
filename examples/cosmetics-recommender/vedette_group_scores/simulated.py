"""Invented reviews, whose true shares are known. `python -m vedette_group_scores.simulated` prints some."""

import csv
import sys
from itertools import product
from typing import NamedTuple

import numpy as np

from vedette_group_scores.scores import Case, Layout

LAYOUT = Layout("product", ("age", "skin"), "effect")
ITEMS = [f"cream {letter}" for letter in "abcdefghijkl"]
EFFECTS = ["moisture", "whitening", "pores", "acne"]
GROUPS = list(
    product(["teens", "20s", "30s", "40s"], ["normal", "oily", "mixed", "dry", "sensitive", "atopic"])
)
"""The effects and groups are the paper's."""

_REVIEWS_EACH = 4


class Market(NamedTuple):
    truth: dict[Case, float]
    cases: list[Case]
    liked: list[bool]
    reviewers: list[int]


def simulate(reviews: int, group_spread: float, seed: int = 0) -> Market:
    """Items, groups and people differ in their odds, and in how often they come. Spreads are of log odds."""
    rng = np.random.default_rng(seed)
    cases = [Case(*each) for each in product(ITEMS, EFFECTS, GROUPS)]
    shape = len(ITEMS), len(EFFECTS), len(GROUPS)
    log_odds = (rng.normal(0, 0.6, (*shape[:2], 1)) + rng.normal(0, group_spread, shape)).ravel()

    reviewers = np.arange(reviews) // _REVIEWS_EACH
    group = rng.choice(len(GROUPS), reviews, p=rng.dirichlet(np.full(len(GROUPS), 2)))[reviewers]
    item = rng.choice(len(ITEMS), reviews, p=rng.dirichlet(np.full(len(ITEMS), 2)))
    which = np.ravel_multi_index((item, rng.integers(len(EFFECTS), size=reviews), group), shape)
    leniency = rng.normal(0, 0.3, reviews)[reviewers]
    liked = rng.logistic(size=reviews) < log_odds[which] + leniency
    truth = dict(zip(cases, (1 / (1 + np.exp(-log_odds))).tolist(), strict=True))
    return Market(truth, [cases[each] for each in which], liked.tolist(), reviewers.tolist())


def main() -> None:
    market, writer = simulate(10_000, 0.7), csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["reviewer", *LAYOUT.by, LAYOUT.item, LAYOUT.effect, "liked"])
    for case, liked, reviewer in zip(market.cases, market.liked, market.reviewers, strict=True):
        writer.writerow([reviewer, *case.group, case.item, case.effect, "yes" if liked else "no"])


if __name__ == "__main__":
    main()
