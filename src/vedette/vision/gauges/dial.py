"""A dial's needle, found along rays from its pivot.

The face is first turned to face the camera. *Ink* is whatever is thin and differs from the face as the
needle does. The needle is the ray with ink along its length, not counting what is printed there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.vision.gauges.finder import FAINTEST, MOVED, Found, UnreadableError
from vedette.vision.gauges.marking import Scale
from vedette.vision.gauges.sampling import Pixels, Points, sample, straighten

TURN = 2 * np.pi
ANGLES = np.arange(720) * TURN / 720
ALONG = np.linspace(0.15, 0.97, 56)
"""Where a ray is looked at, in lengths of the needle."""
ACROSS = np.linspace(-0.1, 0.1, 41)
CENTRAL = abs(ACROSS) < 0.021
WIDEST = 0.22
"""What is wider than this share of the needle's length is no ink, but a shadow or a coloured field."""
LEAST_COVER = 0.6
"""The share of the needle that must be seen."""
RIVAL = 0.8
"""Another ray with this share of the best one's ink makes the photo ambiguous."""
CLEARLY = 0.75
MOST_OF_TAIL_MISSING = 0.3
"""As a share of the needle's length. With more missing, it may be the tip that is hidden."""
BEYOND_SCALE, INTO_GAP = 0.5, 1 / 3
"""A needle is followed past the known values by the lesser of these shares, of the scale and of its gap.

Further on, it may as well have come round from the other end, and a high value would pass for a low one.
"""


class Face(NamedTuple):
    """Maps the dial as it is printed, with its pivot at 0 and its scale near radius 1, to the photo."""

    pivot: complex
    radius: float
    stretch: complex = 0
    recession: complex = 0
    """It points to the side that is further from the camera."""

    @classmethod
    def fitted(cls, pixels: Pixels, pivot: complex, known: Points) -> "Face":
        radius = float(abs(known - pivot).mean())
        first, last = np.angle(known[[0, -1]] - pivot)
        angles = first + np.linspace(0, (last - first) % TURN, 72)
        rings = np.exp(1j * angles)[:, None] * np.linspace(0.02, 1.25, min(round(radius), 160))

        def face(parameters: Floats) -> "Face":
            stretch, recession, slip = parameters[::2] + 1j * parameters[1::2]
            return cls(pivot + slip * radius, radius, stretch, recession)

        steps = np.linspace(-0.12, 0.12, 7)
        starts = np.array([[x, y, 0, 0, 0, 0] for x in steps for y in steps])
        usual = np.repeat([0.07, 0.05, 0.012], 2).tolist()
        return face(straighten(pixels, lambda parameters: face(parameters).to_photo(rings), usual, starts))

    def to_photo(self, points: Points) -> Points:
        slanted = points + self.stretch * points.conj()
        depth = 1 + (slanted * np.conj(self.recession)).real
        return np.asarray(self.pivot + self.radius * slanted / depth)

    def from_photo(self, points: Points) -> Points:
        seen = (points - self.pivot) / self.radius
        slanted = seen / (1 - (seen * np.conj(self.recession)).real)
        flat: Points = (slanted - self.stretch * slanted.conj()) / (1 - abs(self.stretch) ** 2)
        return flat


