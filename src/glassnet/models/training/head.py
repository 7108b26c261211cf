"""Fitting a last layer to fixed features, which takes seconds."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.models.classifier.outputs import two_sided


def drift(changes: Tensor) -> Tensor:
    """A penalty on changes of the logits (N x K) that would alter the probabilities."""
    return 0.2 * (changes - changes.mean(1, keepdim=True)).square().sum(1).mean()


def fit_head(
    head: nn.Module,
    features: Tensor,
    labels: Tensor,
    *,
    penalty: float = 10.0,
    ignored: Tensor | None = None,
    loss: Callable[[Tensor, Tensor], Tensor] | None = None,
) -> None:
    """Set a dense (or 1 x 1 convolutional) layer to the ridge logistic regression of labels on features.

    `ignored` holds changes of the features that should not move the logits. `loss` is for outputs that are no classes.
    """
    weight, bias = head.weight, head.bias
    assert isinstance(weight, Tensor) and isinstance(bias, Tensor | None)
    features = features.flatten(1)
    centre = features.mean(0) if bias is not None else torch.zeros(features.shape[1])
    scale = (features - centre).square().mean().sqrt().clamp_min(1e-12)
    standard = (features - centre) / scale
    changes = None if ignored is None else ignored.flatten(1) / scale
    w = torch.zeros(len(weight), features.shape[1], requires_grad=True)
    b = torch.zeros(len(weight), requires_grad=bias is not None)
    solver = torch.optim.LBFGS(
        [t for t in (w, b) if t.requires_grad], max_iter=200, history_size=10, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        solver.zero_grad()
        outputs = standard @ w.T + b
        fit = loss(outputs, labels) if loss else F.cross_entropy(two_sided(outputs), labels)
        total = fit + penalty / 2 * w.square().sum() / len(labels)
        if changes is not None:
            total = total + drift(two_sided(changes @ w.T))
        total.backward()
        return total

    solver.step(objective)
    with torch.no_grad():
        weight.copy_((w / scale).view(weight.shape))
        if bias is not None:
            bias.copy_(b - (w / scale) @ centre)
