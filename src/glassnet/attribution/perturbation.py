"""What the methods that hide parts of an image share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.errors import choose
from glassnet.core.progress import track
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import moved
from glassnet.models.classifier.targets import target_logit

BASELINES: dict[str, Callable[[Classifier, Tensor], Tensor]] = {  # what stands for "nothing here"
    "mean": lambda clf, pixels: clf.preprocess.zero(pixels),
    "black": lambda _, pixels: torch.zeros_like(pixels),
    "white": lambda _, pixels: torch.ones_like(pixels),
    "blur": lambda _, pixels: F.interpolate(_thirds(_thirds(pixels, 2), 3), pixels.shape[2:], mode="bilinear"),
}


def _thirds(pixels: Tensor, axis: int) -> Tensor:
    """The mean of each third, as adaptive pooling gives it. Apple GPUs refuse that unless 3 divides the side."""
    side = pixels.shape[axis]
    spans = ((i * side // 3, -(-(i + 1) * side // 3)) for i in range(3))
    return torch.stack([pixels.narrow(axis, start, stop - start).mean(axis) for start, stop in spans], axis)


def blank(clf: Classifier, pixels: Tensor, baseline: str) -> Tensor:
    return choose(BASELINES, baseline, "baseline")(clf, pixels)


def masked_scores(
    clf: Classifier,
    pixels: Tensor,
    targets: Tensor,
    masks: Callable[[np.ndarray], Tensor],
    count: int,
    baseline: str,
    score: Callable[[Tensor, Tensor], Tensor] = target_logit,
) -> Tensor:
    """N x count: each image's score under each mask. `masks(numbers)` makes a few, M x H x W, with 1 for kept."""
    blanks, scores = blank(clf, pixels, baseline), pixels.new_empty(len(pixels), count)
    for numbers in track(chunks(np.arange(count), clf.batch_size), "Masking"):
        kept = moved(masks(numbers)[:, None].float(), pixels.device)
        for row, (image, nothing, target) in enumerate(zip(pixels, blanks, targets, strict=True)):
            logits = clf.logits(nothing.lerp(image, kept))
            scores[row, numbers[0] : numbers[-1] + 1] = score(logits, target.expand(len(kept), *target.shape))
    return scores
