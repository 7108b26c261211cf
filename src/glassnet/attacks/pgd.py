from collections.abc import Callable
from math import cos, pi

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from glassnet.attacks.search import Search


def pgd(search: Search, steps: int = 10) -> None:
    """Projected gradient descent on the margin, from a random start (Madry et al., 2018)."""
    rows = search.standing
    current = search.random_start(rows)
    for step in range(steps):
        roughly = step < steps // 2  # an image that holds out gets exact steps
        _, down = search.descend(current, rows, search.margin, roughly=roughly)
        stride = search.epsilon * (1 + cos(pi * step / steps))  # across the whole ball at first, then ever finer
        holding = ~search.fallen[rows]
        current, rows = search.project(current + stride * down, rows)[holding], rows[holding]
        if len(rows) == 0:
            return
    search.ask(current, rows)


@torch.enable_grad()
def hardest(model: Callable[[Tensor], Tensor], pixels: Tensor, labels: Tensor, *, epsilon: float) -> Tensor:
    """PGD for training: it does not stop at the first wrong answer, but makes the loss as high as three steps can."""
    change = epsilon * (2 * torch.rand_like(pixels) - 1)
    for stride in (1.0, 0.6, 0.3):
        shown = (pixels + change).clamp(0, 1).requires_grad_()
        (gradient,) = torch.autograd.grad(cross_entropy(model(shown), labels), shown)
        change = (shown.detach() - pixels + stride * epsilon * gradient.sign()).clamp(-epsilon, epsilon)
    return (pixels + change).clamp(0, 1)
