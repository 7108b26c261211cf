"""`gn.feature_maps`"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError, Unsupported, some
from glassnet.data.images.inputs import input_names
from glassnet.keras.filter_outputs import FeatureMaps
from glassnet.keras.sequential.arrays import numbers
from glassnet.keras.sequential.rows import Rows
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.stages import IDLE, stages
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier

MOST_LAYERS = 12  # of a deeper model, a few stand for the rest


def feature_maps(model: Classifier | Stack, image: Any, *, layers: str | Sequence[str] | None = None) -> FeatureMaps:
    """What each layer that has a height and a width makes of one image.

    A Sequential takes an array as its `predict` does. Files, PIL images and, once it knows the value of
    white, bytes are scaled for it.
    """
    names = [layers] if isinstance(layers, str) else list(layers or ())
    if isinstance(model, Stack) and isinstance(image, np.ndarray | torch.Tensor | list):
        array = numbers(image, "The image")
        if array.dtype != np.uint8 or model.pixel_scale is None:
            return _of_stack(model, array, names)
    return _of_classifier(as_classifier(model), image, names)


def _of_stack(model: Stack, image: np.ndarray, names: list[str]) -> FeatureMaps:
    model = copy.deepcopy(model).cpu().eval()
    if image.ndim not in (2, 3) and image.shape[:1] != (1,):
        raise InputError(f"The image has the shape {image.shape}. Give one image, as H×W or H×W×C.")
    inputs = Rows.of(model, image if image.ndim == 4 else image[None]).inputs
    with torch.no_grad():
        outputs = dict(zip(model.layers, model.outputs(inputs), strict=True))
    layers = [model.get_layer(name) for name in names] or [x for x in outputs if type(x).__name__ not in IDLE]
    maps = {str(x.name): outputs[x][0].permute(2, 0, 1).numpy() for x in layers if outputs[x].ndim == 4}
    _require_maps(list(maps), names)
    return FeatureMaps(np.atleast_3d(inputs[0].numpy()), maps, "image 0")


def _of_classifier(clf: Classifier, image: Any, names: list[str]) -> FeatureMaps:
    sources = clf.list_images(image)
    if len(sources) != 1:
        raise InputError(f"{len(sources)} images came, and feature maps are of one. Pass them one at a time.")
    layers = [clf.layer(name) for name in names] or [x for x in clf.layers.values() if x.kind not in IDLE]
    spatial = [x for x in layers if x.layout != "flat"]
    if not names:
        spatial = [x for x in spatial if "." not in x.name and min(x.grid) > 1]
        spatial = spatial if 1 < len(spatial) <= MOST_LAYERS else [x for x in stages(clf.layers) if x.layout != "flat"]
    _require_maps(found := [x.name for x in spatial], names)
    pixels = clf.pixels(sources)
    maps = {name: output[0].numpy() for name, output in clf.outputs(pixels, found).items()}
    return FeatureMaps(pixels[0].permute(1, 2, 0).numpy(), maps, input_names(sources)[0])


def _require_maps(found: list[str], asked: list[str]) -> None:
    if flat := [name for name in asked if name not in found]:
        raise Unsupported(f"{some(flat)} has no height and width. Name a convolution or a pooling layer.")
    if not found:
        raise Unsupported("The model has no layer with a height and a width. Add a convolution.")
