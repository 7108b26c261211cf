"""A state dict, fitted into a model as training scripts leave it: wrapped, with another head, or with one channel."""

import os
import re
from collections import Counter
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from glassnet.core.errors import InputError, some
from glassnet.data.splits import words

WRAPPERS = re.compile(r"^(?:module\.|_orig_mod\.)+")
AVERAGED = {"ema", "swa", "avg", "averaged", "average"}
BESIDE = re.compile(
    r"loss|criterion|metric|n_averaged|num_updates|initted|^step$|decay|(class|pos)_weight"
)  # no layers


def load_weights(model: nn.Module, weights: dict[str, Tensor], origin: object) -> int | None:
    """Load every key or refuse. A head of another size is resized; its new size is returned."""
    weights = _without_prefix(weights, model.state_dict(), origin)
    resized = _with_their_head(model, weights, origin)
    expected = model.state_dict(keep_vars=True)
    tied = {id(expected[key]): value for key, value in weights.items() if key in expected}  # safetensors keeps one
    weights = {key: tied[id(value)] for key, value in expected.items() if id(value) in tied} | weights
    optional = {key for key in expected if key.endswith("num_batches_tracked")}  # unused in eval mode
    missing = [key for key in expected if key not in weights and key not in optional]
    extra = [key for key in weights if key not in expected]
    if missing or extra:
        faults = [f"lacks {some(missing, 3)}"] * bool(missing) + [f"has {some(extra, 3)} left over"] * bool(extra)
        raise InputError(
            f"'{origin}' does not fit the model: it {' and '.join(faults)}. Name the architecture it was trained with; "
            "or if you changed that, build it in a file.py:factory."
        )
    stem = next((module for module in model.modules() if isinstance(module, nn.Conv2d)), None)
    for key in [key for key in weights if not is_lazy(expected[key]) and weights[key].shape != expected[key].shape]:
        have, want = weights[key].shape, expected[key].shape
        owner = model.get_submodule(key.rpartition(".")[0])
        if stem is not None and owner is stem and want[1:2] == (3,) and have == (want[0], 1, *want[2:]):
            stem.weight, stem.in_channels = nn.Parameter(torch.empty(have)), 1
            continue
        if not isinstance(owner, nn.Linear | nn.Conv2d) or have[1:] != want[1:] or resized not in (None, have[0]):
            raise InputError(
                f"'{origin}' does not fit the model: {key!r} has the shape {tuple(have)}, not {tuple(want)}. "
                "Name the architecture it was trained with."
            )
        resized = have[0]
        set_rows(owner, {key.rpartition(".")[2]: torch.empty(have)})
    model.load_state_dict({**{key: expected[key] for key in optional}, **weights})
    return resized


def set_rows(layer: nn.Module, parameters: Mapping[str, Tensor]) -> None:
    """Give a dense or convolutional layer these, with another number of outputs."""
    for name, values in parameters.items():
        setattr(layer, name, nn.Parameter(values))
        setattr(layer, "out_features" if isinstance(layer, nn.Linear) else "out_channels", len(values))


def _with_their_head(model: nn.Module, weights: Mapping[str, Tensor], origin: object) -> int | None:
    """Where the last module was replaced by dropout and dense layers, do the same. Returns its outputs."""
    expected = model.state_dict()
    extra, missing = ([key for key in a if key not in b] for a, b in ((weights, expected), (expected, weights)))
    missing = [key for key in missing if not key.endswith("num_batches_tracked")]
    place = os.path.commonprefix(extra + missing).rpartition(".")[0]  # noqa: RUF071, RUF100
    inside = {key.removeprefix(f"{place}."): value for key, value in weights.items() if key.startswith(f"{place}.")}
    dense = {key.removesuffix("weight"): value for key, value in inside.items() if value.ndim == 2}
    if not (extra and place and dense and list(expected)[-1] in missing) or not all(
        re.fullmatch(r"(\d{1,2}\.)?(weight|bias)", key) and re.sub("weight|bias", "", key) in dense for key in inside
    ):
        return None
    layers = {
        int(key[:-1] or -1): nn.Linear(value.shape[1], len(value), bias=f"{key}bias" in inside)
        for key, value in dense.items()
    }
    if max(layers) - min(layers) >= len(layers):
        raise InputError(
            f"'{origin}' has a head of {len(layers)} dense layers in {place!r}, and weights do not say what stands "
            "between them. Build the model as in training, in a file.py:factory, and give that with these --weights."
        )
    head = layers.get(-1) or nn.Sequential(*(layers.get(turn, nn.Identity()) for turn in range(max(layers) + 1)))
    model.set_submodule(place, head)
    return layers[max(layers)].out_features


def _without_prefix(weights: dict[str, Tensor], expected: Mapping[str, Tensor], origin: object) -> dict[str, Tensor]:
    """Undo DataParallel and torch.compile, and the attributes of any wrapper, such as Lightning's. Of two copies of the
    model the averaged one is taken. What else the wrapper holds stays, to be refused, unless it is no layer."""
    if weights.keys() <= expected.keys():
        return weights
    own = {_unwrapped(key): key for key in expected}  # the model may be wrapped too
    bare = {_unwrapped(key): value for key, value in weights.items()}
    cuts = ((key[:at], key[at:]) for key in bare for at in (0, *(dot.end() for dot in re.finditer(r"\.", key))))
    votes = Counter(prefix for prefix, rest in cuts if rest in own)
    copies = [prefix for prefix, count in votes.items() if count == max(votes.values())] or [""]
    chosen = [prefix for prefix in copies if AVERAGED.intersection(words(prefix)) and "online" not in prefix] or copies
    if len(chosen) > 1 and votes[chosen[0]] > len(own) / 2:
        raise InputError(f"'{origin}' holds the model several times: {some(chosen)}. Save the one that is meant alone.")
    prefix, others = chosen[0], tuple(each for each in copies if each and each != chosen[0])
    kept = {}
    for key, value in bare.items():
        if key.startswith(prefix) and (rest := key.removeprefix(prefix)) in own:
            kept[own[rest]] = value
        elif not (BESIDE.search(key) or key.startswith(others) or (prefix and "" in copies and key in own)):
            kept[key.removeprefix(prefix) if key.startswith(prefix) else f"({key})"] = value
    return kept


def _unwrapped(key: str) -> str:
    return WRAPPERS.sub("", key).replace("._orig_mod.", ".")
