"""Heat maps, with what is needed to lay them on the photos."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.data import Frame
from glassnet.data.photos import Source, open_photo
from glassnet.files import PathLike, check_output
from glassnet.render.page import percent
from glassnet.render.pictures import coloured, enlarged, on_photo, overlay, short, strength

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_A_PAGE = 24
PHOTO_SIDE = 512


@dataclass(frozen=True, eq=False)
class Explanation:
    maps: np.ndarray = field(repr=False)  # N x H x W, in the model's frame
    targets: np.ndarray
    probabilities: np.ndarray  # of each target
    method: str
    layer: str | None
    inputs: tuple[str, ...] = field(repr=False)
    classes: tuple[str, ...] = field(repr=False)
    sources: list[Source] = field(repr=False)
    frame: Frame = field(repr=False)

    @property
    def empty(self) -> np.ndarray:
        """For each map, whether the method found nothing that speaks for the target."""
        return self.maps.max(axis=(1, 2)) <= 0

    def panels(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The whole photo, the map, and the map on the photo, as RGB arrays of one size."""
        photo = open_photo(self.sources[row]).convert("RGB")
        window = self.frame.window((photo.height, photo.width))
        photo.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        shown = enlarged(np.asarray(photo), PHOTO_SIDE // 2)
        levels = on_photo(strength(self.maps[row]), shown.shape, window)
        alone = np.where(np.isnan(levels)[..., None], np.uint8(235), coloured(np.nan_to_num(levels)))
        return shown, alone, overlay(shown, self.maps[row], window)

    def to_dict(self) -> dict[str, Any]:
        rows = zip(self.inputs, self.targets, self.probabilities.tolist(), self.empty.tolist(), strict=True)
        return {
            "method": self.method,
            "layer": self.layer,
            "maps": [
                {"input": name, "target": self.classes[t], "probability": p, "empty": e} for name, t, p, e in rows
            ],
        }

    def save(self, path: PathLike) -> list[Path]:
        """Input, map and overlay, a row for each map. Past 24 rows they go on in NAME-2, NAME-3 and so on."""
        from glassnet.render.figures import SUFFIXES, save_figure

        path = check_output(path, suffixes=SUFFIXES)
        pages = range(-(-len(self.maps) // ROWS_A_PAGE))
        names = [
            check_output(path.with_stem(f"{path.stem}-{p + 1}") if p else path, inputs=self.sources) for p in pages
        ]
        return [save_figure(self._figure(page), name) for page, name in enumerate(names)]

    def _figure(self, page: int) -> "Figure":
        from glassnet.render.figures import grid

        rows = []
        for row in range(len(self.maps))[page * ROWS_A_PAGE :][:ROWS_A_PAGE]:
            titles = (
                short(Path(self.inputs[row]).name),
                "no positive evidence"
                if self.maps[row].max() <= 0
                else self.method + (f"\n{self.layer[-36:]}" if self.layer else ""),
                f"{short(self.classes[self.targets[row]])}: {percent(self.probabilities[row])}",
            )
            rows.append(list(zip(self.panels(row), titles, strict=True)))
        return grid(rows)

    def _repr_png_(self) -> bytes:
        from glassnet.render.figures import figure_bytes

        return figure_bytes(self._figure(0))
