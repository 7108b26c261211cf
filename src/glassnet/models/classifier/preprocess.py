"""How a photo becomes a model's input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from math import isfinite
from numbers import Integral
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError, choose
from glassnet.data.images.frame import INTERPOLATIONS, Frame, Framing, Size
from glassnet.data.images.photos import PAGES
from glassnet.models.classifier.devices import moved

MAX_SIDE = 4096


@dataclass(frozen=True, kw_only=True)
class Preprocess(Framing):
    """Geometry first, then `(pixels * scale - mean) / std`, in the model's own channel order and layout.

    `Preprocess(size=224)` stretches a photo to 224 x 224 and passes RGB values in 0..1. Add
    `resize=256` to scale the short side to 256 and crop the centre, or `letterbox=True` to fit the
    whole photo inside and pad it with `fill`.
    """

    size: int | Size
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    channels: int | None = None  # None: as many as `mean` has, or as the model takes
    scale: float = 1.0  # 255 for a model that wants 0..255; `mean` and `std` are then in those units
    order: Literal["rgb", "bgr"] = "rgb"
    layout: Literal["nchw", "nhwc"] = "nchw"

    @classmethod
    def saved(cls, stored: Mapping[str, Any]) -> "Preprocess":
        """A file that lacks `bits` and `page` read every image with these values."""
        return cls(**{"bits": 16, "page": "white", **stored})

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _sides(self.size, "size"))
        object.__setattr__(self, "fill", tuple(self.fill))
        if self.resize is not None:
            sides = _sides(self.resize, "resize")
            object.__setattr__(self, "resize", sides[0] if isinstance(self.resize, Integral) else sides)
        for name in ("mean", "std"):
            values = tuple(float(value) for value in np.ravel(getattr(self, name)))
            if len(values) not in (1, self.channels or 3) or not all(map(isfinite, values)):
                raise InputError(f"{name} is {list(values)}. Give one number, or one for each channel.")
            object.__setattr__(self, name, values)
            if len(values) == 3:
                object.__setattr__(self, "channels", 3)
        if np.min(self.std) <= 0 or self.scale <= 0:
            raise InputError("std and scale must be above 0. For no normalisation use mean 0 and std 1.")
        if np.max(self.mean) > self.scale:
            raise InputError(
                f"mean is {np.ravel(self.mean).tolist()}, but pixels run from 0 to {self.scale:g}. "
                "Divide mean and std by 255, or set scale to 255."
            )
        if self.channels not in (None, 1, 3):
            raise InputError(f"channels is {self.channels}. Use 1 for grey or 3 for colour.")
        if self.bits is not None and self.bits not in range(8, 17):
            raise InputError(f"bits is {self.bits}. Give how many of a 16-bit file's are in use, such as 12.")
        choose(dict.fromkeys(PAGES), self.page, "page")
        choose(INTERPOLATIONS, self.interpolation, "interpolation")
        choose(dict.fromkeys(("rgb", "bgr")), self.order, "channel order")
        choose(dict.fromkeys(("nchw", "nhwc")), self.layout, "layout")

    @property
    def frame(self) -> Frame:
        framing = {each.name: getattr(self, each.name) for each in fields(Framing)}
        return replace(Frame(_sides(self.size, "size"), self.channels or 3, **framing), bits=self.bits or 16)

    def options(self) -> dict[str, str]:
        """The command line's options that give these settings, each with its value. An empty value is a flag's."""

        def listed(values: Any, mark: str = ",") -> str:
            values = np.ravel(values)
            return mark.join(f"{value:.4g}" for value in (values[:1] if np.ptp(values) == 0 else values))

        options = {
            "--size": listed(self.size, "x"),
            "--resize": self.resize and ("x".join(map(str, np.ravel(self.resize)))),
            "--letterbox": "" if self.letterbox else None,
            "--scale": listed(self.scale),
            "--mean": listed(self.mean),
            "--std": listed(self.std),
            "--bgr": "" if self.order == "bgr" else None,
            "--bits": self.bits and str(self.bits),
            "--page": None if self.page == "auto" else self.page,
        }
        return {name: str(value) for name, value in options.items() if value is not None}

    def text(self) -> str:
        return " ".join(f"{name} {value}".strip() for name, value in self.options().items())

    def __call__(self, pixels: Tensor) -> Tensor:
        """Pixels in 0..1, N x C x H x W, as the model wants them. Gradients flow through."""
        values = pixels.flip(1) if self.order == "bgr" else pixels
        mean, std = (_by_channel(v, pixels) for v in (self.mean, self.std))
        values = (values * self.scale - mean) / std
        return values.permute(0, 2, 3, 1).contiguous() if self.layout == "nhwc" else values

    def undo(self, inputs: Tensor) -> Tensor:
        """The pixels that reach the model as these inputs. They may lie outside 0..1."""
        values = inputs.permute(0, 3, 1, 2) if self.layout == "nhwc" else inputs
        values = (values * _by_channel(self.std, inputs) + _by_channel(self.mean, inputs)) / self.scale
        return values.flip(1) if self.order == "bgr" else values

    def zero(self, pixels: Tensor) -> Tensor:
        """Pixels of this shape that reach the model as zeros."""
        mean = (_by_channel(self.mean, pixels) / self.scale).expand_as(pixels)
        return mean.flip(1) if self.order == "bgr" else mean


def _by_channel(values: float | Sequence[float], pixels: Tensor) -> Tensor:
    return moved(torch.tensor(values, dtype=pixels.dtype).view(-1, 1, 1), pixels.device)


def _sides(size: int | Sequence[int], name: str) -> Size:
    sides = np.ravel(size)
    if sides.dtype.kind not in "iu" or len(sides) not in (1, 2) or sides.min() < 1 or sides.max() > MAX_SIDE:
        raise InputError(f"{name} is {size}. Give one side, or a height and width, from 1 to {MAX_SIDE}.")
    return int(sides[0]), int(sides[-1])


def likely_channels(model: nn.Module) -> tuple[int, ...]:
    """The channel counts to try, most likely first."""
    first = next((m for m in model.modules() if hasattr(m, "in_channels")), None)
    return (1, 3) if first is not None and first.in_channels == 1 else (3, 1)
