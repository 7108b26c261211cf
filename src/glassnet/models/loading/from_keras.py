"""A Keras 3 model, from a .keras file or from memory, on Keras's torch back end."""

import copy
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from torch import Tensor, nn

from glassnet.core.errors import InputError, as_input_error, extra
from glassnet.models.loading.loaded_model import LoadedModel, image_input, labels_beside, teachable


class Tap(nn.Module):
    """Stands for one Keras layer: it holds that layer's weights, and its output passes through."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.keeps_channels_last = getattr(layer, "data_format", None) == "channels_last"
        for turn, weight in enumerate(layer.weights):
            if weight.value.is_floating_point() and not weight.name.endswith(("mean", "variance")):
                name = re.sub("^gamma$|kernel", "weight", re.sub("^beta$", "bias", weight.name))  # as torch names them
                self.register_parameter(f"{turn}_" * hasattr(self, name) + name, weight.value)
        layer.register_forward_hook(lambda _layer, _inputs, output: self(output))

    def forward(self, output: Any) -> Any:
        return output.clone() if isinstance(output, Tensor) else output  # so that a hook here may keep or edit it


class KerasModel(nn.Module):
    """A model of our own, never the caller's. Keras's layers are torch modules, but a model does not list them as its
    children, and their weights are renamed each time that it is opened."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.__dict__["keras_model"] = model
        for layer in model._flatten_layers():  # a mixed policy would compute in half precision, whatever the weights
            if layer.quantization_mode is None:
                layer.dtype_policy = "float32"
        for name, layer in _leaves(model):
            self.add_module(name, type(type(layer).__name__, (Tap,), {})(layer))

    def __deepcopy__(self, memo: dict) -> "KerasModel":
        return KerasModel(copy.deepcopy(self.keras_model))  # Keras copies a model by saving it, without hooks

    def _apply(self, change: Callable[[Tensor], Tensor], recurse: bool = True) -> "KerasModel":
        """`.to` and `.float` reach the running statistics too."""
        for weight in vars(self)["keras_model"].weights:
            weight.value.data = change(weight.value.data)
        return self

    def forward(self, inputs: Tensor) -> Any:
        with sys.modules["keras"].device(str(inputs.device)):  # or it moves the inputs to the first GPU
            model = vars(self)["keras_model"]
            grey = [len(each.shape) for each in getattr(model, "inputs", None) or ()] == [3]
            return model(inputs[..., 0] if grey else inputs, training=False)


def _leaves(model: Any, above: str = "") -> list[tuple[str, Any]]:
    found = []
    for layer in model.layers:
        name = above + layer.name.replace(".", "_")
        if hasattr(layer, "layers"):
            found += _leaves(layer, f"{name}/")
        elif type(layer).__name__ != "InputLayer":
            found.append((name + "_" * hasattr(nn.Module, name), layer))
    return found


def is_keras(model: Any) -> bool:
    return "keras" in sys.modules and isinstance(model, getattr(sys.modules["keras"], "Model", ()))


def read_keras(path: Path) -> LoadedModel:
    """In safe mode, which refuses the layers that carry code."""
    keras = _on_torch(_imported())
    advice = "If it has a Lambda or a layer of your own, and you trust it, load it in a file.py:factory."
    with as_input_error(f"Cannot open '{path}' in Keras's safe mode", advice), keras.device("cpu"):
        old = path.suffix.lower() != ".keras"
        model = _from_h5(keras, path) if old else keras.saving.load_model(path, compile=False, safe_mode=True)
    loaded = _loaded(model)
    classes = labels_beside(path, model.outputs[0].shape[-1]) if getattr(model, "outputs", None) else None
    return replace(loaded, preprocess=teachable(path, loaded.known, classes), classes=classes)


def _from_h5(keras: Any, path: Path) -> Any:
    """Keras 2's format. Keras 3 knows neither the `groups` that it gave a depthwise layer, nor that a nested model
    handed on its one output alone."""
    import h5py

    def modern(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("class_name") in ("Lambda", "TFOpLambda", "SlicingOpLambda"):
            raise ValueError(f"it has a {entry['class_name']} layer")
        if entry.get("class_name") == "DepthwiseConv2D":
            entry["config"].pop("groups", None)
        for ends in {"input_layers", "output_layers"} & entry.keys():
            entry[ends] = entry[ends][0] if len(entry[ends]) == 1 else entry[ends]
        return entry

    with TemporaryDirectory() as folder:
        with h5py.File(copied := shutil.copyfile(path, Path(folder, "model.h5")), "r+") as file:
            if "model_config" not in file.attrs:
                raise ValueError("it holds weights but no architecture")
            file.attrs["model_config"] = json.dumps(json.loads(file.attrs["model_config"], object_hook=modern))
        return keras.saving.load_model(copied, compile=False, safe_mode=True)


def _imported() -> Any:
    """Keras reads its back end once, as it is imported. The caller's own choice stands."""
    if "keras" not in sys.modules:
        _require_torch(os.environ.get("KERAS_BACKEND", "torch"))
    unset = "KERAS_BACKEND" not in os.environ
    os.environ.setdefault("KERAS_BACKEND", "torch")
    try:
        return extra("keras", "keras", "Opening a Keras model")
    finally:
        if unset:
            del os.environ["KERAS_BACKEND"]


def adopt_keras(model: Any) -> LoadedModel:
    _on_torch(sys.modules["keras"])
    with as_input_error(
        "Keras cannot copy this model",
        "Mark layers of your own with @keras.saving.register_keras_serializable().",
        TypeError,
        ValueError,
        NotImplementedError,
    ):
        ours = copy.deepcopy(model)
    return _loaded(ours)


def _loaded(model: Any) -> LoadedModel:
    inputs = getattr(model, "inputs", None) or ()
    if len(inputs) > 1:
        raise InputError(f"The Keras model has {len(inputs)} inputs, and one for images was expected. Wrap it.")
    known = image_input(inputs[0].shape) if inputs else {}
    first = next((x for _, x in _leaves(model) if not type(x).__name__.startswith(("Random", "Resiz"))), None)
    scale = np.asarray(getattr(first, "scale", 1) if type(first).__name__ == "Rescaling" else 1)
    if np.allclose(scale, 1 / 255) or np.allclose(scale, 1 / 127.5):
        known |= {"scale": 255, "mean": 0, "std": 1}  # it scales its own pixels
    return LoadedModel(KerasModel(model), known=known)


def _on_torch(keras: Any) -> Any:
    _require_torch(keras.backend.backend())
    return keras


def _require_torch(backend: str) -> None:
    if backend != "torch":
        raise InputError(
            f"Keras is set to run on {backend}, and torch is needed. Set KERAS_BACKEND=torch before importing it."
        )
