"""Optimisers for training from scratch and for fine-tuning."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer


class Muon(Optimizer):
    """Momentum whose update is made nearly orthogonal (Jordan et al., 2024).

    On a few thousand images it learns much more in an epoch than Adam does. torch's own takes matrices
    only, not filters, and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> None:
        groups = [{"params": list(weights)}]  # a group may be empty, as for a model with no hidden layer
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (w for w in group["params"] if w.grad is not None):
                average = self.state[weight].setdefault("average", torch.zeros_like(weight))
                average.lerp_(weight.grad, 1 - group["momentum"])
                update = _orthogonal(weight.grad.lerp(average, group["momentum"]).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(weight.shape), alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Three Newton-Schulz steps, with Jordan's coefficients, push the singular values toward 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(3):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


def from_scratch(module: nn.Module, learning_rate: float = 0.03) -> list[Optimizer]:
    """Muon for the hidden layers' weights; AdamW, at a fifth of the rate, for the last layer and the rest."""
    hidden = [p for p in module.parameters() if p.ndim > 1][:-1]
    rest = [p for p in module.parameters() if not any(p is weight for weight in hidden)]
    return [Muon(hidden, learning_rate, weight_decay=0.1), AdamW(rest, learning_rate / 5, weight_decay=0.05)]


def fine_tuning(module: nn.Module, learning_rate: float = 2e-3) -> list[Optimizer]:
    """AdamW with each tensor's step in proportion to its size: pretrained weights differ a hundredfold."""
    groups = [
        {"params": [p], "lr": learning_rate * min(max(float(p.detach().square().mean().sqrt()), 0.01), 0.2)}
        for p in module.parameters()
        if p.requires_grad
    ]
    return [AdamW(groups, weight_decay=0)]
