"""Integrated gradients (Sundararajan et al., 2017), for the small networks that are not a `Classifier`."""

from collections.abc import Callable

import torch
from torch import Tensor

STEPS = 64


def contributions(answer: Callable[[Tensor], Tensor], start: Tensor, inputs: Tensor) -> Tensor:
    """What each of N x D inputs adds to its row's answer, on the straight way from `start`."""
    way, slopes = inputs - start, torch.zeros_like(inputs)
    for step in range(STEPS):
        between = (start + way * (step + 0.5) / STEPS).requires_grad_()
        slopes += torch.autograd.grad(answer(between).sum(), between)[0]
    return way * slopes / STEPS
