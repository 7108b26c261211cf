"""Our model file: safetensors, with everything else that a prediction needs in its metadata."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from glassnet.classifier import Classifier, Preprocess
from glassnet.errors import InputError, choose, first_line
from glassnet.files import PathLike, check_output, write_bytes
from glassnet.loading.from_timm import build_timm
from glassnet.loading.from_torchvision import build_torchvision
from glassnet.loading.from_transformers import build_transformers
from glassnet.loading.loaded import Loaded
from glassnet.loading.weights import load_weights
from glassnet.nets import NETS

FORMAT = 1
KEY = "glassnet"
FOREIGN = (
    "To use other weights, name their architecture: timm:NAME, torchvision:NAME, "
    "hf:NAME or file.py:factory, with --weights FILE."
)


def _build_net(architecture: Mapping[str, Any]) -> nn.Module:
    return choose(NETS, architecture["name"], "network").build(**architecture["options"])


BUILDERS: dict[str, Callable[[Mapping[str, Any]], nn.Module]] = {
    "net": _build_net,
    "timm": build_timm,
    "torchvision": build_torchvision,
    "hf": build_transformers,
}


def save(clf: Classifier, path: PathLike) -> Path:
    """Write a file that predicts by itself. A model that came from the user's code is saved as weights alone."""
    path = check_output(path, suffixes=(".safetensors",))
    header = {
        "format": FORMAT,
        "task": "image",
        "architecture": clf.architecture,
        "preprocess": asdict(clf.preprocess),
        "classes": clf.classes if clf.named else None,
    }
    # Cloned, since safetensors refuses tensors that share memory or are not contiguous.
    state = {k: v.clone(memory_format=torch.contiguous_format) for k, v in clf.module().state_dict().items()}
    return write_bytes(path, safetensors.torch.save(state, metadata={KEY: json.dumps(header)}))


def read_model_file(path: Path) -> Loaded:
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if KEY not in metadata:
                raise InputError(f"'{path}' holds weights but was not saved by glassnet. {FOREIGN}")
            header = json.loads(metadata[KEY])
            _check_header(path, header)
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (it is not a dict)
        architecture = header["architecture"]
        build = BUILDERS[architecture["kind"]]
        with torch.device("meta"):  # sizes in the metadata cost no memory until the tensors bear them out
            wanted = sum(parameter.numel() for parameter in build(architecture).parameters())
        if wanted > sum(tensor.numel() for tensor in weights.values()):
            raise ValueError("its architecture is larger than its weights")
        model = build(architecture)
        load_weights(model, weights, path)
        return Loaded(model, Preprocess(**header["preprocess"]), header["classes"], architecture)
    except InputError:
        raise
    except (SafetensorError, OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(
            f"'{path}' is not a glassnet model file, or is damaged: {first_line(error)}. {FOREIGN}"
        ) from error


def _check_header(path: Path, header: dict[str, Any]) -> None:
    if header["format"] > FORMAT:
        raise InputError(
            f"'{path}' has format version {header['format']}, and this glassnet reads up to {FORMAT}. Upgrade glassnet."
        )
    if header["architecture"] is None:
        raise InputError(
            f"'{path}' holds the weights of a model that is defined in your own code. "
            f"Load it as: file.py:factory --weights '{path}'"
        )
