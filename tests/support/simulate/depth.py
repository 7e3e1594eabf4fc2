"""Depth pictures of a floor with blocks on it, as a noisy camera would take them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Floats, Ints
from vedette.vision.depth import DepthCamera

_RANGE_M = 0.15, 6.0


class Block(NamedTuple):
    """From where to where, in metres from the floor under the camera."""

    ahead: tuple[float, float]
    right: tuple[float, float] = (-9, 9)
    up: tuple[float, float] = (0, 2.5)
    dark: bool = False
    """It returns no light, and leaves a hole in the picture."""


def render_depth(
    camera: DepthCamera,
    blocks: Sequence[Block],
    random: np.random.Generator,
    *,
    edge_m: float = math.inf,
    drop_m: float = 0.18,
) -> tuple[Floats, Flags]:
    """The depth, and which pixels truly show the floor, which steps down by `drop_m` at `edge_m` ahead.

    Noise grows with the square of the distance, as in a stereo camera, and 3% of pixels are holes.
    """
    solids = with_floor(blocks, edge_m, drop_m)
    _, depth_m, nearest = trace(camera, solids)
    in_range = (depth_m > _RANGE_M[0]) & (depth_m < _RANGE_M[1])
    seen = (
        in_range
        & ~np.array([solid.dark for solid in solids])[nearest]
        & (random.random(nearest.shape) > 0.03)
    )
    depth_m = np.where(seen, depth_m, np.nan)
    return depth_m + random.normal(size=depth_m.shape) * (0.002 + 0.004 * depth_m**2), in_range & (
        nearest == 0
    )


def with_floor(blocks: Sequence[Block], edge_m: float, drop_m: float) -> list[Block]:
    """The floor, the level below its edge, and then the blocks."""
    floor = Block((-9, edge_m), (-99, 99), (-9, 0))
    return [floor, floor._replace(ahead=(-9, math.inf), up=(-9, -drop_m)), *blocks]


def trace(camera: DepthCamera, solids: Sequence[Block]) -> tuple[Floats, Floats, Ints]:
    """Each pixel's ray, its exact depth, and the number of the solid that it shows."""
    rays = camera.rays((round(2 * camera.cy + 1), round(2 * camera.cx + 1)))
    by_axis = np.moveaxis(rays, -1, 0).copy()  # NumPy is slow to reduce along a short last axis.
    depths = np.array([_depth(by_axis, camera.height_m, solid) for solid in solids])
    return rays, depths.min(axis=0), depths.argmin(axis=0)


def _depth(rays: Floats, height_m: float, block: Block) -> Floats:
    """A ray is in the block from the last of its three entries between opposite faces to the first exit."""
    faces = np.transpose([block.ahead, block.right, block.up]) - np.array([0, 0, height_m])
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = faces[..., None, None] / rays
    enters, leaves = crossings.min(axis=0).max(axis=0), crossings.max(axis=0).min(axis=0)
    return np.where((enters > 0) & (enters <= leaves), enters, np.inf)
