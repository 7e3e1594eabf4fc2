"""The surface of a liquid, or a float, along a sight glass.

The marked photo gives the pattern of edges at the surface, and the edges that are always there, such as
ticks and fittings. The surface is where that pattern appears among the rest, and only inside the glass.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from vedette.core.arrays import Flags
from vedette.core.errors import InputError
from vedette.vision.gauges.finder import FAINTEST, Found, UnreadableError
from vedette.vision.gauges.marking import Scale
from vedette.vision.gauges.sampling import Pixels, Points, cosines, sample, sharp_steps, slope, summit

BEYOND = 0.3
"""How far past the known values the surface is looked for, as a share of the way between them."""
WIDEST = 0.3
TICK = 9
"""A median over this many pixels wipes out the ticks that cross a glass, and leaves a step as it is."""
FLANK = 12
RECESSIONS = np.linspace(-0.3, 0.3, 41)
"""How much smaller one end of a scale may look than the other."""
EVEN = 0.55
DIMMEST = 0.2
LEAST_MATCH, LEAST_LIKENESS, RIVAL = 0.25, 0.7, 0.6
LEFT_OVER = 0.5
"""In other light, up to this share of a fitting's edge is left over, and may look like a faint surface."""


class Glass(NamedTuple):
    """Maps a point along and across the glass, from the marked surface, to the photo."""

    origin: complex
    direction: complex
    recession: float = 0.0

    @classmethod
    def fitted(cls, pixels: Pixels, surface: complex, known: Points) -> Self:
        """Seen from above or below, a scale shrinks to one end. If it has ticks, they tell by how much."""
        length = abs(known[-1] - known[0])
        plain = cls(surface, (known[-1] - known[0]) / length)
        grey, beside = pixels.mean(axis=2), 1j * np.arange(-WIDEST * length, WIDEST * length, 2)

        def evenness(glass: Self) -> float:
            first, last = glass.from_photo(known[[0, -1]]).real
            along = np.linspace(first, last, round(length))
            return _periodicity(sample(grey, glass.to_photo(along[:, None] + beside)))

        glasses = [plain._replace(recession=share / length) for share in RECESSIONS]
        scores = np.array([evenness(glass) for glass in glasses])
        return glasses[scores.argmax()] if scores.max() > EVEN else plain

    def to_photo(self, points: Points) -> Points:
        return np.asarray(self.origin + self.direction * points / (1 + self.recession * points.real))

    def from_photo(self, points: Points) -> Points:
        seen = (points - self.origin) / self.direction
        return np.asarray(seen / (1 - self.recession * seen.real))


