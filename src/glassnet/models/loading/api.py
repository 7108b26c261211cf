"""`gn.load`"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import torch
from torch import nn

from glassnet.core.errors import InputError, choose
from glassnet.core.files import PathLike
from glassnet.core.randomness import seeded
from glassnet.data.dataset import Kind
from glassnet.models.classifier import Classifier, Preprocess
from glassnet.models.classifier.devices import pick_device
from glassnet.models.classifier.preprocess import likely_channels
from glassnet.models.classifier.private_copy import Model, private_copy
from glassnet.models.layers import Stack
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.from_keras import adopt_keras, is_keras, read_keras
from glassnet.models.loading.from_onnx import read_onnx
from glassnet.models.loading.from_python import from_python
from glassnet.models.loading.from_sequential import architecture_of, preprocess_for, stored_path
from glassnet.models.loading.from_tflite import read_tflite
from glassnet.models.loading.from_timm import from_timm
from glassnet.models.loading.from_torchvision import from_torchvision
from glassnet.models.loading.from_transformers import from_transformers
from glassnet.models.loading.loaded_model import LoadedModel
from glassnet.models.loading.model_file import FOREIGN, about, is_ours, read_model_file
from glassnet.models.loading.recognition import recognised
from glassnet.models.loading.weights import load_weights

T = TypeVar("T")
HUBS = {"timm": from_timm, "torchvision": from_torchvision}
GRAPHS = {".onnx": read_onnx, ".tflite": read_tflite}  # by suffix: files that hold their own weights
CHECKPOINTS = (".pt", ".pth", ".pt2", ".ckpt", ".bin", ".pkl", ".tar", ".torchscript", ".jit")


def load(
    model: PathLike | Model,
    *,
    weights: PathLike | None = None,
    preprocess: Preprocess | None = None,
    classes: Sequence[str] | None = None,
    device: str | torch.device | None = None,
    seed: int = 0,
    trust_preprocess: bool = False,
    outputs: Kind | None = None,
    **settings: Any,
) -> Classifier:
    """A classifier from a file of ours, `timm:NAME`, `hf:NAME`, `torchvision:NAME`, `file.py:factory`,
    a .keras or .onnx file, an `nn.Module`, a Keras model or a function.

    `preprocess` replaces the model's own preprocessing. `settings` (`size=`, `mean=`, `std=` and the
    other fields of `Preprocess`) change single parts of it. Unless it came with the weights, or with
    `trust_preprocess`, labelled data is used to test it against other usual settings.
    """
    pick_device(device)  # a wrong name is told before any download
    if outputs is not None:
        choose(dict.fromkeys(get_args(Kind)), outputs, "kind of outputs")
    if isinstance(classes, str):
        raise InputError("classes is one string. Pass a list of names.")
    size = Preprocess(size=settings["size"]) if "size" in settings else preprocess
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    path = None if weights is None else Path(weights)
    with torch.inference_mode(False), seeded(seed):
        loaded = (
            _open(name, path, size.frame.size if size else None, classes) if name is not None else _adopt(model, path)
        )
        if is_keras(loaded.model):  # from memory, or from file.py:factory
            loaded = adopt_keras(loaded.model)
    if ours := path is not None and path.suffix.lower() == ".safetensors" and is_ours(path) and about(path):
        loaded = replace(loaded, **ours)
    came_with_weights = loaded.preprocess and not (
        loaded.recognised or (weights and not ours) or preprocess or settings
    )
    if loaded.preprocess and loaded.known:  # it has the model's own size already
        loaded = replace(loaded, known={name: loaded.known[name] for name in ("layout", "channels")})
    if loaded.known.get("scale") == 255 and "scale" not in settings and not _is_plain(settings):
        raise InputError(
            "This model takes pixels in 0..255 and scales them itself, so a mean and std would be applied twice. Leave "
            "them out; or if they were applied in training too, give them with --scale 255 or --scale 1."
        )
    retrained = (weights or loaded.recognised) and not ours and isinstance(loaded.model, nn.Module)
    if retrained and loaded.preprocess and likely_channels(loaded.model)[0] == 1:  # type: ignore[arg-type]
        loaded = replace(loaded, preprocess=in_grey(loaded.preprocess))
    if preprocess is None:
        settings = {
            **loaded.known,
            **({"mean": 0, "std": 1} if loaded.known and "scale" in settings else {}),
            **settings,
        }
    elif loaded.known:
        preprocess = replace(preprocess, layout=loaded.known["layout"], channels=loaded.known["channels"])
    if isinstance(stack := loaded.model, Stack):
        loaded = replace(loaded, architecture=loaded.architecture or architecture_of(stack))
        preprocess = preprocess_for(stack, loaded.architecture, preprocess or loaded.preprocess, settings)
    return Classifier(
        loaded.model,
        _settled(preprocess or loaded.preprocess, settings),
        loaded.classes if classes is None else classes,
        name=name,
        architecture=loaded.architecture,
        files=source_files(name, path),
        outputs=outputs or loaded.outputs,
        unchecked=not (came_with_weights or trust_preprocess),
        device=device,
        seed=seed,
    )


def in_grey(preprocess: Preprocess) -> Preprocess:
    """A hub's colour settings, for weights that were trained on one channel."""
    return replace(preprocess, channels=1, mean=float(np.mean(preprocess.mean)), std=float(np.mean(preprocess.std)))


