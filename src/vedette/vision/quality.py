"""Whether a photo shows enough to be judged, going by the photos that a model learned from."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from vedette.vision.pictures import Picture, shrink


class Look(NamedTuple):
    light: float
    """The grey level of the brightest parts, from 0 to 255."""
    contrast: float
    """How far the grey levels spread, as a share of `light`."""
    sharpness: float
    """The strength of fine edges over that of coarse ones."""


def look_of(picture: Picture) -> Look:
    grey = shrink(picture, 160).mean(axis=2, dtype=np.float32)
    grey = np.pad(grey, 4, mode="edge")
    low, light = np.percentile(grey, [2, 98]).tolist()
    fine, coarse = (
        np.hypot((grey[step:] - grey[:-step]).std(), (grey[:, step:] - grey[:, :-step]).std())
        for step in (1, 4)
    )
    return Look(light, (light - low) / (light + 1), float(fine / (coarse + 1e-6)))


class Quality(Struct, frozen=True):
    """The poorest look that passes."""

    light: float
    contrast: float
    sharpness: float

    @classmethod
    def of(cls, looks: Iterable[Look]) -> Self:
        light, contrast, sharpness = map(min, zip(*looks, strict=True))
        return cls(min(0.5 * light, 25), min(0.4 * contrast, 0.1), min(0.85 * sharpness, 0.3))

    def fault(self, look: Look) -> str | None:
        if look.light < self.light:
            return "dark"
        if look.contrast < self.contrast:
            return "blocked"
        return "blurred" if look.sharpness < self.sharpness else None
