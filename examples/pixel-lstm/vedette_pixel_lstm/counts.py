"""The baselines: how often a pixel is on, at its place alone or after the same neighbours."""

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from vedette.core.arrays import Flags, Floats, Ints

_NEIGHBOURS = ((0, -1), (-1, 0), (-1, 1), (-1, -1), (-2, 0), (0, -2))
"""Rows down and columns right, the nearest first. All come earlier in reading order."""
_MARGIN = 2
MOST_NEIGHBOURS = len(_NEIGHBOURS)


class Counts(Struct, frozen=True, tag="counts"):
    neighbours: int
    table: np.ndarray
    """The log-odds of being on, by row, column and context."""

    def logits(self, masks: Flags) -> Floats:
        rows, columns = np.indices(masks.shape[1:])
        return np.asarray(self.table[rows, columns, _contexts(masks, self.neighbours)])

    def draw(self, chances: Floats) -> Flags:
        masks = np.zeros(chances.shape, bool)
        for row, column in np.ndindex(masks.shape[1:]):
            contexts = _contexts(masks, self.neighbours)[:, row, column]
            masks[:, row, column] = chances[:, row, column] < expit(self.table[row, column, contexts])
        return masks


def count_pixels(masks: Flags, neighbours: int, prior: float) -> Counts:
    """Each count starts from `prior` imagined masks, which have its context's share over all places."""
    seen, on = np.zeros((2, *masks.shape[1:], 2**neighbours))
    cells = (*np.indices(masks.shape[1:]), _contexts(masks, neighbours))
    np.add.at(seen, cells, 1)
    np.add.at(on, cells, masks)
    anywhere = (on.sum(axis=(0, 1)) + 0.5) / (seen.sum(axis=(0, 1)) + 1)
    return Counts(neighbours, logit((on + prior * anywhere) / (seen + prior)))


def _contexts(masks: Flags, neighbours: int) -> Ints:
    """Number each pixel's context, with a bit per neighbour. What lies outside the mask is off."""
    padded = np.pad(masks, ((0, 0), (_MARGIN, _MARGIN), (_MARGIN, _MARGIN)))
    rows, columns = np.indices(masks.shape[1:]) + _MARGIN
    contexts = np.zeros(masks.shape, np.int64)
    for down, right in _NEIGHBOURS[:neighbours]:
        contexts = 2 * contexts + padded[:, rows + down, columns + right]
    return contexts
