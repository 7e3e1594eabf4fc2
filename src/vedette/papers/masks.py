"""Steps that the papers on segmentation share."""

import numpy as np
from scipy import ndimage

from vedette.core.arrays import Flags, Floats


def otsu(values: Floats) -> float:
    """Return the threshold that leaves the most variance between the two classes (Otsu, 1979)."""
    counts, edges = np.histogram(values, 128)
    share, mass = np.cumsum(counts) / counts.sum(), np.cumsum(counts * edges[1:]) / counts.sum()
    between = (mass[-1] * share - mass) ** 2 / (share * (1 - share) + 1e-12)
    return float(edges[1:][between.argmax()])


def largest(mask: Flags) -> Flags:
    """Return the largest connected part of a mask."""
    parts, count = ndimage.label(mask)
    return np.asarray(parts == 1 + np.bincount(parts.ravel())[1:].argmax()) if count else mask
