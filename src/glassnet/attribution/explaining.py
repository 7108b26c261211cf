"""`gn.explain`"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.integrated_gradients import completeness_error
from glassnet.attribution.methods import METHODS, default_method, settings
from glassnet.classifier import Classifier
from glassnet.data.inputs import Images, input_names
from glassnet.errors import InputError
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.results import Explanation


def explain(
    clf: Classifier | Stack,
    images: Images,
    *,
    method: str | None = None,
    target: Any = None,
    versus: Any = None,
    layer: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Explanation:
    """A heat map for each image. `target` is a class's name or index, one for each image, or None for the
    predicted class. With `versus` the question is "why the target rather than this class"."""
    clf = as_classifier(clf)
    method, sources = method or default_method(clf), clf.list_images(images)
    options = settings(clf, method, {"layer": layer, **options}, seed)
    logits = torch.cat([clf.logits(pixels) for _, pixels in clf.batches(sources, "Predicting")])
    targets = _targets(clf, logits, target, versus)
    maps = np.empty((len(sources), *clf.frame.size), dtype=np.float32)
    errors = np.empty(len(sources)) if method == "integrated-gradients" else None
    for rows, pixels in clf.batches(sources, "Explaining"):
        maps[rows] = found = METHODS[method].maps(clf, pixels, targets[rows], **options)
        if errors is not None:
            errors[rows] = completeness_error(clf, pixels, targets[rows], found, options["baseline"])
    if not np.isfinite(maps).all():
        raise InputError(
            "The model's gradient is NaN or infinite for these images. Look for a sqrt, log or division at 0 in it."
        )
    asked = targets.reshape(len(targets), -1)
    return Explanation(
        maps=maps,
        targets=asked[:, 0].numpy(),
        versus=None if versus is None else asked[:, 1].numpy(),
        probabilities=logits.softmax(1).gather(1, asked[:, :1])[:, 0].double().numpy(),
        method=method,
        layer=options.get("layer"),
        completeness_error=errors,
        inputs=input_names(sources),
        classes=clf.classes,
        sources=sources,
        frame=clf.frame,
    )


def _targets(clf: Classifier, logits: Tensor, target: Any, versus: Any) -> Tensor:
    def resolved(classes: Any) -> Tensor:
        return torch.from_numpy(clf.class_index.resolve_all(classes, len(logits)))

    if versus is None:
        return logits.argmax(1) if target is None else resolved(target)
    rivals = resolved(versus)
    targets = logits.scatter(1, rivals[:, None], -torch.inf).argmax(1) if target is None else resolved(target)
    if (same := targets == rivals).any():
        raise InputError(f"{clf.classes[int(rivals[same][0])]!r} is both the target and its rival. Name two classes.")
    return torch.stack([targets, rivals], dim=1)
