"""Which of a few states a scene is in: a linear classifier on the backbone's features."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats32, Ints
from vedette.core.errors import InputError
from vedette.learn.report import Report, count_confusion, mean_f1
from vedette.vision import backbone
from vedette.vision.pictures import WHOLE, Picture, Region, resize
from vedette.vision.quality import Quality, look_of
from vedette.vision.sighting import UNKNOWN, Sighting


class StateModel(Struct, frozen=True, tag_field="kind", tag="scene-states"):
    backbone: str
    region: Region
    states: tuple[str, ...]
    quality: Quality
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        backbone.check_backbone(self.backbone)

    def judge(self, picture: Picture) -> Sighting:
        view = self.region.crop(picture)
        if fault := self.quality.fault(look_of(view)):
            return Sighting(UNKNOWN, 0.0, reason=fault)
        logits = _describe(view) @ self.weights + self.bias
        return Sighting(self.states[logits.argmax()], float(1 / np.exp(logits - logits.max()).sum()))


def fit_states(
    pictures: Iterable[Picture], labels: Sequence[str], region: Region = WHOLE
) -> tuple[StateModel, Report | None]:
    """Give the photos in the order they were taken. There is no report if each state has only one."""
    states, truth = np.unique(labels, return_inverse=True)
    if len(states) < 2:
        raise InputError("Telling states apart takes photos of at least two.")
    seen = [(_describe(view), look_of(view)) for view in map(region.crop, pictures)]
    features, quality = np.stack([one for one, _ in seen]), Quality.of(look for _, look in seen)
    model = StateModel(backbone.NAME, region, tuple(states.tolist()), quality, *_fit(features, truth))
    parts = np.full(len(truth), -1)
    for state in np.flatnonzero(np.bincount(truth) > 1):
        own = np.flatnonzero(truth == state)
        parts[own] = np.arange(len(own)) * 5 // len(own)
    if parts.max() < 0:
        return model, None
    said = truth.copy()
    for part in np.unique(parts[parts >= 0]):
        weights, bias = _fit(features[parts != part], truth[parts != part])
        said[parts == part] = (features[parts == part] @ weights + bias).argmax(axis=1)
    confusion = count_confusion(truth[parts >= 0], said[parts >= 0], len(states))
    tried = {"backbone": mean_f1(confusion)}
    return model, Report.of(confusion, model.states, "backbone", "photos that it had not seen", tried)


def _describe(view: Picture) -> Floats32:
    features: Floats32 = backbone.feature_maps(resize(view, 224, 224))[-1].mean(axis=(0, 1))
    return features / np.linalg.norm(features)


def _fit(features: Floats32, truth: Ints) -> tuple[Floats32, Floats32]:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=100, class_weight="balanced", max_iter=500).fit(features, truth)
    weights, bias = fitted.coef_.T, fitted.intercept_
    return (weights, bias) if len(bias) > 1 else (weights * [0, 1], bias * [0, 1])
