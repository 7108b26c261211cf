"""Heat maps, with what is needed to lay them on the photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.data import Frame
from glassnet.data.images.photos import Source
from glassnet.render.page import percent
from glassnet.render.paged import FigureResult
from glassnet.render.pictures import coloured, enlarged, on_photo, overlay, short, strength

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_A_PAGE = 24
PHOTO_SIDE = 512


@dataclass(frozen=True, eq=False)
class Explanation(FigureResult):
    maps: np.ndarray = field(repr=False)  # N x H x W, in the model's frame
    targets: np.ndarray
    versus: np.ndarray | None  # the class that each target was held against
    probabilities: np.ndarray  # of each target
    method: str
    layer: str | None
    completeness_error: np.ndarray | None  # of integrated gradients, as a share of the logit's rise
    inputs: tuple[str, ...] = field(repr=False)
    classes: tuple[str, ...] = field(repr=False)
    sources: list[Source] = field(repr=False)
    frame: Frame = field(repr=False)
    of_numbers: bool = False  # `probabilities` then holds the values

    @property
    def empty(self) -> np.ndarray:
        """For each map, whether the method found nothing that speaks for the target."""
        return self.maps.max(axis=(1, 2)) <= 0

    def panels(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The whole photo, the map, and the map on the photo, as RGB arrays of one size."""
        photo = self.frame.open(self.sources[row]).convert("RGB")
        window = self.frame.around(photo).window((photo.height, photo.width))
        photo.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        shown = enlarged(np.asarray(photo), PHOTO_SIDE // 2)
        levels = on_photo(strength(self.maps[row]), shown.shape, window)
        alone = np.where(np.isnan(levels)[..., None], np.uint8(235), coloured(np.nan_to_num(levels)))
        return shown, alone, overlay(shown, self.maps[row], window)

    def to_dict(self) -> dict[str, Any]:
        return {"method": self.method, "layer": self.layer, "maps": [self._entry(row) for row in range(len(self.maps))]}

    def _entry(self, row: int) -> dict[str, Any]:
        entry = {
            "input": self.inputs[row],
            "target": self.classes[self.targets[row]],
            "value" if self.of_numbers else "probability": float(self.probabilities[row]),
            "empty": bool(self.maps[row].max() <= 0),
        }
        if self.versus is not None:
            entry["versus"] = self.classes[self.versus[row]]
        if self.completeness_error is not None:
            entry["completeness_error"] = float(self.completeness_error[row])
        return entry

    def _shown(self, row: int) -> str:
        return f"{self.probabilities[row]:.4g}" if self.of_numbers else percent(self.probabilities[row])

    def text(self) -> str:
        text = self.method + (f" at the layer {self.layer}" if self.layer else "")
        if self.completeness_error is not None:
            worst = float(self.completeness_error.max())
            text += f"\nCompleteness error: at most {worst:.1%}." + " More --steps would lower it." * (worst > 0.05)
        return text

    def made_from(self) -> Sequence[object]:
        return self.sources

    @property
    def pages(self) -> int:
        return -(-len(self.maps) // ROWS_A_PAGE)

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.figures import grid

        rows = []
        for row in range(len(self.maps))[page * ROWS_A_PAGE :][:ROWS_A_PAGE]:
            entry = self._entry(row)
            detail = f"\n{self.layer[-36:]}" if self.layer else ""
            if "completeness_error" in entry:
                detail = f"\ncompleteness error {entry['completeness_error']:.1%}"
            rival = f"\nrather than {short(entry['versus'])}" if "versus" in entry else ""
            titles = (
                short(Path(self.inputs[row]).name),
                "no positive evidence" if entry["empty"] else self.method + detail,
                f"{short(entry['target'])}: {self._shown(row)}{rival}",
            )
            rows.append(list(zip(self.panels(row), titles, strict=True)))
        return grid(rows)
