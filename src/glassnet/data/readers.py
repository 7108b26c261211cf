"""A DATA argument, whatever its kind, as a `Dataset`."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence, Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from glassnet.core.errors import InputError, as_input_error, some
from glassnet.core.files import PathLike, check_archive
from glassnet.core.progress import note
from glassnet.data.dataset import Dataset, join_splits
from glassnet.data.images import photos
from glassnet.data.images.adapters import is_foreign, read_foreign
from glassnet.data.images.arrays import IDX_IMAGES, from_arrays, read_digits, read_idx_folder, read_npz
from glassnet.data.images.dicom import with_headers
from glassnet.data.images.folders import all_files, counted, entries
from glassnet.data.images.layout import by_folders, with_splits_of_folders
from glassnet.data.images.manifest import is_manifest, read_manifest
from glassnet.data.images.mask_files import attach_masks
from glassnet.data.images.parquet import read_shards
from glassnet.data.splits import SPLITS, UNSPLIT, splits_among
from glassnet.data.tables.table import TABLE_SUFFIXES

Data = PathLike | Dataset | Sized  # a pair of arrays, or a data set of torch or Hugging Face

MOST_UNPACKED = 2**36
BUILT_IN = {"digits": read_digits}
READERS: dict[str, Callable[[Path, str | None], Dataset]] = {  # by a file's suffix; each also takes the target column
    ".npz": lambda path, _: read_npz(path),
    ".parquet": lambda path, target: read_shards(path, [path], target),
    ".zip": lambda path, target: _read_zip(path, target),
    **dict.fromkeys(TABLE_SUFFIXES, lambda path, target: read_manifest(path, target=target)),
}


def read_data(
    data: Data,
    *,
    target: str | Sequence[str] | None = None,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
) -> Dataset:
    """Class folders, a folder of splits, a manifest, .npz, IDX files, `digits`, or (images, labels).

    Args:
        target: A manifest's column of labels or numbers; or several.
        masks: A folder of object masks, in which `mask_values` mean the object.

    Examples:
        >>> len(gn.read_data("digits").classes)
        10
    """
    target = target if target is None or isinstance(target, str) else ",".join(target)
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
        found = with_headers(_read_path(Path(data), target))
    if found is not data and found.passed_over:
        note(f"Passed over: {'; '.join(found.passed_over)}.")
    if masks is not None:
        found = attach_masks(found, Path(masks))
    return replace(found, mask_values=tuple(mask_values)) if mask_values else found


def check_exists(data: PathLike) -> None:
    if data not in BUILT_IN and not Path(data).exists():
        raise InputError(f"No such file or folder: '{data}'. Check the path, or try the built-in 'digits'.")


def _read_path(path: Path, target: str | None) -> Dataset:
    check_exists(path)
    if path.is_dir():
        return _read_folder(path, target)
    if read := READERS.get(path.suffix.lower()):
        return read(path, target)
    raise InputError(
        f"'{path}' is not a data set. Give a folder of class folders, a manifest (.csv, .tsv, .xlsx, .jsonl), or a "
        ".zip, .parquet or .npz file."
    )


def _read_folder(folder: Path, target: str | None) -> Dataset:
    """A manifest knows better than the folders' names, unless it leaves out most of what they label."""
    files = all_files(folder)
    own = [file for file in files if file.parent == folder]
    if any(IDX_IMAGES.search(file.name) for file in own):
        return read_idx_folder(folder, own)
    images, listings = ([f for f in files if f.suffix.lower() in kind] for kind in (photos.SUFFIXES, READERS))
    if not images and (shards := [file for file in listings if file.suffix.lower() == ".parquet"]):
        return read_shards(folder, shards, target)
    data, listings = by_folders(folder, images), [file for file in listings if file.suffix.lower() != ".zip"]
    used = _listings(folder, listings, target, alone=data is None, surface=not images)
    if used:
        parts = [(split, _read_path(file, target)) for file, split in used.items()]
        listed = parts[0][1] if parts[0][0] == UNSPLIT else join_splits(str(folder), parts)
        listed = with_splits_of_folders(listed, folder)
        if data is None or set(listed.sources).issuperset(data.sources):
            data = listed
        elif not (own_splits := np.isin(data.splits, listed.splits) | (UNSPLIT in listed.splits)).any():
            data = _joined(folder, listed, data)
        elif 2 * len(set(data.sources[own_splits]).intersection(listed.sources)) >= own_splits.sum():
            data = listed if own_splits.all() else _joined(folder, listed, data[~own_splits])
        else:
            used = {}
    if data is None:
        what = f"{len(images):,} images but no class folders" if images else "no images"
        stores = sorted({file.relative_to(folder).parts[0] for file in images if file.parent != folder})
        lists = [file.name for file in files if file.suffix.lower() in (*TABLE_SUFFIXES, ".json", ".zip")]
        raise InputError(
            f"'{folder}' holds {what}{f' ({some(stores)} are splits, or only store files)' * bool(stores)}. Put each "
            "class's images in a sub-folder named after it, or give a CSV manifest with the columns image and label"
            f"{f', which {some(dict.fromkeys(lists), 3)} is not' * bool(lists)}."
        )
    held = chain(used, data.sources, () if data.masks is None else data.masks)
    taken = {each for each in held if isinstance(each, Path)}
    return replace(data, passed_over=counted([file for file in files if file not in taken], folder))


def _read_zip(path: Path, target: str | None) -> Dataset:
    """It is unpacked into a temporary folder, which goes when the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="glassnet-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with as_input_error(f"Cannot unpack '{path}'", "Unpack it yourself, and give the folder."):
        check_archive(path, min(MOST_UNPACKED, shutil.disk_usage(folder).free))
        with ZipFile(path) as archive:
            archive.extractall(folder := folder / path.stem)
    while len(inside := entries(folder)) == 1 and inside[0].is_dir() and any(map(Path.is_dir, entries(inside[0]))):
        folder = inside[0]
    return replace(_read_folder(folder, target), origin=str(path))


def _joined(folder: Path, *parts: Dataset) -> Dataset:
    """Splits that are labelled in different ways. Class folders beside a manifest of another split are for training."""
    named = [(split, part[part.splits == split]) for part in parts for split in dict.fromkeys(part.splits.tolist())]
    return join_splits(str(folder), [("train" if split == UNSPLIT else split, part) for split, part in named])


def _listings(folder: Path, files: list[Path], target: str | None, *, alone: bool, surface: bool) -> dict[Path, str]:
    """The manifests or arrays that hold the data, with the split of each: `train.csv` and `test.csv`, or
    `train/metadata.csv` and its like, or one for all. `alone`, they are all that there is to go by. To `surface`
    the fault of a table that is no manifest, it is given too."""
    near = [
        file for file in files if len(file.relative_to(folder).parts) <= 2 and "submission" not in file.stem.lower()
    ]
    usable = [file for file in near if (is_manifest(file, target) if file.suffix.lower() in TABLE_SUFFIXES else alone)]
    named = {file.stem if file.parent == folder else file.parent.name: file for file in usable}
    splits = splits_among(list(named))
    if splits and (len(named) > 1 or next(iter(splits)).lower() in SPLITS):
        return {named[name]: split for name, split in splits.items()}
    own = [file for file in usable or near * surface if file.parent == folder] or usable
    if len(own) > 1 and alone and usable:
        raise InputError(f"'{folder}' holds the lists {some(file.name for file in own)}. Name the one that is meant.")
    return {own[0]: UNSPLIT} if len(own) == 1 else {}
