"""What a blind baseline sees of an image: a few plain numbers for its border, its file, its colours or its grain."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassnet.data import Dataset
from glassnet.data.images.near_duplicates import THUMBNAIL
from glassnet.data.images.photos import FORMATS, stored_and_photo
from glassnet.data.images.store import read_each

SIDE = 40  # of the thumbnail
STRIP, CORNER = 2, 5  # pixels of it: 5% of the side, and the most that a disc which fills the picture leaves free
BAND = slice(14, 26)  # its middle three tenths
WORKING, CROP = 448, 128  # grain is measured in the middle of the photo, shrunk to twice a usual model's input
SHAPES = (1, 5 / 4, 4 / 3, 3 / 2, 16 / 9)
FILE_FACTS = {  # the places in what `file_facts` gives
    "pixel size": [0], "grey or colour": [1], "aspect ratio": [2, 3, 4, 5, 6], "file format": [7],
    "JPEG settings": [8, 9], "metadata": [10, 11],
}  # fmt: skip
# Grey; red against blue; green against both. Each is at right angles to the others.
OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[9], [2], [6]])).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ImageViews:
    """The readable images of a data set, each opened once."""

    data: Dataset
    thumbnails: np.ndarray  # N x SIDE x SIDE x 3, uint8
    files: np.ndarray
    grains: np.ndarray
    prints: np.ndarray  # the levels that copies are found by

    @classmethod
    def of(cls, data: Dataset) -> "ImageViews":
        def glance(source: Any) -> tuple[np.ndarray, ...]:
            stored, photo = stored_and_photo(source)
            thumbnail = np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.BOX).convert("RGB"))
            facts = file_facts(photo, stored if isinstance(source, Path) else None)
            return thumbnail, facts, grain(working_copy(photo)), THUMBNAIL.cut(photo)

        skipped: list[dict[str, str]] = []
        rows, found = zip(*read_each(data, glance, skipped), strict=True)
        readable = replace(data[np.array(rows)], skipped=(*data.skipped, *skipped))
        return cls(readable, *map(np.stack, zip(*found, strict=True)))

    @property
    def colours(self) -> np.ndarray:
        """The thumbnails in grey and the two opponent colours, channels first."""
        return (OPPONENTS / 255 @ self.thumbnails.reshape(-1, SIDE * SIDE, 3).mT).reshape(-1, 3, SIDE, SIDE)


def levels(*regions: np.ndarray) -> np.ndarray:
    """A low, middle and high level of each channel, in each region (N x C x h x w) and in all of them together."""
    parts = [region.reshape(*region.shape[:2], -1) for region in regions]
    parts += [np.concatenate(parts, axis=2)] * (len(parts) > 1)
    return np.hstack([np.sort(p)[..., np.array([1, 5, 9]) * p.shape[2] // 10].reshape(len(p), -1) for p in parts])


def strips(colours: np.ndarray) -> list[np.ndarray]:
    return [colours[:, :, :STRIP], colours[:, :, -STRIP:], colours[..., :STRIP], colours[..., -STRIP:]]


def corners(colours: np.ndarray) -> list[np.ndarray]:
    ends = np.s_[:CORNER], np.s_[-CORNER:]
    return [colours[:, :, down, across] for down in ends for across in ends]


def file_facts(photo: Image.Image, stored: Image.Image | None) -> np.ndarray:
    """Its size, and what the file's header says of the camera or program that wrote it. A crop's shape follows its
    subject, so only the shapes that cameras give count."""
    long, short = max(photo.size), min(photo.size)
    facts = [long, len(photo.getbands()), *(abs(long / shape - short) < 1 for shape in SHAPES)]
    header = [0.0] * 5
    if stored is not None:
        tables = getattr(stored, "quantization", {}).values()
        kind = FORMATS.index(stored.format) if stored.format in FORMATS else 0
        header = [kind, sum(map(sum, tables)), *(key in stored.info for key in ("progressive", "exif", "icc_profile"))]
    return np.array(facts + header, dtype=np.float32)


def working_copy(photo: Image.Image, side: int = WORKING) -> np.ndarray:
    """H x W x C uint8, shrunk only if its short side is longer than `side`."""
    if (zoom := side / min(photo.size)) < 1:
        photo = photo.resize([round(length * zoom) for length in photo.size], Image.Resampling.BICUBIC, reducing_gap=2)
    return np.atleast_3d(np.asarray(photo))


def grain(photo: np.ndarray) -> np.ndarray:
    """Sharpness at three scales, the noise in the quietest parts, colour noise, and the strength of JPEG's grid.

    All but the noise are ratios, so that exposure, contrast and cast play no part.
    """
    top, left = (max(side - CROP, 0) // 16 * 8 for side in photo.shape[:2])  # on JPEG's grid
    crop = photo[top : top + CROP, left : left + CROP]
    if min(crop.shape[:2]) < 16:
        return np.zeros(6, dtype=np.float32)
    first, grey, last = (crop[..., c].astype(np.float32) for c in (0, crop.shape[2] // 2, -1))
    sides = grey, np.ascontiguousarray(grey.T)
    steps = [side[1:] - side[:-1] for side in sides]
    finest = [np.diff(step, 2, axis=0) for step in steps]
    wider = ([side[reach:] - side[:-reach] for side in sides] for reach in (2, 5))
    fine, near, middle, far = (
        np.log(sum(np.vdot(part, part) for part in parts) / grey.size + 0.3) / 2  # 0.3: the noise of rounding
        for parts in (finest, steps, *wider)
    )
    red, blue = (np.diff(channel, 2, axis=0) for channel in (first, last))
    speckle = 1 - (np.vdot(red, blue) + red.size) / np.sqrt(
        (np.vdot(red, red) + red.size) * (np.vdot(blue, blue) + red.size)
    )
    patches = np.abs(finest[0]).ravel()[: finest[0].size // 16 * 16].reshape(-1, 16) @ np.ones(16, np.float32)
    quiet = np.log(np.sort(patches)[len(patches) // 5] / 16 + 1)
    return np.array([fine - near, near - middle, middle - far, quiet, speckle, _blockiness(steps)], np.float32)


def _blockiness(steps: list[np.ndarray]) -> float:
    """The log of how much more the photo changes across JPEG's 8-pixel grid than just beside it."""
    before, on, after = (sum(np.minimum(np.abs(s[at:-1:8]), 12).mean() for s in steps) + 0.05 for at in (6, 7, 8))
    return float(np.log(2 * on / (before + after)))


def views(glances: ImageViews) -> dict[str, np.ndarray]:
    """A row of numbers for each image. The first three cannot see the subject, and the others see it badly."""
    colours = glances.colours
    return {
        "border": levels(*strips(colours)),
        "corners": levels(*corners(colours)),
        "file": glances.files,
        "histogram": levels(colours),
        "grain": glances.grains,
        "thumbnail": colours.reshape(-1, 3, 4, SIDE // 4, 4, SIDE // 4).mean((3, 5)).reshape(len(colours), -1),
    }
