"""The network of "An IoT platform with monitoring robot applying CNN-based context-aware learning".

The layers and the preparation of photos are the paper's. Where it is silent, or its learning rate of 0.05
kills the units, these are ours: Otsu's threshold, dropout of a half, a rate of 0.001, altered copies of the
photos, and stopping early.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct
from PIL import Image

from vedette.core.arrays import Floats32
from vedette.core.extensions import needing
from vedette.learn.report import Report
from vedette.vision.examples import Examples, view_of
from vedette.vision.pictures import WHOLE, Picture, Region
from vedette.vision.quality import Quality, look_of
from vedette.vision.sighting import UNKNOWN, Sighting
from vedette.vision.variety import most_varied, retaken

METHOD = "lenet"
RATES = {"adam": 0.001, "adagrad": 0.01}
"""The paper's two optimisers, each with its own learning rate."""

_SIDE = 28
_EPOCH = 640
"""Examples in an epoch, shared evenly between the states."""


class LeNetModel(Struct, frozen=True, tag_field="kind", tag="scene-lenet"):
    region: Region
    states: tuple[str, ...]
    quality: Quality
    binary: bool
    weights: dict[str, np.ndarray]
    familiar: np.ndarray
    """The most varied training inputs."""
    reach: float
    """How far from the nearest of those an input may be."""

    def judge(self, picture: Picture) -> Sighting:
        with needing("neural"):
            from vedette.learn import neural
        view = view_of(picture, self.region)
        if fault := self.quality.fault(look_of(view)):
            return Sighting(UNKNOWN, 0.0, reason=fault)
        small = prepare(view, self.binary)
        if np.linalg.norm(self.familiar - small.ravel(), axis=1).min() > self.reach:
            return Sighting(UNKNOWN, 0.0, reason="unfamiliar")
        logits = neural.run(_network(len(self.states)), self.weights, small[None])[0]
        return Sighting(self.states[logits.argmax()], float(1 / np.exp(logits - logits.max()).sum()))


def fit_lenet(
    pictures: Iterable[Picture],
    labels: Sequence[str],
    region: Region = WHOLE,
    progress: Callable[[float], None] = lambda share: None,
    binary: bool = True,
    optimiser: str = "adam",
    epochs: int = 15,
) -> tuple[LeNetModel, Report | None]:
    """Each state's last fifth is held out, to stop by and to report on."""
    with needing("neural"):
        import optax

        from vedette.learn import neural
    examples = Examples.of(pictures, labels, region)
    truth, parts, random = examples.truth, examples.parts(), np.random.default_rng(0)
    inputs = np.stack([prepare(view, binary) for view in examples.views])
    held = (parts == parts.max()) & (parts >= 0)
    own = [np.flatnonzero((truth == state) & ~held) for state in range(len(examples.states))]
    rows = np.concatenate([np.resize(each, max(_EPOCH // len(own), *map(len, own))) for each in own])
    varied = inputs[rows]
    for repeat in np.setdiff1d(np.arange(len(rows)), np.unique(rows, return_index=True)[1]):
        varied[repeat] = prepare(retaken(examples.views[rows[repeat]], random), binary)

    network, tested = _network(len(own)), np.flatnonzero(held)
    weights = neural.fit(
        network,
        (varied, truth[rows]),
        (inputs[tested], truth[tested]) if len(tested) else None,
        optimiser=getattr(optax, optimiser)(RATES[optimiser]),
        epochs=epochs,
        patience=4,
        progress=progress,
    ).weights
    familiar = inputs.reshape(len(inputs), -1)
    familiar = familiar[most_varied(familiar, 200)]
    # Twice as far as nearly every photo, or altered copy, is from the nearest other.
    gaps = [np.sort(np.linalg.norm(familiar - one.ravel(), axis=1))[1] for one in varied]
    reach = 2 * float(np.quantile(gaps, 0.95))
    model = LeNetModel(region, examples.states, examples.quality, binary, weights, familiar, reach)
    said = neural.run(network, weights, inputs).argmax(axis=1)
    return model, examples.report(tested, said[tested], METHOD)


def prepare(view: Picture, binary: bool) -> Floats32:
    """The central square, in grey or in black and white, at 28 x 28 and from 0 to 1."""
    side = min(view.shape[:2])
    top, left = ((length - side) // 2 for length in view.shape[:2])
    grey = Image.fromarray(view[top : top + side, left : left + side]).convert("L")
    if binary:
        threshold = _otsu(grey.histogram())
        grey = grey.point([255 * (level > threshold) for level in range(256)])
    return np.asarray(grey.resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float32)[..., None] / np.float32(
        255
    )


def _otsu(histogram: list[int]) -> int:
    """The grey level that leaves the most variance between those up to it and those above."""
    shares = np.array(histogram) / sum(histogram)
    below, moment = shares.cumsum(), (shares * np.arange(256)).cumsum()
    return int(np.argmax((moment[-1] * below - moment) ** 2 / (below * (1 - below) + 1e-12)))


@cache
def _network(states: int) -> Any:
    from flax import linen

    class LeNet(linen.Module):
        @linen.compact
        def __call__(self, maps: Any, training: bool) -> Any:
            for name, filters in (("conv1", 32), ("conv2", 64)):
                maps = linen.relu(linen.Conv(filters, (5, 5), name=name)(maps))
                maps = linen.max_pool(maps, (2, 2), (2, 2))  # type: ignore[no-untyped-call]
            hidden = linen.relu(linen.Dense(1024, name="fc1")(maps.reshape(len(maps), -1)))
            return linen.Dense(states, name="fc2")(linen.Dropout(0.5)(hidden, not training))

    return LeNet()
