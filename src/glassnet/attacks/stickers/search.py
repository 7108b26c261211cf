"""The search for a sticker's places, and then for its pattern."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.attacks.stickers.scenes import Scenes
from glassnet.attacks.stickers.views import viewed
from glassnet.core.errors import InputError
from glassnet.core.progress import track
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.devices import moved

# Paper, and about what a printer's inks give alone and in pairs. Halftones reach any mixture of them.
BLACK_AND_WHITE = torch.tensor([[1.0, 1, 1], [0.06, 0.06, 0.06]])
INKS = torch.tensor(
    [[0, 0.68, 0.94], [0.93, 0, 0.55], [1, 0.95, 0], [0.93, 0.11, 0.14], [0, 0.65, 0.32], [0.18, 0.19, 0.57]]
)
CELLS = 40  # along the image's longer side, at most: finer detail would not be seen from afar
RECTANGLES, LONGEST = 5, 4  # and their longest side over their shortest
# The logits' spread once scaled. Places are chosen for every view alike; paint goes to the views that still fail.
SPREADS = {"Finding places": 0.7, "Painting": 2.5}
ATTEMPTS, GOOD = 3, 0.97
PLACING = 0.5  # the share of the steps that search for places

Box = tuple[int, int, int, int]  # top, left, height and width, in cells


@dataclass(frozen=True, eq=False)
class PatchSearch:
    clf: Classifier
    scenes: Scenes
    target: int
    black_and_white: bool
    draws: np.random.Generator

    @property
    def grid(self) -> tuple[int, int]:
        (height, width), zoom = self.clf.frame.size, min(CELLS / max(self.clf.frame.size), 1)
        return max(round(height * zoom), 1), max(round(width * zoom), 1)

    def fit(self, area: float, steps: int) -> tuple[Tensor, list[Box]]:
        """Each cell's colour (3 x h x w), and the rectangles. The places found vary with the draws, so a sticker
        that does not hold on its own photos gets rivals."""
        attempts: list[tuple[float, Tensor, list[Box]]] = []
        while len(attempts) < ATTEMPTS and not any(success >= GOOD for success, _, _ in attempts):
            colours, boxes = self._attempt(area, steps)
            attempts.append((self.success(colours, boxes), colours, boxes))
        return max(attempts, key=lambda attempt: attempt[0])[1:]

    def success(self, colours: Tensor, boxes: list[Box]) -> float:
        """The share of fresh views of its own photos in which the model says the target."""
        worn, rows = self.in_frame(colours, covered(boxes, self.grid)), np.arange(256) % len(self.scenes)
        seen = (viewed(self.scenes.wearing(*worn, part), self.draws) for part in np.split(rows, 8))
        return float(np.mean([self.clf.logits(each).argmax(1).numpy() == self.target for each in seen]))

    def _attempt(self, area: float, steps: int) -> tuple[Tensor, list[Box]]:
        """First the whole object is painted, through a soft stencil that shrinks to where paint does most."""
        surface, share = self.scenes.surface()
        allowed = F.adaptive_avg_pool2d(surface[None].float(), self.grid)[0] > 0.99
        budget = int(area * share * allowed.numel())
        if not 1 <= budget <= allowed.sum():
            most = float(allowed.float().mean()) / max(share, 1e-9)
            raise InputError(
                f"A sticker of {area:.1%} of the object is {budget} cells, "
                f"and must be from 1 to the {int(allowed.sum())} "
                f"({most:.0%}) that lie on it in most photos. Change --area, or give the place with --mask."
            )
        inks, stencil = (
            torch.zeros(len(self._palette), *self.grid, requires_grad=True),
            torch.zeros(self.grid, requires_grad=True),
        )

        def shrinking(done: float) -> Tensor:
            smooth = F.avg_pool2d(stencil[None], 3, 1, 1)[0]
            cells = float(allowed.sum()) * 0.8 * (1 - done) ** 3 + budget * (1 - (1 - done) ** 3)
            return _softly_chosen(smooth, allowed, cells)

        placing = round(PLACING * steps)
        self._descend([inks, stencil], lambda done: (self._mixed(inks, 0), shrinking(done)), placing, "Finding places")
        boxes = _rectangles(shrinking(1).detach(), allowed, budget)
        alpha = covered(boxes, self.grid)
        inks.data /= 2
        self._descend([inks], lambda done: (self._mixed(inks, done), alpha), steps - placing, "Painting")
        return self._mixed(inks, 1).detach(), boxes

    def random_colours(self) -> Tensor:
        """Each cell one of the inks."""
        return self._palette[self.draws.integers(len(self._palette), size=self.grid)].permute(2, 0, 1)

    def in_frame(self, colours: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
        both = F.interpolate(torch.cat([colours, alpha[None]])[None], self.clf.frame.size, mode="nearest-exact")[0]
        return both[:3] if self.clf.frame.channels == 3 else both[:3].mean(dim=0, keepdim=True), both[3]

    @property
    def _palette(self) -> Tensor:
        colourless = self.black_and_white or self.clf.frame.channels == 1
        return BLACK_AND_WHITE if colourless else torch.cat([BLACK_AND_WHITE, INKS])

    def _mixed(self, inks: Tensor, done: float) -> Tensor:
        """In black and white the greys fade out over the first half of the painting; the gradient is the greys'."""
        shares = inks.softmax(dim=0)
        if self.black_and_white:
            pure = F.one_hot(inks.argmax(dim=0), 2).permute(2, 0, 1)
            shares = shares + min(2 * done, 1) * (pure - shares).detach()
        return torch.einsum("khw,kc->chw", shares, self._palette)

    def _descend(
        self, free: list[Tensor], sticker: Callable[[float], tuple[Tensor, Tensor]], steps: int, doing: str
    ) -> None:
        optimizer, batch = torch.optim.Adam(free, 0.4, (0.8, 0.99), eps=1e-12), min(self.clf.batch_size, 24)
        scale = None
        for step in track(range(steps), doing):
            rows = self.draws.integers(len(self.scenes), size=batch)
            pixels = viewed(self.scenes.wearing(*self.in_frame(*sticker(step / steps)), rows), self.draws)
            logits = self.clf.forward(moved(pixels, self.clf.device), rough=True)
            scale = scale or SPREADS[doing] / max(float(logits.detach().std(dim=1).mean()), 1e-20)  # whatever their own
            optimizer.zero_grad()
            F.cross_entropy(logits * scale, torch.full((batch,), self.target, device=logits.device)).backward()
            optimizer.param_groups[0]["lr"] = 0.4 * min(1, 3 * (1 - step / steps))
            optimizer.step()
            free[0].data.clamp_(-4, 4)  # a saturated cell could never change its ink


