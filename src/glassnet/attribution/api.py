"""`gn.explain`"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.cams import Cam
from glassnet.attribution.integrated_gradients import completeness_error
from glassnet.attribution.methods import METHODS, default_method, settings
from glassnet.attribution.result import Explanation
from glassnet.core.errors import InputError
from glassnet.data.images.inputs import Images, input_names
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.targets import PREDICTED, settled
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier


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
    targets, logits = _targets(clf, len(sources), target, versus), torch.empty(len(sources), len(clf.classes))
    maps, make = np.empty((len(sources), *clf.frame.size), dtype=np.float32), METHODS[method].maps
    errors = np.empty(len(sources)) if method == "integrated-gradients" else None
    for rows, pixels in clf.batches(sources, "Explaining"):
        if isinstance(make, Cam):
            found, logits[rows] = make.with_logits(clf, pixels, targets[rows], **options)
            targets[rows] = settled(logits[rows], targets[rows])
        else:
            logits[rows] = clf.logits(pixels)
            targets[rows] = settled(logits[rows], targets[rows])
            found = make(clf, pixels.to(clf.device), targets[rows].to(clf.device), **options).cpu()
        maps[rows] = found
        if errors is not None:
            errors[rows] = completeness_error(clf, pixels, logits[rows], targets[rows], found, options["baseline"])
    if not np.isfinite(maps).all():
        raise InputError(
            "The model's gradient is NaN or infinite for these images. Look for a sqrt, log or division at 0 in it."
        )
    asked = targets.reshape(len(targets), -1)
    return Explanation(
        maps=maps,
        targets=asked[:, 0].numpy(),
        versus=None if versus is None else asked[:, 1].numpy(),
        probabilities=clf.probabilities(logits).gather(1, asked[:, :1])[:, 0].double().numpy(),
        method=method,
        layer=options.get("layer"),
        completeness_error=errors,
        inputs=input_names(sources),
        classes=clf.classes,
        sources=sources,
        frame=clf.frame,
        of_numbers=clf.kind == "regression",
    )


def _targets(clf: Classifier, count: int, target: Any, versus: Any) -> Tensor:
    def resolved(classes: Any) -> Tensor:
        return torch.tensor(clf.class_index.resolve_all(classes, count))

    targets = torch.full((count,), PREDICTED) if target is None else resolved(target)
    if versus is None:
        return targets
    rivals = resolved(versus)
    if (same := targets == rivals).any():
        raise InputError(f"{clf.classes[int(rivals[same][0])]!r} is both the target and its rival. Name two classes.")
    return torch.stack([targets, rivals], dim=1)
