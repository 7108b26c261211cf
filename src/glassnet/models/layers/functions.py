"""Activations and starting weights, under Keras's names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import sqrt

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.errors import choose
from glassnet.models.layers.layer import Layer

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda sums: sums,
    "relu": F.relu,
    "sigmoid": torch.sigmoid,
    "softmax": partial(torch.softmax, dim=-1),
    "tanh": torch.tanh,
    "leaky_relu": partial(F.leaky_relu, negative_slope=0.2),
    "elu": F.elu,
    "softplus": F.softplus,
    "silu": F.silu,
    "gelu": F.gelu,
}
OTHER_NAMES = {None: "linear", "logistic": "sigmoid", "swish": "silu"}
TRUNCATED = 0.87962566  # the spread that a unit normal keeps when it is cut at ±2


def _normal(weight: Tensor, variance: float) -> Tensor:
    spread = sqrt(variance) / TRUNCATED
    return nn.init.trunc_normal_(weight, std=spread, a=-2 * spread, b=2 * spread)


INITIALIZERS: dict[str, Callable[[Tensor], Tensor]] = {  # of a weight laid out as outputs x inputs x ...
    "glorot_uniform": nn.init.xavier_uniform_,
    "glorot_normal": lambda weight: _normal(weight, 2 / (weight[0].numel() + weight[:, 0].numel())),
    "he_uniform": nn.init.kaiming_uniform_,
    "he_normal": lambda weight: _normal(weight, 2 / weight[0].numel()),
    "zeros": nn.init.zeros_,
    "ones": nn.init.ones_,
}


def activation_name(given: str | None) -> str:
    name = OTHER_NAMES.get(given, given) if given is None or isinstance(given, str) else repr(given)
    choose(ACTIVATIONS, str(name), "activation")
    return str(name)


def initialise(module: nn.Linear | nn.Conv2d, initializer: str) -> None:
    INITIALIZERS[initializer](module.weight)
    if module.bias is not None:
        nn.init.zeros_(module.bias)


@dataclass(eq=False)
class Activated(Layer):
    """A layer that ends in an activation. A cross-entropy reads its sums instead, which cannot round to 0 or 1."""

    def check(self) -> None:
        self.activation: str | None = activation_name(self.activation)

    def sums(self, inputs: Tensor) -> Tensor:
        return inputs

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return ACTIVATIONS[self.activation or "linear"](self.sums(inputs))
