"""One convolution and one pooling, on plain numbers."""

import os
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from glassnet.core.errors import InputError, choose
from glassnet.data.images.inputs import list_images
from glassnet.data.images.photos import open_photo
from glassnet.keras.filter_outputs import FilterOutput
from glassnet.keras.sequential.arrays import numbers
from glassnet.models.layers.spatial import Window

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
KERNELS = {
    "edge": np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]),
    "sharpen": np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
    "blur": np.full((3, 3), 1 / 9),
    "sobel": SOBEL,
    "sobel-x": SOBEL,  # brighter to the right: upright edges
    "sobel-y": SOBEL.T,  # brighter below: level edges
}


def convolve(image: Any, kernel: Any = "edge", *, stride: int = 1, padding: str = "valid") -> FilterOutput:
    """At each place, the sum of the kernel times the pixels under it. As in a network, the kernel is not flipped.

    Numbers are taken as they are, and a file or PIL image as 0..255. Each colour is filtered by itself.
    """
    name = kernel.lower().replace("_", "-") if isinstance(kernel, str) else None
    weights = (numbers(kernel, "The kernel") if name is None else choose(KERNELS, name, "kernel")).astype(float)
    if weights.ndim != 2:
        raise InputError(f"The kernel has the shape {weights.shape}. Give rows of numbers, or a name such as 'edge'.")
    pixels = _pixels(image)
    patches = _patches(pixels, Window.of("convolve", weights.shape, stride, padding))
    return FilterOutput(
        np.einsum("...ij,ij->...", patches, weights), pixels, name or "convolution", weights, _file(image)
    )


def max_pool(image: Any, size: int = 2, *, stride: int | None = None) -> FilterOutput:
    """The largest value of each `size` x `size` block. Rows and columns that do not fill a block are left out."""
    pixels, window = _pixels(image), Window.of("max_pool", size, size if stride is None else stride, "valid")
    name = f"max pool {window.size[0]}×{window.size[1]}"
    return FilterOutput(_patches(pixels, window).max(axis=(-2, -1)), pixels, name, None, _file(image))


def _patches(pixels: np.ndarray, window: Window) -> np.ndarray:
    """Down x across (x colours) x the window's height x its width, as a view."""
    if min(window.places(pixels.shape[:2])) < 1:
        raise InputError(
            f"A {window.size[0]}×{window.size[1]} window does not fit into an image of {pixels.shape[0]}×"
            f"{pixels.shape[1]}. Use a smaller one."
        )
    padded = window.padded(torch.from_numpy(pixels).movedim((0, 1), (-2, -1))).movedim((-2, -1), (0, 1)).numpy()
    return sliding_window_view(padded, window.size, axis=(0, 1))[:: window.strides[0], :: window.strides[1]]


def _pixels(image: Any) -> np.ndarray:
    if isinstance(image, str | os.PathLike | Image.Image):
        first, *others = list_images(image, channels=3)
        if others:
            raise InputError(f"'{image}' holds {len(others) + 1} images. Name one.")
        image = open_photo(first)
    pixels = numbers(image, "The image").astype(float, order="C")
    if pixels.size == 0 or pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"The image has the shape {pixels.shape}. Give one image, as H×W or H×W×3.")
    return pixels


def _file(image: Any) -> str | None:
    return (
        image.file
        if isinstance(image, FilterOutput)
        else os.fspath(image)
        if isinstance(image, str | os.PathLike)
        else None
    )
