"""Augmentation that keeps most labels. It never mirrors: a mirrored sign or letter may be another class."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.models.classifier.devices import moved

TURN = 0.15  # radians
ZOOM = 0.12
SHIFT = 0.1  # of a side
EXPOSURE = 0.4  # log gain


def move(pixels: Tensor) -> Tensor:
    """Turn, zoom and shift each image of a batch a little."""
    turn, zoom, x, y = moved(torch.rand(4, len(pixels)) * 2 - 1, pixels.device)
    cos, sin = (1 + ZOOM * zoom) * (TURN * turn).cos(), (1 + ZOOM * zoom) * (TURN * turn).sin()
    aspect = pixels.shape[2] / pixels.shape[3]  # the grid runs from -1 to 1 along both sides
    affine = torch.stack([cos, -sin * aspect, 2 * SHIFT * x, sin / aspect, cos, 2 * SHIFT * y], dim=1)
    grid = F.affine_grid(affine.view(-1, 2, 3), list(pixels.shape), align_corners=False)
    # Bilinear sampling would blur every training image and no test image; Apple GPUs have nothing finer.
    mode = "bilinear" if pixels.device.type == "mps" else "bicubic"
    return F.grid_sample(pixels, grid, mode=mode, padding_mode="reflection", align_corners=False).clamp(0, 1)


def relight(pixels: Tensor) -> Tensor:
    light = moved(torch.rand(len(pixels), 1, 1, 1) * 2 - 1, pixels.device)
    return (pixels * (EXPOSURE * light).exp()).clamp(0, 1)


AUGMENTATIONS = {"moving": move, "relighting": relight}


def jitter(pixels: Tensor, kinds: Iterable[str] = AUGMENTATIONS) -> Tensor:
    for kind in kinds:
        pixels = AUGMENTATIONS[kind](pixels)
    return pixels
