"""The same network, in an order that is less work."""

from torch import nn

from glassnet.models.classifier.devices import fast_paths


def pooled_first(module: nn.Module) -> nn.Module:
    """A ReLU and a max pooling give the same result in either order, and after it the ReLU has a quarter as much to
    do. The layers are shared, so training this trains `module`."""
    if type(module) is not nn.Sequential or not fast_paths():
        return module
    layers = list(module)
    for turn in range(len(layers) - 1):
        if type(layers[turn]) is nn.ReLU and type(layers[turn + 1]) is nn.MaxPool2d:
            layers[turn : turn + 2] = layers[turn + 1], layers[turn]
    return nn.Sequential(*layers)
