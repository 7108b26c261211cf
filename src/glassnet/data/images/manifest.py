"""A table with a row for each image: its path, its label, and optionally its split and mask."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Dataset
from glassnet.data.images.folders import image_files
from glassnet.data.labels import plain, spelled_alike
from glassnet.data.splits import split_named
from glassnet.data.tables.cells import EITHER
from glassnet.data.tables.sheets import first_rows
from glassnet.data.tables.table import Table, read_table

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
)
LABEL = ("label", "labels", "class", "class name", "category", "target", "wnid")


def is_manifest(path: Path, target: str | None) -> bool:
    """Whether a table that lies among images has columns for them and for their labels."""
    try:
        rows = [set(map(plain, row)) for row in first_rows(path)]
    except InputError:  # it may be about something else
        return False
    return any(row & set(IMAGE) and row & ({plain(target)} if target else set(LABEL)) for row in rows)


def read_manifest(path: Path, *, target: str | None = None) -> Dataset:
    """Paths are relative to the manifest. `target` names the label's column if it has an unusual name."""
    table = read_table(
        path,
        is_header=lambda cells: sum(map(bool, cells)) > 1 and any(plain(cell) in IMAGE for cell in cells),
        expected="the columns image and label (a table that lists no images needs a table model)",
    )
    headers = {plain(name): name for name in table.columns}
    image = next(headers[name] for name in IMAGE if name in headers)
    label = next((headers[name] for name in ((plain(target),) if target else LABEL) if name in headers), None)
    if label is None:
        raise InputError(
            f"'{path}' has no column named {target or 'label'!r}; it has {some(table.columns)}. "
            "Name the one that holds the class with --target."
        )
    files, labels = [cell.replace("\\", "/") for cell in table.columns[image]], spelled_alike(table.columns[label])
    labels = ["" if name in EITHER and name in table.proven_missing else name for name in labels]
    rows = [i for i, (file, name) in enumerate(zip(files, labels, strict=True)) if file and name]
    if not rows:
        raise InputError(f"'{path}' lists no labelled images. Add a row for each image below the header.")
    _refuse_several_labels(path, [(files[i], labels[i], table.lines[i]) for i in rows])
    names = [files[i] for i in rows]
    data = Dataset.of_files(path, _located(path, names), names, [labels[i] for i in rows])
    columns = {name: np.array(cells, dtype=object)[rows] for name, cells in table.columns.items()}
    if "split" in headers:
        data = replace(data, splits=_splits(path, table, headers["split"], rows))
    if "mask" in headers:
        masks = [path.parent / cell.replace("\\", "/") if cell else None for cell in columns[headers["mask"]]]
        data = replace(data, masks=np.array(masks, dtype=object))
    skipped = tuple(
        {"path": file or str(path), "reason": f"line {line} has no {'label' if file else 'image'}"}
        for file, name, line in zip(files, labels, table.lines, strict=True)
        if not (file and name)
    )
    others = {name: cells for name, cells in columns.items() if name not in (image, label)}
    return replace(data, columns=others, skipped=skipped)


def _located(manifest: Path, names: list[str]) -> list[Path]:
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


def _refuse_several_labels(path: Path, rows: list[tuple[str, str, int]]) -> None:
    labels = {label for _, label, _ in rows}
    first: dict[str, str] = {}
    for file, label, line in rows:
        parts = [part.strip(" '\"") for part in re.split(r"[;|,]", label.strip("[]"))]
        words = all(re.fullmatch(r"[\w\- ]+", part) for part in parts)
        # Commas alone may join synonyms, as in ImageNet's `tench, Tinca tinca`.
        listed = len(parts) > 1 and words and (re.search(r"[;|\[]", label) or labels.issuperset(parts))
        if listed or first.setdefault(file, label) != label:
            raise InputError(
                f"Line {line} of '{path}' gives '{file}' several labels. Multi-label data is not supported: "
                "give each image one label."
            )


def _splits(path: Path, table: Table, column: str, rows: list[int]) -> np.ndarray:
    cells = table.columns[column]
    for row in rows:
        if split_named(cells[row]) is None:
            raise InputError(
                f"Line {table.lines[row]} of '{path}' has the split {cells[row]!r}. Use train, val or test."
            )
    return np.array([split_named(cells[row]) for row in rows])
