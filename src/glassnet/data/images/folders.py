"""The files in a folder, at any depth."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from glassnet.core.errors import InputError
from glassnet.data.images.photos import SUFFIXES

CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order, without what operating systems and editors leave there."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot open the folder '{folder}': {error.strerror}. Check its permissions.") from error
    return [folder / name for name in names if not name.startswith((".", "~$")) and name.lower() not in CLUTTER]


def all_files(folder: Path, above: frozenset[str] = frozenset()) -> list[Path]:
    """Links are followed, but not round a loop."""
    real = os.path.realpath(folder)
    if real in above:
        return []
    return [file for path in entries(folder) for file in (all_files(path, above | {real}) if path.is_dir() else [path])]


def image_files(folder: Path, *, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    return [file for file in all_files(folder) if file.suffix.lower() in suffixes]


def counted(files: Iterable[Path], folder: Path) -> tuple[str, ...]:
    """`300 .jpg files in 'ood'`, for each ending and each of the folder's own sub-folders; the most first."""
    kinds = Counter((file.suffix.lower(), file.relative_to(folder).parts[:-1][:1]) for file in files)
    listed = [
        f"{count:,} {suffix or 'extensionless'} file{'s' * (count > 1)}" + "".join(f" in {name!r}" for name in place)
        for (suffix, place), count in kinds.most_common(6)
    ]
    rest = sum(count for _, count in kinds.most_common()[6:])
    return (*listed, *[f"{rest:,} other files"] * bool(rest))
