"""`gn.explain`, and the table of methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.grad_cam import grad_cam
from glassnet.attribution.saliency import saliency
from glassnet.classifier import Classifier
from glassnet.data.inputs import Images, input_names
from glassnet.errors import InputError, choose
from glassnet.results import Explanation


@dataclass(frozen=True)
class Method:
    maps: Callable[..., Tensor]  # (clf, pixels, targets) -> N x H x W
    takes_layer: bool = False


METHODS = {"grad-cam": Method(grad_cam, takes_layer=True), "saliency": Method(saliency)}


def explain(
    clf: Classifier, images: Images, *, method: str = "grad-cam", target: Any = None, layer: str | None = None
) -> Explanation:
    """A heat map for each image. `target` is a class's name or index, one for each image, or None for the
    predicted class."""
    chosen, sources = choose(METHODS, method, "method"), clf.list_images(images)
    asked = None if target is None else torch.from_numpy(clf.class_index.resolve_all(target, len(sources)))
    options = {}
    if chosen.takes_layer:
        options["layer"] = layer = _spatial(clf, layer) if layer else clf.map_layer
    elif layer:
        raise InputError(f"{method} works on the pixels and takes no layer. Leave out --layer, or use grad-cam.")
    maps = np.empty((len(sources), *clf.frame.size), dtype=np.float32)
    targets, probabilities = np.empty(len(sources), dtype=np.int64), np.empty(len(sources))
    for rows, pixels in clf.batches(sources, "Explaining"):
        logits = clf.logits(pixels)
        wanted = logits.argmax(1) if asked is None else asked[rows]
        maps[rows] = chosen.maps(clf, pixels, wanted, **options)
        targets[rows], probabilities[rows] = wanted, logits.softmax(1).gather(1, wanted[:, None])[:, 0]
    if not np.isfinite(maps).all():
        raise InputError(
            "The model's gradient is NaN or infinite for these images. Look for a sqrt, log or division at 0 in it."
        )
    return Explanation(
        maps, targets, probabilities, method, layer, input_names(sources), clf.classes, sources, clf.frame
    )


def _spatial(clf: Classifier, layer: str) -> str:
    if clf.layer(layer).grid == (1, 1) or not clf.reaches_output(layer):
        raise InputError(
            f"The layer {layer!r} has no height and width that reach the output, so its map would be flat. "
            f"Try {clf.map_layer!r}."
        )
    return layer
