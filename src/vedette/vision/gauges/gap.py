"""The width of a gap with straight sides, along the direction of a ruler.

Its edges are plain steps in colour. Gradient vector flow (`papers.interosseous`) finds them no better.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.vision.gauges.finder import FAINTEST, Found, UnreadableError
from vedette.vision.gauges.sampling import Pixels, Points, cosines, sample, sharp_steps, slope, summit

BEYOND = 1.15
"""The widest gap that is looked for, in lengths of the ruler or of the marked gap."""
BANDS = np.linspace(-0.35, 0.35, 15)
"""The gap is measured in several bands to each side of the marks, and most of them have to agree."""
ROWS = np.arange(-2, 3)
SIDE = np.arange(3, 8)
WEAKEST_EDGE, LEAST_LIKENESS, QUORUM = 0.22, 0.95, 0.5
SHARP = 2.2
"""A sharp step is about 3 times its steepest slope, and the flank of a glare under 1.5 times."""
MOST_TINGE, SEAM = 0.18, 4
"""In a shut gap, all but a seam of so many pixels has the colour of a side, to within this share."""


class Gap:
    def __init__(self, pixels: Pixels, marks: Points, known: Points, values: Sequence[float]) -> None:
        ruler = known[1] - known[0]
        self._direction, self._per_pixel = ruler / abs(ruler), abs(values[1] - values[0]) / abs(ruler)
        self._middle, self.guide = marks.mean(), known
        across = (marks[1] - marks[0]) / self._direction
        if abs(across.real) < max(4, abs(across.imag)):
            raise InputError("The two edges must be a few pixels apart, in the direction from A to B.")
        length = max(abs(ruler), abs(across))
        self._reach, self._tolerance = round(BEYOND * length) + 12, max(0.01 * length, 1.5)
        first, last = (round(self._reach + side * abs(across.real) / 2) for side in (-1, 1))
        self._marked, self._offsets = slice(first - 3, last + 4), BANDS * length
        bands = self._bands(pixels)
        within = np.median(bands[:, first + 1 : last], axis=1)
        tints = np.array([np.median(bands[:, at], axis=1) - within for at in (first - SIDE, last + SIDE)])
        at_marks = tints[:, len(BANDS) // 2, None]
        if np.linalg.norm(at_marks, axis=2).min() < FAINTEST:
            raise InputError("No gap can be seen between the marks.")
        is_alike = ((tints * at_marks).sum(axis=2) > 0.6 * (at_marks**2).sum(axis=2)).all(axis=0)
        self._colour, self._tints = np.median(within[is_alike], axis=0), np.median(tints[:, is_alike], axis=1)
        # A band in which the gap has ended, or something lies across it, is left out from now on.
        astray = abs(self._edges(pixels) - [first, last]).max(axis=1)
        self._offsets = self._offsets[astray < 5 + 0.4 * abs(self._offsets)]
        if len(self._offsets) < 2:
            raise InputError("No gap with straight, sharp edges can be seen between the marks.")

    @staticmethod
    def extent(marks: Points, known: Points) -> tuple[complex, float]:
        return marks.mean(), 2 * max(abs(known[1] - known[0]), abs(marks[1] - marks[0]))

    def moves(self, points: Points) -> Flags:
        return np.asarray(abs(((points - self._middle) / self._direction).real) < self._reach)

    def find(self, pixels: Pixels) -> Found:
        edges, quorum = self._edges(pixels), QUORUM * len(self._offsets)
        is_seen = np.isfinite(edges).all(axis=1)
        if is_seen.sum() < quorum and self._is_shut(pixels):
            return Found(0.0, np.repeat(self._middle, 2))
        if is_seen.sum() >= quorum:
            offsets, edges = self._offsets[is_seen], edges[is_seen]
            agree = _in_line(offsets, edges, self._tolerance)
            if agree.sum() >= max(quorum, 0.75 * len(agree)):
                first, last = np.polyfit(offsets[agree], edges[agree], 1)[1]
                return Found((last - first) * self._per_pixel, self._points(np.array([first, last])))
        raise UnreadableError("the edges of the gap can't be seen")

    def _points(self, along: Floats | Points) -> Points:
        return np.asarray(self._middle + self._direction * (along - self._reach))

    def _bands(self, pixels: Pixels) -> Pixels:
        """Return the colours across the gap in each band."""
        rows = (self._offsets[:, None] + ROWS)[..., None]
        bands: Pixels = sample(pixels, self._points(np.arange(2 * self._reach + 1) + 1j * rows)).mean(axis=1)
        return bands

    def _edges(self, pixels: Pixels) -> Floats:
        """Return where the gap begins and ends in each band, or NaN."""
        edges, (before, after) = [], self._tints
        for colours in self._bands(pixels) - self._colour:
            # It may have grown or shrunk on either side, but some of it is where it was marked.
            unlike = ndimage.gaussian_filter1d(np.linalg.norm(colours[self._marked], axis=1), 1)
            at = self._marked.start + int(unlike.argmin())
            found = at - _first_edge(colours[at::-1], before), at + _first_edge(colours[at:], after)
            is_open = unlike.min() < 0.7 * np.linalg.norm(self._tints, axis=1).min()
            edges.append(found if is_open else (np.nan, np.nan))
        return np.array(edges)

    def _is_shut(self, pixels: Pixels) -> bool:
        """Return whether the two sides have taken the place of all of the marked gap."""
        around = slice(self._marked.start - 4, self._marked.stop + 4)
        colours = np.median(self._bands(pixels)[:, around], axis=0) - self._colour
        is_side = [
            np.linalg.norm(colours - tint, axis=1) < MOST_TINGE * np.linalg.norm(tint) for tint in self._tints
        ]
        return bool(is_side[0][0] and is_side[1][-1] and (~np.logical_or(*is_side)).sum() <= SEAM)


def _first_edge(colours: Pixels, tint: Pixels) -> float:
    """Return how far it is to the first sharp step up to a side, or NaN if that leads to another colour."""
    sideness, steps = colours @ tint / (tint @ tint), sharp_steps(colours)
    rise, whole = steps @ tint / (tint @ tint), slope(sideness, 1.3)
    # A shadow within the gap is sharp too, but doesn't get half way to the side's colour.
    is_edge = ((rise > WEAKEST_EDGE) & (rise > SHARP * whole))[:-8] & (sideness[4:-4] > 0.45)
    if not is_edge.any():
        return np.nan
    edge = int(is_edge.argmax() + whole[is_edge.argmax() :][:5].argmax())
    return summit(whole, edge) if cosines(steps[edge], tint) > LEAST_LIKENESS else np.nan


def _in_line(offsets: Floats, edges: Floats, tolerance: float) -> Flags:
    """Return the most bands whose edges lie on two straight lines, trying those through each pair."""
    one, other = np.triu_indices(len(offsets), 1)
    shares = (offsets - offsets[one, None]) / (offsets[other] - offsets[one])[:, None]
    lines = edges[one, None] + shares[..., None] * (edges[other] - edges[one])[:, None]
    agree = np.asarray((abs(lines - edges) < tolerance).all(axis=2))
    return np.asarray(agree[agree.sum(axis=1).argmax()])
