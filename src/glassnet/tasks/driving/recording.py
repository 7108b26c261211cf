"""A recorded drive: a table with a row for each frame, in time order, that has its image and the steering."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Dataset
from glassnet.data.images.manifest import IMAGE
from glassnet.data.labels import plain
from glassnet.data.tables.rows import by_split_column, names_image, read_splits, table_files
from glassnet.data.tables.sheets import first_rows
from glassnet.data.tables.table import Table

STEERING = ("steering", "steering angle", "steer", "angle")
LIKE_STEERING = re.compile("steer|angle|wheel")


def read_recordings(data: Any, *, target: str | None = None) -> dict[str, Dataset]:
    """By split. The steering is in `columns["steering"]`; `target` names its column if the name is unusual."""
    return {split: _recording(table, target) for split, table in by_split_column(_tables(data, target)).items()}


def listed_frames(path: str | os.PathLike[str]) -> Dataset:
    """The frames that one log lists, with or without their steering."""
    (table,) = _tables(path, None).values()
    return _frames(table, np.ones(len(table), dtype=bool))


def _tables(data: Any, target: str | None) -> dict[str, Table]:
    cells = {cell for file in table_files(data).values() for row in first_rows(file) for cell in row}
    names = [
        cell for cell in cells if (plain(cell) in IMAGE or LIKE_STEERING.search(plain(cell))) and not names_image(cell)
    ]
    tables = read_splits(data, [target] if target else sorted(names))
    for table in tables.values():
        if any(map(names_image, table.columns)):
            raise InputError(f"'{table.origin}' has no header row. Add one that names the columns image and steering.")
    return tables


def _recording(table: Table, target: str | None) -> Dataset:
    steering = table.numbers(table.header(target) if target else _steering_column(table))
    return _frames(table, ~np.isnan(steering), steering=steering)


def _frames(table: Table, steered: np.ndarray, **columns: np.ndarray) -> Dataset:
    """Paths are relative to the table."""
    origin, names = Path(table.origin), [cell.replace("\\", "/") for cell in table.columns[_image_column(table)]]
    paths, usable = [origin.parent / name for name in names], steered & np.array(list(map(bool, names)))
    if not usable.any():
        raise InputError(f"No row of '{origin}' has both an image and its steering. Fill them in.")
    skipped = tuple(
        {"path": str(path if name else origin), "reason": f"line {line} has no {'steering' if name else 'image'}"}
        for path, name, line, kept in zip(paths, names, table.lines, usable, strict=True)
        if not kept
    )
    frames = Dataset.of_files(origin, paths, names, ["frame"] * len(paths))
    return replace(frames, columns=columns, skipped=skipped)[usable]


def _image_column(table: Table) -> str:
    """Of several cameras, the one in the centre."""
    listing = [name for name, cells in table.columns.items() if any(map(names_image, cells))]
    central = [name for name in listing if plain(name) in IMAGE or re.search("cent(er|re)|front", plain(name))]
    if len(found := central or listing) > 1:
        raise InputError(f"'{table.origin}' lists images under {some(found)}. Keep one of those columns.")
    if (column := found[0] if found else table.find(*IMAGE)) is None:
        raise InputError(
            f"'{table.origin}' has no column of image files; it has {some(table.columns)}. "
            "A recorded drive needs the columns image and steering."
        )
    return column


def _steering_column(table: Table) -> str:
    likely = [name for name in table.columns if LIKE_STEERING.search(plain(name))]
    if (column := table.find(*STEERING) or (likely[0] if len(likely) == 1 else None)) is None:
        raise InputError(
            f"'{table.origin}' has no column named 'steering'; it has {some(table.columns)}. "
            "Name the one that holds the steering with --target."
        )
    return column
