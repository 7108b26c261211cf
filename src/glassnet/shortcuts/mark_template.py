"""A mark's look, and how to tell whether and where an image has it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.shortcuts.descriptors import OPPONENTS

SIDE = 112  # marks are looked for at this size or less
FAINT, BOLD = 0.04, 0.2  # the step in brightness at which an edge counts half
ALIKE = 0.05  # two colours this close are the same


def shrunk(pixels: Tensor) -> Tensor:
    zoom = SIDE / max(pixels.shape[2:])
    if zoom >= 1:
        return pixels
    return F.interpolate(
        pixels, [max(2, round(side * zoom)) for side in pixels.shape[2:]], mode="bilinear", antialias=True
    )


def matted(images: Tensor) -> Tensor:
    """With a one-pixel border of each image's median colour, so that a mark at the edge has a whole outline."""
    usual = images.flatten(2).median(2).values[..., None, None]
    return F.pad(images - usual, (1, 1, 1, 1)) + usual


def edges(images: Tensor, knee: float) -> Tensor:
    """Each pixel's steps down and across, in grey and in colour, squashed to a length below 1."""
    if images.shape[1] == 3:
        colour = torch.einsum("oc,nchw->nohw", images.new_tensor(OPPONENTS), images)
        images = torch.cat([images.mean(1, keepdim=True), colour], dim=1)
    steps = torch.cat([F.pad(images.diff(dim=2), (0, 0, 0, 1)), F.pad(images.diff(dim=3), (0, 1))], dim=1)
    return steps / (length(steps)[:, None] + knee)


def length(field: Tensor) -> Tensor:
    return field.square().sum(-3).sqrt()


def cosines(fields: Tensor, patches: Tensor) -> Tensor:
    """How well each of P patches matches at each place of N fields: N x P x H x W."""
    side = patches.shape[-1]
    energy = F.avg_pool2d(fields.square().sum(1, keepdim=True), side, 1, side // 2) * side**2
    units = patches / patches.flatten(1).norm(dim=1).clamp_min(1e-6).view(-1, 1, 1, 1)
    return F.conv2d(fields, units, padding=side // 2) / (energy + 0.1).sqrt()


def best_matches(fields: Tensor, patches: Tensor) -> tuple[Tensor, Tensor]:
    """The highest cosine (N x P), and its place (N x P x 2)."""
    best, place = cosines(fields, patches).flatten(2).max(2)
    return best, torch.stack([place // fields.shape[3], place % fields.shape[3]], dim=2)


@dataclass(frozen=True, eq=False)
class FixedMark:
    """One that is in the same place in every image. Images and maps are `shrunk`."""

    area: np.ndarray  # the pixels that it covers
    outline: Tensor  # the edges that the class shares; zero elsewhere
    steady: Tensor  # where the class shares its very colour
    colours: Tensor
    least: float = 0.0  # the score from which an image has it

    def match(self, images: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Each image's score, near 1 if it has the mark, and the mark's offset from `area`."""
        agreeing = (edges(images, FAINT) * self.outline).sum((1, 2, 3))
        same = (((images - self.colours).abs().amax(1) < 2 * ALIKE) & self.steady).sum((1, 2))
        scores = (agreeing + same / 2) / (self.outline.square().sum() + self.steady.sum() / 2)
        return scores.numpy(), np.zeros((len(images), 2), dtype=int)


@dataclass(frozen=True, eq=False)
class MovingMark:
    """One whose place varies. `area` has it at the image's centre."""

    area: np.ndarray
    patch: Tensor
    least: float = 0.0

    def match(self, images: Tensor) -> tuple[np.ndarray, np.ndarray]:
        scores, places = best_matches(edges(matted(images), BOLD), self.patch[None])
        return scores[:, 0].numpy(), (places[:, 0].numpy() - 1) - np.array(self.area.shape) // 2


Template = FixedMark | MovingMark
