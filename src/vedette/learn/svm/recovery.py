"""Fits one duel between two classes on the few rows that decide it.

After Sathik, Mohamed and Balasubramanian, "Fire Detection Using Support Vector Machine in Wireless Sensor
Network and Rescue Using Pervasive Devices" (2010): fit a sample, recover the rows near its boundary, refit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from sklearn.svm import SVC

from vedette.core.arrays import Flags, Floats, Ints
from vedette.learn.svm.machine import kernel_sums
from vedette.learn.svm.reduced import find_basis, fit_in

_BALL_GROWTH = 1.25
_BALL_BUDGET = 8
"""Balls may recover this many times the first sample."""
_MANY = 800
"""After a fit with so many rows within its margin, a search for a basis is quicker than LIBSVM."""
_LIGHT = 30_000
"""Up to this norm of the weights, single precision gives margins to a few hundredths."""
_ROUNDS = 5
_OVERLAP = 0.1
"""The error rate from which a recovered row near the boundary stands only for itself."""
_POOL = 25
"""A round looks at this many rows for each that it may recover."""
_WORTHWHILE = (1200, 3000), (0.0012, 0.004)
"""Numbers of rows within the margin, and the gain in accuracy that is then worth another round."""


class Boundary(NamedTuple):
    support: Ints
    """The support vectors are given as row numbers."""
    weights: Floats
    intercept: float
    within: int
    """How many rows of the fit lie within the margin. For LIBSVM, those are the support vectors."""


@dataclass(frozen=True)
class Duel:
    """Fits one pair of classes. Methods take row numbers in random order, and give row numbers."""

    rows: Floats
    later: Flags
    """Whether each row is of the later class."""
    costs: Floats
    """A row's cost is C times the weight of its class."""
    gamma: float
    random: np.random.Generator

    def fit(self, chosen: Ints, shares: Floats | float = 1.0, earlier: Boundary | None = None) -> Boundary:
        """Fit the chosen rows. Sensors repeat a lot, so equal rows go as one with their costs added.

        A refit starts from the `earlier` boundary, and does without LIBSVM if it can.
        """
        labelled = np.ascontiguousarray(np.column_stack([self.rows[chosen], self.later[chosen]]))
        as_bytes = labelled.view(f"V{labelled[0].nbytes}").ravel()
        _, first, same = np.unique(as_bytes, return_index=True, return_inverse=True)
        costs, distinct = np.bincount(same, self.costs[chosen] * shares).astype(np.float64), chosen[first]
        rows, later = self.rows[distinct], self.later[distinct]
        if earlier and earlier.within > _MANY and (basis := find_basis(rows, self.gamma, self.random)):
            sums = kernel_sums(rows[basis.vectors], self.rows[earlier.support], earlier.weights, self.gamma)
            plane = fit_in(basis, 2.0 * later - 1, costs, sums, earlier.intercept)
            return Boundary(distinct[basis.vectors], *plane)
        svc = SVC(gamma=self.gamma, random_state=0).fit(rows, later, costs)
        return Boundary(
            distinct[svc.support_], svc.dual_coef_[0], float(svc.intercept_[0]), len(svc.support_)
        )

    def by_balls(self, training: Ints, held: Ints, size: int) -> Boundary:
        """Recover what lies in the smallest ball round each pair of opposite vectors, as in the paper."""
        sample = self._sample(training, size)
        first = self.fit(sample)
        ours, theirs = (self.rows[first.support[self.later[first.support] == side]] for side in (False, True))
        one = np.vstack([ours, ours[KDTree(ours).query(theirs)[1]]])
        other = np.vstack([theirs[KDTree(theirs).query(ours)[1]], theirs])
        radii = _BALL_GROWTH * np.linalg.norm(one - other, axis=1) / 2
        pool, inside = training[: _POOL * _BALL_BUDGET * size], set()
        tree = KDTree(self.rows[pool])
        for centre, radius in zip((one + other) / 2, radii, strict=True):
            inside.update(tree.query_ball_point(centre, radius))
        second = self.fit(np.union1d(sample, pool[sorted(inside)[: _BALL_BUDGET * size]]))
        return min(second, first, key=lambda boundary: self._losses(boundary, held).sum())

    def by_margin(self, training: Ints, held: Ints, size: int) -> Boundary:
        """Recover twice as many rows each round, for as long as the held-out rows may gain by it."""
        boundary = self.fit(self._sample(training, size))
        losses = self._losses(boundary, held)
        rarer_share = np.bincount(self.later[held], self.costs[held], 2).min() / self.costs[held].sum()
        for _ in range(_ROUNDS):
            size *= 2
            # Where classes overlap, rows that stand for many others would let noise bend the boundary.
            heaviest = max(1.0, _OVERLAP / (losses.sum() + 1e-9))
            refit = self.fit(*self._recover(boundary, training, size, heaviest), boundary)
            gains = losses - (refit_losses := self._losses(refit, held))
            gain, doubt = gains.sum(), np.linalg.norm(gains)
            if gain > -doubt:
                boundary, losses = refit, refit_losses
            worthwhile = min(np.interp(refit.within, *_WORTHWHILE), rarer_share / 10)
            if min(abs(gain) + doubt, losses.sum()) < worthwhile or size >= len(training):
                break
        return boundary

    def _recover(self, boundary: Boundary, training: Ints, size: int, heaviest: float) -> tuple[Ints, Floats]:
        """Draw rows. Each stands for the inverse of its chance, so that the fit aims at the full one.

        The chance is highest within the margin and on the wrong side. It is never nil, because a fit on
        the boundary alone misjudges what lies far from it.
        """
        chosen, chances = [], []
        sides = [training[self.later[training] == side] for side in (False, True)]
        pools = [side[: max(size, _POOL * size * len(side) // len(training))] for side in sides]
        wishes = [
            _wishes(sign * self._margins(boundary, pool)) * len(side) / len(pool)
            for sign, pool, side in zip((-1, 1), pools, sides, strict=True)
        ]
        rate = size / sum(wish.sum() for wish in wishes)
        for side, pool, wish in zip(sides, pools, wishes, strict=True):
            # A rare class gets a tenth of the rows, if it has that many.
            chance = np.minimum(1, wish * max(rate, size / 10 / wish.sum()))
            taken = self._spread(pool, chance)
            chosen.append(pool[taken])
            chances.append(chance[taken] * len(pool) / len(side))
        return np.concatenate(chosen), min(1, heaviest * rate) / np.concatenate(chances)

    def _spread(self, pool: Ints, chance: Floats) -> Ints:
        """Draw at even steps along a k-d tree's leaves. Independent draws clump, and the fit follows that."""
        order: Ints = KDTree(self.rows[pool], leafsize=16, compact_nodes=False, balanced_tree=False).indices
        drawn = np.floor(np.cumsum(chance[order]) + self.random.random())
        return order[np.diff(drawn, prepend=0) > 0]

    def _sample(self, training: Ints, size: int) -> Ints:
        """Return the first rows, and more of a class that has less than a tenth of them."""
        least = (training[self.later[training] == side][: 1 + size // 10] for side in (False, True))
        return np.unique(np.concatenate([training[:size], *least]))

    def _margins(self, boundary: Boundary, which: Ints) -> Floats:
        vectors = self.rows[boundary.support]
        precision = np.float32 if np.linalg.norm(boundary.weights) < _LIGHT else np.float64
        sums = kernel_sums(self.rows[which], vectors, boundary.weights, self.gamma, precision)
        return sums + boundary.intercept

    def _losses(self, boundary: Boundary, held: Ints) -> Floats:
        """Return each held-out row's part in the weighted error rate."""
        wrong = (self._margins(boundary, held) > 0) != self.later[held]
        losses: Floats = wrong * self.costs[held] / self.costs[held].sum()
        return losses


def _wishes(margins: Floats) -> Floats:
    """Return how much each row of a class is wanted. Mistakes say most, so a few get a large share."""
    wishes: Floats = np.maximum(margins, 1) ** -2.0
    if (wrong := margins < 0).any():
        wishes[wrong] = np.clip(wishes.sum() / 10 / wrong.sum(), 1, 20)
    return wishes
