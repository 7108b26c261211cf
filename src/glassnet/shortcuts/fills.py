"""Ways to close the hole that a removed object or mark leaves. Images are C x H x W in 0..1."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F


def smooth_fill(image: Tensor, hole: np.ndarray) -> Tensor:
    """Spread the surrounding colours inward, from coarse to fine."""
    known = torch.from_numpy(~hole).float()[None, None]
    return _spread(image[None] * known, known)[0]


def _spread(weighted: Tensor, known: Tensor) -> Tensor:
    if max(known.shape[2:]) == 1:
        return weighted / known.clamp_min(1e-9)
    half = (known.shape[2] + 1) // 2, (known.shape[3] + 1) // 2
    coarse_known = F.adaptive_avg_pool2d(known, half)
    trust = (4 * coarse_known).clamp(max=1)
    coarse = _spread(F.adaptive_avg_pool2d(weighted, half) * trust / coarse_known.clamp_min(1e-9), trust)
    return weighted + (1 - known) * F.interpolate(coarse, known.shape[2:], mode="bilinear")


def mirror_fill(image: Tensor, hole: np.ndarray) -> Tensor:
    """Reflect the surroundings across the hole's edge, which keeps their texture."""
    if hole.all() or not hole.any():
        return smooth_fill(image, hole)
    nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
    limits = np.array(hole.shape)[:, None, None] - 1
    mirrored = np.abs(2 * nearest - np.indices(hole.shape))
    y, x = np.where(mirrored > limits, 2 * limits - mirrored, mirrored)  # bounced off the image's border
    return smooth_fill(image, hole)[:, y, x]


def patch_fill(image: Tensor, hole: np.ndarray) -> Tensor:
    """Copy in other parts of the picture, from half or a quarter of its size away."""
    filled, missing = smooth_fill(image, hole), hole.copy()
    for quarters in ((0, 2), (2, 0), (2, 2), (0, 1), (0, 3), (1, 0), (3, 0), (1, 1), (3, 3), (1, 3), (3, 1)):
        offset = [steps * side // 4 for steps, side in zip(quarters, hole.shape, strict=True)]
        taken = missing & np.roll(~hole, offset, (0, 1))
        filled = torch.where(torch.from_numpy(taken), image.roll(offset, (1, 2)), filled)
        missing &= ~taken
    return filled
