"""Video files, as a fixed number of moments spread over their whole length."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, extra
from glassnet.core.progress import note
from glassnet.data.dataset import Dataset
from glassnet.data.images.folders import all_files, counted, image_files
from glassnet.data.images.layout import by_folders

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".gif", ".mkv", ".webm", ".mpg", ".mpeg"}
CONTAINERS = "mov,avi,gif,matroska,mpeg,mpegvideo"  # not playlists, which would open other files and addresses
SIDE = 256  # frames are kept no larger than this
MOST_PIXELS = 8192 * 4352  # in a frame: 8K


class Damaged(InputError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read the clip '{path}': {reason}. Replace the file or leave it out.")
        self.reason = reason


@dataclass(frozen=True, eq=False)
class Clip:
    numbers: list[int]  # of the frames, from 0
    frames: np.ndarray  # T x H x W x 3, uint8
    following: np.ndarray  # the frame after each; the last frame follows itself


def read_clip(path: Path, moments: int) -> Clip:
    """However long the clip, at most four times `moments` frames are held."""
    kept: list[list] = []  # number, frame, the frame after it
    stride, size = 1, None
    for number, frame in enumerate(_frames(path)):
        wanted, follows = number % stride == 0, kept and kept[-1][0] == number - 1
        if wanted or follows:
            zoom = min(SIDE / max(frame.width, frame.height), 1)
            size = size or {"width": max(round(frame.width * zoom), 1), "height": max(round(frame.height * zoom), 1)}
            rgba = frame.to_ndarray(format="rgba", interpolation="AREA", **size)
            picture = _as_shown(rgba[..., :3] | ~rgba[..., 3:], frame)  # on a white page
            if follows:
                kept[-1][2] = picture
            kept += [[number, picture, picture]] * wanted
        if len(kept) > 4 * moments:
            kept, stride = kept[::2], stride * 2
    if not kept:
        raise Damaged(path, "it has no frames")
    if len(kept) > 1 and kept[-1][1] is kept[-1][2]:
        kept.pop()
    numbers, frames, following = zip(*(kept[round(i)] for i in np.linspace(0, len(kept) - 1, moments)), strict=True)
    return Clip(list(numbers), np.stack(frames), np.stack(following))


def _as_shown(picture: np.ndarray, frame: Any) -> np.ndarray:
    """Turned and mirrored by the display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _frames(path: Path) -> Iterator[Any]:
    av = extra("av", "video", "Reading a clip")
    try:
        with (
            path.open("rb") as file,
            av.open(file, metadata_errors="replace", container_options={"format_whitelist": CONTAINERS}) as container,
        ):
            if not container.streams.video:
                raise Damaged(path, "it has no video stream")
            stream = container.streams.video[0]
            if stream.codec_context is None or stream.width * stream.height > MOST_PIXELS:
                raise Damaged(path, "its codec is unknown, or its frames are larger than 8K")
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise Damaged(path, "it is cut short or damaged")
                yield from packet.decode()
            if container.format.name == "gif":  # FFmpeg passes over a missing end in silence
                file.seek(-16, os.SEEK_END)
                if not file.read().rstrip(b"\0\r\n").endswith(b";"):
                    raise Damaged(path, "it is cut short")
    except Damaged:
        raise
    except (av.FFmpegError, OSError, ValueError) as error:
        raise Damaged(path, "it is not a whole video in a known format") from error


def clip_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"No such clip or folder: '{path}'. Check the path.")
    return image_files(path, suffixes=SUFFIXES) if path.is_dir() else [path]


def read_clip_folders(folder: Path) -> Dataset:
    """A sub-folder a class, or a folder of such splits."""
    if not folder.is_dir():
        raise InputError(f"'{folder}' is not a folder. Give one with a sub-folder of clips for each class.")
    files = all_files(folder)
    if (data := by_folders(folder, [file for file in files if file.suffix.lower() in SUFFIXES])) is None:
        raise InputError(
            f"'{folder}' holds no class folders of clips. Put each class's MP4, AVI or GIF files in its own."
        )
    taken = set(data.sources)
    data = replace(
        data, names=data.sources.astype(str), passed_over=counted([f for f in files if f not in taken], folder)
    )
    note(data.describe("clip") + f" Passed over: {'; '.join(data.passed_over)}." * bool(data.passed_over))
    return data
