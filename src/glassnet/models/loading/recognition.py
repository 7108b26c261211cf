"""The timm or torchvision architecture that a state dict is of."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note, track
from glassnet.models.classifier.outputs import unless_refused
from glassnet.models.classifier.probe import alike, probe_pixels
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.from_torchvision import build_torchvision
from glassnet.models.loading.weights import load_weights

Builder = Callable[[], nn.Module]
LIKE = 0.6  # of the words in a family's keys, that the weights must have too


def recognised(path: Path, advice: str) -> str:
    """Its MODEL name. Several that fit count as one only if they give the same answers."""
    weights = read_weights(path)
    shapes = {key: torch.empty(value.shape, device="meta") for key, value in weights.items()}
    fitting = {name: build for name, build in _relatives(weights) if _holding(build, shapes, "meta")}
    if not fitting:
        raise InputError(
            f"'{path}' holds weights but no architecture, and none of timm's or torchvision's fits. {advice}"
        )
    answers: list[Tensor] = []
    for build in fitting.values() if len(fitting) > 1 else ():
        with unless_refused(), torch.no_grad():
            model = _holding(build, weights, "cpu")
            assert model is not None
            stem = next((m.in_channels for m in model.modules() if isinstance(m, nn.Conv2d)), 3)
            size = getattr(model, "pretrained_cfg", {}).get("input_size", (3, 224, 224))[1:]
            answers.append(model.eval()(probe_pixels(stem, tuple(size))))
    if len(fitting) > 1 and not (len(answers) == len(fitting) and all(alike(each, answers[0]) for each in answers)):
        raise InputError(
            f"'{path}' fits several architectures, which answer differently: {some(fitting, 12)}. Give the one that it "
            "was trained with as MODEL, and this file as --weights."
        )
    note(f"These weights fit {' and '.join(fitting)}.")
    return next(iter(fitting))


def _relatives(weights: dict[str, Tensor]) -> Iterator[tuple[str, Builder]]:
    """Building all 1,300 would take minutes, so one of each family is asked first whether its keys look alike."""
    import timm
    from torchvision import models

    families: dict[str, dict[str, Builder]] = {}
    for name in models.list_models(module=models):
        family = families.setdefault(models.get_model_builder(name).__module__, {})
        family[f"torchvision:{name}"] = partial(build_torchvision, {"name": name})
    for module in timm.list_modules():
        families[module] = {
            f"timm:{name}": partial(timm.create_model, name) for name in timm.list_models(module=module)
        }
    have = _words(weights)
    for family in track(list(filter(None, families.values())), "Looking for the architecture"):
        first = _built(next(iter(family.values())), "meta")
        wanted = _words(first.state_dict()) if first is not None else set()
        if wanted and len(wanted & have) >= LIKE * len(wanted):
            yield from family.items()


def _words(state: dict[str, Tensor]) -> set[str]:
    return {word.rstrip("0123456789") for key in state for word in key.split(".")[:-1][:2]} - {""}


def _built(build: Builder, device: str) -> nn.Module | None:
    """A few networks read numbers from their tensors as they are built, which the meta device lacks."""
    with suppress(RuntimeError, NotImplementedError), torch.device(device), warnings.catch_warnings(action="ignore"):
        return build()
    return None


def _holding(build: Builder, weights: dict[str, Tensor], device: str) -> nn.Module | None:
    if (model := _built(build, device)) is not None:
        with suppress(InputError), torch.device(device):
            load_weights(model, weights, "")
            return model
    return None
