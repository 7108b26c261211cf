"""The default network for small images."""

from collections import OrderedDict
from collections.abc import Sequence
from math import ceil, prod

from torch import nn


def cnn(*, channels: int, size: Sequence[int], classes: int, width: int = 32) -> nn.Module:
    """Five convolutions with batch norm, pooled to about 8 x 8; then each quarter's mean, and a dense layer."""
    pools = [i for i, least in ((1, 24), (3, 12), (2, 48), (4, 96)) if min(size) >= least]
    widths = (channels, width, 2 * width, 2 * width, 4 * width, 4 * width)
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for i in range(1, 6):
        block: OrderedDict[str, nn.Module] = OrderedDict()
        block["conv"] = nn.Conv2d(widths[i - 1], widths[i], 3, padding=1, bias=False)
        if i in pools:
            block["pool"] = nn.MaxPool2d(2)  # before the norm, which then has a quarter of the work
        block.update(norm=nn.BatchNorm2d(widths[i]), relu=nn.ReLU())
        layers[f"block{i}"] = nn.Sequential(block)
    height, across = (side >> len(pools) for side in size)
    layers.update(
        quarters=nn.AvgPool2d((ceil(height / 2), ceil(across / 2)), ceil_mode=True),
        flatten=nn.Flatten(),
        dropout=nn.Dropout(0.3),
        output=nn.Linear(widths[-1] * prod(min(side, 2) for side in (height, across)), classes),
    )
    return nn.Sequential(layers)
