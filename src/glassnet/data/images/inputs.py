"""Whatever a user passes as `images`, as a list of single images, then as pixels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError
from glassnet.core.lazy import torch
from glassnet.core.progress import note
from glassnet.data.images.folders import all_files, counted, image_files
from glassnet.data.images.frame import Frame
from glassnet.data.images.photos import SUFFIXES, Source, Unreadable, open_photo
from glassnet.data.images.store import announce_skipped, in_threads

Images = str | os.PathLike[str] | Image.Image | np.ndarray | Iterable[Any]  # a tensor is iterable


def list_images(images: Images, *, channels: int) -> list[Source]:
    """Paths, PIL images and H x W x C arrays, one for each image. A folder stands for its images."""
    if isinstance(images, str | os.PathLike):
        path = Path(images)
        if not path.exists():
            raise InputError(f"No such image or folder: '{path}'. Check the path.")
        found: list[Source] = list(image_files(path)) if path.is_dir() else [path]
    elif isinstance(images, Image.Image):
        found = [images]
    elif isinstance(images, torch.Tensor):
        tensor = images.detach().cpu()
        return list_images((tensor.float() if tensor.is_floating_point() else tensor).numpy(), channels=channels)
    elif isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        one = images.ndim == 2 or (images.ndim == 3 and _is_one_image(images.shape, channels))
        found = list(channels_last(images[None] if one else images))
    elif isinstance(images, Iterable) and not isinstance(images, bytes):
        found = [image for item in images for image in list_images(item, channels=channels)]
    else:
        raise InputError(f"A {type(images).__name__} is not an image. Pass paths, PIL images, arrays or tensors.")
    if not found:
        where = f" in '{images}'" if isinstance(images, str | os.PathLike) else ""
        raise InputError(f"There are no images{where}. Pass at least one.")
    return found


def _is_one_image(shape: tuple[int, ...], channels: int) -> bool:
    """Three axes are one image with channels, or a stack of grey ones. A grey model settles 3 x H x W."""
    return shape[-1] in (1, 3, 4) or shape[0] == 1 or (shape[0] == 3 and channels == 3)


def channels_last(batch: np.ndarray) -> np.ndarray:
    """A batch of images as N x H x W x C."""
    if batch.ndim == 3:
        return batch[..., None]
    if batch.ndim == 4 and batch.shape[-1] in (1, 3, 4) and batch.shape[1] not in (1, 3):
        return batch
    if batch.ndim == 4 and batch.shape[1] in (1, 3, 4):
        return batch.transpose(0, 2, 3, 1)
    raise InputError(
        f"An array of shape {batch.shape} is not a batch of images. Pass N×H×W, N×H×W×C or N×C×H×W, "
        "with 1, 3 or 4 channels."
    )


def to_pixels(sources: list[Source], frame: Frame) -> torch.Tensor:
    """N x C x H x W in 0..1."""
    return stacked([framed_image(frame, source) for source in sources])


def framed_image(frame: Frame, source: Source) -> np.ndarray:
    """C x H x W: bytes, or floats if it came as floats that need no change, since they may be finer than 8 bits."""
    if isinstance(source, np.ndarray) and source.shape == (*frame.size, frame.channels):
        if source.dtype == np.uint8 and not frame.crops:
            return source.transpose(2, 0, 1)
        if source.dtype.kind == "f" and not frame.around(frame.open(source)).crops:
            return source.transpose(2, 0, 1).astype(np.float32).clip(0, 1)
    return frame.cut(frame.open(source))


def stacked(images: Sequence[np.ndarray]) -> torch.Tensor:
    pixels = np.empty((len(images), *images[0].shape), np.float32)
    for place, image in zip(pixels, images, strict=True):
        np.divide(image, np.float32(255 if image.dtype == np.uint8 else 1), out=place)
    return torch.from_numpy(pixels)


def input_names(sources: list[Source]) -> tuple[str, ...]:
    return tuple(str(s) if isinstance(s, Path) else f"image {i}" for i, s in enumerate(sources))


def files_at(paths: list[Path]) -> list[Path]:
    """The image files at these paths. A folder's other files are counted in a note."""
    for path in paths:
        if path.is_dir() and (others := [file for file in all_files(path) if file.suffix.lower() not in SUFFIXES]):
            note(f"Passed over: {'; '.join(counted(others, path))}.")
    return cast(list[Path], list_images(paths, channels=3))


def without_unreadable(files: list[Path], errors: Mapping[int, Unreadable], paths: list[Path]) -> list[Path]:
    """A bad file found in a folder is skipped with a note; one that is named among `paths` is an error."""
    for row, error in errors.items():
        if files[row] in paths:
            raise error
    announce_skipped(tuple({"path": str(files[row]), "reason": e.reason} for row, e in errors.items()), len(errors))
    if len(errors) == len(files):
        raise InputError("None of the images could be read. Check the files.")
    return [file for row, file in enumerate(files) if row not in errors]


def readable_files(paths: list[Path]) -> list[Path]:
    found = in_threads(files := files_at(paths), lambda file: open_photo(file).size)
    return without_unreadable(
        files, {row: each for row, each in enumerate(found) if isinstance(each, Unreadable)}, paths
    )
