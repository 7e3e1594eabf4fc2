"""The small DINOv2 transformer, whose features say what each part of a picture is, whatever the light.

Oquab et al., "DINOv2: learning robust visual features without supervision" (2024). Its matrices are rounded
to whole numbers here, which more than doubles its speed.
"""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from vedette.core.arrays import Floats32
from vedette.vision.network import CONTRIB, Graph, Weights, standardise
from vedette.vision.pictures import Picture

WEIGHTS = Weights(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    88,
    "VEDETTE_STATE_BACKBONE",
)
CELL = 14
"""A cell's side is this many pixels."""
CHANNELS = 384

_LAYERS, _HEADS, _TRAINED_CELLS = 12, 6, 37
_TAPS = (9, 11)
# Seven bits: with eight, sums overflow on x86 processors that lack VNNI.
_LARGEST = 63


def cells(picture: Picture) -> Floats32:
    """Return the tenth layer and the last for a square picture, each in rows, columns and channels."""
    side = len(picture) // CELL
    squares = standardise(picture).reshape(3, side, CELL, side, CELL).transpose(1, 3, 0, 2, 4)
    layers = _session(side).run(None, {"squares": squares.reshape(1, side**2, -1)})
    return np.concatenate(layers)[:, 1:].reshape(len(_TAPS), side, side, -1)


@cache
def _session(side: int) -> Any:
    graph = Graph(weights := WEIGHTS.load())

    def dense(source: str, name: str, gain: Floats32 | float = 1.0) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        step = np.abs(matrix).max(axis=0) / _LARGEST + 1e-12
        whole, zero = np.round(matrix / step).astype(np.int8), np.zeros(len(step), np.int8)
        return graph.node("DynamicQuantizeMatMul", source, whole, step, zero, bias, domain=CONTRIB)

    def norm(source: str, name: str) -> str:
        scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return graph.node("LayerNormalization", source, scale, bias, epsilon=1e-6)

    def layer(tokens: str, name: str) -> str:
        first, second = (weights[f"{name}.layer_scale{number}.lambda1"] for number in (1, 2))
        normed = norm(tokens, f"{name}.norm1")
        parts = (dense(normed, f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        attended = graph.node("MultiHeadAttention", *parts, num_heads=_HEADS, domain=CONTRIB)
        tokens = graph.node("Add", tokens, dense(attended, f"{name}.attention.output.dense", first))
        hidden = graph.node("Gelu", dense(norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"), domain=CONTRIB)
        return graph.node("Add", tokens, dense(hidden, f"{name}.mlp.fc2", second))

    positions, projection = (
        weights["embeddings.position_embeddings"],
        "embeddings.patch_embeddings.projection",
    )
    tokens = graph.node("MatMul", "squares", weights[f"{projection}.weight"].reshape(CHANNELS, -1).T)
    tokens = graph.node("Add", tokens, _rescaled(positions[0, 1:], side) + weights[f"{projection}.bias"])
    tokens = graph.node("Concat", weights["embeddings.cls_token"] + positions[:, :1], tokens, axis=1)
    outputs = []
    for number in range(_LAYERS):
        tokens = layer(tokens, f"encoder.layer.{number}")
        if number in _TAPS:
            outputs.append(norm(tokens, "layernorm"))
    return graph.session({"squares": [1, side**2, 3 * CELL**2]}, outputs)


def _rescaled(positions: Floats32, side: int) -> Floats32:
    planes = map(Image.fromarray, positions.T.reshape(CHANNELS, _TRAINED_CELLS, _TRAINED_CELLS))
    return np.stack(
        [np.asarray(plane.resize((side, side), Image.Resampling.BICUBIC)).ravel() for plane in planes], axis=1
    )
