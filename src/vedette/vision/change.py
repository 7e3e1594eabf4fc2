"""Whether a scene has changed, learned from normal photos alone."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats32
from vedette.core.errors import InputError
from vedette.vision import backbone
from vedette.vision.pictures import WHOLE, Picture, Region, resize
from vedette.vision.quality import Quality, look_of
from vedette.vision.sighting import CHANGED, NORMAL, UNKNOWN, Sighting

MIN_PHOTOS = 3


class ChangeModel(Struct, frozen=True, tag_field="kind", tag="scene-change"):
    backbone: str
    region: Region
    quality: Quality
    memory: np.ndarray
    threshold: float

    def __post_init__(self) -> None:
        backbone.check_backbone(self.backbone)

    def judge(self, picture: Picture) -> Sighting:
        view = self.region.crop(picture)
        heat = _distances(_patches(view), self.memory) / self.threshold
        score = float(heat.max())
        if fault := self.quality.fault(look_of(view)):
            return Sighting(UNKNOWN, 0.0, score, fault)
        return Sighting(CHANGED if score > 1 else NORMAL, max(score, 1) / (1 + score), score, None, heat)


def fit_change(
    pictures: Iterable[Picture], times: Sequence[int] | None = None, region: Region = WHOLE
) -> ChangeModel:
    """Give the photos in the order they were taken, or their `times` in nanoseconds."""
    seen = [(_patches(view), look_of(view)) for view in map(region.crop, pictures)]
    if len(seen) < MIN_PHOTOS:
        raise InputError(f"Learning what is normal takes at least {MIN_PHOTOS} photos.")
    memory = np.stack([one for one, _ in seen])[np.argsort(times) if times else slice(None)]
    parts = np.arange(len(memory)) * 4 // len(memory)
    worst = max(_distances(one, memory[parts != part]).max() for one, part in zip(memory, parts, strict=True))
    return ChangeModel(
        backbone.NAME, region, Quality.of(look for _, look in seen), memory, float(worst) + 0.1
    )


def _patches(view: Picture) -> Floats32:
    return backbone.feature_maps(resize(view, 224, 224), stages=3)[-1]


def _distances(patches: Floats32, memory: Floats32) -> Floats32:
    distances: Floats32 = np.linalg.norm(memory - patches, axis=-1).min(axis=0)
    return distances
