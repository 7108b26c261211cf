from collections.abc import Callable
from functools import partial, reduce
from itertools import starmap

import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from glassnet.attribution.perturbation import blank
from glassnet.core.progress import track
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.targets import target_logit


def integrated_gradients(
    clf: Classifier, pixels: Tensor, targets: Tensor, *, steps: int = 50, baseline: str = "mean"
) -> Tensor:
    """Each pixel's share of the logit's rise along the line from a blank image (Sundararajan et al., 2017)."""
    starts = blank(clf, pixels, baseline)
    means = [
        _integral(partial(clf.gradient_along, torch.stack(ends), target=target), pixels, steps, clf.batch_size)
        for *ends, target in zip(starts, pixels, targets, strict=True)
    ]
    return ((pixels - starts) * torch.stack(means)).sum(dim=1)


def contributions(answer: Callable[[Tensor], Tensor], start: Tensor, inputs: Tensor) -> Tensor:
    """The same for a small network that is no `Classifier`: what each of N x D inputs adds to its row's answer."""

    def gradient(place: Tensor, weight: Tensor) -> Tensor:
        between = (start + (inputs - start) * place[0]).requires_grad_()
        return weight[0] * torch.autograd.grad(answer(between).sum(), between)[0]

    return (inputs - start) * _integral(gradient, inputs, 64, 1)


def _integral(weighted: Callable[[Tensor, Tensor], Tensor], like: Tensor, steps: int, batch: int) -> Tensor:
    """From 0 to 1, by Gauss-Legendre quadrature. `weighted` sums a batch of places' values, each times its weight."""
    nodes = (like.new_tensor(x).view(-1, *[1] * (like.ndim - 1)).split(batch) for x in roots_sh_legendre(steps))
    return reduce(torch.add, starmap(weighted, track(list(zip(*nodes, strict=True)), "Integrating")))


def completeness_error(
    clf: Classifier, pixels: Tensor, logits: Tensor, targets: Tensor, maps: Tensor, baseline: str
) -> Tensor:
    """How far each map's sum is from the rise that it should equal, as a share of that rise."""
    blanks = blank(clf, pixels, baseline)
    start = clf.logits(blanks[:1] if (blanks == blanks[0]).all() else blanks)
    rise = target_logit(logits - start, targets)
    return (maps.sum(dim=(1, 2)) - rise).abs() / rise.abs().clamp_min(1e-6)
