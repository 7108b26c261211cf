"""timm:NAME"""

from collections.abc import Mapping
from math import floor
from pathlib import Path
from typing import Any

from torch import nn

from glassnet.core.errors import InputError, closest
from glassnet.models.classifier import Preprocess
from glassnet.models.loading.checkpoints import read_weights
from glassnet.models.loading.loaded_model import LoadedModel, downloading
from glassnet.models.loading.weights import load_weights

# timm's own classifiers are of ImageNet, name their labels, or have far more classes. Its other heads are projections.
WIDEST_EMBEDDING = 4096


def from_timm(name: str, weights: Path | None, size: tuple[int, int] | None) -> LoadedModel:
    import timm
    from timm.data import ImageNetInfo, infer_imagenet_subset

    model, options = create(name, pretrained=weights is None, size=size)
    config, classes = model.pretrained_cfg, None
    assert isinstance(config, dict)
    if weights is not None:
        if not model.num_classes:  # published without a head
            model, options = create(name, pretrained=False, size=size, num_classes=1)
        options["num_classes"] = load_weights(model, read_weights(weights), weights) or model.num_classes
    elif labels := config.get("label_names"):
        if isinstance(labels, Mapping):  # by index, which JSON has made text
            labels = [labels.get(str(index), str(index)) for index in range(config["num_classes"])]
        described = config.get("label_descriptions") or {}
        classes = [described.get(label, label) for label in labels]
    elif subset := infer_imagenet_subset(model):
        classes = ImageNetInfo(subset).label_descriptions()
    elif not model.num_classes or (":" not in name and config["num_classes"] <= WIDEST_EMBEDDING):
        raise InputError(
            f"timm:{name} gives an embedding, not a score for each class. Name a fine-tuned model, "
            "or give your own fine-tuned weights with --weights."
        )
    known = timm.is_model(name) and ":" not in name
    architecture = {"kind": "timm", "name": name, "num_classes": model.num_classes, **options} if known else None
    return LoadedModel(model, preprocess_of(model), classes, architecture)


def create(
    name: str, *, pretrained: bool, size: tuple[int, int] | None = None, **options: Any
) -> tuple[nn.Module, dict[str, Any]]:
    """The model, and the options that build it again."""
    import timm

    if ":" not in name:
        try:
            config = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
        except RuntimeError as error:
            hint = closest(name, [*timm.list_pretrained(), *timm.list_models()])
            raise InputError(f"timm has no model named {name!r}.{hint} timm.list_pretrained() lists them.") from error
        if size is not None and config.fixed_input_size:
            options["img_size"] = list(size)
    with downloading(f"timm:{name}", "give a local file with --weights"):
        return timm.create_model(name, pretrained=pretrained, **options), options


def build_timm(architecture: Mapping[str, Any]) -> nn.Module:
    """A saved architecture. Only a built-in name and sizes are read: nothing is fetched or opened."""
    import timm

    name = architecture["name"]
    if ":" in name or not timm.is_model(name):
        raise InputError(f"The installed timm has no model named {name!r}. Upgrade timm.")
    options = {key: architecture[key] for key in ("num_classes", "img_size") if key in architecture}
    return timm.create_model(name, pretrained=False, **options)


def preprocess_of(model: Any) -> Preprocess:
    """timm's own evaluation transform, for whatever has a `pretrained_cfg`."""
    from timm.data import resolve_model_data_config

    config = resolve_model_data_config(model)
    channels, height, width = config["input_size"]
    resized = floor(height / config["crop_pct"]), floor(width / config["crop_pct"])
    red, green, blue = (round(255 * value) for value in (tuple(config["mean"]) * 3)[:3])
    border = config["crop_mode"] == "border"
    centre = not border and config["crop_mode"] != "squash"
    return Preprocess(
        size=(height, width),
        mean=config["mean"],
        std=config["std"],
        channels=channels,
        resize=resized[0] if centre and height == width else resized,
        cover=centre and height != width,
        letterbox=border,
        fill=(red, green, blue) if border else (0, 0, 0),
        interpolation=config["interpolation"],
    )
