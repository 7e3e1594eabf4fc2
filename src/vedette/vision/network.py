"""Pretrained networks that are published as plain arrays: fetched once, and put together for ONNX Runtime."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vedette.core.arrays import Floats32
from vedette.core.errors import VedetteError, in_plain_words
from vedette.core.extensions import needing
from vedette.vision.pictures import Picture

CONTRIB = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

ASK_AGAIN_S = 600
"""Without a network, the hub's client tries for half a minute, in which no other photo is judged."""

_FILE = "model.safetensors"
_unfetched: dict[str, tuple[float, str]] = {}
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Weights(NamedTuple):
    name: str
    """This is the network's name on the Hugging Face hub."""
    revision: str
    """This is the commit there, so that a later upload under the same name changes nothing."""
    sha256: str
    megabytes: int
    folder_variable: str

    def find(self) -> Path:
        """Return the weights' file from the user's folder, or else the hub's cache, or else the hub."""
        if folder := os.environ.get(self.folder_variable):
            if not (path := Path(folder, _FILE)).is_file():
                raise VedetteError(
                    f"{self.folder_variable} names {folder}, which has no {_FILE} of {self.name}."
                )
            return path
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        with needing("vision"):
            from huggingface_hub import hf_hub_download, try_to_load_from_cache
        if isinstance(cached := try_to_load_from_cache(self.name, _FILE, revision=self.revision), str):
            return Path(cached)
        if self.name not in _unfetched or time.monotonic() - _unfetched[self.name][0] >= ASK_AGAIN_S:
            try:
                return Path(hf_hub_download(self.name, _FILE, revision=self.revision, token=False))
            except Exception as error:  # noqa: BLE001  The client passes on its transport's errors.
                _unfetched[self.name] = time.monotonic(), in_plain_words(error)
        raise VedetteError(
            f"This needs the pretrained network {self.name} ({self.megabytes} MB), which could not be "
            f"fetched from the Hugging Face hub ({_unfetched[self.name][1]}). Connect to the internet once; "
            f"or download its {_FILE} elsewhere, and set {self.folder_variable} to its folder."
        )

    def load(self) -> dict[str, Floats32]:
        with needing("vision"):
            from safetensors.numpy import load_file

        with (path := self.find()).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self.sha256:
                raise VedetteError(
                    f"{path} is damaged, or is not the weights of {self.name}. Delete or replace it."
                )
        return load_file(path)

    def check(self, name: str) -> None:
        """Raise ValueError if a model that is being loaded needs another network than this."""
        if name != self.name:
            raise ValueError(f'it needs the backbone "{name}", and this version has "{self.name}"')


def standardise(picture: Picture | Floats32) -> Floats32:
    """Return a batch of one, channels first, on the scale of networks that began on ImageNet."""
    pixels: Floats32 = ((picture - _MEAN) / _SPREAD).transpose(2, 0, 1)[None]
    return pixels


class Graph:
    """Builds an ONNX graph. Each method adds an operation, and gives the name of its result."""

    def __init__(self, weights: Mapping[str, Floats32]) -> None:
        with needing("vision"):
            import onnx

        self.weights = weights
        self._onnx = onnx
        self._large: dict[str, Floats32] = {}
        versions = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid(CONTRIB, 1)]
        self._model = onnx.helper.make_model(
            onnx.GraphProto(name="network"), opset_imports=versions, ir_version=8
        )

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add an operation and return its result's name. An input is an earlier result or a constant."""
        graph = self._model.graph
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        graph.node.append(
            self._onnx.helper.make_node(operator, names, [f"node{len(graph.node)}"], **attributes)
        )
        return str(graph.node[-1].output[0])

    def convolve(self, source: str, filters: str, norm: str, stride: int = 1) -> str:
        kernel = self.weights[f"{filters}.weight"]
        raw = self.node("Conv", source, kernel, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        parts = (self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
        return self.node("BatchNormalization", raw, *parts)

    def session(self, inputs: Mapping[str, Sequence[int | str]], outputs: Sequence[str]) -> Any:
        """Return a session that runs on one core, for any thread. Inputs come with their shapes."""
        with needing("vision"):
            import onnxruntime

        describe, graph = self._onnx.helper.make_tensor_value_info, self._model.graph
        graph.input.extend(
            describe(name, self._onnx.TensorProto.FLOAT, shape) for name, shape in inputs.items()
        )
        graph.output.extend(describe(name, self._onnx.TensorProto.FLOAT, None) for name in outputs)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        large = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in self._large.values()]
        options.add_external_initializers(list(self._large), large)
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def _constant(self, array: NDArray[Any]) -> str:
        constants = self._model.graph.initializer
        name, kinds = f"constant{len(constants)}", self._onnx.TensorProto
        if array.size < 1000:
            constants.append(self._onnx.numpy_helper.from_array(array, name))
        else:  # Handed over apart. Inside the graph they would be copied three times more.
            self._large[name] = np.ascontiguousarray(array)
            outside = {
                "data_location": kinds.EXTERNAL,
                "external_data": [{"key": "location", "value": "memory"}],
            }
            kind = self._onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            constants.add(name=name, dims=array.shape, data_type=kind, **outside)
        return name
