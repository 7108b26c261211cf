"""A `gn.Sequential`, in memory or from its file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassnet.core.errors import InputError
from glassnet.models.classifier import Preprocess
from glassnet.models.layers import LAYERS, Input, Stack, rebuild

KIND = "sequential"


def architecture_of(stack: Stack) -> dict[str, Any] | None:
    """None if a layer is of the user's own class, which a file cannot hold."""
    return {"kind": KIND, **stack.get_config()} if all(type(x) in LAYERS.values() for x in stack.layers) else None


def build_stack(architecture: Mapping[str, Any], kind: type[Stack] = Stack) -> Any:
    stack = kind([Input(architecture["input"]), *map(rebuild, architecture["layers"])], str(architecture["name"]))
    stack.pixel_scale = None if architecture["pixel_scale"] is None else float(architecture["pixel_scale"])
    return stack


def stored_path(path: Path) -> Path:
    """Where `model.save(path)` writes. Keras programs ask for .h5 or .keras, which get our ending added."""
    return path if path.suffix.lower() == ".safetensors" else Path(f"{path}.safetensors")


def preprocess_for(
    stack: Stack, architecture: Mapping[str, Any] | None, given: Preprocess | None, settings: Mapping[str, Any]
) -> Preprocess:
    """The layers say the size, the channels and the layout. The value of white is learned or told, never guessed."""
    shape = stack.input_shape[1:]
    if stack.image_shape is None:
        raise InputError(
            f"This Sequential takes {'sequences' if stack.reads_sequences else 'arrays'} of the shape {shape}, and an "
            "image classifier is needed here. In Python, gn.load_model opens its file, and its own predict and "
            "evaluate take arrays. For images, start it with gn.Input((height, width, channels))."
        )
    loss = ((architecture or {}).get("compile") or {}).get("loss", {}).get("type", "")
    if len(stack.output_shape) != 2 or (
        loss.startswith("mean_") and stack.last_activation not in ("softmax", "sigmoid")
    ):
        raise InputError(
            f"This Sequential gives numbers of the shape {stack.output_shape[1:]}, not a score for each class. "
            "End it in Flatten and a Dense layer with a softmax."
        )
    height, width, channels = stack.image_shape
    if given is not None:
        return replace(given, layout="nhwc", channels=given.channels or channels)
    if stack.pixel_scale is None and "scale" not in settings and not {"mean", "std"} <= settings.keys():
        raise InputError(
            "This Sequential was not fitted on images in 0..1 or 0..255, so it does not know the value of white, and "
            "a guess would give wrong answers. Say it with gn.load(model, scale=255) or --scale 255; for "
            "standardised images, give mean and std."
        )
    return Preprocess(size=(height, width), channels=channels, scale=stack.pixel_scale or 1.0, layout="nhwc")