class Level:
    def __init__(self, pixels: Pixels, marks: Points, known: Points, values: Sequence[float]) -> None:
        self._glass = glass = Glass.fitted(pixels, marks[0], known)
        positions = glass.from_photo(known).real
        self._scale, length = Scale(positions.tolist(), values), positions[-1] - positions[0]
        self._along = np.arange(round(positions[0] - BEYOND * length), round(positions[-1] + BEYOND * length))
        self._surface, self._stride = -self._along[0], max(round(0.035 * length), 6)
        if not 3 * self._stride < self._surface < len(self._along) - 3 * self._stride:
            raise InputError("The surface must lie between the known values, or close to them.")
        self.guide = glass.to_photo(positions[[0, -1]] + 0j)

        self._smoothing, self._reach = self._kind_of_surface(pixels)
        self._window = slice(self._surface - self._reach, self._surface + self._reach + 1)
        self._left, self._right = self._walls(pixels, round(WIDEST * length))
        self._has_flanks = max(-self._left, self._right) < round(WIDEST * length)
        self._flanks = self._flanks_of(pixels)
        inside = self._inside(pixels)
        if np.linalg.norm(np.ptp(inside[self._window], axis=0)) < FAINTEST:
            raise InputError("No surface can be seen at the mark.")
        self._fixed = sharp_steps(inside)
        self._pattern = self._fixed[self._window] * signal.windows.tukey(2 * self._reach + 1, 0.3)[:, None]
        self._fixed[self._window] -= self._pattern
        self._least_match = self._least_matches(*np.searchsorted(self._along, positions[[0, -1]]))
        self._offset = self._middle_of_edges()
        self._sections = self._cross_sections(pixels)

    @staticmethod
    def extent(marks: Points, known: Points) -> tuple[complex, float]:
        return known[[0, -1]].mean(), (0.6 + BEYOND) * abs(known[-1] - known[0])

    def moves(self, points: Points) -> Flags:
        on_glass = self._glass.from_photo(points)
        return (
            (abs(on_glass.real) < self._reach) & (self._left < on_glass.imag) & (on_glass.imag < self._right)
        )

    def find(self, pixels: Pixels) -> Found:
        flanks, inside = self._flanks_of(pixels), self._inside(pixels)
        match, energy = self._matched(sharp_steps(inside * self._shade(flanks)) - self._fixed)
        as_lit, _ = self._matched(sharp_steps(inside) - self._fixed)
        peaks, _ = signal.find_peaks(match, self._least_match, distance=self._reach)
        peaks = peaks[match[peaks] > LEAST_LIKENESS * energy[peaks]]
        peaks = peaks[as_lit[peaks] > DIMMEST * match[peaks]]  # Undoing a shadow must not make up a surface.
        if self._has_flanks:  # The edge of a shadow, a glare or a hand goes on beside the glass.
            beside = [
                self._matched(sharp_steps(now - then))[1]
                for now, then in zip(flanks, self._flanks, strict=True)
            ]
            peaks = peaks[np.min(beside, axis=0)[peaks] < 0.5 * energy[peaks]]
        sections = self._cross_sections(pixels)
        peaks = peaks[[self._shows_glass(sections, peak) for peak in peaks]]
        if not len(peaks):
            raise UnreadableError("the surface can't be seen")
        best, *rivals = peaks[np.argsort(-match[peaks])]
        if rivals and match[rivals[0]] > RIVAL * min(match[best], 1):
            raise UnreadableError("more than one thing looks like the surface")
        position = self._along[0] + summit(match, best) + self._offset
        trace = self._glass.to_photo(position + 1j * np.array([self._left, self._right]))
        return Found(self._scale.value_at(position), trace)

    def _strip(self, pixels: Pixels, left: float, right: float) -> Pixels:
        return sample(pixels, self._glass.to_photo(self._along[:, None] + 1j * np.arange(left, right + 0.5)))

    def _profile(self, pixels: Pixels, left: float, right: float, smoothing: int) -> Pixels:
        profile: Pixels = ndimage.median_filter(
            np.median(self._strip(pixels, left, right), axis=1), (smoothing, 1)
        )
        return profile

    def _kind_of_surface(self, pixels: Pixels) -> tuple[int, int]:
        """Return how much to smooth along the glass, and how far the pattern reaches to each side.

        A coloured liquid makes a step. A float or a clear liquid has the same colour above and below.
        """
        far = 3 * self._stride
        profile = self._profile(pixels, -2, 2, TICK)[self._surface - far : self._surface + far + 1]
        below, above = np.median(profile[:far], axis=0), np.median(profile[far:], axis=0)
        unlike = np.linalg.norm(profile - (profile[0] + profile[-1]) / 2, axis=1)
        at_mark = unlike[far - 3 : far + 4].max()
        if at_mark > 3 * FAINTEST and unlike[[0, -1]].max() < 0.4 * at_mark:
            return TICK, min(abs(np.flatnonzero(unlike > at_mark / 2) - far).max() + self._stride, far)
        return TICK if np.linalg.norm(above - below) > 2.5 * FAINTEST else 1, self._stride

    def _inside(self, pixels: Pixels) -> Pixels:
        inset = (self._right - self._left) / 8
        return self._profile(pixels, self._left + inset, self._right - inset, self._smoothing)

    def _flanks_of(self, pixels: Pixels) -> list[Pixels]:
        sides = (self._left - 3 - FLANK, self._left - 3), (self._right + 3, self._right + 3 + FLANK)
        return [self._profile(pixels, *side, self._smoothing) for side in sides]

    def _walls(self, pixels: Pixels, widest: int) -> tuple[int, int]:
        """Return how far to each side of the mark the surface reaches."""
        strip = ndimage.median_filter(
            self._strip(pixels, -widest, widest)[self._window], (self._smoothing, 1, 1)
        )
        strip = ndimage.gaussian_filter(strip - strip.mean(axis=0), (2, 1, 0))
        at_mark = strip[:, widest - 2 : widest + 3].mean(axis=1)
        is_alike = np.einsum("stc,sc->t", strip, at_mark) > 0.35 * np.vdot(at_mark, at_mark)
        # A streak of light along the glass may hide a few columns of it.
        is_alike = ndimage.maximum_filter1d(is_alike, 5)
        left, right = (
            int(np.append(side, False).argmin()) for side in (is_alike[widest::-1], is_alike[widest:])
        )
        return -max(left - 3, 2) if left <= widest else -widest, max(
            right - 3, 2
        ) if right <= widest else widest

    def _shade(self, flanks: list[Pixels]) -> Pixels | float:
        """Return what undoes a shadow across the glass: the lesser change of its two sides."""
        if not self._has_flanks:
            return 1.0
        left, right = (
            (then.mean(1) + 8) / (now.mean(1) + 8) for now, then in zip(flanks, self._flanks, strict=True)
        )
        gain: Pixels = ndimage.median_filter(np.median([left, right, np.ones_like(left)], axis=0), TICK)
        return np.maximum(gain, 1)[:, None]

    def _cross_sections(self, pixels: Pixels) -> Pixels:
        """Return the edges that run along the glass, its walls above all, at each height."""
        strip = slope(self._strip(pixels, self._left - 5, self._right + 5), axis=1)
        sections: Pixels = ndimage.uniform_filter1d(strip, self._stride, 0).reshape(len(strip), -1)
        return sections

    def _shows_glass(self, sections: Pixels, surface: int) -> bool:
        """Return whether the glass goes on above and below a surface. Glare dims it, but a hand hides it."""

        def is_hidden(step: int) -> bool:
            here, by_mark = np.clip(
                np.array([surface, self._surface]) + step * self._stride, 0, len(sections) - 1
            )
            usual = self._sections[[here, by_mark]]
            sizes = np.linalg.norm(usual, axis=1)
            is_alike = (usual @ sections[here] > DIMMEST * sizes**2) & (cosines(usual, sections[here]) > 0.5)
            return bool(sizes.min() > FAINTEST and not is_alike.any())

        # One may be unlike both, where the glass meets its fitting.
        return all(sum(is_hidden(way * step) for step in (1, 2, 3)) < 2 for way in (-1, 1))

    def _matched(self, edges: Pixels) -> tuple[Pixels, Pixels]:
        """Return how much of the pattern there is around each place, and how much of any edges."""
        padded = np.pad(edges, [(self._reach, self._reach), (0, 0)])
        around, size = sliding_window_view(padded, self._pattern.shape)[:, 0], np.linalg.norm(self._pattern)
        return np.tensordot(around, self._pattern) / size**2, np.linalg.norm(around, axis=(1, 2)) / size

    def _least_matches(self, first: int, last: int) -> Pixels:
        """Return the match that a surface needs at each place. Past a fitting, there is no more glass."""
        least: Pixels = np.maximum(LEFT_OVER * self._matched(self._fixed)[1], LEAST_MATCH)
        for outwards in (least[first::-1], least[last:]):
            np.maximum.accumulate(outwards, out=outwards)
        return least

    def _middle_of_edges(self) -> float:
        """Return how far from the mark the surface really is, since no finger is exact."""
        strengths = (self._pattern**2).sum(axis=1)
        offset = float(strengths @ np.arange(-self._reach, self._reach + 1) / strengths.sum())
        return offset if abs(offset) < self._stride / 2 else 0.0  # A float may be read at its top.


def _periodicity(strip: Pixels) -> float:
    """Return how strongly the lines across a strip repeat, where they do most. Perfect ticks come near 1."""
    rows = len(strip)
    lines = np.tanh(-ndimage.gaussian_filter1d(strip, 1, 0, order=2) / 4)
    power = abs(np.fft.rfft(lines - lines.mean(axis=0), 2 * rows, axis=0)) ** 2
    alike = np.fft.irfft(ndimage.uniform_filter1d(power, 3, 1), axis=0)
    # At a lag of a fifth to a half of the scale, the error of a wrong slant has had room to grow.
    lags = np.arange(round(0.18 * rows), round(0.52 * rows))
    return float((alike[lags] / (alike[0] + 0.02 * rows) * (rows / (rows - lags))[:, None]).max())
