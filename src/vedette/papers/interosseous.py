"""The dark gap between two bones, by an entropy crop and gradient vector flow. It is not for diagnosis.

After Artraksa, Ham and Chinnasarn, "Segmentation of Shinbone Interosseous Space using GVF Techniques" (InCIT
2019). The paper gives no threshold, element, weight or number of steps, so those here are our own.
"""

import numpy as np
from scipy import ndimage

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.papers.masks import largest, otsu

WINDOW, SHADES = 21, 16
WIDER_THAN_A_BONE = 31
SMOOTHNESS, STEP, STEPS = 0.2, 0.5, 150


def local_entropy(grey: Floats) -> Floats:
    """Return the entropy in bits of the shades around each pixel. Grey runs from 0 to 1."""
    shades = np.clip(grey * SHADES, 0, SHADES - 1).astype(int)
    shares = ndimage.uniform_filter((shades == np.arange(SHADES)[:, None, None]) * 1.0, (1, WINDOW, WINDOW))
    return np.asarray(-(shares * np.log2(np.maximum(shares, 1e-12))).sum(axis=0))


def between_joints(grey: Floats) -> slice:
    """Return the rows from the bottom of the knee to the top of the ankle: the two busiest regions."""
    entropy = local_entropy(grey)
    busy = entropy > otsu(entropy[entropy > otsu(entropy)])  # The first threshold only parts leg from air.
    below = np.flatnonzero(largest(busy).any(axis=1)).max(initial=0) + 1
    if not busy[below:].any():
        raise InputError("The picture shows no knee with an ankle below it.")
    return slice(below, below + int(largest(busy[below:]).any(axis=1).argmax()))


def bones(grey: Floats, blue: Floats) -> Floats:
    """Return what is bright and narrow in the bone image, and not in the image of soft tissue."""
    bone, tissue = (ndimage.white_tophat(one, WIDER_THAN_A_BONE) for one in (grey, blue))
    return np.asarray(np.maximum(bone - tissue, 0))


def edge_map(image: Floats) -> Floats:
    strength = np.hypot(ndimage.sobel(image, 0), ndimage.sobel(image, 1))
    return np.asarray(strength / (strength.max() + 1e-12))


def flow(edges: Floats, steps: int = STEPS) -> Floats:
    """Return the field, down and across, that points to the nearest edge (Xu and Prince, 1998)."""
    slopes = np.array(np.gradient(edges))
    field, pull = slopes.copy(), (slopes**2).sum(axis=0)
    for _ in range(steps):
        # v <- v + dt * (mu * laplacian(v) - (v - grad f) * |grad f|^2)
        field += STEP * (
            SMOOTHNESS * np.array([ndimage.laplace(one) for one in field]) - (field - slopes) * pull
        )
    return field


def dark_gap(image: Floats, steps: int = STEPS) -> Flags:
    """Fill each row from a falling edge to the next rising one. With no steps, they are plain Sobel edges.

    An edge lies where the field turns from pointing right to pointing left.
    """
    edges, rise = edge_map(image), ndimage.sobel(image, 1)
    across = flow(edges, steps)[1]
    is_strong = ndimage.maximum_filter1d(edges, 3, axis=1) > otsu(edges)
    is_edge = (across > 0) & (np.roll(across, -1, axis=1) <= 0) & is_strong
    gap = np.zeros(image.shape, bool)
    for row, columns in enumerate(map(np.flatnonzero, is_edge)):
        falls = rise[row, columns] < 0
        for at in np.flatnonzero(falls[:-1] & ~falls[1:]):
            gap[row, columns[at] + 1 : columns[at + 1] + 1] = True
    return largest(gap | ndimage.binary_closing(gap, np.ones((7, 1))))  # A missed row must not cut it in two.


def segment(grey: Floats, blue: Floats, steps: int = STEPS) -> Flags:
    """Run the whole pipeline on an upright leg."""
    rows, gap = between_joints(grey), np.zeros(grey.shape, bool)
    smooth = (ndimage.gaussian_filter(one[rows], 1) for one in (grey, blue))
    gap[rows] = dark_gap(bones(*smooth), steps)
    return gap


def jaccard(one: Flags, other: Flags) -> float:
    return float((one & other).sum() / max((one | other).sum(), 1))
