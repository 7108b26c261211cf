"""A sticker at true size, on pages that fit both A4 and US Letter."""

import io
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

PAGE, TILE, MARGIN = (21.0, 27.9), (18.0, 22.0), (1.5, 3.2)  # centimetres, across and down

Box = tuple[int, int, int, int]  # top, left, height and width, in cells


def print_sheet(cells: np.ndarray, boxes: Sequence[Box], outline: Sequence[float], cell: float) -> bytes:
    """A plan, then each rectangle. `outline` is the object's left, top, width and height in cells, and `cell`
    a cell's side in centimetres."""
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata={"CreationDate": None}) as pages:
        pages.savefig(_plan(cells, boxes, outline, cell))
        for number, (top, left, height, width) in enumerate(boxes, start=1):
            for page in _pieces(cells[top : top + height, left : left + width], cell, number):
                pages.savefig(page)
    return buffer.getvalue()


def _page(title: str) -> tuple[Figure, Axes]:
    """Its axes count centimetres from the top left corner."""
    figure = Figure(figsize=(PAGE[0] / 2.54, PAGE[1] / 2.54))
    axis = figure.add_axes((0, 0, 1, 1), xlim=(0, PAGE[0]), ylim=(PAGE[1], 0), autoscale_on=False)
    axis.set_axis_off()
    axis.text(MARGIN[0], 2.2, title, fontsize=13)
    axis.plot([MARGIN[0], MARGIN[0] + 10], [26.4, 26.4], "k|-")
    axis.text(MARGIN[0], 26.1, "Print at 100%: this line must measure 10 cm.", fontsize=9)
    return figure, axis


def _draw(axis: Axes, cells: np.ndarray, left: float, top: float, side: float, clip: Rectangle | None = None) -> None:
    height, width = side * np.array(cells.shape[:2])
    across, down = (
        start + side * np.arange(count + 1) for start, count in zip((left, top), cells.shape[1::-1], strict=True)
    )
    for part in (
        axis.pcolormesh(across, down, cells),
        axis.add_patch(Rectangle((left, top), width, height, fill=False, ec="grey", lw=0.5)),
    ):
        if clip is not None:
            part.set_clip_path(clip)


def _plan(cells: np.ndarray, boxes: Sequence[Box], outline: Sequence[float], cell: float) -> Figure:
    x, y, across, down = outline
    figure, axis = _page(
        f"Where the pieces go, on an object of {across * cell:.0f} × {down * cell:.0f} cm (not to scale)"
    )
    side = 16 / max(across, down)
    axis.add_patch(Rectangle(MARGIN, across * side, down * side, fc="#dde1e8", zorder=0))
    for number, (top, left, height, width) in enumerate(boxes, start=1):
        at = MARGIN[0] + (left - x) * side, MARGIN[1] + (top - y) * side
        _draw(axis, cells[top : top + height, left : left + width], *at, side)
        axis.text(*at, str(number), va="top", fontweight="bold", bbox={"fc": "white", "ec": "grey", "pad": 2})
        place = f"{(left - x) * cell:.1f} cm from the object's left edge and {(top - y) * cell:.1f} cm from its top"
        axis.text(MARGIN[0], 19.8 + 0.7 * number, f"{number}.  {width * cell:.1f} × {height * cell:.1f} cm, {place}")
    axis.text(MARGIN[0], 24.7, "For testing models that you are responsible for. Never put it on a public sign.")
    return figure


def _pieces(cells: np.ndarray, cell: float, number: int) -> Iterator[Figure]:
    columns, rows = np.ceil(cell * np.array(cells.shape[1::-1]) / TILE - 1e-6).astype(int)
    for row, column in product(range(rows), range(columns)):
        part = f", row {row + 1} of {rows}, column {column + 1} of {columns}" if rows * columns > 1 else ""
        figure, axis = _page(f"Piece {number}{part}")
        clip = Rectangle(MARGIN, *TILE, transform=axis.transData)
        _draw(axis, cells, MARGIN[0] - column * TILE[0], MARGIN[1] - row * TILE[1], cell, clip)
        yield figure
