"""The images that excite a network's units."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.render.page import percent
from glassnet.render.paged import FigureResult
from glassnet.render.pictures import mosaic, picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_A_PAGE = 16


@dataclass(frozen=True, eq=False)
class Crop:
    image: np.ndarray = field(repr=False)  # H x W x 3, uint8
    input: str
    activation: float  # the peak of the unit's map


@dataclass(frozen=True, eq=False)
class Visualization(FigureResult):
    images: np.ndarray = field(repr=False)  # N x C x H x W in 0..1, in the model's frame
    names: tuple[str, ...]
    layers: tuple[str, ...] = field(repr=False)
    activations: np.ndarray = field(repr=False)  # each objective's value on its image
    probabilities: np.ndarray = field(repr=False)  # of a class's image; NaN for other objectives
    dead: np.ndarray = field(repr=False)  # no image moves this unit; its own is zeros
    crops: Sequence[Sequence[Crop]] | None = field(repr=False)
    inputs: tuple[str, ...] = field(repr=False)  # the images that were searched for crops

    def to_dict(self) -> dict[str, Any]:
        units: list[dict[str, Any]] = []
        for row, name in enumerate(self.names):
            units.append({"name": name, "activation": float(self.activations[row]), "dead": bool(self.dead[row])})
            if not np.isnan(self.probabilities[row]):
                units[-1]["probability"] = float(self.probabilities[row])
            if self.crops is not None:
                units[-1]["crops"] = [{"input": c.input, "activation": float(c.activation)} for c in self.crops[row]]
        return {"units": units}

    def made_from(self) -> Sequence[object]:
        return self.inputs

    @property
    def pages(self) -> int:
        return -(-len(self._rows()) // ROWS_A_PAGE)

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.figures import grid

        rows = [
            [panel for unit in row for panel in self._panels(unit)]
            for row in self._rows()[page * ROWS_A_PAGE :][:ROWS_A_PAGE]
        ]
        return grid(rows, inches=1.3 if self._small else 2.0)

    @property
    def _small(self) -> bool:
        return max(self.images.shape[2:]) <= 64

    def _rows(self) -> list[list[int]]:
        """Each layer starts a row."""
        across = 4 if self.crops is not None else 10 if self._small else 8
        runs = [list(run) for _, run in groupby(range(len(self.names)), key=self.layers.__getitem__)]
        return [run[at : at + across] for run in runs for at in range(0, len(run), across)]

    def _panels(self, row: int) -> list[tuple[np.ndarray, str]]:
        name, image = self.names[row], picture(self.images[row])
        width = 14 if self._small else 22
        title = textwrap.fill(name if len(name) <= 2 * width else "…" + name[1 - 2 * width :], width)
        if self.dead[row]:
            image, title = np.full_like(image, 235), f"{title}\nnever responds"
        elif not np.isnan(self.probabilities[row]):
            title += (": " if len(title) < width - 7 else "\n") + percent(self.probabilities[row])
        if self.crops is None:
            return [(image, title)]
        crops = [crop.image for crop in self.crops[row]]
        return [(image, title), (mosaic(crops), "real crops" if crops else "never on\nin the data")]
