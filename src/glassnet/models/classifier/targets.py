"""The number that a method explains. `targets` is N classes, or N x 2 for "this class rather than that one"."""

import torch
from torch import Tensor

PREDICTED = -1  # stands for the class with the highest logit, its rival aside


def settled(logits: Tensor, targets: Tensor) -> Tensor:
    """With classes in the place of `PREDICTED`."""
    asked = targets.reshape(len(targets), -1)
    best = logits.scatter(1, asked[:, 1:], -torch.inf).argmax(1, keepdim=True)
    return asked.where(asked != PREDICTED, best).view(targets.shape)


def target_logit(logits: Tensor, targets: Tensor) -> Tensor:
    picked = logits.gather(1, targets.reshape(len(targets), -1))
    return picked[:, 0] - picked[:, 1:].sum(1)


def target_probability(logits: Tensor, targets: Tensor) -> Tensor:
    """Among all the classes, or between the two."""
    return target_logit(logits.softmax(1), targets) if targets.ndim == 1 else target_logit(logits, targets).sigmoid()


def target_gradient(logits: Tensor, targets: Tensor, source: Tensor) -> Tensor:
    if not logits.requires_grad:
        return torch.zeros_like(source)
    return torch.autograd.grad(target_logit(logits, targets).sum(), source, materialize_grads=True)[0]
