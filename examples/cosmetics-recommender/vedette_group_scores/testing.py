"""Compares the smoothed scores with two plain ones, on reviews that were held out."""

from collections.abc import Callable, Sequence

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.errors import InputError
from vedette_group_scores.scores import Case, Layout, Scores

PARTS = 5
WAYS: dict[str, Callable[[Scores, Case], float]] = {
    "smoothed": Scores.score,
    "unsmoothed": Scores.unsmoothed,
    "without groups": Scores.overall,
}


def brier_scores(
    layout: Layout, cases: Sequence[Case], liked: Flags, reviewers: Ints, weight: float
) -> dict[str, float]:
    """Return each way's mean squared error. No reviewer is both learned from and tested on."""
    names, reviewer = np.unique(reviewers, return_inverse=True)
    if len(names) < PARTS:
        raise InputError(f"It takes reviews by at least {PARTS} people, to test on some of them.")
    parts = np.random.default_rng(0).permutation(len(names))[reviewer] % PARTS
    said = {name: np.empty(len(cases)) for name in WAYS}
    for part in range(PARTS):
        seen, tested = np.flatnonzero(parts != part).tolist(), np.flatnonzero(parts == part).tolist()
        scores = Scores.fit(layout, (cases[row] for row in seen), liked[seen], weight)
        for name, way in WAYS.items():
            said[name][tested] = [way(scores, cases[row]) for row in tested]
    return {name: float(np.mean((chances - liked) ** 2)) for name, chances in said.items()}
