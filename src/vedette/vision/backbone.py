"""The pretrained network that turns a picture into features: ResNet-18, on ONNX Runtime.

He et al., "Deep residual learning for image recognition" (2016), with the ImageNet weights of Wightman et
al., "ResNet strikes back" (2021). They are published as plain arrays, and the graph is put together here.
"""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vedette.core.arrays import Floats32
from vedette.core.errors import InputError, VedetteError
from vedette.core.extensions import needing
from vedette.vision.pictures import Picture

NAME = "timm/resnet18.a1_in1k"
FOLDER_VARIABLE = "VEDETTE_BACKBONE"

_FILE = "model.safetensors"
_SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


def feature_maps(picture: Picture, stages: int = 4) -> list[Floats32]:
    """Rows, columns and channels for each of the first stages, whose cells are 4, 8, 16 and 32 pixels wide.

    It takes one core, and any thread may call it.
    """
    pixels = ((picture - _MEAN) / _SPREAD).transpose(2, 0, 1)[None]
    return [each[0].transpose(1, 2, 0) for each in _session(stages).run(None, {"pixels": pixels})]


def check_backbone(name: str) -> None:
    """For a model that is being loaded, and says which backbone it needs."""
    if name != NAME:
        raise InputError(f'it needs the backbone "{name}", and this version has "{NAME}"')


def find_weights() -> Path:
    """From the user's folder, or else the hub's cache. Only if neither has them is the hub asked."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        if not (path := Path(folder, _FILE)).is_file():
            raise VedetteError(f"{FOLDER_VARIABLE} names {folder}, which has no {_FILE} of {NAME}.")
        return path
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needing("vision"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    if isinstance(cached := try_to_load_from_cache(NAME, _FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(NAME, _FILE, token=False))
    except Exception as error:  # The hub's client passes on the errors of whichever transport it uses.
        raise VedetteError(
            f"Photos need the pretrained network {NAME} (47 MB), which could not be fetched from the Hugging "
            f"Face hub ({type(error).__name__}). Connect to the internet once; or download its {_FILE} "
            f"elsewhere, and set {FOLDER_VARIABLE} to the folder that you put it in."
        ) from error


@cache
def _session(stages: int) -> Any:
    with needing("vision"):
        import onnxruntime
        from safetensors.numpy import load

    path = find_weights()
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise VedetteError(f"{path} is damaged, or is not the weights of {NAME}. Delete or replace it.")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(_graph(load(content), stages), options, ["CPUExecutionProvider"])


def _graph(weights: dict[str, Floats32], stages: int) -> bytes:
    with needing("vision"):
        from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [name := f"node{len(nodes)}"], **attributes))
        return name

    def stored(*names: str) -> tuple[str, ...]:
        constants.extend(numpy_helper.from_array(weights[name], name) for name in names)
        return names

    def convolve(source: str, filters: str, norm: str, stride: int = 1) -> str:
        pad = weights[f"{filters}.weight"].shape[-1] // 2
        raw = node("Conv", source, *stored(f"{filters}.weight"), strides=[stride] * 2, pads=[pad] * 4)
        parts = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return node("BatchNormalization", raw, *stored(*parts))

    def block(source: str, name: str, stride: int) -> str:
        inner = node("Relu", convolve(source, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            source = convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return node("Relu", node("Add", convolve(inner, f"{name}.conv2", f"{name}.bn2"), source))

    stem = node("Relu", convolve("pixels", "conv1", "bn1", stride=2))
    last = node("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    outputs = []
    for stage in range(1, stages + 1):
        last = block(block(last, f"layer{stage}.0", 1 if stage == 1 else 2), f"layer{stage}.1", 1)
        outputs.append(helper.make_tensor_value_info(last, TensorProto.FLOAT, None))
    pixels = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, "height", "width"])
    graph = helper.make_graph(nodes, "backbone", [pixels], outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
