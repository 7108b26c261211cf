"""Parquet files that hold their images, as Hugging Face exports them."""

import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError, as_input_error, extra
from glassnet.core.files import check_unpacked
from glassnet.data.dataset import Dataset, join_splits
from glassnet.data.images.manifest import IMAGE, labelled, located
from glassnet.data.images.photos import decode_bytes
from glassnet.data.splits import UNSPLIT, split_named
from glassnet.data.tables.sheets import as_text
from glassnet.data.tables.table import Table

MOST_BYTES = 2**34  # the encoded images are held in memory


def read_shards(folder: Path, files: list[Path], target: str | None) -> Dataset:
    """`data/train-00000-of-00002.parquet`, or `train/0000.parquet`. A split with no labels at all is passed over."""
    check_unpacked(folder, sum(file.stat().st_size for file in files), MOST_BYTES)
    parts = [(split_named(f.stem) or split_named(f.parent.name) or UNSPLIT, _read(f, target)) for f in files]
    if not (known := sorted(((s, part) for s, part in parts if part), key=lambda each: each[0] != "train")):
        raise InputError(f"'{folder}' lists no labelled images. Give a split that has labels.")
    return known[0][1] if len(parts) == 1 and known[0][0] == UNSPLIT else join_splits(str(folder), known)


def _read(path: Path, target: str | None) -> Dataset | None:
    parquet = extra("pyarrow.parquet", "parquet", "Reading Parquet files")
    with as_input_error(f"Cannot read '{path}' as Parquet", "Get the file again."):
        about = parquet.read_metadata(path)
        check_unpacked(path, sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)), MOST_BYTES)
        stored = parquet.read_table(path)
        features = (
            json.loads((stored.schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
        )
    holders = [field.name for field in stored.schema if "binary" in str(field.type)]
    names = {
        name: each.get("names") or each.get("feature", {}).get("names")
        for name, each in features.items()
        if isinstance(each, dict)
    }
    columns = {
        name: [as_text(_named(value, names.get(name))) for value in stored[name].to_pylist()]
        for name in stored.column_names
        if name not in holders
    }
    table = Table(str(path), columns, list(range(1, len(stored) + 1)))
    if any(not any(columns[name]) for name in columns if names.get(name)):
        return None
    if (image := "" if holders else table.find(*IMAGE)) is None:
        raise InputError(f"'{path}' has no column of images or of their paths. Give a file that has one.")
    files = columns[image] if image else [f"{path.stem}[{row}]" for row in range(len(stored))]

    def sources(rows: list[int]) -> list:
        if image:
            return located(path, [files[row] for row in rows])
        cells = stored[holders[0]]
        return [partial(_image, cells, row, Path(files[row])) for row in rows]

    data = labelled(path, table, image, files, target, sources)
    if not set(order := names.get(data.subject) or ()).issuperset(data.classes):
        return data
    if data.kind == "classes":
        return data.relabelled(order, [list(order).index(name) for name in data.classes])
    has = [data.truths[:, data.classes.index(n)] if n in data.classes else np.zeros(len(data)) for n in order]
    return data.with_targets(data.kind, order, np.column_stack(has))


def _named(value: Any, names: list[str] | None) -> Any:
    """Hugging Face stores a class as its number, and -1 for none."""
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    return value if not (names and isinstance(value, int)) else names[value] if 0 <= value < len(names) else None


def _image(cells: Any, row: int, name: Path) -> Image.Image:
    cell = cells[row].as_py()
    return decode_bytes(io.BytesIO((cell.get("bytes") if isinstance(cell, dict) else cell) or b""), name)
