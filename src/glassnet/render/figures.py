"""Figures with titles and axes. No pyplot, so no global state and no window."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glassnet.core.files import PathLike, check_output, write_bytes

SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
BLUE, ORANGE, GREY, GREEN, RED = "#2456c4", "#d9681e", "#6b7280", "#17703f", "#b9281f"

Panel = tuple[np.ndarray, str]


def grid(rows: Sequence[Sequence[Panel]], *, inches: float = 2.7) -> Figure:
    """Rows of titled pictures."""
    heights = [inches * np.clip(row[0][0].shape[0] / row[0][0].shape[1], 0.4, 1.5) + 0.5 for row in rows]
    figure = Figure(figsize=(inches * max(map(len, rows)), sum(heights)), layout="constrained")
    _fill(figure.subplots(len(rows), max(map(len, rows)), squeeze=False, height_ratios=heights), rows)
    return figure


def _fill(axes: np.ndarray, rows: Sequence[Sequence[Panel]]) -> None:
    for axis in axes.flat:
        axis.set_axis_off()
    for row, panels in zip(axes, rows, strict=True):
        for axis, (image, title) in zip(row, panels, strict=False):
            axis.imshow(image)
            axis.set_title(title, fontsize=10, parse_math=False)


def curves(history: Mapping[str, Sequence[float]], best_epoch: int) -> Figure:
    """A panel for each quantity, with training against validation."""
    names = [name for name in history if not name.startswith("val_")]
    figure = Figure(figsize=(4.6 * len(names), 3.4), layout="constrained")
    for axis, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for key, label, colour in ((name, "training", BLUE), (f"val_{name}", "validation", ORANGE)):
            if key in history:
                axis.plot(range(1, len(history[key]) + 1), history[key], "o-", ms=3, color=colour, label=label)
        axis.axvline(best_epoch, color=GREY, ls=":", label="weights kept")
        axis.set(xlabel="epoch", title=name)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axis.spines[["top", "right"]].set_visible(False)
        axis.legend(frameon=False)
    return figure


def figure_bytes(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=120)
    return buffer.getvalue()


def save_figure(figure: Figure, path: PathLike) -> Path:
    path = check_output(path, suffixes=SUFFIXES)
    return write_bytes(path, figure_bytes(figure, path.suffix[1:].lower()))


def before_and_after(examples: Sequence[tuple[Panel, Panel]], bars: Mapping[str, tuple[float, float]]) -> Figure:
    """A row for each model: its answers on the same images, then its accuracies."""
    figure = Figure(figsize=(1.35 * len(examples) + 4.6, 4.1), layout="constrained")
    for side, (part, title) in enumerate(
        zip(figure.subfigures(2, 1, squeeze=False)[:, 0], ("Before", "After the repair"), strict=True)
    ):
        part.suptitle(title, x=0.005, ha="left", fontweight="bold")
        *axes, chart = part.subplots(1, len(examples) + 1, width_ratios=[1] * len(examples) + [1.8])
        for axis, pair in zip(axes, examples, strict=True):
            image, answer = pair[side]
            axis.imshow(image)
            axis.set_xlabel(answer, color={"✓": GREEN, "✗": RED}.get(answer[0], "black"), parse_math=False)
            axis.set(xticks=[], yticks=[], frame_on=False)
        drawn = chart.barh(list(bars), [values[side] for values in bars.values()], height=0.6, color=(GREY, BLUE)[side])
        chart.bar_label(drawn, fmt="{:.0%}", padding=3)
        chart.set(xlim=(0, 1.25), xticks=[])
        chart.set_title("accuracy with", fontsize=10, loc="left")
        chart.invert_yaxis()
        chart.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def ranked_maps(
    panels: Sequence[Panel], shares: Sequence[float], curves: Mapping[str, Mapping[str, Sequence[float]]], n: int
) -> Figure:
    """Each method's map of one image, and under them its deletion and insertion curves. The last is the control."""
    columns = min(len(panels), 6)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(12, 2.2 * rows + 4), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[2.2 * rows, 4], squeeze=False)[:, 0]
    _fill(
        top.subplots(rows, columns, squeeze=False), [panels[at : at + columns] for at in range(0, len(panels), columns)]
    )
    titles = {"deletion": "Hottest part hidden: lower is better", "insertion": "Hottest part shown: higher is better"}
    for axis, (kind, title) in zip(bottom.subplots(1, 2, squeeze=False)[0], titles.items(), strict=True):
        for turn, (name, both) in enumerate(curves.items()):
            control = turn == len(curves) - 1
            style = ":" if control else "-" if turn < 10 else "--"
            axis.plot(shares, both[kind], style, color="black" if control else f"C{turn % 10}", label=name)
        axis.set(title=title, xlabel="share of the image", ylabel=f"probability of the target (n = {n})")
        axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def success_grid(success: np.ndarray, angles: Sequence[float], distances: Sequence[float]) -> Figure:
    figure = Figure(figsize=(4.8, 4.2), layout="constrained")
    axis = figure.subplots()
    axis.imshow(success, cmap="viridis", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(success):
        axis.text(column, row, f"{share:.0%}", ha="center", va="center", color="black" if share > 0.55 else "white")
    axis.set_xticks(range(len(angles)), [f"{angle:g}°" for angle in angles])
    axis.set_yticks(range(len(distances)), [f"{distance:g}×" for distance in distances])
    axis.set(xlabel="angle", ylabel="distance", title="Success, in simulation")
    return figure
