"""An image after one convolution or pooling, and after each layer of a network."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core.json_values import plain
from glassnet.render.paged import FigureResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class FilterOutput(FigureResult):
    """NumPy takes it as its `values`, and so do `convolve` and `max_pool`."""

    values: np.ndarray  # H x W, or H x W x colours
    image: np.ndarray  # what went in
    name: str
    kernel: np.ndarray | None
    file: str | None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __getitem__(self, place: Any) -> Any:
        return self.values[place]

    def __repr__(self) -> str:
        return str(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def to_dict(self) -> dict[str, Any]:
        return plain({"name": self.name, "kernel": self.kernel, "values": self.values})

    def made_from(self) -> Sequence[object]:
        return [self.file]

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.cells import cells, sheet

        figure, axes = sheet(2 if self.kernel is None else 3)
        limits = (min(self.image.min(), 0), self.image.max())
        cells(axes[0], self.image, "Image, {}×{}".format(*self.image.shape), limits=limits)
        if self.kernel is not None:
            cells(axes[1], self.kernel, "Kernel", signed=True)
        # A kernel that adds up to 1 keeps the brightness, and its result is still a picture.
        is_picture = limits[0] == 0 and (self.kernel is None or np.isclose(self.kernel.sum(), 1))
        title = "{}, {}×{}".format(self.name.capitalize(), *self.shape)
        cells(axes[-1], self.values, title, signed=not is_picture, limits=None if self.kernel is None else limits)
        return figure


@dataclass(frozen=True, eq=False)
class FeatureMaps(FigureResult):
    image: np.ndarray = field(repr=False)  # H x W x C, as the model got it
    maps: dict[str, np.ndarray] = field(repr=False)  # by layer, in running order: channels x h x w
    input: str

    def __getitem__(self, layer: str) -> np.ndarray:
        return self.maps[layer]

    def to_dict(self) -> dict[str, Any]:
        return plain({"input": self.input, "maps": self.maps})

    def made_from(self) -> Sequence[object]:
        return [self.input]

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.cells import layer_maps

        return layer_maps(self.image, self.maps)
