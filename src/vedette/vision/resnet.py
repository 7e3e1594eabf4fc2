"""The first three stages of ResNet-18, whose features say what each spot of a picture looks like.

He et al., "Deep residual learning for image recognition" (2016), with the ImageNet weights of Wightman et
al., "ResNet strikes back" (2021).
"""

from functools import cache
from typing import Any

import numpy as np

from vedette.core.arrays import Floats32
from vedette.vision.network import Graph, Weights, standardise

WEIGHTS = Weights(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    47,
    "VEDETTE_CHANGE_BACKBONE",
)
CELL = 16
"""A cell's side is this many pixels."""
STAGES = (slice(0, 128), slice(128, 384))
"""The channels that come from the second stage, and from the third."""


def cells(pixels: Floats32) -> Floats32:
    """Return features in rows, columns and channels. The picture's sides are multiples of `CELL`."""
    stages = _session().run(None, {"pixels": standardise(pixels)})
    return np.concatenate([stage[0] for stage in stages]).transpose(1, 2, 0)


@cache
def _session() -> Any:
    graph = Graph(WEIGHTS.load())

    def block(source: str, name: str, stride: int = 1) -> str:
        inner = graph.node("Relu", graph.convolve(source, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            source = graph.convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return graph.node(
            "Relu", graph.node("Add", graph.convolve(inner, f"{name}.conv2", f"{name}.bn2"), source)
        )

    def halve(pooling: str, source: str) -> str:
        return graph.node(pooling, source, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    stem = halve("MaxPool", graph.node("Relu", graph.convolve("pixels", "conv1", "bn1", stride=2)))
    first = block(block(stem, "layer1.0"), "layer1.1")
    second = block(block(first, "layer2.0", stride=2), "layer2.1")
    third = block(block(second, "layer3.0", stride=2), "layer3.1")
    return graph.session({"pixels": [1, 3, "height", "width"]}, [halve("AveragePool", second), third])
