"""How well the floor was found, per pixel at 45 x 45 as in the paper."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from vedette.core.arrays import Flags
from vedette.vision.floor import Surface
from vedette_floors.models import FloorModel
from vedette_floors.views import Example

_SIDE = 45


class Scores(NamedTuple):
    """A share of nothing, such as the precision of a model that never says floor, is 0."""

    iou: float
    precision: float
    recall: float
    accuracy: float
    thin_lost: float
    """The share of thin things, such as a chair's legs, that was taken for floor."""
    no_floor: int
    """Views in which no floor was found. They count in the other figures too."""
    floor_share: float

    def __str__(self) -> str:
        return (
            f"IoU {self.iou:.3f}, precision {self.precision:.3f}, recall {self.recall:.3f}, "
            f"accuracy {self.accuracy:.3f}, thin things lost {self.thin_lost:.1%}, "
            f"views without a floor {self.no_floor}"
        )


def score(model: FloorModel, examples: Iterable[Example]) -> Scores:
    pairs = [
        (_sampled(model.find(view).surfaces == Surface.FLOOR), _sampled(floor)) for view, floor in examples
    ]
    return compare(*map(np.stack, zip(*pairs, strict=True)))


def compare(said: Flags, truth: Flags) -> Scores:
    """Compare two stacks of maps of the floor. A thing is thin if it is one or two pixels across."""
    thin = ~truth & ~ndimage.binary_opening(~truth, np.ones((1, 1, 3)), border_value=1)
    return Scores(
        iou=_share(said & truth, said | truth),
        precision=_share(truth, said),
        recall=_share(said, truth),
        accuracy=float((said == truth).mean()),
        thin_lost=_share(said, thin),
        no_floor=int((~said.any(axis=(1, 2))).sum()),
        floor_share=float(truth.mean()),
    )


def _share(flags: Flags, among: Flags) -> float:
    return float(flags[among].mean()) if among.any() else 0.0


def _sampled(flags: Flags) -> Flags:
    rows, columns = ((2 * np.arange(_SIDE) + 1) * size // (2 * _SIDE) for size in flags.shape)
    return np.asarray(flags[np.ix_(rows, columns)])
