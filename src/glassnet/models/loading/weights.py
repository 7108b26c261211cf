"""Other people's weights files, read without running anything in them."""

import pickle
import re
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from glassnet.core.errors import InputError, first_line, some

# As in timm, a moving average of the weights comes before the weights themselves.
NESTS = ("state_dict_ema", "model_ema", "state_dict", "model_state_dict", "model", "model_state", "net")
WRAPPERS = re.compile(r"^(?:module\.|_orig_mod\.)+")


def read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise InputError(f"No such weights file: '{path}'. Check the path.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals([Namespace]):  # timm's and torchvision's scripts save their options
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, OSError, BadZipFile, LookupError) as error:
        why = "it holds more than tensors" if "Unsupported global" in str(error) else first_line(error)
        raise InputError(
            f"Cannot read '{path}' as weights: {why}. A whole pickled model can run code, so it is never "
            "opened. Export the weights where you trust it:\n"
            f"  model = torch.load({path.name!r}, weights_only=False)\n"
            "  torch.save(model.state_dict(), 'weights.pt')\n"
            "From a training checkpoint, save the entry that holds the state dict."
        ) from error
    while isinstance(content, Mapping) and (
        nest := next((k for k in NESTS if isinstance(content.get(k), Mapping)), None)
    ):
        content = content[nest]
    if not isinstance(content, Mapping) or not content or not all(isinstance(v, Tensor) for v in content.values()):
        held = some(content) if isinstance(content, Mapping) else f"a {type(content).__name__}"
        raise InputError(f"'{path}' holds {held}, not a state dict. Save model.state_dict() by itself.")
    return dict(content)


def load_weights(model: nn.Module, weights: dict[str, Tensor], origin: object) -> int | None:
    """Load every key or refuse. A head of another size is resized; its new size is returned."""
    expected = model.state_dict(keep_vars=True)
    weights = _without_prefix(weights, expected)
    tied = {id(expected[key]): value for key, value in weights.items() if key in expected}  # safetensors keeps one
    weights = {key: tied[id(value)] for key, value in expected.items() if id(value) in tied} | weights
    optional = {key for key in expected if key.endswith("num_batches_tracked")}  # unused in eval mode
    missing = [key for key in expected if key not in weights and key not in optional]
    extra = [key for key in weights if key not in expected]
    if missing or extra:
        faults = [f"lacks {some(missing, 3)}"] * bool(missing) + [f"has {some(extra, 3)} left over"] * bool(extra)
        raise InputError(
            f"'{origin}' does not fit the model: it {' and '.join(faults)}. Name the architecture it was trained with."
        )
    resized = None
    for key in [key for key in weights if not is_lazy(expected[key]) and weights[key].shape != expected[key].shape]:
        have, want = weights[key].shape, expected[key].shape
        owner = model.get_submodule(key.rpartition(".")[0])
        if not isinstance(owner, nn.Linear | nn.Conv2d) or have[1:] != want[1:] or resized not in (None, have[0]):
            raise InputError(
                f"'{origin}' does not fit the model: {key!r} has the shape {tuple(have)}, not {tuple(want)}. "
                "Name the architecture it was trained with."
            )
        resized = have[0]
        setattr(owner, key.rpartition(".")[2], nn.Parameter(torch.empty(have)))
        setattr(owner, "out_features" if isinstance(owner, nn.Linear) else "out_channels", resized)
    model.load_state_dict({**{key: expected[key] for key in optional}, **weights})
    return resized


def _without_prefix(weights: dict[str, Tensor], expected: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Undo DataParallel and torch.compile, and the one attribute name that a training wrapper adds."""
    own = {_unwrapped(key): key for key in expected}  # the model may be wrapped too
    bare = {_unwrapped(key): value for key, value in weights.items()}
    inner = {key.partition(".")[2]: value for key, value in bare.items()}
    options = [bare, inner] if len({key.partition(".")[0] for key in bare}) == 1 else [bare]
    renamed = [{own.get(key, key): value for key, value in option.items()} for option in options]
    return max([weights, *renamed], key=lambda option: len(option.keys() & expected.keys()))


def _unwrapped(key: str) -> str:
    return WRAPPERS.sub("", key).replace("._orig_mod.", ".")