class Dial:
    def __init__(self, pixels: Pixels, marks: Points, known: Points, values: Sequence[float]) -> None:
        if not 0.4 < abs(marks[1] - marks[0]) / abs(known - marks[0]).mean() < 1.5:
            raise InputError("The needle's tip and the known values must be about as far from the pivot.")
        self._face = face = Face.fitted(pixels, marks[0], known)
        [tip], on_scale = face.from_photo(marks[1:]), face.from_photo(known)
        self._length, self._start = abs(tip), np.angle(on_scale[0])
        turns = (np.angle(on_scale) - self._start) % TURN
        self._scale, self._sweep = Scale(turns.tolist(), values), turns[-1]
        arc = np.exp(1j * (self._start + np.linspace(0, self._sweep, 48)))
        self.guide = face.to_photo(abs(on_scale).mean() * arc)
        self._rays = self._points(ANGLES[:, None], ALONG)

        angle, self._tint = self._marked_needle(pixels, float(np.angle(tip)))
        self._check_direction(pixels, angle, abs(on_scale).mean())
        self._marked_ink = ink = self._ink(pixels)
        on_needle = self._on_ray(ink, angle)
        self._shows = on_needle > 0.25 * np.percentile(on_needle, 75)
        self._strength = float(np.median(on_needle[self._shows])) if self._shows.any() else 1.0
        self._printed = self._print(ink, angle)
        self._tip, self._tail = self._widths(ink, angle, self._strength)
        is_clear = abs(np.sin(ANGLES - angle)) > 0.25
        self._marked_pattern = self._pattern(pixels) * is_clear[:, None]

    @staticmethod
    def extent(marks: Points, known: Points) -> tuple[complex, float]:
        return marks[0], 1.5 * abs(np.append(known, marks[1]) - marks[0]).max()

    def moves(self, points: Points) -> Flags:
        return np.zeros(points.shape, bool)  # A needle is too thin to matter.

    def find(self, pixels: Pixels) -> Found:
        ink = self._ink(pixels)
        new = np.clip(2 * (sample(ink, self._rays) / self._strength - self._printed), 0, 1)
        weights = np.clip(1 - 2 * self._printed, 0, 1) * self._shows
        cover = (new * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 0.3 * self._shows.sum() + 1)
        angle = self._centred(ink, ANGLES[ndimage.gaussian_filter1d(cover, 1.5, mode="wrap").argmax()])
        if cover.max() < LEAST_COVER:
            raise UnreadableError("the needle can't be seen")
        off_axis = abs(np.sin(ANGLES - angle)) > 0.2
        if cover[off_axis].max() > RIVAL * cover.max():
            raise UnreadableError("more than one thing looks like the needle")
        self._check_upright(pixels)
        angle = self._tip_end(ink, angle)
        if (turn := self._on_scale(angle)) is None:
            raise UnreadableError("the needle is far off the marked scale")
        return Found(self._scale.value_at(turn), self._points(angle, np.array([0, 1.0])))

    def _on_scale(self, angle: float) -> float | None:
        """Return how far clockwise of the first known value an angle is, or None if it is off the scale."""
        spare = min(BEYOND_SCALE * self._sweep, INTO_GAP * (TURN - self._sweep))
        turn = (angle - self._start + spare) % TURN - spare
        return turn if turn <= self._sweep + spare else None

    def _check_direction(self, pixels: Pixels, needle: float, radius: float) -> None:
        """Refuse known values that enclose the scale's gap. If the needle is at an end, the ticks tell."""
        turn = self._on_scale(needle)
        if turn is not None and 0.05 < turn / self._sweep < 0.95:
            return
        ring = np.exp(1j * (self._start + ANGLES))[:, None] * np.linspace(0.95, 1.05, 5) * radius
        grey = sample(pixels.mean(axis=2), self._face.to_photo(ring)).mean(axis=1)
        ticks = ndimage.morphological_gradient(grey, len(ANGLES) // 18, mode="wrap")
        within, beyond = np.split(ticks, [int(len(ticks) * self._sweep / TURN) or 1])
        if turn is None or np.percentile(beyond, 25) > 2 * np.median(within) + FAINTEST:
            raise InputError(
                "The scale must run clockwise from A to B, with the needle on it. "
                "If its values rise anticlockwise, put A at the highest."
            )

    def _points(self, angle: Floats | float, along: Floats | Points) -> Points:
        return self._face.to_photo(self._length * np.exp(1j * angle) * along)

    def _strip(self, angle: float) -> Points:
        return self._points(angle, ALONG[:, None] + 1j * ACROSS)

    def _marked_needle(self, pixels: Pixels, tapped: float) -> tuple[float, Pixels]:
        """Return the angle of the needle that was tapped, and how its colour differs from the face's."""
        angles = tapped + np.radians(np.linspace(-3, 3, 25))
        beside = np.median(sample(pixels, self._strip(tapped)), axis=1)
        tints = np.median(sample(pixels, self._points(angles[:, None], ALONG)) - beside, axis=1)
        sizes = np.linalg.norm(tints, axis=1)
        if sizes.max() < FAINTEST:
            raise InputError("No needle can be seen between the pivot and the tip.")
        return float(angles[sizes > 0.8 * sizes.max()].mean()), tints[sizes.argmax()] / sizes.max()

    def _ink(self, pixels: Pixels) -> Pixels:
        tinted = ndimage.gaussian_filter(pixels @ self._tint, 0.7)
        ink: Pixels = ndimage.white_tophat(tinted, round(WIDEST * self._length * self._face.radius) | 1)
        noise = np.median(sample(ink, self._rays[::8]))
        return np.maximum(ink - noise, 0)

    def _print(self, ink: Pixels, angle: float) -> Pixels:
        """Return the ink that is always on the rays. What is on both sides of the needle is under it too."""
        ink = ndimage.maximum_filter(ink, 3) / self._strength
        printed, is_under = sample(ink, self._rays), abs(np.sin(ANGLES - angle))[:, None] * ALONG < 0.06
        for end in (angle, angle + np.pi):
            bridged = sample(ink, self._strip(end)[:, [0, -1]]).min(axis=1)
            printed = np.where(is_under & (np.cos(ANGLES - end) > 0)[:, None], bridged, printed)
        return printed

    def _centred(self, ink: Pixels, angle: float) -> float:
        """Turn a ray to the middle of the ink along it. The outer part tells most, and a shadow little."""
        for _ in range(3):
            turns = np.radians(np.linspace(-5, 5, 41))
            fan = np.percentile(
                sample(ink, self._points(angle + turns[:, None], ALONG[self._shows])), 40, axis=1
            )
            heavy = np.maximum(fan - 0.6 * fan.max(), 0) + 1e-9
            angle += float(heavy @ turns / heavy.sum())
        return angle

    def _on_ray(self, ink: Pixels, angle: float) -> Pixels:
        return np.asarray(sample(ink, self._strip(angle)[:, CENTRAL]).max(axis=1))

    def _widths(self, ink: Pixels, angle: float, strength: float) -> Floats:
        """Return how wide the ink is on a ray and on the opposite one, at each distance from the pivot."""
        inked = sample(ink, np.array([self._strip(angle), self._strip(angle + np.pi)])) > 0.35 * strength
        parts, _ = ndimage.label(inked, np.pad(np.ones((1, 1, 3)), [(1, 1), (1, 1), (0, 0)]))
        on_ray = np.isin(parts, parts[..., CENTRAL]) & inked
        widths: Floats = np.sqrt(ndimage.median_filter(on_ray.sum(axis=2), (1, 7)))
        return widths

    def _tip_end(self, ink: Pixels, angle: float) -> float:
        """Return the direction of the tip. That end has to look like it, so a hidden tip gives no value."""
        ends = np.array([angle, angle + np.pi])
        widths = self._widths(ink, angle, float(np.median(self._on_ray(ink, angle)[self._shows])))
        is_printed = self._printed[np.cos(ANGLES - ends[:, None]).argmax(axis=1)] > 0.35
        printed = self._widths(self._marked_ink, angle, self._strength) * is_printed
        as_tip, as_tail = np.maximum(self._tip, printed), np.maximum(self._tail, printed)
        unlike_tip, unlike_tail = (
            (abs(as_tip - as_tail) * abs(widths - one)).sum(axis=1) for one in (as_tip, as_tail)
        )
        for tip, tail in ((0, 1), (1, 0)):
            as_marked, turned = unlike_tip[tip] + unlike_tail[tail], unlike_tail[tip] + unlike_tip[tail]
            is_whole = ((self._tail > 0) & (widths[tail] == 0)).mean() < MOST_OF_TAIL_MISSING
            if is_whole and as_marked < CLEARLY * turned and unlike_tip[tip] < CLEARLY * unlike_tail[tip]:
                return self._centred(ink, ends[tip])
        raise UnreadableError("the needle's tip can't be told from its tail")

    def _pattern(self, pixels: Pixels) -> Pixels:
        """Return what changes from ray to ray on the outer part of the face: its ticks and its numbers."""
        grey = sample(pixels.mean(axis=2), self._rays[:, ALONG > 0.5])
        fine, coarse = (ndimage.gaussian_filter1d(grey, blur, 0, mode="wrap") for blur in (2, 20))
        return np.asarray(fine - coarse)

    def _check_upright(self, pixels: Pixels) -> None:
        """A round case on a plain wall lines up at any angle, so only its print shows that it has turned."""
        spectra = (
            np.fft.rfft(self._pattern(pixels), axis=0) * np.fft.rfft(self._marked_pattern, axis=0).conj()
        )
        matches = np.fft.irfft(spectra.sum(axis=1))
        has_print = np.mean(abs(self._marked_pattern) > FAINTEST) > 0.03
        if has_print and matches[np.arange(-2, 3)].max() < 0.9 * matches.max():
            raise UnreadableError(MOVED)
