"""Our model file: safetensors, with everything else that a prediction needs in its metadata."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from glassnet.core.errors import InputError, as_input_error, choose
from glassnet.core.files import PathLike, check_output, write_bytes
from glassnet.core.randomness import seeded
from glassnet.models.classifier import Classifier, Preprocess
from glassnet.models.classifier.private_copy import is_quantised
from glassnet.models.layers import Stack
from glassnet.models.loading.from_sequential import KIND, architecture_of, build_stack, stored_path
from glassnet.models.loading.from_timm import build_timm
from glassnet.models.loading.from_torchvision import build_torchvision
from glassnet.models.loading.from_transformers import build_transformers, checkpoint_state, with_state
from glassnet.models.loading.loaded_model import LoadedModel
from glassnet.models.loading.weights import load_weights
from glassnet.models.nets import NETS

T = TypeVar("T")
S = TypeVar("S", bound=Stack)
FORMAT = 1
KEY = "glassnet"
SPARE = 20  # modules for each tensor, at most: activations and containers have no weights
MOST_DERIVED = 2**27  # numbers in buffers that a model computes rather than stores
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
    KIND: build_stack,
}


def save(clf: Classifier | Stack, path: PathLike) -> Path:
    """Write a file that predicts by itself. A model that came from the user's code is saved as weights alone."""
    if isinstance(clf, Stack):  # it names no task and no preprocessing: its layers say what it takes
        described = {"task": None, "architecture": architecture_of(clf), "preprocess": None, "classes": None}
        return write_model(path, described, clf)
    header = {
        "task": "image",
        "architecture": clf.architecture,
        "preprocess": asdict(clf.preprocess),
        "classes": clf.classes if clf.named else None,
        **({} if clf.kind == "classes" else {"outputs": clf.kind}),
    }
    return write_model(path, header, clf.module())


def write_model(path: PathLike, header: Mapping[str, Any], module: nn.Module) -> Path:
    path = check_output(path, suffixes=(".safetensors",))
    if is_quantised(module):
        raise InputError("A quantised model's packed weights cannot be saved as safetensors. Use the float model.")
    named = checkpoint_state(module) if _is_transformers(header.get("architecture")) else module.state_dict()
    # Cloned, since safetensors refuses tensors that share memory or are not contiguous.
    state = {k: v.cpu().clone(memory_format=torch.contiguous_format) for k, v in named.items()}
    return write_bytes(path, safetensors.torch.save(state, metadata={KEY: json.dumps({"format": FORMAT, **header})}))


def _is_transformers(architecture: Mapping[str, Any] | None) -> bool:
    return architecture is not None and architecture["kind"] == "hf"


def read_model_file(path: Path) -> LoadedModel:
    with reading(path):
        header = read_header(path)
        if header["task"] not in ("image", None):
            raise InputError(f"'{path}' is a {header['task']} model, and an image classifier is needed here.")
        if (architecture := header["architecture"]) is None:
            raise InputError(
                f"'{path}' holds the weights of a model that is defined elsewhere. "
                f"Name that model too, as in: file.py:factory --weights '{path}'"
            )
        model = restore(
            path,
            lambda: BUILDERS[architecture["kind"]](architecture),
            lambda built: built,
            renaming=_is_transformers(architecture),
            slack=MOST_DERIVED // 8 * (architecture["kind"] in ("timm", "torchvision")),
        )
        return LoadedModel(model, architecture=architecture, **about(path))


def read_stack(path: Path, kind: type[S]) -> tuple[S, dict[str, Any]] | None:
    """A saved Sequential of any input, and its architecture. None for every other MODEL."""
    if not os.path.isfile(path := stored_path(path)):  # noqa: PTH113 (Path raises on a long name)
        return None
    with reading(path):
        architecture = read_header(path).get("architecture")
        if not architecture or architecture["kind"] != KIND:
            return None
        return restore(path, lambda: build_stack(architecture, kind), lambda built: built), architecture


def about(path: Path) -> dict[str, Any]:
    """Those fields of a `LoadedModel` that a file of ours has, whatever its architecture."""
    with reading(path):
        if (header := read_header(path))["task"] != "image":
            return {}
        found = {"preprocess": header["preprocess"], "classes": header["classes"], "outputs": header.get("outputs")}
        found["preprocess"] = found["preprocess"] and Preprocess.saved(found["preprocess"])
    return {name: value for name, value in found.items() if value}


def is_ours(path: Path) -> bool:
    with reading(path), safe_open(path, framework="pt") as file:
        return KEY in (file.metadata() or {})


def task_of(path: Path) -> str:
    """The task that a file of ours names. Every other MODEL is an image classifier."""
    with suppress(InputError), reading(path):
        return str(read_header(path)["task"] or "image")
    return "image"


def read_header(path: Path) -> dict[str, Any]:
    with safe_open(path, framework="pt") as file:
        metadata = file.metadata() or {}
    if KEY not in metadata:
        raise InputError(f"'{path}' holds weights but was not saved by glassnet. {FOREIGN}")
    header = json.loads(metadata[KEY])
    if header["format"] > FORMAT:
        raise InputError(
            f"'{path}' has format version {header['format']}, and this glassnet reads up to {FORMAT}. Upgrade glassnet."
        )
    return header


def restore(
    path: Path, build: Callable[[], T], module_of: Callable[[T], nn.Module], *, renaming: bool = False, slack: int = 0
) -> T:
    """What `build` makes, holding the file's weights. With `renaming` it is a transformers model. It may have `slack`
    more parameters, which the weights then replace: a head, or two channels."""
    weights = safetensors.torch.load_file(path)
    with (
        torch.device("meta"),
        _at_most(SPARE * len(weights) + 100),
    ):  # sizes cost no memory until the tensors bear them out
        outline = module_of(build())
    wanted, derived = (sum(part.numel() for part in parts) for parts in (outline.parameters(), outline.buffers()))
    held = sum(tensor.numel() for tensor in weights.values())
    if wanted > held + slack or derived > held + MOST_DERIVED:
        raise ValueError("its architecture is larger than its weights")
    with torch.inference_mode(False), seeded(0):
        built = build()
        if renaming:
            return with_state(built, weights, path)
        load_weights(module_of(built), weights, path)
    return built


@contextmanager
def _at_most(modules: int) -> Iterator[None]:
    """Stop an architecture that names a million layers before they are built."""
    counted, thread = count(), threading.get_ident()

    def tally(*_: object) -> None:
        if threading.get_ident() == thread and next(counted) > modules:
            raise ValueError("its architecture has more layers than its weights could fill")

    with nn.modules.module.register_module_module_registration_hook(tally):
        yield


def reading(path: Path) -> AbstractContextManager:
    """One message for every way in which a file can be damaged."""
    return as_input_error(
        f"'{path}' is not a glassnet model file, or is damaged",
        FOREIGN,
        SafetensorError,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    )
