"""A sticker, and how well it works in simulation."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike, all_or_none, check_folder, check_output, to_json, write_bytes
from glassnet.core.intervals import Estimate
from glassnet.render.pictures import png_bytes

ANGLES, DISTANCES = (0, 15, 30, 45), (1, 1.5, 2.5, 4)
FILES = ("sticker.png", "print.pdf", "views.png", "grid.png", "sticker.json")


@dataclass(frozen=True, eq=False, repr=False)
class Sticker:
    image: np.ndarray  # H x W x 4 uint8, in the model's frame, on the typical object
    cells: np.ndarray  # h x w x 3: the pattern at its own resolution
    boxes: tuple[tuple[int, int, int, int], ...]  # top, left, height and width, in cells
    object_box: np.ndarray  # the typical object's centre and half sizes, across and down, from -1 to 1
    source: str
    target: str
    estimate: Estimate  # of the share of views in which the model says `target`
    control: float  # the same for random stickers of this shape
    bare: dict[str, float]  # how often it says each class with no sticker
    area: float  # of the object
    grid: np.ndarray  # success by DISTANCES and ANGLES
    views: tuple[tuple[np.ndarray, str], ...]
    masks: str  # how the object was found
    split: str
    inputs: tuple[object, ...] = field(default=())

    def __repr__(self) -> str:
        return f"Sticker({self.source!r} to {self.target!r}: {self.success:.0%} on {self.area:.0%} of the object)"

    @property
    def success(self) -> float:
        return self.estimate.value

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("source", "target", "success", "control", "area", "bare")}
        return plain | {
            "interval": [max(self.estimate.low, 0), self.estimate.high],
            "n": self.estimate.n,
            "split": self.split,
            "masks": self.masks,
            "simulated": True,
            "grid": {"angles": ANGLES, "distances": DISTANCES, "success": self.grid.tolist()},
        }

    @all_or_none()
    def save(self, folder: PathLike, *, object_width: float = 75.0) -> Path:
        """The print sheet is at true size for an object that is `object_width` centimetres across."""
        from glassnet.attacks.stickers.print_sheet import print_sheet
        from glassnet.render.figures import figure_bytes, grid, success_grid

        check_width(object_width)
        paths = [check_output(check_folder(folder) / name, inputs=self.inputs) for name in FILES]
        cells = np.array(self.cells.shape[1::-1])
        corner, size = (self.object_box[0] - self.object_box[1] + 1) / 2 * cells, self.object_box[1] * cells
        contents = (
            png_bytes(self.image),
            print_sheet(self.cells, self.boxes, (*corner, *size), object_width / size[0]),
            figure_bytes(grid([self.views])),
            figure_bytes(success_grid(self.grid, ANGLES, DISTANCES)),
            to_json(self.to_dict()).encode(),
        )
        for path, content in zip(paths, contents, strict=True):
            write_bytes(path, content)
        return Path(folder)

    def _repr_png_(self) -> bytes:
        from glassnet.render.figures import figure_bytes, grid

        return figure_bytes(grid([self.views]))


def check_width(centimetres: float) -> None:
    if not 1 <= centimetres <= 300:
        raise InputError(f"The object's width is {centimetres:g}. Give it in centimetres, from 1 to 300.")
