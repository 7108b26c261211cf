"""Writing files so that a failure never damages what was there."""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast
from zipfile import ZipFile

from platformdirs import user_cache_path

from glassnet.core.errors import InputError

PathLike = str | os.PathLike[str]


def check_folder(folder: PathLike) -> Path:
    """Fail now, not after the work, if files cannot be made in this folder. Creates nothing."""
    folder = Path(folder)
    try:
        nearest = next(p for p in (folder.absolute(), *folder.absolute().parents) if p.exists())
        with tempfile.TemporaryFile(dir=nearest):
            return folder
    except OSError as error:
        raise InputError(f"Cannot write into '{folder}': {error.strerror}. Choose another --out.") from error


def check_output(path: PathLike, *, suffixes: tuple[str, ...] = (), inputs: Iterable[object] = ()) -> Path:
    """Fail now if this file cannot be written, has the wrong ending, or is one of the job's inputs."""
    path = Path(path)
    check_folder(path.parent)
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Give --out a file name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write '{path}': its name must end in {' or '.join(suffixes)}.")
    if path.exists():
        if not os.access(path, os.W_OK):
            raise InputError(f"'{path}' is read-only. Choose another --out.")
        given = (Path(p) for p in inputs if isinstance(p, str | os.PathLike))
        if any(os.path.exists(p) and p.samefile(path) for p in given):  # noqa: PTH110 (Path raises on a long name)
            raise InputError(f"'{path}' is an input of this job and would be lost. Choose another --out.")
    return path


def check_unpacked(path: Path, size: int, most: int) -> None:
    """Refuse a file by the size that it says it has, before that is read into memory."""
    if size > most:
        raise InputError(
            f"'{path}' holds {size / 2**30:,.1f} GB once unpacked, and {most // 2**30} GB is the most for such a file. "
            "Use a part of it; a folder of images may be of any size."
        )


def check_archive(path: Path, most: int) -> None:
    with ZipFile(path) as archive:
        check_unpacked(path, sum(entry.file_size for entry in archive.infolist()), most)


_WAITING: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("waiting", default=None)


@contextmanager
def all_or_none() -> Iterator[None]:
    """The files written in this block take their places when all are whole, so none is left beside an older other."""
    if _WAITING.get() is not None:
        yield
        return
    token = _WAITING.set(waiting := list[tuple[Path, Path]]())
    try:
        yield
        for temporary, path in waiting:
            with _writing(path):
                temporary.replace(path)
    finally:
        _WAITING.reset(token)
        for temporary, _ in waiting:
            temporary.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded."""
    path = Path(path)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    with all_or_none(), _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        cast(list, _WAITING.get()).append((temporary, path))
        yield temporary


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror or error}. Free some space or choose another place."
        ) from error


def write_bytes(path: PathLike, content: bytes) -> Path:
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # or a power cut after the rename could leave an empty file
    return Path(path)


def write_text(path: PathLike, text: str) -> Path:
    # A file name that is not valid Unicode is shown with escapes.
    return write_bytes(path, text.encode("utf-8", "backslashreplace"))


def to_json(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def safe_name(text: str) -> str:
    """Users' text as one harmless part of a path."""
    return (
        re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text).encode(errors="replace")[:200].decode(errors="ignore").strip(". ")
        or "_"
    )


def cache_folder() -> Path:
    return Path(os.environ.get("GLASSNET_CACHE") or user_cache_path("glassnet"))
