"""The small network of Hung-yi Lee's lecture on convolutional networks."""

from collections import OrderedDict
from collections.abc import Sequence

from torch import nn

from glassnet.core.errors import InputError


def lee(*, channels: int, size: Sequence[int], classes: int) -> nn.Module:
    """At 28 x 28: 25 x 26 x 26, pooled to 13 x 13; 50 x 11 x 11, pooled to 5 x 5; 1,250; 100; the classes."""
    height, width = (((side - 2) // 2 - 2) // 2 for side in size)
    if min(height, width) < 1:
        raise InputError(f"Lee's network cannot take {size[0]}×{size[1]} images. Use a --size of 10 or more.")
    return nn.Sequential(
        OrderedDict(
            conv1=nn.Conv2d(channels, 25, 3),
            relu1=nn.ReLU(),
            pool1=nn.MaxPool2d(2),
            conv2=nn.Conv2d(25, 50, 3),
            relu2=nn.ReLU(),
            pool2=nn.MaxPool2d(2),
            flatten=nn.Flatten(),
            dense=nn.Linear(50 * height * width, 100),
            relu3=nn.ReLU(),
            output=nn.Linear(100, classes),
        )
    )
