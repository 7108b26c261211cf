"""A DATA argument, whatever its kind, as a `Dataset`."""

from __future__ import annotations

import os
from collections.abc import Sequence, Sized
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassnet.data import tables
from glassnet.data.arrays import IDX_IMAGES, from_arrays, read_digits, read_idx_folder, read_npz
from glassnet.data.dataset import SPLITS, Dataset, join_splits
from glassnet.data.folders import entries, image_files, read_class_folders
from glassnet.data.foreign import is_foreign, read_foreign
from glassnet.data.manifest import read_manifest
from glassnet.data.mask_files import attach_masks
from glassnet.errors import InputError, some
from glassnet.files import PathLike
from glassnet.progress import note

Data = PathLike | Dataset | Sized  # a pair of arrays, or a data set of torch or Hugging Face

BUILT_IN = {"digits": read_digits}
FILE_SUFFIXES = (".npz", *tables.SUFFIXES)


def read_data(
    data: Data, *, target: str | None = None, masks: PathLike | None = None, mask_values: Sequence[int] = ()
) -> Dataset:
    """Class folders, a folder of splits, a manifest, .npz, IDX files, `digits`, or (images, labels)."""
    if isinstance(data, Dataset):
        found = data
    elif not isinstance(data, str | os.PathLike) and is_foreign(data):
        found = read_foreign(data, target)
    elif isinstance(data, tuple) and len(data) == 2:
        found = from_arrays(np.asarray(data[0]), np.asarray(data[1]))
    elif not isinstance(data, str | os.PathLike):
        raise InputError(f"A {type(data).__name__} is not DATA. Give a path, a pair (images, labels) or a Dataset.")
    elif isinstance(data, str) and data in BUILT_IN and not Path(data).exists():
        found = BUILT_IN[data]()
    else:
        found = _read_path(Path(data), target, root=Path(data))
    if masks is not None:
        found = attach_masks(found, Path(masks))
    return replace(found, mask_values=tuple(mask_values)) if mask_values else found


def check_exists(data: PathLike) -> None:
    if data not in BUILT_IN and not Path(data).exists():
        raise InputError(f"No such file or folder: '{data}'. Check the path, or try the built-in 'digits'.")


def _read_path(path: Path, target: str | None, *, root: Path) -> Dataset:
    check_exists(path)
    if path.is_dir():
        return _read_folder(path, target, root=root)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    if path.suffix.lower() in tables.SUFFIXES:
        return read_manifest(path, target=target)
    raise InputError(
        f"'{path}' is not a data set. Give a folder of class folders, a manifest (.csv, .tsv, .xlsx) or an .npz file."
    )


def _read_folder(folder: Path, target: str | None, *, root: Path) -> Dataset:
    inside = entries(folder)
    folders, files = [p for p in inside if p.is_dir()], [p for p in inside if not p.is_dir()]
    if any(IDX_IMAGES.search(file.name) for file in files):
        return read_idx_folder(folder, files)
    readable = [file for file in files if file.suffix.lower() in FILE_SUFFIXES]
    split_folders = [sub for sub in folders if sub.name.lower() in SPLITS]
    # A folder called `train` that holds photos, beside `car` and `bus`, is a class.
    labelled = [sub for sub in split_folders if any(p.is_dir() and image_files(p) for p in entries(sub))]
    parts = labelled or [file for file in readable if file.stem.lower() in SPLITS]
    if parts and folder == root:
        if labelled and (others := [sub.name for sub in folders if sub not in labelled]):
            note(f"Reading {some(p.name for p in parts)} as splits; leaving out {some(others)}.")
        order = list(SPLITS)
        parts.sort(key=lambda part: order.index(part.stem.lower()))
        return join_splits(str(folder), [(SPLITS[p.stem.lower()], _read_path(p, target, root=root)) for p in parts])
    if len(readable) == 1 and (len(folders) < 2 or len(split_folders) > 1):
        return _read_path(readable[0], target, root=root)
    if len(split_folders) > 1:
        raise InputError(
            f"'{folder}' holds the splits {some(p.name for p in split_folders)}, but no class folders inside "
            "them. Put each class's images in a sub-folder of the split, or give a CSV manifest."
        )
    return read_class_folders(folder, root=root)
