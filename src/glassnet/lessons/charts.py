"""What the lessons' figures share."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from glassnet.render.cells import SIGNED
from glassnet.render.figures import BLUE, GREEN, GREY, ORANGE

COLOURS = (ORANGE, BLUE, GREEN, GREY)
LETTERS_AN_INCH = 12.5  # at 10 points


def charts(
    *titles: str, width: float = 4.4, height: float = 3.8, ratios: Sequence[float] | None = None
) -> tuple[Figure, list[Axes]]:
    """A row of titled panels."""
    figure = Figure(figsize=(width * len(titles), height), layout="constrained")
    axes = list(figure.subplots(1, len(titles), squeeze=False, width_ratios=ratios)[0])
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(title, fontsize=11)
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def lines(axis: Axes, x: Any, curves: Mapping[str, Any], *, xlabel: str, ylabel: str, shares: bool = False) -> None:
    for (name, values), colour in zip(curves.items(), COLOURS if len(curves) > 1 else [BLUE], strict=False):
        axis.plot(x, values, color=colour, label=name, marker="o" if len(x) < 12 else None, ms=4)
    axis.set(xlabel=xlabel, ylabel=ylabel)
    if shares:
        axis.set_ylim(0, 1.03)
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 1:
        axis.legend(frameon=False)


def truth_table(axis: Axes, answer: Callable[[np.ndarray], Any], corners: np.ndarray, truths: Sequence[int]) -> None:
    """The plane of two inputs, blue where `answer` is 1 and orange where it is 0, with the right answers on it."""
    side = np.linspace(-0.5, 1.5, 201)
    plane = np.reshape(answer(np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)), (len(side), len(side)))
    axis.imshow(plane, cmap=SIGNED, vmin=0, vmax=1, alpha=0.25, origin="lower", extent=(-0.5, 1.5, -0.5, 1.5))
    for (a, b), truth in zip(corners, truths, strict=True):
        axis.scatter(a, b, s=330, color=BLUE if truth else ORANGE, edgecolors="white", zorder=3)
        axis.text(a, b, str(truth), color="white", fontweight="bold", ha="center", va="center_baseline")
    axis.set(xticks=[0, 1], yticks=[0, 1], xlabel="input a", ylabel="input b")


def captioned(figure: Figure, headline: str, caption: str) -> Figure:
    """The figure grows to make room for both."""
    width, height = figure.get_size_inches()
    top, bottom = (
        textwrap.wrap(text, int(width * LETTERS_AN_INCH / k), break_on_hyphens=False)
        for text, k in ((headline, 1.4), (caption, 1))
    )
    figure.set_size_inches(width, height + 0.3 * len(top) + 0.18 * len(bottom) + 0.2)
    figure.set_layout_engine("constrained", h_pad=0.09, w_pad=0.07)
    figure.suptitle("\n".join(top), fontsize=13, fontweight="bold")
    figure.supxlabel("\n".join(bottom), fontsize=10, linespacing=1.4)
    return figure
