"""Ways to close the holes that removed objects or marks leave. Images are N x C x H x W in 0..1, holes N x H x W."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F


def smooth_fill(images: Tensor, holes: np.ndarray) -> Tensor:
    """Spread the surrounding colours inward, from coarse to fine."""
    known = torch.from_numpy(~holes).float()[:, None]
    return _spread(images * known, known)


def _spread(weighted: Tensor, known: Tensor) -> Tensor:
    if max(known.shape[2:]) == 1:
        return weighted / known.clamp_min(1e-9)
    half = (known.shape[2] + 1) // 2, (known.shape[3] + 1) // 2
    coarse_known = F.adaptive_avg_pool2d(known, half)
    trust = (4 * coarse_known).clamp(max=1)
    coarse = _spread(F.adaptive_avg_pool2d(weighted, half) * trust / coarse_known.clamp_min(1e-9), trust)
    return weighted + (1 - known) * F.interpolate(coarse, known.shape[2:], mode="bilinear")


def mirror_fill(images: Tensor, holes: np.ndarray) -> Tensor:
    """Reflect the surroundings across the hole's edge, which keeps their texture."""
    places, limits = np.indices(holes.shape[1:]), np.array(holes.shape[1:])[:, None, None] - 1
    nearest = [
        places if hole.all() else ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
        for hole in holes
    ]
    mirrored = np.abs(2 * np.stack(nearest) - places)
    y, x = np.minimum(mirrored, 2 * limits - mirrored).swapaxes(0, 1)  # bounced off the image's border
    return _copied(smooth_fill(images, holes), y * holes.shape[2] + x)


def patch_fill(images: Tensor, holes: np.ndarray) -> Tensor:
    """Copy in other parts of the picture, from half or a quarter of its size away."""
    places = np.arange(holes[0].size).reshape(holes.shape[1:])
    sources, missing = np.tile(places, (len(holes), 1, 1)), holes.copy()
    for quarters in ((0, 2), (2, 0), (2, 2), (0, 1), (0, 3), (1, 0), (3, 0), (1, 1), (3, 3), (1, 3), (3, 1)):
        offset = [steps * side // 4 for steps, side in zip(quarters, holes.shape[1:], strict=True)]
        taken = missing & np.roll(~holes, offset, (1, 2))
        np.copyto(sources, np.roll(places, offset, (0, 1)), where=taken)
        missing &= ~taken
    return _copied(smooth_fill(images, holes), sources)


def _copied(images: Tensor, sources: np.ndarray) -> Tensor:
    """Each pixel from the place that `sources` names, counted row by row."""
    picks = torch.from_numpy(sources).flatten(1)[:, None].expand(-1, images.shape[1], -1)
    return images.flatten(2).gather(2, picks).view(images.shape)
