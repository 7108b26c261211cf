"""Figures of what a recurrent model attended to."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from glassnet.render.figures import BLUE, GREY, ORANGE


def word_grid(weights: np.ndarray, down: Sequence[str], across: Sequence[str]) -> Figure:
    figure = Figure(figsize=(2.8 + 0.42 * len(across), 1.8 + 0.36 * len(down)), layout="constrained")
    axis = figure.subplots()
    shown = axis.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axis.xaxis.tick_top()
    axis.set_xticks(range(len(across)), across, rotation=45, ha="left", rotation_mode="anchor", parse_math=False)
    axis.set_yticks(range(len(down)), down, parse_math=False)
    axis.tick_params(length=0)
    figure.colorbar(shown, shrink=0.8, format="{x:.0%}")
    return figure


def film_strip(title: str, frames: Sequence[np.ndarray], numbers: Sequence[int], effects: np.ndarray) -> Figure:
    """The frames in rows of eight, the three that mattered most outlined, and a bar for each."""
    rows, shape = -(-len(frames) // 8), np.clip(frames[0].shape[0] / frames[0].shape[1], 0.4, 1.8)
    heights = [rows * (1.35 * shape + 0.3), 2.2]
    figure = Figure(figsize=(11, sum(heights) + 0.4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    top, bottom = figure.subfigures(2, 1, height_ratios=heights, squeeze=False)[:, 0]
    strongest = [i for i in np.argsort(-effects, kind="stable")[:3] if effects[i] > 0]
    for i, axis in enumerate(top.subplots(rows, 8, squeeze=False).flat):
        axis.set(xticks=[], yticks=[], frame_on=i in strongest)
        if i < len(frames):
            axis.imshow(frames[i])
            axis.set_title(f"frame {numbers[i]}", fontsize=9, color=BLUE if i in strongest else GREY)
            axis.spines[:].set(color=BLUE, linewidth=4)
    axis = bottom.subplots()
    axis.bar(range(len(frames)), effects, color=[BLUE if effect >= 0 else ORANGE for effect in effects])
    axis.axhline(0, color=GREY, lw=0.8)
    axis.set_xticks(range(len(frames)), list(map(str, numbers)))
    axis.set(xlabel="frame", ylabel="log-odds lost\nwithout it")
    axis.spines[["top", "right"]].set_visible(False)
    return figure
