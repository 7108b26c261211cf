"""Kernels and pooling, on a photo that ships with scikit-image."""

import numpy as np
from matplotlib.figure import Figure
from skimage.data import camera

from glassnet.keras.neurons import KERNELS, convolve, max_pool
from glassnet.lessons.result import Lesson
from glassnet.render.cells import cells

SHOWN = ("blur", "sharpen", "edge", "sobel-x", "sobel-y")
SHIFT, BRIGHTER = 5, 40


def run(seed: int) -> Lesson:
    """Nothing here is random."""
    photo = camera()[60:316, 130:386].reshape(128, 2, 128, 2).mean(axis=(1, 3))
    filtered = {name: convolve(photo, name).values for name in SHOWN}
    pooled = max_pool(np.abs(filtered["edge"])).values
    moved = np.abs(convolve(photo[:, SHIFT:], "edge").values - filtered["edge"][:, SHIFT:]).max()
    lit = np.abs(convolve(photo + BRIGHTER, "edge").values - filtered["edge"]).max()
    step = np.tile([0, 0, 100], (3, 1))
    upright, level = (convolve(edge, "sobel-x").values.item() for edge in (step, step.T))

    def draw() -> Figure:
        figure = Figure(figsize=(13.2, 4.3), layout="constrained")
        kernels, results = figure.subplots(2, len(SHOWN) + 2, height_ratios=[1, 1.25])
        cells(kernels[0], photo[40:43, 46:49].round(), "nine of its pixels", limits=(0, 255))
        cells(results[0], photo, "the photo, {}×{}".format(*photo.shape), limits=(0, 255))
        for above, below, name in zip(kernels[1:], results[1:], SHOWN, strict=False):
            cells(above, KERNELS[name].round(2), f"the {name} kernel", signed=True)
            cells(below, filtered[name], name, signed=not KERNELS[name].sum(), limits=(0, 255))
        kernels[-1].set_axis_off()
        kernels[-1].text(0.5, 0.5, "Pooling keeps\nthe largest value\nof each 2×2 block.", ha="center", va="center")
        cells(results[-1], pooled, "edges pooled, {}×{}".format(*pooled.shape), limits=(0, 255))
        return figure

    return Lesson(
        "Nine weights find the same pattern wherever it is.",
        max(moved, lit) < 1e-9 and upright > 0 == level,
        f"When the photo moves {SHIFT} pixels, its edges move with it and change by {moved:g}. When it is "
        f"{BRIGHTER} levels brighter, they change by {lit:g}. The sobel-x kernel answers an upright edge with "
        f"{upright:g} and a level one with {level:g}. Blue is positive and orange negative.",
        {"change_if_moved": moved, "change_if_brighter": lit, "upright": upright, "level": level},
        draw,
    )