def _is_plain(settings: dict[str, Any]) -> bool:
    return not np.any(settings.get("mean", 0)) and bool(np.all(np.equal(settings.get("std", 1), 1)))


def as_classifier(model: T | Stack) -> T | Classifier:
    """A Sequential says how its images are prepared, so it may stand wherever a loaded model does."""
    return load(model) if isinstance(model, Stack) else model


def source_files(spec: str | None, weights: Path | None) -> list[object]:
    """The local files that a model may come from, which no output should replace."""
    folder = Path(spec.removeprefix("hf:")) if spec and spec.startswith("hf:") else None
    return [
        spec,
        spec and stored_path(Path(spec)),
        spec and spec.rpartition(":")[0],
        weights,
        *(folder.glob("*") if folder else ()),
    ]


def _open(spec: str, weights: Path | None, size: tuple[int, int] | None, classes: Sequence[str] | None) -> LoadedModel:
    prefix, _, name = spec.partition(":")
    if prefix == "hf" and name:
        return from_transformers(name, weights, classes)
    if prefix in HUBS and name:
        return HUBS[prefix](name, weights, size)
    if match := re.fullmatch(r"(.+\.py):(\w+)", spec):
        return from_python(Path(match[1]), match[2], weights)
    path = Path(spec)
    if found := [p for p in (stored_path(path), path) if os.path.isfile(p)]:  # noqa: PTH113 (Path raises on a long name)
        if len(set(found)) > 1:
            raise InputError(
                f"Both '{path}' and '{found[0]}' exist, and either could be meant. Name the second, or move it away."
            )
        path = found[0]
    if os.path.isdir(path) and any(path.glob("*config.json")):  # noqa: PTH112
        return from_transformers(spec, weights, classes)
    if not path.is_file():
        raise InputError(
            f"No such model file: '{spec}'. MODEL is a .safetensors file from `glassnet train`, timm:NAME, "
            "hf:NAME, torchvision:NAME, file.py:factory, a state dict, or a .keras, .h5, .onnx or .tflite file."
        )
    if path.suffix.lower() in (".keras", ".h5", ".hdf5"):
        loaded = read_keras(path)
        if weights is not None and isinstance(loaded.model, nn.Module):  # a repair's
            load_weights(loaded.model, read_weights(weights), weights)
        return loaded
    if path.suffix == ".py":
        raise InputError(f"Name the function in '{spec}' that returns the model, as in '{spec}:build'.")
    if weights is not None:
        raise InputError(f"'{spec}' holds its own weights. Leave out --weights.")
    if path.suffix.lower() in CHECKPOINTS or (path.suffix.lower() == ".safetensors" and not is_ours(path)):
        return replace(_open(recognised(path, FOREIGN), path, size, classes), recognised=True)
    return GRAPHS.get(path.suffix.lower(), read_model_file)(path)


def _adopt(model: Any, weights: Path | None) -> LoadedModel:
    if weights is not None and isinstance(model, nn.Module):
        model = private_copy(model)
        load_weights(model, read_weights(weights), weights)
    return LoadedModel(model)


def _settled(preprocess: Preprocess | None, settings: dict[str, Any]) -> Preprocess:
    if preprocess is None:
        if missing := [name for name in ("size", "mean", "std") if name not in settings]:
            raise InputError(
                "This model does not say how its images are prepared, and a guess would give wrong answers. "
                f"Give {', '.join('--' + name for name in missing)} as in "
                "training (--mean 0 --std 1 for plain 0..1, and --scale 255 too for 0..255), "
                "or in Python preprocess=gn.Preprocess(size=, mean=, std=)."
            )
        return Preprocess(**settings)
    whole = {"resize": None, "cover": False, "letterbox": False} if settings.keys() & {"size", "letterbox"} else {}
    return replace(preprocess, **{**whole, **settings})
