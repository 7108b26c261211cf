"""What every attack shares: the budget, the goal, and the images that have not yet fallen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor


@dataclass(eq=False)
class Search:
    """An attack proposes images through `ask`, and only what `ask` has seen to fool the model counts."""

    model: Callable[[Tensor], Tensor]
    pixels: Tensor
    labels: Tensor
    targets: Tensor | None  # the classes to reach; None for any wrong one
    epsilon: float
    norm: str  # "linf" or "l2"
    draws: Sequence[np.random.Generator]  # one for each image
    rough: Callable[[Tensor], Tensor] | None = None  # a faster, less exact model; `model` confirms what it finds
    editable: Tensor | None = None  # N x 1 x H x W, where some pixels are padding and no part of the photo
    found: Tensor = field(init=False)
    fallen: Tensor = field(init=False)

    def __post_init__(self) -> None:
        self.found, self.fallen = self.pixels.clone(), torch.zeros_like(self.labels, dtype=torch.bool)

    @property
    def standing(self) -> Tensor:
        return (~self.fallen).nonzero()[:, 0]

    def ask(
        self, proposed: Tensor, rows: Tensor, *, gradients: bool = False, roughly: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The images as a file would hold them, and their logits."""
        shown = self._on_grid(self._inside(proposed, rows), rows).requires_grad_(gradients)
        rough = self.rough if roughly else None
        logits = (rough or self.model)(shown)
        if not (won := self.margin(logits.detach(), rows) < 0).any():
            return shown, logits
        won &= self._within(shown.detach(), rows)
        if rough and won.any():
            won[won.clone()] = self.margin(self.model(shown.detach()[won]), rows[won]) < 0
        self.found[rows[won]], self.fallen[rows[won]] = shown.detach()[won], True
        return shown, logits

    def descend(
        self, proposed: Tensor, rows: Tensor, loss: Callable[[Tensor, Tensor], Tensor], *, roughly: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Each image's loss, and the steepest way down from it, of length 1 in the budget's norm."""
        shown, logits = self.ask(proposed, rows, gradients=True, roughly=roughly)
        losses = loss(logits, rows)
        if self.fallen[rows].all():
            return losses.detach(), torch.zeros_like(proposed)
        gradient = torch.autograd.grad(losses.sum(), shown)[0].nan_to_num(0, 0, 0)
        gradient = gradient if self.editable is None else gradient * self.editable[rows]
        if self.norm == "linf":
            return losses.detach(), -gradient.sign()
        blocked = ((shown == 0) & (gradient > 0)) | ((shown == 1) & (gradient < 0))  # it would only be clipped
        return losses.detach(), -unit(gradient.masked_fill(blocked, 0))

    def margin(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Below 0 once the goal is met. Its gradient's direction does not depend on the scale of the logits."""
        own = (self.labels if self.targets is None else self.targets)[rows, None]
        lead = logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).amax(1)
        return lead if self.targets is None else -lead

    def project(self, proposed: Tensor, rows: Tensor) -> Tensor:
        proposed = self._inside(proposed, rows)
        if self.norm == "linf":
            return self._bounded(proposed, rows)
        clean = self.pixels[rows]
        change = proposed.clamp(0, 1) - clean
        return clean + change * (self.epsilon / length(change).clamp_min(1e-12)).clamp(max=1)

    def random_start(self, rows: Tensor) -> Tensor:
        shape = self.pixels.shape[1:]
        noise = torch.from_numpy(np.stack([self.draws[row].random(shape, dtype="f") for row in rows.tolist()]))
        noise = 2 * noise.to(self.pixels.device) - 1
        return self.project(
            self.pixels[rows] + self.epsilon * (noise if self.norm == "linf" else unit(noise) / 2), rows
        )

    def _inside(self, proposed: Tensor, rows: Tensor) -> Tensor:
        return proposed if self.editable is None else proposed.where(self.editable[rows], self.pixels[rows])

    @cached_property
    def _bounds(self) -> tuple[Tensor, Tensor]:
        """The lowest and highest 8-bit values within the budget. The slack absorbs float32's rounding."""
        levels, reach = self.pixels * 255, self.epsilon * 255 + 1e-4
        return (levels - reach).ceil().clamp(0, 255) / 255, (levels + reach).floor().clamp(0, 255) / 255

    def _bounded(self, proposed: Tensor, rows: Tensor) -> Tensor:
        return proposed.clamp(*(bound.index_select(0, rows) for bound in self._bounds))

    def _within(self, shown: Tensor, rows: Tensor) -> Tensor:
        change = (shown - self.pixels[rows]).flatten(1)
        return change.norm(torch.inf if self.norm == "linf" else 2, dim=1) <= self.epsilon + 1e-6

    def _on_grid(self, proposed: Tensor, rows: Tensor) -> Tensor:
        if self.norm == "linf":
            return self._bounded(rounded(proposed), rows)
        # Rounding erases small changes and lengthens others, so the change is scaled until it just fits.
        clean, change = self.pixels[rows], proposed - self.pixels[rows]
        scale = torch.zeros_like(length(change))
        for step in (4, 2, 1, *(0.5**halvings for halvings in range(1, 9))):
            scale += step * self._within(rounded(clean + (scale + step) * change), rows).view(-1, 1, 1, 1)
        return rounded(clean + scale * change)


def rounded(pixels: Tensor) -> Tensor:
    return (pixels.clamp(0, 1) * 255).round() / 255


def length(changes: Tensor) -> Tensor:
    return torch.linalg.vector_norm(changes, dim=(1, 2, 3), keepdim=True)


def unit(changes: Tensor) -> Tensor:
    changes = changes / changes.abs().amax(dim=(1, 2, 3), keepdim=True).clamp_min(1e-38)  # or tiny squares vanish
    return changes / length(changes).clamp_min(1)
