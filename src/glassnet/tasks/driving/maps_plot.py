"""ALVINN's hidden units, and what it made of some frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glassnet.render.figures import BLUE

COLUMN = 2.8  # inches


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    photo: np.ndarray
    retina: np.ndarray
    pulls: np.ndarray  # what each of the retina's pixels adds to the steering
    outputs: np.ndarray
    steering: float


def steering_sheet(weights: np.ndarray, rows: Sequence[Row], directions: np.ndarray, title: str) -> Figure:
    """Everything is stretched to the shape of the first photo, so that places can be compared by eye."""
    shape = float(np.clip(rows[0].photo.shape[0] / rows[0].photo.shape[1], 0.4, 1.2))
    heights = [COLUMN * shape + 0.6, (COLUMN * shape + 0.5) * len(rows) + 0.3]
    figure = Figure(figsize=(4 * COLUMN, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=heights, squeeze=False)[:, 0]

    def show(axis: Axes, image: np.ndarray, name: str, cmap: str = "gray", limit: float | None = None) -> None:
        axis.imshow(image, cmap=cmap, vmin=limit and -limit, vmax=limit, aspect="auto")
        axis.set(xticks=[], yticks=[], box_aspect=shape)
        axis.set_title(name, fontsize=9, parse_math=False)

    top.suptitle("What the hidden units look for: their weights (red +, blue –)", x=0.005, ha="left", weight="bold")
    for unit, axis in enumerate(top.subplots(1, len(weights), squeeze=False)[0]):
        show(axis, weights[unit], f"unit {unit + 1}", "RdBu_r", np.abs(weights[unit]).max())
    bottom.suptitle(title or "What it steers by", x=0.005, ha="left", weight="bold")
    limit = float(np.quantile(np.abs([row.pulls for row in rows]), 0.998)) or 1.0
    for (photo, retina, pulls, votes), row in zip(bottom.subplots(len(rows), 4, squeeze=False), rows, strict=True):
        show(photo, row.photo, row.name)
        show(retina, row.retina, "the retina")
        show(pulls, row.pulls, "red raises the steering, blue lowers it", "RdBu_r", limit)
        votes.bar(directions, row.outputs, width=0.8 * (directions[1] - directions[0]), color=BLUE, alpha=0.45)
        votes.axvline(row.steering, color=BLUE)
        votes.set(ylim=(0, 1.05), yticks=[], box_aspect=shape)
        votes.set_title(f"the outputs: steering {row.steering:.4g}", fontsize=9)
        votes.tick_params(labelsize=8)
        votes.spines[["top", "right", "left"]].set_visible(False)
    return figure
