"""Fits a duel on a few hundred rows' kernels, where those span all the others, as with few features.

LIBSVM's work grows with the number of support vectors times the number of rows. Here the rows get
coordinates in that span, from a pivoted Cholesky factor, and Newton's method finds a plane among those.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import brentq

from vedette.core.arrays import Floats, Ints
from vedette.learn.svm.machine import kernels

_CANDIDATES = 1500
_MOST_VECTORS = 800
_MOST_COORDINATES = 1 << 24
"""These take 130 MB, and a fit holds them twice."""
_RESIDUE = 1e-8
"""A row is spanned if the square of its distance from the span is under this, in the kernel's space."""
_LARGEST_RESIDUE = 1e-3
"""A row that was no candidate may lie this far off."""
_ROUNDING = 0.25
"""The hinge's corner is rounded over this much margin on either side, so that it has a curvature."""
_MOST_STEPS = 100
_SETTLED = 0.01
"""The fit ends when a whole step would change no margin near the hinge by more than this."""


class Basis(NamedTuple):
    vectors: Ints
    """The places, among the rows, of those that span the rest."""
    factor: Floats
    """The lower Cholesky factor of the vectors' kernel matrix."""
    coordinates: Floats
    """Those of two rows have the rows' kernel as their product."""


def find_basis(rows: Floats, gamma: float, random: np.random.Generator) -> Basis | None:
    """Return None unless few of the rows span all."""
    candidates = random.permutation(len(rows))[:_CANDIDATES]
    for _ in range(2):
        matrix = kernels(rows[candidates], rows[candidates], gamma)
        factor, pivots, rank, _ = lapack.dpstrf(matrix.T, _RESIDUE, lower=True, overwrite_a=True)
        if rank > _MOST_VECTORS or rank * len(rows) > _MOST_COORDINATES:
            return None
        vectors, factor = candidates[pivots[:rank] - 1], np.tril(factor[:rank, :rank])
        against = kernels(rows, rows[vectors], gamma).T
        coordinates = solve_triangular(factor, against, lower=True, overwrite_b=True, check_finite=False).T
        residues = 1 - np.einsum("ij,ij->i", coordinates, coordinates)
        if residues.max() <= _LARGEST_RESIDUE:
            return Basis(vectors, factor, coordinates)
        # A draw misses the rows that lie far out, so those get a second chance.
        candidates = np.union1d(vectors, np.argsort(-residues)[: _CANDIDATES - rank])
    return None


def fit_in(
    basis: Basis, signs: Floats, costs: Floats, sums: Floats, intercept: float
) -> tuple[Floats, float, int]:
    """Return the vectors' weights, the intercept, and how many rows lie within the margin.

    It minimises |w|² / 2 + Σ cost * hinge(sign * (w·x + b)), where x is a row's coordinates. The search
    starts from the boundary that has these kernel sums at the vectors.
    """
    signed = np.column_stack([basis.coordinates, np.ones(len(signs))])
    signed *= signs[:, None]
    plane = np.append(solve_triangular(basis.factor, sums, lower=True), intercept)
    penalty = np.append(np.ones(len(sums)), _RESIDUE)  # The intercept is all but free.
    for _ in range(_MOST_STEPS):
        margins = signed @ plane
        is_near = np.abs(margins - 1) < _ROUNDING
        curved = signed[is_near] * np.sqrt(costs[is_near] / (2 * _ROUNDING))[:, None]
        descent = _pulls(margins, costs) @ signed - penalty * plane
        step = np.linalg.solve(curved.T @ curved + np.diag(penalty), descent)
        changes = signed @ step
        plane += step * _best_share(margins, changes, costs, penalty @ (plane * step), penalty @ step**2)
        if np.abs(changes / np.maximum(np.abs(margins), 1)).max() < _SETTLED:
            break
    weights = solve_triangular(basis.factor, plane[:-1], lower=True, trans="T")
    return weights, float(plane[-1]), int(np.count_nonzero(signed @ plane < 1))


def _pulls(margins: Floats, costs: Floats) -> Floats:
    """Return how steeply each row's loss falls with its margin."""
    pulls: Floats = costs * np.clip((1 + _ROUNDING - margins) / (2 * _ROUNDING), 0, 1)
    return pulls


def _best_share(margins: Floats, changes: Floats, costs: Floats, rise: float, bend: float) -> float:
    """Return how much of a step to take. `rise` and `bend` are the two derivatives of |w|² / 2 along it."""

    def slope(share: float) -> float:
        return float(rise + share * bend - _pulls(margins + share * changes, costs) @ changes)

    return float(brentq(slope, 0, 1, xtol=1e-15, rtol=1e-2)) if slope(0) < 0 < slope(1) else 1.0
