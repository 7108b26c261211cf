"""Dense layers alone."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import pairwise
from math import prod

from torch import nn

from glassnet.core.errors import InputError

MOST_LAYERS, MOST_WEIGHTS = 32, 200_000_000


def hidden_sizes(net: str | int | Sequence[int]) -> list[int] | None:
    """The layers that `--net 64,32` asks for; None if `net` is a name."""
    parts = str(net).strip("[]() ,").split(",")
    return [int(part) for part in parts] if all(part.strip().isdecimal() for part in parts) else None


def dense_layers(inputs: int, hidden: Sequence[int], outputs: int, dropout: float) -> nn.Sequential:
    widths = [inputs, *hidden, outputs]
    if len(hidden) > MOST_LAYERS or min(widths) < 1 or sum(a * b for a, b in pairwise(widths)) > MOST_WEIGHTS:
        raise InputError(
            f"Cannot build these hidden layers. Give --net up to {MOST_LAYERS} sizes above 0, such as 64,32, "
            f"with at most {MOST_WEIGHTS:,} weights in all."
        )
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for i, (before, width) in enumerate(pairwise(widths[:-1]), 1):
        layers |= {f"dense{i}": nn.Linear(before, width), f"relu{i}": nn.ReLU(), f"dropout{i}": nn.Dropout(dropout)}
    return nn.Sequential(layers | {"output": nn.Linear(widths[-2], outputs)})


def dense(*, channels: int, size: Sequence[int], classes: int, hidden: Sequence[int] = (128,)) -> nn.Module:
    """For images: every pixel is an input."""
    layers = dense_layers(channels * prod(size), hidden, classes, dropout=0.1)
    return nn.Sequential(OrderedDict(flatten=nn.Flatten(), **dict(layers.named_children())))
