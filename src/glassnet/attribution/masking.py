"""What the methods that hide parts of an image share."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.classifier import Classifier
from glassnet.classifier.targets import target_logit
from glassnet.data.decoded import chunks
from glassnet.errors import choose
from glassnet.progress import track

BASELINES: dict[str, Callable[[Classifier, Tensor], Tensor]] = {  # what stands for "nothing here"
    "mean": lambda clf, pixels: clf.preprocess.zero(pixels),
    "black": lambda _, pixels: torch.zeros_like(pixels),
    "white": lambda _, pixels: torch.ones_like(pixels),
    "blur": lambda _, pixels: F.interpolate(F.adaptive_avg_pool2d(pixels, 3), pixels.shape[2:], mode="bilinear"),
}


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
        kept = masks(numbers)[:, None].float().to(pixels.device, non_blocking=True)
        for row, (image, nothing, target) in enumerate(zip(pixels, blanks, targets, strict=True)):
            logits = clf.logits(nothing.lerp(image, kept))
            scores[row, numbers[0] : numbers[-1] + 1] = score(logits, target.expand(len(kept), *target.shape))
    return scores
