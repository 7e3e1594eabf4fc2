"""Where people are in a picture. It never tells who they are.

The network is DETR on ResNet-50, trained on COCO: Carion et al., "End-to-End Object Detection with
Transformers" (2020). Unlike a face detector it finds people who look away, or show only in part.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from vedette.core.arrays import Floats32
from vedette.vision.network import Graph, Weights, standardise
from vedette.vision.pictures import Picture, Region, resize

WEIGHTS = Weights(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    167,
    "VEDETTE_PEOPLE",
)
SIDE = 384
"""Pictures are scaled until their longer side has this many pixels."""
SURE = 0.7

_PERSON = 1
_WIDTH, _HEADS, _LAYERS, _STRIDE = 256, 8, 6, 32


class Person(NamedTuple):
    region: Region
    confidence: float


def find_people(picture: Picture) -> list[Person]:
    """Return the people in the picture, the surest first."""
    rows, columns = (
        max(round(side * SIDE / max(picture.shape[:2]) / _STRIDE), 1) for side in picture.shape[:2]
    )
    pixels = standardise(resize(picture, rows * _STRIDE, columns * _STRIDE))
    chances, boxes = _session().run(None, {"pixels": pixels, "positions": _positions(rows, columns)})
    edges = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]).clip(0, 1)
    found = zip(chances[:, _PERSON].tolist(), edges.tolist(), strict=True)
    return [Person(Region(*box), chance) for chance, box in sorted(found, reverse=True) if chance >= SURE]


def _positions(rows: int, columns: int) -> Floats32:
    """Return each cell's row and column as sines and cosines of many periods, so attention knows places."""
    turns = (np.indices((rows, columns)).reshape(2, -1).T + 1) / [rows, columns]
    angles = 2 * np.pi * turns[..., None] / 10_000 ** np.linspace(0, 1, _WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, _WIDTH).astype(np.float32)


@cache
def _session() -> Any:
    graph = _Detr(WEIGHTS.load())
    inputs: dict[str, list[int | str]] = {"pixels": [1, 3, "height", "width"], "positions": ["cells", _WIDTH]}
    return graph.session(inputs, graph.detect(graph.encode(graph.resnet("pixels"))))


class _Detr(Graph):
    def resnet(self, pixels: str) -> str:
        root = "model.backbone.conv_encoder.model"
        stem = self.node("Relu", self.convolve(pixels, f"{root}.conv1", f"{root}.bn1", stride=2))
        last = self.node("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, blocks in enumerate((3, 4, 6, 3), 1):
            for block in range(blocks):
                name, stride = f"{root}.layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
                inner = self.node("Relu", self.convolve(last, f"{name}.conv1", f"{name}.bn1"))
                inner = self.node("Relu", self.convolve(inner, f"{name}.conv2", f"{name}.bn2", stride))
                inner = self.convolve(inner, f"{name}.conv3", f"{name}.bn3")
                if block == 0:
                    last = self.convolve(last, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                last = self.node("Relu", self.node("Add", inner, last))
        return last

    def encode(self, features: str) -> str:
        projected = self.node("Conv", features, *self._parameters("model.input_projection"))
        cells = self.node("Transpose", self.node("Reshape", projected, np.array([_WIDTH, -1])))
        for layer in range(_LAYERS):
            name, placed = f"model.encoder.layers.{layer}", self.node("Add", cells, "positions")
            cells = self._think(name, self._attend(f"{name}.self_attn", cells, placed, placed, cells))
        return cells

    def detect(self, cells: str) -> list[str]:
        """Add outputs for 100 slots: the chance of each class, and a box as its centre and size."""
        queries = self.weights["model.query_position_embeddings.weight"]
        slots, placed = self.node("Identity", np.zeros_like(queries)), self.node("Add", cells, "positions")
        for layer in range(_LAYERS):
            name, asking = f"model.decoder.layers.{layer}", self.node("Add", slots, queries)
            slots = self._attend(f"{name}.self_attn", slots, asking, asking, slots)
            slots = self._attend(
                f"{name}.encoder_attn", slots, self.node("Add", slots, queries), placed, cells
            )
            slots = self._think(name, slots)
        box = slots = self.node("LayerNormalization", slots, *self._parameters("model.decoder.layernorm"))
        for layer, activation in enumerate(("Relu", "Relu", "Sigmoid")):
            box = self.node(activation, self._dense(f"bbox_predictor.layers.{layer}", box))
        return [self.node("Softmax", self._dense("class_labels_classifier", slots)), box]

    def _attend(self, name: str, source: str, queries: str, keys: str, values: str) -> str:
        def heads(part: str, rows: str, *order: int) -> str:
            shape = np.array([-1, _HEADS, _WIDTH // _HEADS])
            return self.node(
                "Transpose", self.node("Reshape", self._dense(f"{name}.{part}", rows), shape), perm=order
            )

        likeness = self.node("MatMul", heads("q_proj", queries, 1, 0, 2), heads("k_proj", keys, 1, 2, 0))
        shares = self.node(
            "Softmax", self.node("Mul", likeness, np.array((_WIDTH / _HEADS) ** -0.5, np.float32))
        )
        mixed = self.node(
            "Transpose", self.node("MatMul", shares, heads("v_proj", values, 1, 0, 2)), perm=[1, 0, 2]
        )
        change = self._dense(f"{name}.out_proj", self.node("Reshape", mixed, np.array([-1, _WIDTH])))
        return self._add(f"{name}_layer_norm", source, change)

    def _think(self, name: str, source: str) -> str:
        hidden = self.node("Relu", self._dense(f"{name}.fc1", source))
        return self._add(f"{name}.final_layer_norm", source, self._dense(f"{name}.fc2", hidden))

    def _add(self, norm: str, source: str, change: str) -> str:
        return self.node("LayerNormalization", self.node("Add", source, change), *self._parameters(norm))

    def _dense(self, name: str, source: str) -> str:
        return self.node("Gemm", source, *self._parameters(name), transB=1)

    def _parameters(self, name: str) -> tuple[Floats32, Floats32]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
