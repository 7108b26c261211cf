"""Other people's weights files, read without running anything in them."""

import pickle
import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PosixPath, WindowsPath
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from glassnet.core.errors import InputError, first_line, some
from glassnet.core.progress import note
from glassnet.data.splits import words
from glassnet.models.loading.weights import AVERAGED

NESTS = ("state_dict", "model_state_dict", "model", "model_state", "net")
TRAINING = re.compile("optim|sched|scaler|callback|loop|rng")
_NUMPY = np.float64(0).__reduce__()[0], np.empty(0).__reduce__()[0]
# What training scripts save beside the weights: options, paths and scores. None of these runs code.
HARMLESS: list[Any] = [
    *(Namespace, PosixPath, WindowsPath, defaultdict, np.dtype, np.ndarray, *_NUMPY),
    *((each, f"numpy.core.multiarray.{each.__name__}") for each in _NUMPY),  # type: ignore[union-attr]
    *{type(np.dtype(code)) for code in "?bBhHiIlLqQefdU"},
]
FACTORY = "If you trust it, write this in net.py, and give net.py:build as MODEL:\n  def build(): return {}"
PROGRAMS = {  # by a part of the archive: what it is, and how to open it
    "constants.pkl": ("a TorchScript program", "torch.jit.load({!r})"),
    "archive_format": ("a program of torch.export", "torch.export.load({!r}).module()"),
}


def read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"No such weights file: '{path}'. Check the path.")
    try:
        content = load_file(path) if path.suffix.lower() == ".safetensors" else _unpickled(path)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, OSError, BadZipFile, LookupError) as error:
        if "ultralytics" in str(error):
            raise InputError(
                f"'{path}' is a pickled ultralytics (YOLO) model, which can run code, so it is never opened. "
                f"Export a classifier (yolo export model={path.name} format=onnx), and give that with --mean 0 --std 1."
            ) from error
        why = "it holds more than tensors" if "Unsupported global" in str(error) else first_line(error)
        raise InputError(
            f"Cannot read '{path}' as weights: {why}. A whole pickled model can run code, so it is never "
            "opened. Export the weights where you trust it:\n"
            f"  model = torch.load({path.name!r}, weights_only=False)\n"
            "  torch.save(model.state_dict(), 'weights.pt')\n"
            "From a training checkpoint, save the entry that holds the state dict."
        ) from error
    while isinstance(content, Mapping) and (nests := _nests(content)):
        if others := [key for key in content if key != nests[0] and _may_be_weights(key, content[key])]:
            note(f"Taking the weights under {nests[0]!r} of '{path.name}', and not those under {some(others)}.")
        content = content[nests[0]]
    if isinstance(content, Mapping) and any("_packed_params" in str(key) for key in content):
        raise InputError(
            f"'{path}' holds the weights of a quantised model. Give the float model's; or build the quantised one and "
            "load them in a file.py:factory."
        )
    tensors = {k: v for k, v in content.items() if isinstance(v, Tensor)} if isinstance(content, Mapping) else {}
    if 2 * len(tensors) <= len(content if isinstance(content, Mapping) else ()):
        held = some(content) if isinstance(content, Mapping) else f"a {type(content).__name__}"
        raise InputError(f"'{path}' holds {held}, not a state dict. Save model.state_dict() by itself.")
    return tensors


def _nests(content: Mapping) -> list[str]:
    """As in timm, a moving average of the weights comes before the weights themselves."""
    held = [key for key, value in content.items() if _may_be_weights(key, value) and _has_tensors(value)]
    return [key for key in held if AVERAGED.intersection(words(key))] + [key for key in NESTS if key in held]


def _may_be_weights(key: Any, value: Any) -> bool:
    nested = isinstance(key, str) and isinstance(value, Mapping) and not TRAINING.search(key)
    return nested and (_has_tensors(value) or "shadow_params" in value)


def _has_tensors(content: Any) -> bool:
    """Under `model` or `ema` there may be options instead."""
    return any(isinstance(v, Tensor) or (isinstance(v, Mapping) and _has_tensors(v)) for v in content.values())


def _unpickled(path: Path) -> Any:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            parts = {name.partition("/")[2] for name in archive.namelist()}
        for what, opening in (PROGRAMS[part] for part in PROGRAMS if part in parts):
            advice = FACTORY.format(opening.format(str(path)))
            raise InputError(f"'{path}' is {what}, which can run code, so it is never opened. {advice}")
    with torch.serialization.safe_globals(HARMLESS):
        return torch.load(path, map_location="cpu", weights_only=True)
