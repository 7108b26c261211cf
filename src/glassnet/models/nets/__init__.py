"""Our own networks, as plain modules. Model files hold a name from this table and its options."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from glassnet.models.nets.cnn import cnn
from glassnet.models.nets.dense import dense
from glassnet.models.nets.lee import lee


@dataclass(frozen=True)
class Net:
    build: Callable[..., nn.Module]  # of channels, size and classes
    size: tuple[int, int] | None = None  # None: chosen to suit the images


NETS = {"cnn": Net(cnn), "lee": Net(lee, size=(28, 28)), "dense": Net(dense)}
