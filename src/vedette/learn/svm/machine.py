"""A fitted support vector machine as plain arrays. Predicting needs nothing but NumPy."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import DTypeLike

from vedette.core.arrays import Floats

_CACHED_CELLS = 2**16
# Further down, `exp` and the products after it fall into subnormal numbers, which are very slow.
_FAINTEST = -60.0


def kernels(rows: Floats, vectors: Floats, gamma: float) -> Floats:
    """Return exp(-gamma |x - v|²) for each row x and each vector v."""
    left, right = _exponents(rows, vectors, gamma)
    return _exponential(left @ right)


def kernel_sums(
    rows: Floats, vectors: Floats, weights: Floats, gamma: float, precision: DTypeLike = np.float64
) -> Floats:
    """Return for each row the sum over the vectors of weight * kernel."""
    left, right, factors = (one.astype(precision) for one in (*_exponents(rows, vectors, gamma), weights))
    sums = np.empty((len(rows), *weights.shape[1:]))
    step = max(16, _CACHED_CELLS // len(vectors))
    for start in range(0, len(rows), step):
        sums[start : start + step] = _exponential(left[start : start + step] @ right) @ factors
    return sums


def _exponents(rows: Floats, vectors: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Return two matrices whose product is -gamma |x - v|², which is gamma (2 x·v - |x|² - |v|²)."""
    centre = vectors.mean(axis=0)
    x, v = (rows - centre) * np.sqrt(gamma), (vectors - centre) * np.sqrt(gamma)
    left = np.column_stack([x, np.einsum("ij,ij->i", x, x), np.ones(len(x))])
    return left, np.vstack([2 * v.T, -np.ones(len(v)), -np.einsum("ij,ij->i", v, v)])


def _exponential(block: Floats) -> Floats:
    np.exp(block.clip(_FAINTEST, 0, out=block), out=block)
    return block


def softmax(scores: Floats) -> Floats:
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


@dataclass(frozen=True)
class Machine:
    """Holds a duel for each pair of classes, in the order of `itertools.combinations`, on shared vectors."""

    vectors: Floats
    weights: Floats
    """A row per vector and a column per duel. A positive sum speaks for the later class."""
    intercepts: Floats
    gamma: float
    low: Floats
    high: Floats
    """`low` and `high` are the range of the training rows."""

    def scores(self, rows: Floats) -> Floats:
        """Return each class's margin in its worst duel. Only a class that wins them all scores above 0."""
        # Far from every vector only the intercept is left, which could call extreme heat normal.
        inside = rows.clip(self.low, self.high)
        margins = kernel_sums(inside, self.vectors, self.weights, self.gamma) + self.intercepts
        classes = int(np.sqrt(2 * len(self.intercepts))) + 1
        scores = np.full((classes, len(rows)), np.inf)
        for margin, (earlier, later) in zip(margins.T, combinations(range(classes), 2), strict=True):
            np.minimum(scores[earlier], -margin, out=scores[earlier])
            np.minimum(scores[later], margin, out=scores[later])
        return scores.T


@dataclass(frozen=True)
class Calibration:
    """Turns scores into probabilities without changing which class leads."""

    sharpness: float = 1.0
    power: float = 1.0
    """Above 1, small margins count for less. So they should where classes overlap."""

    def stretch(self, scores: Floats) -> Floats:
        stretched: Floats = self.sharpness * np.copysign(np.abs(scores) ** self.power, scores)
        return stretched

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(self.stretch(scores))
