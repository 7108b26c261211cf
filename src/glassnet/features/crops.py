"""The pieces of real images that a unit responds to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from glassnet.data import Data, Dataset, ImageStore, read_data
from glassnet.data.images.folders import image_files
from glassnet.data.images.store import announce_skipped
from glassnet.features.objectives import Objective
from glassnet.features.result import Crop
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.layers import OUTPUT
from glassnet.render.pictures import picture

SEARCHED = 1000  # images
SHOWN = 4


def read_photos(data: Data, clf: Classifier, seed: int) -> ImageStore:
    """A sample of any DATA. Labels play no part, so a plain folder of images will do."""
    if isinstance(data, str | Path) and Path(data).is_dir() and (files := image_files(Path(data))):
        names = [file.relative_to(data).as_posix() for file in files]
        dataset = Dataset.of_files(Path(data), files, names, [file.parent.name for file in files])
    else:
        dataset = read_data(data)
    photos = ImageStore.of(dataset[dataset.shuffled_rows(seed)[:SEARCHED]], clf.frame)
    announce_skipped(photos.data.skipped)
    return photos


def strongest_crops(clf: Classifier, objectives: Sequence[Objective], photos: ImageStore) -> list[list[Crop]]:
    """For each objective, the images in which the map of its first unit peaks highest, cut round that peak."""
    units = [objective.terms[0] for objective in objectives]
    layers = list(dict.fromkeys(unit.layer for unit in units))
    peaks, places = np.empty((len(units), len(photos))), np.empty((len(units), len(photos)), dtype=int)
    for rows, pixels in photos.batches(clf.batch_size, "Searching the images"):
        outputs = clf.outputs(pixels, layers)
        for turn, unit in enumerate(units):
            peaks[turn, rows], places[turn, rows] = (unit.weight * unit.map(outputs)).flatten(1).max(dim=1)
    sides = {layer: field_of_view(clf, layer, photos.pixels(np.arange(min(len(photos), 4)))) for layer in layers}
    found = []
    for unit, heights, at in zip(units, peaks, places, strict=True):
        grid = (1, 1) if unit.layer == OUTPUT else clf.layer(unit.layer).grid
        rows = np.argsort(-heights, kind="stable")[:SHOWN]
        rows = rows[heights[rows] != 0]  # a unit that stayed off has no favourite
        found.append(
            [
                Crop(
                    crop(photos.pixels(row[None])[0], grid, at[row], sides[unit.layer]),
                    photos.data.path(row),
                    heights[row],
                )
                for row in rows
            ]
        )
    return found


def field_of_view(clf: Classifier, layer: str, pixels: Tensor) -> int:
    """The side of the square that a unit in the middle draws on. A deep unit's receptive field is the whole image
    in theory, so this is measured: twice the distance within which 80% of its gradient lies."""
    if layer == OUTPUT or not clf.has_gradients or min(grid := clf.layer(layer).grid) == 1:
        return max(clf.frame.size)
    with clf.differentiating():
        inputs = pixels.to(clf.device, copy=True).requires_grad_()
        middle = clf.forward_to(inputs, [layer])[layer][:, :, grid[0] // 2, grid[1] // 2]
        gradient = torch.autograd.grad(middle.square().sum(), inputs)[0].abs().sum(dim=(0, 1)).cpu().numpy()
    centre = (np.array(grid) // 2 + 0.5) / grid * gradient.shape
    distances = np.abs(np.indices(gradient.shape) + 0.5 - centre[:, None, None]).max(axis=0)
    reach = np.quantile(distances, 0.8, weights=np.nan_to_num(gradient) + 1e-30, method="inverted_cdf")
    return max(round(2 * float(reach)) + 1, 5)


def crop(pixels: Tensor, grid: tuple[int, int], place: int, side: int) -> np.ndarray:
    """The square round one cell of a layer's grid, moved as needed to lie inside the image."""
    size = np.array(pixels.shape[1:])
    centre = (np.array(np.unravel_index(place, grid)) + 0.5) / grid * size
    top, left = np.rint(centre - side / 2).clip(0, (size - side).clip(min=0)).astype(int)
    return picture(pixels[:, top : top + side, left : left + side].numpy())
