"""A manifest of photos and their captions."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Dataset
from glassnet.data.images.manifest import IMAGE
from glassnet.data.tables.rows import by_split_column, read_splits
from glassnet.data.tables.table import Table
from glassnet.tasks.text.subwords import tidy

CAPTION = ("caption", "captions", "comment", "text", "description")


def read_captions(data: Any, target: str | None = None) -> dict[str, Dataset]:
    """By split. A photo has a row for each caption in the file, and one here, with a list in `columns["captions"]`."""
    return {split: _photos(table, target) for split, table in by_split_column(read_splits(data, IMAGE)).items()}


def _photos(table: Table, target: str | None) -> Dataset:
    image, caption = table.find(*IMAGE), table.header(target) if target else table.find(*CAPTION)
    if image is None or caption is None:
        raise InputError(
            f"'{table.origin}' needs the columns image and caption, and has {some(table.columns)}. "
            "Rename them, or name the captions' column with --target."
        )
    photos: dict[str, list[str]] = {}
    skipped = []
    for line, file, text in zip(table.lines, table.columns[image], table.columns[caption], strict=True):
        if file and text:
            photos.setdefault(file.replace("\\", "/"), []).append(re.sub(r" ([.,])(?= |$)", r"\1", tidy(text)))
        else:
            skipped.append(
                {"path": file or table.origin, "reason": f"line {line} has no {'caption' if file else 'image'}"}
            )
    if not photos:
        raise InputError(f"'{table.origin}' lists no photo with a caption. Add a row for each caption.")
    manifest = Path(table.origin)
    data = Dataset.of_files(manifest, [manifest.parent / name for name in photos], list(photos), [""] * len(photos))
    return replace(data, columns={"captions": np.fromiter(photos.values(), dtype=object)}, skipped=tuple(skipped))
