from collections.abc import Callable, Sequence
from math import cos, pi

import numpy as np
import torch
from torch import Tensor


def pgd(
    model: Callable[[Tensor], Tensor],
    pixels: Tensor,
    labels: Tensor,
    *,
    epsilon: float,
    steps: int,
    draws: Sequence[np.random.Generator],
) -> Tensor:
    """Projected gradient descent in the L-infinity ball, from a random start (Madry et al., 2018).

    It descends the label's margin over its closest rival, whose sign does not depend on the scale of the
    logits. The model only ever sees 8-bit images, and an image is left alone as soon as it fools.
    """
    low, high = grid_bounds(pixels, epsilon)
    start = torch.from_numpy(np.stack([d.random(pixels.shape[1:], dtype=np.float32) for d in draws]))
    current = low + (high - low) * start.to(pixels.device)
    active = torch.arange(len(pixels), device=pixels.device)
    for step in range(steps):
        shown = on_grid(current[active]).requires_grad_()
        margins = margin(model(shown), labels[active])
        holding = margins >= 0
        if not holding.any():
            break
        (gradient,) = torch.autograd.grad(margins.sum(), shown)
        active = active[holding]
        stride = epsilon * (1 + cos(pi * step / steps))  # across the whole ball at first, then ever finer
        moved = current[active] - stride * gradient[holding].nan_to_num().sign()
        current[active] = moved.clamp(low[active], high[active])
    return on_grid(current)


def margin(logits: Tensor, labels: Tensor) -> Tensor:
    rivals = logits.scatter(1, labels[:, None], -torch.inf)
    return logits.gather(1, labels[:, None])[:, 0] - rivals.amax(1)


def on_grid(pixels: Tensor) -> Tensor:
    return (pixels * 255).round() / 255


def grid_bounds(pixels: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """The lowest and highest 8-bit values within the budget. The slack absorbs float32's rounding."""
    low, high = ((pixels - epsilon) * 255 - 1e-4).ceil(), ((pixels + epsilon) * 255 + 1e-4).floor()
    return low.clamp(0, 255) / 255, high.clamp(0, 255) / 255
