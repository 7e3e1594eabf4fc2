"""The outline of a shape, found along rays from its centre, and its width along the direction of a ruler.

The rays are those of Singkorn and Chinnasarn (InCIT 2019). Each ends at a sharp edge where the shape's colour
does. Dynamic programming keeps neighbours together, so that a speck or a highlight doesn't cut one short.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.vision.gauges.finder import FAINTEST, Found, UnreadableError
from vedette.vision.gauges.sampling import Pixels, Points, cosines, sample, sharp_steps, summit

RAYS = np.exp(2j * np.pi * np.arange(120) / 120)
GROWTH = 2.5
"""How many times its marked size a shape may reach, if that is more than the ruler allows for."""
WEAKEST_EDGE, LEAST_LIKENESS, LEAST_SEEN = 0.17, 0.96, 0.8
BEND = 0.06
"""The price of one pixel between the lengths of neighbouring rays. A clear edge gains 1."""


class Outline:
    def __init__(self, pixels: Pixels, marks: Points, known: Points, values: Sequence[float]) -> None:
        ruler, radius = known[1] - known[0], abs(marks[1] - marks[0])
        if radius < 6:
            raise InputError("The shape is too small in the photo. Move the camera closer.")
        self._direction, self._per_pixel = ruler / abs(ruler), abs(values[1] - values[0]) / abs(ruler)
        self._centre, self._radius, self.guide = marks[0], radius, known
        self._distances = np.arange(round(min(_reach(marks, known), max(pixels.shape))), dtype=float)
        within = sample(pixels, marks[0] + RAYS[:, None] * np.linspace(0, 0.6 * radius, 8))
        outwards = (marks[1] - marks[0]) / radius
        beyond = marks[1] + outwards * (np.arange(3, 14)[:, None] + 1j * np.arange(-6, 7))
        self._colour, self._axis = _parting(within, sample(pixels, beyond))
        # The outline that one spot of the ground leads to gives the ground all round.
        edge = self._trace(pixels, self._centre)[0][:, None] - self._centre
        inside, outside = edge * np.linspace(0.2, 0.9, 8), edge + RAYS[:, None] * np.arange(3, 14)
        self._colour, self._axis = _parting(*(sample(pixels, self._centre + at) for at in (inside, outside)))
        self._steps = self._trace(pixels, self._centre)[1]

    @staticmethod
    def extent(marks: Points, known: Points) -> tuple[complex, float]:
        return marks[0], 1.4 * _reach(marks, known)

    def moves(self, points: Points) -> Flags:
        return np.asarray(abs(points - self._centre) < self._distances[-1])

    def find(self, pixels: Pixels) -> Found:
        outline, steps, is_sharp = self._trace(pixels, self._trace(pixels, self._centre)[0].mean())
        # Shade and glare weaken a step in colour, but something in front of the shape makes another one.
        is_seen = is_sharp & (cosines(steps[:, None], self._steps).max(axis=1) > LEAST_LIKENESS)
        along = (outline / self._direction).real
        ends = along < along.min() + 2, along > along.max() - 2
        if min(is_seen.mean(), *(is_seen[end].mean() for end in ends)) < LEAST_SEEN:
            raise UnreadableError("the outline can't be seen all round")
        return Found(float(np.ptp(along)) * self._per_pixel, np.append(outline, outline[0]))

    def _trace(self, pixels: Pixels, centre: complex) -> tuple[Points, Pixels, Flags]:
        """Return the end of each ray, the step in colour there, and whether that is a sharp edge."""
        beside = np.array([-1j, 0, 1j])[:, None, None]
        colours = sample(pixels, centre + RAYS[:, None] * (self._distances + beside)).mean(axis=0)
        unlike, steps = (colours - self._colour) @ self._axis, sharp_steps(colours, axis=1)
        sharpness = steps @ self._axis
        strayed = np.cumsum(np.clip(unlike, 0, 1) - 0.55, axis=1) / (0.5 * self._radius)
        ends = _cheapest_ring(strayed - np.tanh(2 * sharpness))
        lengths = np.array([summit(row, end) for row, end in zip(sharpness, ends, strict=True)])
        rays = np.arange(len(RAYS))
        is_sharp = (sharpness[rays, ends] > WEAKEST_EDGE) & (ends > 4)
        lengths = ndimage.median_filter(lengths, 3, mode="wrap")
        return (
            centre + RAYS * lengths,
            ndimage.median_filter(steps[rays, ends], (7, 1), mode="wrap"),
            is_sharp,
        )


def _reach(marks: Points, known: Points) -> float:
    return float(max(GROWTH * abs(marks[1] - marks[0]), 0.75 * abs(known[1] - known[0])))


def _parting(shape: Pixels, ground: Pixels) -> tuple[Pixels, Pixels]:
    """Return the shape's colour, and Fisher's discriminant from it, which is 1 at the ground's colour.

    It ignores the ways in which either varies, and brightness as far as it can, since light changes that.
    """
    samples = shape.reshape(-1, 3), ground.reshape(-1, 3)
    colour, other = (np.median(one, axis=0) for one in samples)
    if (contrast := np.linalg.norm(other - colour)) < FAINTEST:
        raise InputError("No edge can be seen at the mark.")
    spread = sum(np.cov(one.T) for one in samples) + contrast**2 * (0.01 * np.eye(3) + 0.02)
    axis = np.linalg.solve(spread, other - colour)
    return colour, axis / (axis @ (other - colour))


def _cheapest_ring(costs: Floats) -> NDArray[np.intp]:
    """Return a column for each row, cheap in sum and in bends. Going round twice closes the ring."""
    rows, bends = len(costs), BEND * np.arange(costs.shape[1])
    totals = [costs[0]]
    for row in (*costs[1:], *costs):
        outwards = np.minimum.accumulate(totals[-1] - bends) + bends
        inwards = np.minimum.accumulate((totals[-1] + bends)[::-1])[::-1] - bends
        totals.append(row + np.minimum(outwards, inwards))
    path = [totals.pop().argmin()]
    while totals:
        path.append((totals.pop() + abs(bends - bends[path[-1]])).argmin())
    return np.roll(path[::-1][rows // 2 : rows // 2 + rows], rows // 2)
