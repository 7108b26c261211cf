"""Arrays of numbers as pictures. A small one shows its numbers."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from glassnet.render.figures import BLUE, GREY, ORANGE

SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])
MOST_WRITTEN = 6  # cells a side
ACROSS, MOST_MAPS = 16, 32


def sheet(panels: int, *, tall: float = 1.0) -> tuple[Figure, list[Axes]]:
    """A row of panels, each `tall` times as high as it is wide."""
    figure = Figure(figsize=(3.3 * panels, 3.1 * min(tall, 1.5) + 0.8), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def cells(
    axis: Axes, values: np.ndarray, title: str = "", *, signed: bool = False, limits: tuple[float, float] | None = None
) -> None:
    """If `signed`, positive is blue and negative orange, with colours averaged. Else `limits` are black and white."""
    values = np.atleast_2d(np.asarray(values, float))
    if values.ndim > 2 and (signed or values.shape[2:] != (3,)):
        values = values.mean(axis=2) if values.shape[2:] in ((1,), (3,)) else values.reshape(-1, values.shape[-1])
    written = values.ndim == 2 and max(values.shape) <= MOST_WRITTEN
    if signed:  # by a high quantile, so that one extreme pixel does not fade the rest
        top = np.quantile(np.abs(values), 1 if values.size < 1000 else 0.995) or np.abs(values).max() or 1
        low, high = -top, top
    else:
        low, high = limits or (min(values.min(), 0), values.max())
    levels = ((values - low) / ((high - low) or 1)).clip(0, 1)
    axis.imshow(levels, cmap=SIGNED if signed else "gray", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(values) if written else ():
        dark = abs(levels[row, column] - 0.5) > 0.33 if signed else levels[row, column] < 0.55
        text = f"{value + 0:.{3 if abs(value) < 1000 else 4}g}"
        axis.text(column, row, text, ha="center", va="center", fontsize=9, color="white" if dark else "black")
    if written:
        axis.hlines(np.arange(1, values.shape[0]) - 0.5, -0.5, values.shape[1] - 0.5, color="#d1d5db", lw=0.6)
        axis.vlines(np.arange(1, values.shape[1]) - 0.5, -0.5, values.shape[0] - 0.5, color="#d1d5db", lw=0.6)
    axis.set(xticks=[], yticks=[])
    axis.set_title(title, fontsize=10, parse_math=False)
    axis.spines[:].set(color=GREY, linewidth=0.5)


def layer_maps(image: np.ndarray, maps: Mapping[str, np.ndarray]) -> Figure:
    """The image, and under it a strip for each layer. Each map is scaled by itself."""
    across = min(ACROSS, max(8, *map(len, maps.values())))
    tall = np.clip(image.shape[0] / image.shape[1], 0.3, 2) * 12 / across
    heights = [2.0, *(tall * ceil(min(len(each), MOST_MAPS) / across) for each in maps.values())]
    figure = Figure(figsize=(12.2, sum(heights) + 0.42 * len(heights)), layout="constrained")
    first, *axes = figure.subplots(len(heights), 1, height_ratios=heights)
    cells(first, image)
    first.set_title("input", loc="left", fontsize=10)
    first.set_anchor("W")
    for axis, (name, each) in zip(axes, maps.items(), strict=True):
        signed = bool(each.min() < 0)
        for at, one in enumerate(each[:MOST_MAPS]):
            top, (row, column) = np.abs(one).max() or 1, divmod(at, across)
            box = (column + 0.03, column + 0.97, row + 0.97, row + 0.03)
            colours = SIGNED if signed else "inferno"
            axis.imshow(one, cmap=colours, vmin=-top * signed, vmax=top, extent=box, interpolation="nearest")
        count, height, width = each.shape
        shown = f"the first {MOST_MAPS} of " * (count > MOST_MAPS)
        title = f"{name}: {shown}{count} map{'s' * (count > 1)} of {height}×{width}"
        axis.set_title(title, loc="left", fontsize=10, parse_math=False)
        axis.set(xlim=(0, across), ylim=(ceil(min(count, MOST_MAPS) / across), 0), aspect=height / width)
        axis.set_axis_off()
    return figure
