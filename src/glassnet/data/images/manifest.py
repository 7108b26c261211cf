"""A table with a row for each image: its path, its label, and optionally its split and mask."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Dataset
from glassnet.data.images.folders import image_files
from glassnet.data.images.label_columns import label_columns, read_truth, refuse_conflicts
from glassnet.data.images.photos import SUFFIXES
from glassnet.data.labels import plain
from glassnet.data.splits import split_named
from glassnet.data.tables.sheets import first_rows
from glassnet.data.tables.table import Table, read_table, table_of

IMAGE = (
    "image",
    "image path",
    "path",
    "file path",
    "filepath",
    "file",
    "file name",
    "filename",
    "images",
    "image name",
    "image id",
    "image file",
    "image index",
)
IDS = re.compile(r"(id|^id code|^img|^fname)$")  # they name images only where no such column does
PATIENT = ("patient id", "patientid", "patient", "subject id", "person id")


def is_manifest(path: Path, target: str | None) -> bool:
    """Whether a table that lies among images has columns for them and for their labels."""
    try:
        top = first_rows(path)
        turn = next(turn for turn, cells in enumerate(top) if _is_header(cells))
        table = table_of(str(path), top[turn], [(0, cells[: len(top[turn])]) for cells in top[turn + 1 :]])
        return bool(label_columns(table, target, ())) and bool(table.find(*IMAGE) or id_column(path, top))
    except (InputError, StopIteration):  # it may be about something else
        return False


def id_column(path: Path, top: list[list[str]]) -> str | None:
    """The one whose first id is the name of an image beside the table or in a folder there, as on Kaggle."""
    for header, first in (pair for row, below in pairwise(top[:10]) for pair in zip(row, below, strict=False)):
        if IDS.search(plain(header)) and re.fullmatch(r"\w[\w. -]*", first):
            files = (file for depth in ("", "*/", "*/*/") for file in path.parent.glob(f"{depth}{first}*"))
            if any(file.suffix.lower() in SUFFIXES and first in (file.stem, file.name) for file in files):
                return header
    return None


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(plain(cell) in IMAGE or IDS.search(plain(cell)) for cell in cells)


def read_manifest(path: Path, *, target: str | None = None) -> Dataset:
    """Paths are relative to the manifest. `target` names the label's column if it has an unusual name, or several."""
    expected = "the columns image and label (a table that lists no images needs a table model)"
    table = read_table(path, is_header=_is_header, expected=expected)
    if (image := table.find(*IMAGE) or id_column(path, first_rows(path))) not in table.columns or image is None:
        raise InputError(f"'{path}' has no header row with {expected}. Add one above the first row of data.")
    files = [cell.replace("\\", "/") for cell in table.columns[image]]
    return labelled(path, table, image, files, target, lambda rows: located(path, [files[i] for i in rows]))


def labelled(
    path: Path, table: Table, image: str, files: list[str], target: str | None, sources: Callable[[list[int]], list]
) -> Dataset:
    """The rows of a table that have an image, named in `files`, and a label."""
    if not (headers := label_columns(table, target, [image])):
        raise InputError(
            f"'{path}' has no column named 'label'; it has {some(table.columns)}. "
            "Name the one that holds the class or the number with --target."
        )
    truth = read_truth(table, headers)
    rows = [i for i, (file, name) in enumerate(zip(files, truth.labels, strict=True)) if file and name]
    if not rows:
        raise InputError(f"'{path}' lists no labelled images. Add a row for each image below the header.")
    refuse_conflicts(path, [(files[i], truth.labels[i], table.lines[i]) for i in rows])
    data = Dataset.of_files(path, sources(rows), [files[i] for i in rows], [truth.labels[i] for i in rows])
    if truth.targets is not None:
        data = data.with_targets(truth.kind, truth.outputs, truth.targets[rows])
    columns = {name: np.array(cells, dtype=object)[rows] for name, cells in table.columns.items()}
    if split := table.find("split"):
        data = replace(data, splits=_splits(path, table, split, rows))
    if mask := table.find("mask"):
        masks = [path.parent / cell.replace("\\", "/") if cell else None for cell in columns[mask]]
        data = replace(data, masks=np.array(masks, dtype=object))
    missing = "label" + " (for none, write [])" * (truth.kind == "multi-label" and len(headers) == 1)
    skipped = tuple(
        {"path": file or str(path), "reason": f"line {line} has no {missing if file else 'image'}"}
        for file, name, line in zip(files, truth.labels, table.lines, strict=True)
        if not (file and name)
    )
    return replace(
        data,
        columns={name: cells for name, cells in columns.items() if name not in (image, *headers)},
        skipped=skipped,
        subject=headers[0] if len(headers) == 1 else "",
        may_be_numbers=truth.may_be_numbers,
        patients=columns[patient] if (patient := table.find(*PATIENT)) else None,
    )


def located(manifest: Path, names: list[str]) -> list[Path]:
    """Beside the manifest. If none is there, each may be the one file below that folder whose path ends so, with or
    without its extension; in
    `train.csv`, the one in `train/` first."""
    paths = [manifest.parent / name for name in names]
    if any(map(os.path.exists, paths)):
        return paths
    endings, split = defaultdict(list), split_named(manifest.stem)
    for file in image_files(manifest.parent):
        parts = file.relative_to(manifest.parent).parts
        if split is None or split_named(parts[0]) in (split, None):
            for start in range(len(parts)):
                endings[ending := "/".join(parts[start:])].append(file)
                endings[ending.removesuffix(file.suffix)].append(file)
    return [endings[name][0] if len(endings[name]) == 1 else path for name, path in zip(names, paths, strict=True)]


def _splits(path: Path, table: Table, column: str, rows: list[int]) -> np.ndarray:
    cells = table.columns[column]
    for row in rows:
        if split_named(cells[row]) is None:
            raise InputError(
                f"Line {table.lines[row]} of '{path}' has the split {cells[row]!r}. Use train, val or test."
            )
    return np.array([split_named(cells[row]) for row in rows])
