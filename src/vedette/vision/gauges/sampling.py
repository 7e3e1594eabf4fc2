"""Colours along rays and strips. A point is the complex number x + iy, so a rising angle turns clockwise."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, optimize

from vedette.core.arrays import Floats

Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]
Pixels: TypeAlias = NDArray[np.floating[Any]]
"""Grey levels from 0 to 255. If they have colours, those are the last axis."""

_BLURS = (4.0, 2.0, 1.0)


def sample(pixels: Pixels, points: Points) -> Pixels:
    """Return what lies at the points. Beyond its edge, a picture goes on as it ends."""
    if pixels.ndim == 3:
        return np.stack([sample(pixels[..., colour], points) for colour in range(3)], axis=-1)
    found: Pixels = ndimage.map_coordinates(
        pixels, [points.imag - 0.5, points.real - 0.5], order=1, mode="nearest"
    )
    return found


def slope(profile: Pixels, blur: float = 1.2, axis: int = 0) -> Pixels:
    rise: Pixels = ndimage.gaussian_filter1d(profile, blur, axis, order=1, mode="nearest")
    return rise


def sharp_steps(profile: Pixels, axis: int = 0) -> Pixels:
    """Return about the height of each sharp step, at its place. The soft flank of a glare gives nothing.

    At a sharp step the fine slope is over twice the coarse one, and on a gentle rise the two are the same.
    """
    return (slope(profile, 1.3, axis) - slope(profile, 4, axis)) / 0.18


def cosines(one: Pixels, other: Pixels) -> Pixels:
    """Return how alike in direction two differences in colour are. The last axis has the colours."""
    sizes = np.linalg.norm(one, axis=-1) * np.linalg.norm(other, axis=-1)
    return np.asarray((one * other).sum(axis=-1) / (sizes + 1e-9))


def summit(heights: Pixels, near: int) -> float:
    """Return where a parabola through a peak and its two neighbours is highest."""
    if not 0 < near < len(heights) - 1:
        return float(near)
    before, top, after = heights[near - 1 : near + 2]
    bend = 2 * top - before - after
    return near + float(np.clip((after - before) / (2 * bend), -0.5, 0.5) if bend > 0 else 0)


def straighten(
    pixels: Pixels, grid: Callable[[Floats], Points], usual: Sequence[float], starts: Floats
) -> Floats:
    """Find the slant from which a gauge is seen, as the parameters of a grid that is laid over it.

    The grid's first axis should follow the gauge's lines: such as the rings of a dial. Where
    it does, their edges add up along that axis instead of smearing. `usual` is how large each parameter
    tends to be, which keeps it near 0 where the lines don't tell. The search begins at the best of `starts`.
    """
    grey, sizes = pixels.mean(axis=2), np.array(usual)

    def smear(shares: Floats, blurred: Pixels) -> float:
        edges = np.diff(sample(blurred, grid(shares * sizes)).mean(axis=0))
        return float(0.03 * shares @ shares - np.log(edges @ edges + 1))

    coarse = ndimage.gaussian_filter(grey, _BLURS[0])
    best: Floats = min(starts / sizes, key=lambda shares: smear(shares, coarse))
    for blur in _BLURS:
        options = {"eps": 0.01, "ftol": 1e-4, "maxiter": 25}
        blurred, bounds = ndimage.gaussian_filter(grey, blur), [(-3, 3)] * len(sizes)
        best = optimize.minimize(smear, best, (blurred,), "L-BFGS-B", bounds=bounds, options=options).x
    return np.asarray(best * sizes)
