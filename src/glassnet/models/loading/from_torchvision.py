"""torchvision:NAME, or torchvision:NAME.WEIGHTS for other weights than the default"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from glassnet.core.errors import InputError, choose, closest
from glassnet.models.classifier import Preprocess
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.loaded_model import LoadedModel, downloading
from glassnet.models.loading.weights import load_weights

# Their pretrained weights expect an input rescaling that the bare constructors leave off.
INCEPTIONS = ("googlenet", "inception_v3")


def from_torchvision(spec: str, weights: Path | None, size: tuple[int, int] | None) -> LoadedModel:
    from torchvision import models

    name, _, tag = spec.lower().partition(".")
    _require_known(name)
    published = choose(models.get_model_weights(name).__members__, tag.upper() or "DEFAULT", "set of weights")
    architecture: dict[str, Any] = {"kind": "torchvision", "name": name, "num_classes": 1000}
    if weights is None:
        with downloading(f"torchvision:{spec}", "give a local file with --weights"):
            model = models.get_model(name, weights=published)
        keys = model.state_dict().keys()
    else:
        state = read_weights(weights)
        keys = state.keys()
    if name in INCEPTIONS:
        architecture["aux_logits"] = any("aux" in key.lower() for key in keys)
    preset = published.transforms()
    if name.startswith("vit_"):
        architecture["image_size"] = size[0] if size and weights else preset.crop_size[0]
    if weights is not None:
        model = build_torchvision(architecture)
        architecture["num_classes"] = load_weights(model, state, weights) or 1000
    preprocess = Preprocess(
        size=preset.crop_size[0],
        resize=preset.resize_size[0],
        mean=preset.mean,
        std=preset.std,
        interpolation=preset.interpolation.value,
    )
    return LoadedModel(model, preprocess, None if weights else published.meta["categories"], architecture)


def build_torchvision(architecture: Mapping[str, Any]) -> nn.Module:
    from torchvision import models

    name = architecture["name"]
    _require_known(name)
    options = {key: architecture[key] for key in ("num_classes", "aux_logits", "image_size") if key in architecture}
    if name in INCEPTIONS:
        options |= {"transform_input": True, "init_weights": False}
    return models.get_model(name, weights=None, **options)


def _require_known(name: str) -> None:
    from torchvision import models

    if name not in (known := models.list_models(module=models)):
        raise InputError(
            f"torchvision has no classifier named {name!r}.{closest(name, known)} "
            "torchvision.models.list_models() lists them."
        )
