from itertools import product

import numpy as np
import torch
from torch import Tensor

from glassnet.attribution.masking import masked_scores
from glassnet.classifier import Classifier
from glassnet.classifier.targets import target_logit
from glassnet.errors import InputError


def occlusion(
    clf: Classifier,
    pixels: Tensor,
    targets: Tensor,
    *,
    window: int | None = None,
    stride: int | None = None,
    baseline: str = "mean",
) -> Tensor:
    """The logit lost under a sliding square, averaged over the squares on each pixel (Zeiler and Fergus, 2014)."""
    size = pixels.shape[2:]
    window = window or max(min(size) // 7, 1)
    stride = stride or max(window // 2, 1)
    if not stride <= window <= min(size):
        raise InputError(
            f"The window is {window} and the stride {stride}. The window must fit the model's {size[0]}×{size[1]} "
            "input, and a longer stride than it would miss pixels."
        )
    spans = ([slice(at, at + window) for at in range(0, side - window + stride, stride)] for side in size)
    squares = list(product(*spans))

    def masks(numbers: np.ndarray) -> Tensor:
        kept = torch.ones(len(numbers), *size)
        for mask, number in zip(kept, numbers, strict=True):
            mask[squares[number]] = 0
        return kept

    whole = target_logit(clf.logits(pixels), targets)
    losses = whole[:, None] - masked_scores(clf, pixels, targets, masks, len(squares), baseline)
    total, covered = torch.zeros(len(pixels), *size), torch.zeros(size)
    for (rows, columns), loss in zip(squares, losses.T, strict=True):
        total[:, rows, columns] += loss[:, None, None]
        covered[rows, columns] += 1
    return total / covered
