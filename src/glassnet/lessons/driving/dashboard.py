"""The animation of a drive: the road, the retina, the hidden units' weights, the outputs and the path."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from glassnet.render.figures import BLUE, GREY, ORANGE

WIDTH, HEIGHT = 760, 440
MILLISECONDS = 70  # a frame; a GIF counts in hundredths of a second
PAST = 5  # seconds of the path that are shown


@dataclass(frozen=True, eq=False)
class Shot:
    caption: str
    driving: bool  # is the network at the wheel?
    seconds: float  # since this ride began
    photo: np.ndarray  # H x W x 3 uint8
    retina: np.ndarray  # 30 x 32
    weights: np.ndarray  # 4 x 30 x 32
    outputs: np.ndarray  # 30
    steering: float  # the network's
    driver: float
    offset: float


def animation(film: Sequence[Shot], *, directions: np.ndarray, verge: float) -> bytes:
    """A GIF. `directions` is the steering that each output stands for, and `verge` the offset of a departure."""
    frames = list(_frames(film, directions, verge))
    # One palette for all, so that nothing flickers and what stands still is stored once.
    sample = np.concatenate([np.asarray(frame) for frame in frames[:: len(frames) // 10 + 1]])
    palette = Image.fromarray(sample[::2, ::2]).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(buffer := io.BytesIO(), "gif", save_all=True, append_images=rest, duration=MILLISECONDS, loop=0)
    return buffer.getvalue()


def _frames(film: Sequence[Shot], directions: np.ndarray, verge: float) -> Iterator[Image.Image]:
    figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100), dpi=100)
    canvas, first = FigureCanvasAgg(figure), film[0]
    caption = figure.text(20 / WIDTH, 1 - 28 / HEIGHT, "", fontsize=12, fontweight="bold")
    clock = figure.text(1 - 20 / WIDTH, 1 - 28 / HEIGHT, "", fontsize=11, ha="right", color=GREY)
    photo = _panel(figure, (20, 66, 400, 200), "The road").imshow(first.photo, interpolation="nearest")
    retina = _panel(figure, (20, 300, 128, 120), "The retina").imshow(
        first.retina, cmap="gray", vmin=0, vmax=0.8, interpolation="nearest"
    )
    titles = ("The four hidden units' weights (red +, blue –)", "", "", "")
    units = [
        _panel(figure, (198 + 138 * at, 300, 128, 120), title).imshow(
            first.weights[at], cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest"
        )
        for at, title in enumerate(titles)
    ]
    votes = _panel(figure, (440, 66, 300, 82), "The 30 outputs")
    bars = votes.bar(directions, first.outputs, width=0.8 * (directions[1] - directions[0]), color="#9db4e8")
    theirs, ours = votes.axvline(0, color=ORANGE, lw=3, label="driver"), votes.axvline(0, color=BLUE, label="ALVINN")
    votes.set_ylim(0, 1.05)
    votes.set_xticks([-1, 0, 1], ["full left", "straight", "full right"], fontsize=8)
    votes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, fontsize=8, frameon=False, borderpad=0)
    strip = _panel(figure, (440, 196, 300, 70), f"The path from above, over {PAST} seconds")
    strip.set(xlim=(-PAST, 0.3), ylim=(1.3 * verge, -1.3 * verge), facecolor="#b9d3a4")
    strip.axhspan(-verge, verge, color="#d9dbe0")
    strip.axhline(0, color="white", lw=1)
    (path,) = strip.plot([], [], lw=2, marker=">", markevery=[-1])

    moving = [caption, clock, photo, retina, *units, *bars, theirs, ours, path]
    for artist in moving:
        artist.set_visible(False)
    canvas.draw()
    still = canvas.copy_from_bbox(figure.bbox)
    for at, shot in enumerate(film):
        caption.set_text(shot.caption)
        clock.set_text("{}:{:02}".format(*divmod(int(shot.seconds), 60)))
        photo.set_data(shot.photo)
        retina.set_data(shot.retina)
        for unit, weights in zip(units, shot.weights, strict=True):
            unit.set_data(weights / np.abs(weights).max())
        for bar, output in zip(bars, shot.outputs, strict=True):
            bar.set_height(output)
        theirs.set_xdata([shot.driver] * 2)
        ours.set_xdata([shot.steering] * 2)
        ride = [earlier for earlier in film[: at + 1] if earlier.driving == shot.driving]
        path.set_data([earlier.seconds - shot.seconds for earlier in ride], [earlier.offset for earlier in ride])
        path.set_color(BLUE if shot.driving else ORANGE)
        canvas.restore_region(still)
        for artist in moving:
            artist.set_visible(True)
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _panel(figure: Figure, box: tuple[int, int, int, int], title: str) -> Axes:
    """Bare axes at a left, top, width and height in pixels."""
    left, top, width, height = box
    axes = figure.add_axes((left / WIDTH, 1 - (top + height) / HEIGHT, width / WIDTH, height / HEIGHT))
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    axes.set_title(title, fontsize=9.5, loc="left", pad=4)
    return axes
