"""The object masks that users bring."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError
from glassnet.data.dataset import Dataset
from glassnet.data.images.folders import image_files
from glassnet.data.images.frame import Frame
from glassnet.data.images.photos import decode, open_photo, turn_of, turned


def attach_masks(data: Dataset, folder: Path) -> Dataset:
    """Pair each image with the mask that shares the longest ending of its path, whatever the extension."""
    if not folder.is_dir():
        raise InputError(f"No such folder of masks: '{folder}'. Check the path given to --masks.")
    by_ending = defaultdict(list)
    for mask in image_files(folder):
        for ending in _endings(mask.relative_to(folder).as_posix()):
            by_ending[ending].append(mask)
    images_with = defaultdict(set)
    for name in data.names:
        for ending in _endings(name):
            images_with[ending].add(name)

    def find(name: str) -> Path | None:
        ending = next((e for e in _endings(name) if e in by_ending), None)
        if ending is None or len(by_ending[ending]) > 1 or len(images_with[ending]) > 1:
            return None  # `1.png` alone cannot say whether it is `cat/1.jpg` or `dog/1.jpg`
        return by_ending[ending][0]

    masks = [find(name) for name in data.names]
    if not any(masks):
        example = PurePosixPath(data.names[0]).with_suffix(".png")
        raise InputError(
            f"No mask in '{folder}' belongs to an image of '{data.origin}'. Lay the masks out as the images "
            f"are: the one for '{data.names[0]}' would be '{folder / example}'."
        )
    return replace(data, masks=np.array(masks, dtype=object))


def _endings(name: str) -> list[tuple[str, ...]]:
    path = PurePosixPath(name.casefold())
    parts = (*path.parent.parts, path.stem.removesuffix("_mask"))
    return [parts[start:] for start in range(len(parts))]


def given_masks(data: Dataset, frame: Frame) -> np.ndarray:
    """N x H x W booleans in the frame; all false for an image that has no mask."""
    masks = np.zeros((len(data), *frame.size), dtype=bool)
    for row, source in enumerate([] if data.masks is None else data.masks):
        if source is None:
            continue
        photo = open_photo(data.sources[row])
        if isinstance(source, Path):
            mask = _read(source, data.sources[row], photo, data.mask_values)
        else:
            mask = _object(source, data.mask_values, data.names[row])
        masks[row] = frame.cut_mask(mask, (photo.height, photo.width))
    return masks


def read_mask(path: Path, values: tuple[int, ...] = ()) -> np.ndarray:
    stored = decode(path)
    image = turned(stored, turn_of(stored))
    shown = np.asarray(image.convert("RGBA"))
    if image.mode == "P" and (values or np.ptp(shown[..., :3], axis=2).any()):
        levels = np.asarray(image)  # a coloured palette stands for class numbers
    elif np.ptp(shown[..., 3]):
        levels = shown[..., 3]
    else:
        levels = np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("L"))
    return _object(levels, values, str(path))


def _read(path: Path, source: Path | np.ndarray, photo: Image.Image, values: tuple[int, ...]) -> np.ndarray:
    mask = read_mask(path, values)
    turn = turn_of(decode(source)) if isinstance(source, Path) else None
    if turn is None or turn_of(decode(path)) is not None:
        return mask
    # Some tools draw masks on the photo as stored and some on the photo as shown. Its outline tells.
    return max(np.asarray(turned(Image.fromarray(mask), turn)), mask, key=lambda m: _fit(m, photo))


def _fit(mask: np.ndarray, photo: Image.Image, side: int = 96) -> tuple[bool, float]:
    """Whether the mask has the photo's shape, and how strong the photo's edges are along its outline."""
    same_shape = abs(np.log(mask.shape[1] / mask.shape[0] * photo.height / photo.width)) < 0.05
    outline, edges = (
        np.hypot(*np.gradient(np.asarray(image.convert("L").resize((side, side)), dtype=float)))
        for image in (Image.fromarray(mask), photo)
    )
    return bool(same_shape), float((outline * edges).sum() / max(outline.sum(), 1))


def _object(levels: np.ndarray, values: tuple[int, ...], name: str) -> np.ndarray:
    if values:
        return np.isin(levels, values)
    found = np.unique(levels)
    if set(found.tolist()) - {0} in (set(), {1}, {255}, {65535}):
        return levels > 0
    scaled = levels / found[-1]
    if len(found) > 8 and np.mean((scaled < 0.15) | (scaled > 0.85)) > 0.85:  # black and white, edges soft
        return scaled > 0.5
    raise InputError(
        f"The mask '{name}' holds the values {', '.join(map(str, found[:8]))}, so it is not clear which are "
        "the object. Name them with --mask-values, such as --mask-values 1,3."
    )
