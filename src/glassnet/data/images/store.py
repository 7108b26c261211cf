"""A data set in a model's frame: decoded once if it fits in memory, streamed otherwise."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from glassnet.core.errors import InputError
from glassnet.core.lazy import torch
from glassnet.core.progress import note, track
from glassnet.data.dataset import Dataset
from glassnet.data.images.frame import Frame
from glassnet.data.images.photos import Unreadable
from glassnet.data.splits import UNSPLIT

T = TypeVar("T")
MEMORY_BUDGET = 512 * 2**20  # bytes of decoded pixels: about 3,500 photos at 224 px
AHEAD = 64  # images that are decoded before they are asked for
MAX_THREADS = 8  # each may hold a whole photo


@dataclass(frozen=True, eq=False)
class ImageStore:
    """The readable images of a data set. The others are in `data.skipped`."""

    data: Dataset
    frame: Frame
    stored: np.ndarray | None  # N x C x H x W uint8; None when streamed

    @classmethod
    def of(cls, data: Dataset, frame: Frame, known: Mapping[Path, np.ndarray] | None = None) -> ImageStore:
        """The files that are `known` are in this frame already, and are not read again."""
        shape = (frame.channels, *frame.size)
        if (
            data.sources.shape[1:] == (*frame.size, frame.channels)
            and data.sources.dtype == np.uint8
            and not frame.crops
        ):
            return cls(data, frame, data.sources.transpose(0, 3, 1, 2))
        fits = len(data) * np.prod(shape) <= MEMORY_BUDGET
        stored = np.empty((len(data), *shape), dtype=np.uint8) if fits else None
        kept: list[int] = []
        skipped: list[dict[str, str]] = []
        for row, image in read_each(data, partial(_cut, frame, known=known), skipped):
            if stored is not None:
                stored[len(kept)] = image
            kept.append(row)
        readable = replace(data[np.array(kept)], skipped=(*data.skipped, *skipped))
        return cls(readable, frame, None if stored is None else stored[: len(kept)])

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray) -> ImageStore:
        return ImageStore(self.data[rows], self.frame, None if self.stored is None else self.stored[rows])

    def pixels(self, rows: np.ndarray) -> torch.Tensor:
        """N x C x H x W in 0..1."""
        return torch.from_numpy(self.levels(rows)).contiguous() / 255

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """N x C x H x W, uint8."""
        if self.stored is not None:
            return self.stored[rows]
        images = []
        for image in in_threads(self.data.sources[rows], partial(_cut, self.frame)):
            if isinstance(image, Unreadable):  # it was readable when the job began
                raise image
            images.append(image)
        return np.stack(images)

    def batches(
        self, size: int, description: str, rows: slice = slice(None)
    ) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        """The rows and pixels of each batch, in order."""
        parts = chunks(np.arange(len(self))[rows], size)
        if self.stored is None:
            return read_ahead(parts, self.pixels, description)
        return ((part, self.pixels(part)) for part in track(parts, description))


def read_ahead(
    parts: Sequence[T], read: Callable[[T], torch.Tensor], description: str
) -> Iterator[tuple[T, torch.Tensor]]:
    """Each part with its pixels. A thread decodes the next part while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = None
        for turn, part in enumerate(track(parts, description), start=1):
            pixels = coming.result() if coming else read(part)
            coming = thread.submit(read, parts[turn]) if turn < len(parts) else None
            yield part, pixels


def chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def announce_skipped(skipped: tuple[dict[str, str], ...], limit: int = 20, *, unit: str = "image") -> None:
    if skipped:
        note(f"Skipped {len(skipped)} {unit}{'s' * (len(skipped) > 1)}:")
        for entry in skipped[:limit]:
            note(f"  {entry['path']}: {entry['reason']}")
        if len(skipped) > limit:
            note(f"  and {len(skipped) - limit} more; --json lists them all.")


def read_each(data: Dataset, read: Callable[[Any], T], skipped: list[dict[str, str]]) -> Iterator[tuple[int, T]]:
    """The row of each readable image, and what `read` makes of its source. The others are added to `skipped`."""
    for row, found in enumerate(track(in_threads(data.sources, read), "Reading images", total=len(data))):
        if isinstance(found, Unreadable):
            skipped.append({"path": data.path(row), "reason": found.reason})
        else:
            yield row, found
    require_some(data, skipped)


def require_some(data: Dataset, skipped: Sequence[dict[str, str]]) -> None:
    if len(skipped) == len(data):
        split = "" if UNSPLIT in data.splits else f"{data.split_names()} "
        raise InputError(
            f"None of the {len(data)} {split}images in '{data.origin}' could be read. The first, "
            f"'{skipped[0]['path']}': {skipped[0]['reason']}. Check the paths and the files."
        )


def _cut(frame: Frame, source: Any, known: Mapping[Path, np.ndarray] | None = None) -> np.ndarray:
    if known and isinstance(source, Path) and source in known:
        return known[source]
    return frame.cut(frame.open(source))


def in_threads(sources: Any, read: Callable[[Any], T]) -> Iterator[T | Unreadable]:
    """What `read` makes of each source, in order. Threads work ahead while the caller uses the earlier ones."""

    def some(rows: np.ndarray) -> list[T | Unreadable]:
        return list(map(one, rows))

    def one(row: int) -> T | Unreadable:
        try:
            return read(sources[row])
        except Unreadable as error:
            return error

    cores = min(torch.get_num_threads() if "torch" in sys.modules else os.cpu_count() or 1, MAX_THREADS)
    size = int(np.clip(len(sources) // cores, 1, AHEAD // MAX_THREADS))
    coming: deque[Future] = deque()
    with ThreadPoolExecutor(cores) as threads:
        for rows in chunks(np.arange(len(sources)), size):
            coming.append(threads.submit(some, rows))
            if len(coming) * size > AHEAD:
                yield from coming.popleft().result()
        while coming:
            yield from coming.popleft().result()
