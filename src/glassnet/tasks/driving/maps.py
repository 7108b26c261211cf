"""What ALVINN steers by."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.data.images.photos import Source, open_photo
from glassnet.render.paged import FigureResult
from glassnet.render.pictures import short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 5  # frames; of more, some from the lowest steering to the highest
THIRDS = ("top", "middle", "bottom")


@dataclass(frozen=True, eq=False)
class SteeringMaps(FigureResult):
    maps: np.ndarray = field(repr=False)  # N x 30 x 32; a frame's add up to its steering less the usual frame's
    values: np.ndarray = field(repr=False)  # the steering for each frame
    usual: float  # and for the mean training frame
    weights: np.ndarray = field(repr=False)  # 4 x 30 x 32
    outputs: np.ndarray = field(repr=False)  # N x 30
    directions: np.ndarray = field(repr=False)  # the steering that each output stands for
    retinas: np.ndarray = field(repr=False)
    inputs: tuple[str, ...] = field(repr=False)
    sources: list[Source] = field(repr=False)

    @property
    def shares(self) -> dict[str, float]:
        """How the pull on the steering, sign aside, is divided among the thirds of the frame."""
        pulls = np.abs(self.maps).sum(axis=(0, 2), dtype=float).reshape(len(THIRDS), -1).sum(axis=1)
        return dict(zip(THIRDS, (pulls / (pulls.sum() or 1)).tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        frames = [{"input": name, "value": v} for name, v in zip(self.inputs, self.values.tolist(), strict=True)]
        return {"method": "integrated-gradients", "usual": self.usual, "shares": self.shares, "maps": frames}

    def text(self) -> str:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.shares.items())
        return f"What pulls on the steering, by thirds of the frame (n = {len(self.maps):,}): {shares}."

    def made_from(self) -> Sequence[object]:
        return self.sources

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.tasks.driving.maps_plot import Row, steering_sheet

        count = len(self.maps)
        spread = np.argsort(self.values)[np.linspace(0, count - 1, SHOWN).round().astype(int)]
        rows = [
            Row(
                name=short(Path(self.inputs[at]).name, 36),
                photo=np.asarray(open_photo(self.sources[at]).convert("RGB")),
                retina=self.retinas[at],
                pulls=self.maps[at],
                outputs=self.outputs[at],
                steering=self.values[at],
            )
            for at in (range(count) if count <= SHOWN else spread)
        ]
        title = f"{SHOWN} of {count:,} frames, from the lowest steering to the highest" if count > SHOWN else ""
        return steering_sheet(self.weights, rows, self.directions, title)
