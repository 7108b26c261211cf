"""Gradient ascent on the input (Erhan et al., 2009): the one loop behind every visualisation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.features.canvases import Canvas
from glassnet.features.objectives import Objective
from glassnet.features.transforms import Transforms
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.rectifiers import Rectifiers, Rule

# Early in the ascent a unit's own ReLU passes this much of the gradient where it is off, less at each step.
# Otherwise a rarely active unit is raised only in the few places where it happened to start on.
LEAK, LEAKING = 0.5, 0.6  # and the share of the steps that it lasts
LEAST_LEAK = 1e-3


@dataclass(frozen=True)
class Ascent:
    canvas: type[Canvas]
    transforms: Transforms
    steps: int
    l1: float  # times the sum of the pixels
    tv: float  # times the sum of the differences between neighbours
    seed: int

    def climb(self, clf: Classifier, objectives: Sequence[Objective]) -> tuple[Tensor, Tensor]:
        """An image for each objective, and whether any gradient ever reached it."""
        shape, views = (clf.frame.channels, *clf.frame.size), generator(self.seed, "views")
        noise = np.stack([generator(self.seed, repr(o)).standard_normal(shape, dtype="f") for o in objectives])
        clf.outputs(torch.zeros(1, *shape), objectives[0].layers)  # a first pass runs probes, whose ReLUs would count
        rough = clf.searches_roughly
        with clf.differentiating():
            start = torch.from_numpy(noise).to(clf.device)
            mean = clf.preprocess.zero(start)  # dark for digits; 0 if the model does not normalise, and so does not say
            canvas = self.canvas(start, mean.where(mean > 0, 0.5))
            optimizer = torch.optim.Adam([canvas.parameters], canvas.rate, (0.8, 0.95), eps=1e-20, maximize=True)
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.steps, canvas.rate / 10)
            alive = torch.zeros(len(objectives), dtype=torch.bool, device=clf.device)
            own = _own_relus(clf, objectives, canvas.pixels())
            for step in track(range(self.steps), "Climbing"):
                optimizer.zero_grad()
                pixels = canvas.pixels()
                seen = self.transforms(pixels, views)
                leaky = partial(_leaky, LEAK * max(1 - step / self.steps / LEAKING, 0))
                slope = _slope(clf, objectives, seen, dict.fromkeys(own, leaky), rough)
                alive |= slope.flatten(1).any(dim=1)
                ((slope * seen).sum() - self._penalty(pixels)).backward()
                optimizer.step()
                schedule.step()
                canvas.constrain()
            return canvas.pixels().detach().cpu(), alive.cpu()

    def _penalty(self, pixels: Tensor) -> Tensor:
        return self.l1 * pixels.sum() + self.tv * sum(pixels.diff(dim=axis).abs().sum() for axis in (2, 3))


def _leaky(leak: float, above: Tensor, on: Tensor) -> Tensor:
    return torch.where(on, above, leak * above)


def _own_relus(clf: Classifier, objectives: Sequence[Objective], pixels: Tensor) -> set[int]:
    """The ReLUs that end the objectives' units, by their turn. No weights lie between, so the gradient that
    reaches one holds nothing but the objectives' own coefficients."""
    own, weights = set(), pixels.new_tensor([0, *(term.weight for o in objectives for term in o.terms)])

    def watch(turn: int, above: Tensor, on: Tensor) -> Tensor:
        if above.any() and torch.isin(above, weights).all():
            own.add(turn)
        return above * on

    _gradient(clf, objectives, pixels, lambda turn: partial(watch, turn))
    return own


def _slope(
    clf: Classifier, objectives: Sequence[Objective], pixels: Tensor, rules: Mapping[int, Rule], rough: bool
) -> Tensor:
    """A unit that is still off has no gradient at all, so for that image alone every ReLU leaks a little."""
    slope = _gradient(clf, objectives, pixels, rules.get, rough)
    if stuck := (~slope.flatten(1).any(dim=1)).nonzero()[:, 0].tolist():
        leaked = _gradient(
            clf, [objectives[row] for row in stuck], pixels[stuck], lambda _: partial(_leaky, LEAST_LEAK)
        )
        slope[stuck] = leaked / LEAST_LEAK
    return slope


def _gradient(
    clf: Classifier,
    objectives: Sequence[Objective],
    pixels: Tensor,
    rules: Callable[[int], Rule | None],
    rough: bool = False,
) -> Tensor:
    """Of each objective, on its own image."""
    pixels, layers = pixels.detach().requires_grad_(), [name for objective in objectives for name in objective.layers]
    with Rectifiers(rules):
        outputs = clf.forward_to(pixels, layers, rough=rough)
    total = torch.stack([objective.of(outputs)[row] for row, objective in enumerate(objectives)]).sum()
    if not total.requires_grad:  # a layer that does not see the image
        return torch.zeros_like(pixels)
    return torch.autograd.grad(total, pixels, materialize_grads=True)[0].nan_to_num(0, 0, 0)
