"""Class folders."""

import os
from dataclasses import replace
from pathlib import Path

from glassnet.data.dataset import Dataset
from glassnet.data.photos import SUFFIXES
from glassnet.errors import InputError

CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in order, without what operating systems and editors leave there."""
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot open the folder '{folder}': {error.strerror}. Check its permissions.") from error
    return [folder / name for name in names if not name.startswith((".", "~$")) and name.lower() not in CLUTTER]


def image_files(folder: Path, above: frozenset[str] = frozenset(), *, suffixes: set[str] = SUFFIXES) -> list[Path]:
    """The images at any depth. Links are followed, but not round a loop."""
    real = os.path.realpath(folder)
    if real in above:
        return []
    found = []
    for path in entries(folder):
        if path.is_dir():
            found += image_files(path, above | {real}, suffixes=suffixes)
        elif path.suffix.lower() in suffixes:
            found.append(path)
    return found


def read_class_folders(folder: Path, *, root: Path) -> Dataset:
    """One sub-folder a class. Images are named by their path below `root`."""
    inside = entries(folder)
    labelled = [(path, sub.name) for sub in inside if sub.is_dir() for path in image_files(sub)]
    loose = [path for path in inside if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    if not labelled:
        what = f"{len(loose)} images but no class folders" if loose else "no images"
        raise InputError(
            f"'{folder}' holds {what}. Put each class's images in a sub-folder named after it, "
            "or give a CSV manifest with the columns image and label."
        )
    paths = [path for path, _ in labelled]
    names = [path.relative_to(root).as_posix() for path in paths]
    data = Dataset.of_files(folder, paths, names, [label for _, label in labelled])
    return replace(data, skipped=tuple({"path": str(p), "reason": "it is in no class folder"} for p in loose))
