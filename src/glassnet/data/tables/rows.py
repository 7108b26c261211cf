"""DATA whose examples are a table's rows: one file, a folder of splits, a DataFrame or a dict of columns."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.core.errors import InputError, closest, some
from glassnet.data.images import photos
from glassnet.data.images.folders import entries
from glassnet.data.labels import plain
from glassnet.data.splits import SPLITS, UNSPLIT, split_named, splits_among
from glassnet.data.tables.sheets import first_rows
from glassnet.data.tables.table import TABLE_SUFFIXES, Table, read_table, table_of


def in_memory(data: Any) -> bool:
    return isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items"))


def table_files(data: Any, *, suffixes: Sequence[str] = TABLE_SUFFIXES, beside_folders: bool = True) -> dict[str, Path]:
    """The file, or a folder's files, by split. Empty if `data` is neither."""
    if not isinstance(data, str | os.PathLike):
        return {}
    path = Path(data)
    if not path.is_dir():
        return {UNSPLIT: path} if path.suffix.lower() in suffixes else {}
    inside = entries(path)
    files = [file for file in inside if file.suffix.lower() in suffixes]
    if not beside_folders and sum(entry.is_dir() for entry in inside) > 1:
        return {}
    if len(files) == 1:
        return {SPLITS.get(files[0].stem.lower(), UNSPLIT): files[0]}
    named = splits_among([file.stem for file in files])
    splits = {named[file.stem]: file for file in files if file.stem in named}
    if len(splits) < len(named):  # as `X_train.csv` beside `y_train.csv`
        raise InputError(f"'{path}' holds more than one file for a split: {some(named)}. Name the one that is meant.")
    return splits


def read_splits(data: Any, columns: Sequence[str]) -> dict[str, Table]:
    """By split: a folder's files, a table's rows by its `split` column, or `all`. The header is the first
    row that holds one of `columns`."""
    if in_memory(data):
        tables = {UNSPLIT: _from_columns(data)}
    else:
        files = table_files(data) or table_files(data, suffixes=(".txt", ".data"))
        if not files:
            if isinstance(data, str | os.PathLike) and not Path(data).exists():
                raise InputError(f"No such file or folder: '{data}'. Check the path.")
            what = f"'{data}'" if isinstance(data, str | os.PathLike) else f"A {type(data).__name__}"
            raise InputError(f"{what} is not a table. Give a .csv, .tsv or .xlsx file, or in Python a DataFrame.")
        tables = {split: _read(file, columns) for split, file in files.items()}
    for table in tables.values():
        if not len(table):
            raise InputError(f"'{table.origin}' has no rows below its header. Add some.")
    return tables


def split_column(table: Table) -> str | None:
    """The column that names each row's split. An ordinary column may happen to be called `split` too."""
    column = table.find("split")
    return (
        column if column and 2 * sum(bool(split_named(cell)) for cell in table.columns[column]) > len(table) else None
    )


def by_split_column(tables: dict[str, Table]) -> dict[str, Table]:
    table = tables.get(UNSPLIT)
    if table is None or (column := split_column(table)) is None:
        return tables
    names = [split_named(cell) for cell in table.columns[column]]
    if None in names:
        raise InputError(f"{table.place(names.index(None), column)}. Use train, val or test.")
    return {split: table[np.flatnonzero(np.array(names) == split)] for split in dict.fromkeys(map(str, names))}


def full_among(top: list[list[str]]) -> Callable[[list[str]], bool]:
    """Tells a table's rows from its titles, which have few cells."""
    widest = max((sum(map(bool, row)) for row in top), default=0)
    return lambda cells: 2 * sum(map(bool, cells)) > widest


def names_image(cell: str) -> bool:
    return cell.lower().endswith(tuple(photos.SUFFIXES))


def _read(path: Path, columns: Sequence[str]) -> Table:
    top, wanted = first_rows(path), set(map(plain, columns))
    full = full_among(top)

    def holds(cells: list[str]) -> bool:
        return full(cells) and any(plain(cell) in wanted for cell in cells)

    header = next(filter(full, top), [])
    if not header:
        raise InputError(f"'{path}' is empty. Give a table with a header row.")
    if columns and not any(map(holds, top)):
        hint = closest(columns[0], header) or f" Its first full row is {some(header, 12)}."
        raise InputError(f"'{path}' has no column named {some(columns, 3)}.{hint}")
    return read_table(path, is_header=holds if columns else full, expected="the columns' names")


def _from_columns(data: Any) -> Table:
    names, columns = [], []
    for name, values in data.items():
        names.append(str(name).strip())
        columns.append(["" if v is None else str(v).strip() for v in np.atleast_1d(np.asarray(values, dtype=object))])
    if len(set(map(len, columns))) != 1:
        raise InputError("The table's columns differ in length, or there are none. Give each a value for every row.")
    return table_of("the table", names, [(i + 1, list(row)) for i, row in enumerate(zip(*columns, strict=True))])
