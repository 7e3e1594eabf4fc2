"""Whether a photo shows a gauge as the marked photo did, and that part of it, lined up and lit alike."""

from collections.abc import Callable

import numpy as np
from msgspec import structs
from PIL import Image
from scipy import ndimage

from vedette.core.arrays import Flags, Floats32
from vedette.core.errors import InputError
from vedette.vision.alignment import Pose, cut, find_pose, likeness, move, relief
from vedette.vision.gauges.finder import MOVED, UnreadableError
from vedette.vision.gauges.sampling import Pixels, Points
from vedette.vision.pictures import WHOLE, Picture, resize
from vedette.vision.quality import Quality, look_of

LONGEST_SIDE = 480
DARKEST = 24
COVERED = "the view is blocked"

_ALIKE_IN_PLACE, _ALIKE_WHEN_NUDGED = 0.45, 0.65
"""A scale repeats, so a match elsewhere may be a whole tick off. It has to be better than one in place."""
_NUDGE = 0.015
_LANDMARK = 3.0
"""The grey levels by which a spot must stand out to be more than noise."""
_FEWEST_LANDMARKS = 0.02


class Window:
    """The part of a view around a gauge. Its points are in its own pixels, whatever size the photo has."""

    def __init__(self, picture: Picture, centre: complex, radius: float) -> None:
        size = np.array(picture.shape[1::-1])
        middle = np.array([centre.real, centre.imag])
        self._first, self._last = (np.clip(middle + side * radius, 0, size) / size for side in (-1, 1))
        sides = (self._last - self._first) * size
        zoom = float(min(LONGEST_SIDE / sides.max(), 1))
        self._size = np.maximum(np.round(sides * zoom), 8).astype(int)
        self._aspect = size[0] / size[1]

    def of(self, picture: Picture) -> Picture:
        size = np.array(picture.shape[1::-1])
        if abs(size[0] / size[1] / self._aspect - 1) > 0.01:
            raise UnreadableError("the photo has other proportions than the marked one")
        left, top, right, bottom = np.append(self._first * size, self._last * size).tolist()
        box, how = (left, top, right, bottom), Image.Resampling.BICUBIC
        return np.asarray(Image.fromarray(picture).resize(self._size.tolist(), how, box, reducing_gap=3))

    def points(self, spots: list[tuple[float, float]]) -> Points:
        points: Points = (np.array(spots) - self._first) / (self._last - self._first) * self._size @ [1, 1j]
        return points

    def spots(self, points: Points, pose: Pose) -> list[tuple[float, float]]:
        """Return where points lie in a photo that has this pose."""
        shares = np.stack([points.real / self._size[0], points.imag / self._size[1], np.ones(len(points))])
        spots = self._first + (pose @ shares)[:2].T * (self._last - self._first)
        return [(x, y) for x, y in spots.round(4).tolist()]


class View:
    def __init__(self, marked: Picture, window: Window, moves: Callable[[Points], Flags]) -> None:
        self._window, part = window, window.of(marked)
        # Much of a gauge is blank, and how much changes with its value.
        self._quality = structs.replace(Quality.of([look_of(part)]), most_blank=1.0)
        self._whole, own = relief(marked), relief(part)
        rows, columns = (np.indices(own.shape) + 0.5) * (np.array(part.shape[:2]) / own.shape)[:, None, None]
        self._still = ~ndimage.binary_dilation(moves(columns + 1j * rows), iterations=4)
        self._relief: Floats32 = own * self._still
        self._colours = resize(part, *own.shape)
        grey = self._colours.mean(axis=2)
        stands_out = abs(ndimage.gaussian_filter(grey, 0.8) - ndimage.uniform_filter(grey, 9)) > _LANDMARK
        self._has_landmarks = (stands_out & self._still).mean() > _FEWEST_LANDMARKS

    def lined_up(self, picture: Picture) -> tuple[Pixels, Pose]:
        """Return the window as the marked photo would have shown it, or raise UnreadableError."""
        part = self._window.of(picture)
        if fault := self._quality.fault(look_of(part)):
            raise UnreadableError(f"the view is {fault}")
        pose = self._pose(picture, part) if self._has_landmarks else np.eye(3)
        moved, inside = cut(part, pose, WHOLE, part.shape[:2])
        nearest = ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True)
        moved = moved[tuple(nearest)]
        ratios = (self._colours + 4.0) / (resize(moved, *self._still.shape) + 4.0)
        gains = np.median(ratios[self._still] if self._still.any() else ratios.reshape(-1, 3), axis=0)
        return moved * gains.astype(np.float32), pose

    def _pose(self, picture: Picture, part: Picture) -> Pose:
        seen = relief(part, self._relief.shape)
        pose = find_pose(self._relief, seen)
        corners = np.array([[0.2, 0.2, 0.8, 0.8], [0.2, 0.8, 0.2, 0.8], [1, 1, 1, 1]])
        is_nudged = abs(pose @ corners - corners).max() > _NUDGE
        moved = move(seen, pose)
        alike = likeness(self._relief, moved * self._still)
        # A camera that was turned further than a pose can follow has a better match elsewhere.
        matches = np.fft.irfft2(np.fft.rfft2(moved) * np.fft.rfft2(self._relief).conj())
        if (
            alike >= (_ALIKE_WHEN_NUDGED if is_nudged else _ALIKE_IN_PLACE)
            and matches[0, 0] > 0.9 * matches.max()
        ):
            return pose
        rest_is_alike = likeness(self._whole, relief(picture, self._whole.shape)) > _ALIKE_IN_PLACE
        raise UnreadableError(COVERED if rest_is_alike else f"{MOVED}, or {COVERED}")


def check_light(part: Picture) -> None:
    if look_of(part).light < DARKEST:
        raise InputError("This photo is too dark to be marked. Choose another.")
