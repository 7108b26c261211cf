"""A bar for each of a table's columns, in panels side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from glassnet.render.figures import BLUE, GREY, ORANGE


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    values: Sequence[float]
    reach: Sequence[float] | None = None  # half of each interval
    cells: Sequence[str] = ()  # written at the right


def column_bars(names: Sequence[str], panels: Sequence[Panel]) -> Figure:
    figure = Figure(figsize=(2.4 + 3.3 * len(panels), 1.3 + 0.28 * len(names)), layout="constrained")
    places = range(len(names))
    for turn, (axis, panel) in enumerate(zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True)):
        colours = [BLUE if value >= 0 else ORANGE for value in panel.values]
        axis.barh(places, panel.values, xerr=panel.reach, color=colours, ecolor="black", height=0.65)
        axis.axvline(0, color=GREY, lw=0.8)
        axis.set_yticks(places, [""] * len(names) if turn else names, parse_math=False)
        axis.set_ylim(len(names) - 0.4, -0.6)
        axis.set_title(panel.title, fontsize=11, parse_math=False)
        axis.set_xlabel(panel.axis, parse_math=False)
        axis.tick_params(axis="y", length=0)
        axis.spines[["top", "right", "left"]].set_visible(False)
        for place, cell in enumerate(panel.cells):
            axis.text(
                1.02, place, cell, transform=axis.get_yaxis_transform(), va="center", color=GREY, parse_math=False
            )
    return figure
