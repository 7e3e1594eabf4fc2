"""Features of a brain's slice from 360 rays, for naive Bayes. It is not for diagnosis.

After Singkorn and Chinnasarn, "Information of Sulci Vector for classifying Hydrocephalus and Cerebral Atrophy
Symptom" (InCIT 2019). The paper leaves open how fluid is found, where the angles are taken and what its
"momentum" is, so those are our own reading. The slice is upright, with fluid darker than tissue.
"""

import numpy as np
from scipy import ndimage
from sklearn.naive_bayes import GaussianNB

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.papers.masks import largest, otsu

FEATURES = "ER", "VA", "FOHR", "FOHA top", "FOHA left", "FOHA right", "SR", "log VSR", "CVS"
STAGES = {"ER, VA, FOHR": 3, "plus FOHA, SR": 7, "plus VSR, CVS": 9}
"""The rows of the paper's table, and how many of the features each has."""
RAYS = np.exp(1j * np.radians(np.arange(1, 361)))
CORTEX = 0.72
"""Fluid beyond this share of the way to the bounding ellipse is in a sulcus, and the rest in a ventricle."""


def features(grey: Floats) -> Floats:
    smooth = ndimage.gaussian_filter(grey, 0.6)
    tissue = smooth > otsu(smooth)
    core = ndimage.binary_dilation(
        largest(ndimage.binary_erosion(tissue))
    )  # Eroding parts it from the skull.
    brain = ndimage.binary_fill_holes(ndimage.binary_closing(core, iterations=4))
    rows, columns = np.nonzero(brain)
    if len(rows) < 100:
        raise InputError("The picture shows no brain.")
    centre, width, height = complex(columns.mean(), rows.mean()), np.ptp(columns), np.ptp(rows)
    fluid, (y, x) = brain & ~tissue, np.indices(grey.shape)
    is_outer = np.hypot((x - centre.real) / width, (y - centre.imag) / height) > CORTEX / 2

    radii = np.arange(max(width, height) / 2)
    points = centre + RAYS[:, None] * radii
    on_sulci = ndimage.map_coordinates((fluid & is_outer) * 1.0, [points.imag, points.real], order=1)
    depth, ventricles = on_sulci.sum(), ndimage.binary_opening(fluid & ~is_outer)
    momentum = (on_sulci * radii).sum() / brain.sum()

    (front_left, front_right), (back_left, back_right) = _horns(ventricles, centre)
    frontal, occipital = (front_right - front_left).real, (back_right - back_left).real
    top = _angle(centre, front_left, front_right)
    left, right = _angle(centre, front_left, back_left), _angle(centre, front_right, back_right)
    slant = _angle(front_left, front_left + 1, centre)
    ratio = np.log((ventricles.sum() + 1) / (depth + 1))
    widths = frontal / width, slant, (frontal + occipital) / (2 * width)
    return np.array([*widths, top, left, right, depth / brain.sum(), ratio, momentum])


def classifier() -> GaussianNB:
    """The features are correlated, so its probabilities are too sure."""
    return GaussianNB()


def _horns(ventricles: Flags, centre: complex) -> list[tuple[complex, complex]]:
    """Return the leftmost and rightmost point of the ventricles, in front of the centre and behind it."""
    rows, columns = np.nonzero(ventricles)
    points = columns + 1j * rows
    halves = points[rows < centre.imag], points[rows >= centre.imag]
    if not all(map(len, halves)):
        raise InputError("The picture shows no ventricles.")
    return [(half[half.real.argmin()], half[half.real.argmax()]) for half in halves]


def _angle(corner: complex, one: complex, other: complex) -> float:
    return abs(float(np.angle((one - corner) * np.conj(other - corner), deg=True)))