def covered(boxes: list[Box], grid: tuple[int, int]) -> Tensor:
    alpha = torch.zeros(grid)
    for top, left, height, width in boxes:
        alpha[top : top + height, left : left + width] = 1
    return alpha


def _softly_chosen(scores: Tensor, allowed: Tensor, cells: float) -> Tensor:
    """Sigmoids of the scores, shifted so that they add up to `cells`. What one cell gains, the others lose."""
    inside, low, high = scores.detach()[allowed], -60.0, 60.0
    for _ in range(20):
        shift = (low + high) / 2
        low, high = (shift, high) if (inside + shift).sigmoid().sum() < cells else (low, shift)
    slopes = (inside + shift).sigmoid() * (-inside - shift).sigmoid() + 1e-9
    drift = ((scores[allowed] - inside) * slopes).sum() / slopes.sum()  # zero, with the shift's gradient
    return (scores + shift - drift).sigmoid() * allowed


def _rectangles(worth: Tensor, allowed: Tensor, budget: int) -> list[Box]:
    """One at a time, each the richest for its size, and large enough that those left can use up the budget."""
    free, boxes = worth.double().masked_fill(~allowed, -1e6), []
    for left in range(RECTANGLES, 0, -1):
        sums, options = F.pad(free.cumsum(0).cumsum(1), (1, 0, 1, 0)), []
        for height in range(1, len(free) + 1):
            for width in range(-(-height // LONGEST), min(LONGEST * height, budget // height, free.shape[1]) + 1):
                inside = (
                    sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
                )
                if (best := float(inside.max())) >= 0:
                    top, start = divmod(int(inside.argmax()), inside.shape[1])
                    enough = min(height * width, 0.85 * budget / left)
                    options.append(
                        (enough, best / (height * width) ** (0.8 if left > 1 else 0), (top, start, height, width))
                    )
        if not options:
            break
        boxes.append(box := max(options)[2])
        free[covered([box], (free.shape[0], free.shape[1])) > 0] = -1e6
        budget -= box[2] * box[3]
    return boxes
