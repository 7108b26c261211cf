"""Layers for images, which are height x width x channels. torch works on a view with the channels first."""

from dataclasses import KW_ONLY, dataclass, field
from math import ceil, inf
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.errors import InputError, choose
from glassnet.models.layers.functions import INITIALIZERS, Activated, initialise
from glassnet.models.layers.layer import Layer, Shape, is_count

WIDEST = 4096


@dataclass(frozen=True)
class Window:
    """A rectangle that slides over an image. With `same`, any odd pixel of padding goes below and to the right."""

    size: tuple[int, int]
    strides: tuple[int, int]
    padding: str

    @classmethod
    def of(cls, owner: str, size: Any, strides: Any, padding: str) -> "Window":
        choose(dict.fromkeys(("valid", "same")), padding := str(padding).lower(), "padding")
        return cls(_pair(owner, "size", size), _pair(owner, "stride", strides), padding)

    def places(self, sides: Shape) -> tuple[int, ...]:
        """How many times it fits down and across."""
        spans = (1, 1) if self.padding == "same" else self.size
        return tuple(ceil((side - k + 1) / s) for side, k, s in zip(sides, spans, self.strides, strict=True))

    def padded(self, maps: Tensor, value: float = 0.0) -> Tensor:
        """`maps` is ... x H x W."""
        if self.padding == "valid":
            return maps
        sides = maps.shape[-2:]
        down, across = (
            max((n - 1) * s + k - side, 0)
            for n, s, k, side in zip(self.places(sides), self.strides, self.size, sides, strict=True)
        )
        return F.pad(maps, (across // 2, across - across // 2, down // 2, down - down // 2), value=value)


def _pair(owner: str, what: str, given: Any) -> tuple[int, int]:
    pair = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(pair) != 2 or not all(is_count(side) and side <= WIDEST for side in pair):
        raise InputError(f"{owner}: the {what} is {given!r}. Give a whole number from 1 to {WIDEST}, or two.")
    return int(pair[0]), int(pair[1])


def _require_image(layer: Layer, shape: Shape) -> None:
    if len(shape) != 3 or None in shape:
        grey = len(shape) == 2 and None not in shape
        fix = f"For grey images use {(*shape, 1)}." if grey else "Put it before Flatten, and give it images."
        raise layer.refuse(shape, "images as (height, width, channels)", fix)


def _places(layer: Layer, window: Window, shape: Shape) -> tuple[int, ...]:
    _require_image(layer, shape)
    if min(places := window.places(shape[:2])) < 1:
        first = shape[0] in (1, 3) and shape[2] > 4
        fix = "Put the channels last." if first else "Use padding='same', larger images or fewer layers."
        raise layer.refuse(shape, f"images of at least {window.size[0]}×{window.size[1]}", fix)
    return places


@dataclass(eq=False)
class Conv2D(Activated):
    """Slides each filter over the image: the same weighted sum at every place."""

    filters: int
    kernel_size: int | tuple[int, int]
    strides: int | tuple[int, int] = field(default=1, repr=False)
    padding: str = field(default="valid", repr=False)
    _: KW_ONLY
    activation: str | None = None
    use_bias: bool = field(default=True, repr=False)
    kernel_initializer: str = field(default="glorot_uniform", repr=False)

    def check(self) -> None:
        super().check()
        self.filters = self.count("filters")
        self.window = Window.of(self.title, self.kernel_size, self.strides, self.padding)
        self.kernel_size, self.strides = self.window.size, self.window.strides
        choose(INITIALIZERS, self.kernel_initializer, "initializer")

    def build(self, shape: Shape) -> Shape:
        places = _places(self, self.window, shape)
        self.conv = nn.Conv2d(shape[2], self.filters, self.window.size, self.window.strides, bias=self.use_bias)
        initialise(self.conv, self.kernel_initializer)
        return (*places, self.filters)

    def sums(self, inputs: Tensor) -> Tensor:
        return self.conv(self.window.padded(inputs.permute(0, 3, 1, 2))).permute(0, 2, 3, 1)

    def keras_weights(self) -> list[Tensor]:
        if not self.output_shape:
            return []
        return [self.conv.weight.permute(2, 3, 1, 0), *([] if self.conv.bias is None else [self.conv.bias])]


@dataclass(eq=False)
class Pooling(Layer):
    pool_size: int | tuple[int, int] = 2
    strides: int | tuple[int, int] | None = field(default=None, repr=False)  # None: the pool's size
    padding: str = field(default="valid", repr=False)

    def check(self) -> None:
        strides = self.pool_size if self.strides is None else self.strides
        self.window = Window.of(self.title, self.pool_size, strides, self.padding)
        self.pool_size, self.strides = self.window.size, self.window.strides

    def build(self, shape: Shape) -> Shape:
        return (*_places(self, self.window, shape), shape[2])


class MaxPooling2D(Pooling):
    """Keeps the largest value of each window."""

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        maps = self.window.padded(inputs.permute(0, 3, 1, 2), -inf)
        return F.max_pool2d(maps, self.window.size, self.window.strides).permute(0, 2, 3, 1)


class AveragePooling2D(Pooling):
    """The mean of each window. Padding is not counted."""

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        maps = inputs.permute(0, 3, 1, 2)
        means, inside = (
            F.avg_pool2d(self.window.padded(each), self.window.size, self.window.strides)
            for each in (maps, torch.ones_like(maps[:1, :1]))
        )
        return (means / inside).permute(0, 2, 3, 1)


class GlobalAveragePooling2D(Layer):
    """The mean of each channel over the whole image."""

    def build(self, shape: Shape) -> Shape:
        _require_image(self, shape)
        return shape[2:]

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return inputs.mean(dim=(1, 2))
