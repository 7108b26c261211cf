"""A flat object as a passing camera sees it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

ANGLE, DISTANCE = 30.0, 2.5  # the most that a sticker is fitted and scored for
PITCH, ROLL = 10.0, 6.0  # degrees
DEPTH = 6.0  # the camera's distance, in half widths of the picture
BLUR = 0.012  # of the side, for each further distance


def viewed(
    pixels: Tensor, draws: np.random.Generator, *, angle: float | None = None, distance: float | None = None
) -> Tensor:
    """Each image from a random angle and distance, or from these, in other light and with a sensor's noise.

    A far object is cropped and enlarged before it is classified, so distance shows as lost detail.
    """
    count, (height, width) = len(pixels), pixels.shape[2:]
    yaw, pitch, roll, zoom, x, y, far, gain = torch.from_numpy(draws.uniform(-1, 1, (8, count, 1, 1))).float()
    yaw = (yaw * ANGLE if angle is None else yaw.sign() * angle).deg2rad()
    pitch, roll, zoom = (pitch * PITCH).deg2rad(), (roll * ROLL).deg2rad(), 1.02 + 0.1 * zoom
    across, down = F.affine_grid(torch.eye(2, 3)[None], [1, 1, height, width], align_corners=False).unbind(3)
    across, down = zoom * (across + 0.06 * x), zoom * (down + 0.06 * y)
    across, down = across * roll.cos() - down * roll.sin(), across * roll.sin() + down * roll.cos()
    nearness = 1 - (across * yaw.tan() + down * pitch.tan()) / DEPTH  # where each ray meets the turned plane
    grid = torch.stack([across / (yaw.cos() * nearness), down / (pitch.cos() * nearness)], dim=3)
    turned = F.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
    beyond = (far + 1) / 2 * (DISTANCE - 1) if distance is None else torch.full_like(far, distance - 1)
    sigma = BLUR * min(height, width) * beyond + 0.1
    blurred = _smoothing(height, sigma) @ turned @ _smoothing(width, sigma).mT
    noise = 0.01 * torch.from_numpy(draws.standard_normal(pixels.shape, dtype="f"))
    return (blurred * (0.3 * gain[..., None]).exp() + noise).clamp(0, 1)


def _smoothing(side: int, sigma: Tensor) -> Tensor:
    """N x 1 x side x side: a Gaussian blur along one axis, as a matrix."""
    places = torch.arange(side)
    weights = (-((places[:, None] - places) ** 2) / (2 * sigma**2)).softmax(dim=2)
    return weights.masked_fill(weights < 1e-6, 0)[:, None]  # subnormal numbers are slow
