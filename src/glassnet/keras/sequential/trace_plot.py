"""A dense network as boxes and lines, with the numbers of one training step on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glassnet.render.figures import BLUE, GREY, ORANGE, RED

MOST_UNITS = 6  # drawn of each layer
LABEL_HEIGHT = 0.19  # as a share of the space between two units

Layers = Sequence[Mapping[str, Any]]  # the fields of each `TracedLayer`


def step_diagram(layers: Layers, truths: np.ndarray, errors: np.ndarray, outcome: str) -> Figure:
    """Three panels: the first example going forward, its gradient going back, and the weights after the step."""
    sizes = [len(layers[0]["weights"]), *(len(layer["biases"]) for layer in layers)]
    height = 0.82 * min(max(*sizes, 2), MOST_UNITS) + 1.1
    figure = Figure(figsize=(max(3.5 * len(layers) + 2.6, 9), 3 * height + 0.5), layout="constrained")
    ahead, back, after = figure.subplots(3, 1)
    which = f", for the first of {len(layers[0]['sums'])} examples" * (len(layers[0]["sums"]) > 1)
    inputs = [_number(value) for value in layers[0]["inputs"][0, :MOST_UNITS]]

    def texts(form: str, *keys: str) -> list[list[str]]:
        columns = ([np.atleast_2d(layer[key])[0, :MOST_UNITS] for key in keys] for layer in layers)
        return [inputs, *([form.format(*map(_number, unit)) for unit in zip(*c, strict=True)] for c in columns)]

    _panel(ahead, layers, sizes, "weights", texts("sum {}\nout {}", "sums", "outputs"))
    ahead.set_title(f"1. Forward →  weights on the lines; each unit's sum and output{which}", loc="left")
    _panel(back, layers, sizes, "weight_gradients", texts("{}", "sum_gradients"))
    back.set_title("2. Backward ←  the loss's gradient at each sum, and at each weight", loc="left")
    _panel(after, layers, sizes, "new_weights", texts("bias {}\n→ {}", "biases", "new_biases"))
    after.set_title("3. Update:  each weight after a step against its gradient", loc="left")
    for place, truth, error in zip(_places(sizes[-1]), truths, errors, strict=False):
        ahead.text(len(layers) + 0.2, place, f"truth {truth:.3g}", va="center")
        back.text(len(layers) + 0.2, place, f"error {_number(error)}", va="center", color=RED)
    figure.supxlabel(f"{outcome}\nBlue is positive and orange negative; a thicker line is larger.", fontsize=10)
    return figure


def _places(size: int) -> np.ndarray:
    shown = min(size, MOST_UNITS)
    return (shown - 1) / 2 - np.arange(shown)


def _room_for_labels(starts: np.ndarray, ends: np.ndarray) -> float | None:
    """How far along the lines they lie furthest apart. None if their numbers would overlap even there."""

    def gap(along: float) -> float:
        return np.diff(np.sort(np.add.outer((1 - along) * starts, along * ends), axis=None)).min(initial=0.5)

    along = max((0.5, 1 / 3, 2 / 3, 0.4, 0.6, 0.25, 0.75), key=gap)
    return along if gap(along) >= LABEL_HEIGHT else None


def _panel(axis: Axes, layers: Layers, sizes: Sequence[int], key: str, texts: Sequence[Sequence[str]]) -> None:
    half = min(max(*sizes, 2), MOST_UNITS) / 2
    for column, layer in enumerate(layers):
        values = layer[key][:MOST_UNITS, :MOST_UNITS]
        starts, ends, largest = _places(sizes[column]), _places(sizes[column + 1]), np.abs(values).max() or 1
        along = _room_for_labels(starts, ends)
        for (i, j), value in np.ndenumerate(values):
            colour = BLUE if value > 0 else ORANGE if value < 0 else GREY
            width = 0.5 + 3 * abs(value) / largest
            axis.plot([column, column + 1], [starts[i], ends[j]], color=colour, lw=width, alpha=0.65, zorder=1)
            if along:
                box = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none"}
                place = (column + along, starts[i] + along * (ends[j] - starts[i]))
                axis.text(*place, _number(value), color=colour, fontsize=8.5, ha="center", va="center", bbox=box)
    titles = ["input", *(f"{layer['name']} ({layer['activation']})" for layer in layers)]
    for column, (size, title) in enumerate(zip(sizes, titles, strict=True)):
        for place, text in zip(_places(size), texts[column], strict=True):
            box = {"boxstyle": "round,pad=0.45,rounding_size=1", "fc": "#f3f4f6" if column else "white", "ec": GREY}
            axis.text(column, place, text, fontsize=9, ha="center", va="center", bbox=box)
        caption = title + f", {MOST_UNITS} of {size:,}" * (size > MOST_UNITS)
        axis.text(column, -half - 0.1, caption, color=GREY, ha="center", va="center", parse_math=False)
    axis.set(xlim=(-0.25, len(layers) + 0.55), ylim=(-half - 0.45, half))
    axis.set_axis_off()


def _number(value: float) -> str:
    return f"{value + 0:.3f}" if value == 0 or 5e-4 <= abs(value) < 100 else f"{value:.3g}"
