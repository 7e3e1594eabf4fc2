"""The example that scores products by group, on simulated reviews."""

import sys
from functools import partial
from itertools import product

import numpy as np

from benchmarks.measure import report
from tests.support.examples import EXAMPLES

sys.path.append(str(EXAMPLES / "cosmetics-recommender"))

from vedette_group_scores.scores import WEIGHT, Scores
from vedette_group_scores.simulated import EFFECTS, GROUPS, LAYOUT, simulate
from vedette_group_scores.testing import WAYS, brier_scores

REVIEWS, MARKETS = 10_000, 10


def measure(spread, seed):
    truth, cases, liked, reviewers = simulate(REVIEWS, spread, seed)
    errors = brier_scores(LAYOUT, cases, np.array(liked), np.array(reviewers), WEIGHT)
    scores = Scores.fit(LAYOUT, cases, liked, WEIGHT)
    # Ties go to the item that is better overall, so that the unsmoothed share is not made to look bad.
    lists = [
        sorted(scores.ranked(*each), key=scores.overall, reverse=True) for each in product(EFFECTS, GROUPS)
    ]
    picks = [np.mean([truth[max(each, key=partial(way, scores))] for each in lists]) for way in WAYS.values()]
    low, high = np.array(list(map(scores.interval, truth))).T
    shares = np.array(list(truth.values()))
    return *errors.values(), *picks, np.mean((low <= shares) & (shares <= high))


def main():
    for spread in (0, 0.7, 1.4):
        *figures, holding = np.mean([measure(spread, seed) for seed in range(MARKETS)], axis=0)
        for way, error, pick in zip(WAYS, figures, figures[len(WAYS) :], strict=False):
            report(f"Groups differ by {spread}, {way}", f"Brier {error:.3f}, top pick liked by {pick:.1%}")
        report(f"Groups differ by {spread}, intervals that hold", f"{holding:.0%}")
