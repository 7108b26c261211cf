"""The column of a table that is to be predicted: classes, or a number."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from glassnet.core.errors import InputError, choose, some
from glassnet.data.labels import ClassIndex, in_natural_order, plain, spelled_alike
from glassnet.data.tables.cells import EITHER, is_missing, lacks_value
from glassnet.data.tables.table import Table
from glassnet.tasks.tabular.columns import kind_of

CLASS_LIKE = re.compile(r"\b(class|label|category|type|species|digit|cultivar|cluster)\b")
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Target:
    name: str
    classes: Sequence[str] = ()  # none for a number
    mean: float = 0.0
    std: float = 1.0

    @classmethod
    def learn(cls, table: Table, name: str, kind: str | None) -> "Target":
        """`table` has the target in every row."""
        if kind is not None:
            choose(dict.fromkeys(("classes", "number")), kind, "kind of target")
        if kind == "number" or (kind is None and kind_of(table.columns[name]) == "number"):
            values = table.numbers(name, advice=", or give --kind classes")
            if kind == "number" or not _numbers_name_classes(name, np.unique(values)):
                return cls(name, (), float(values.mean()), float(values.std()) or 1.0)
        classes = in_natural_order(set(spelled_alike(table.columns[name])))
        if len(classes) < 2:
            raise InputError(
                f"Every row of '{table.origin}' has {classes[0]!r} under {name!r}. Add rows of another class."
            )
        if len(classes) > min(MOST_CLASSES, max(len(table) / 2, 20)):
            raise InputError(
                f"{name!r} has {len(classes):,} different values in {len(table):,} rows, which is too many to learn "
                "as classes. Choose another --target, or merge them."
            )
        return cls(name, classes)

    def read(self, table: Table, header: str) -> np.ndarray:
        """Each row's class index, or its number."""
        if not self.classes:
            return table.numbers(header)
        index, cells = ClassIndex(self.classes), spelled_alike(table.columns[header])
        found = {cell: index.find(cell if cell in self.classes else cell.rstrip(".")) for cell in set(cells)}
        for row, cell in enumerate(cells):
            if found[cell] is None:
                raise InputError(
                    f"{table.place(row, header)}, but the model knows only {some(self.classes)}. Correct it."
                )
        return np.array([found[cell] for cell in cells], dtype=np.int64)


def classes_that_look_missing(table: Table, header: str, missing: Collection[str] | None) -> frozenset[str]:
    """Which of `NA`, `-` and their like are classes. They are not where the file's numbers show them to mean missing,
    and they are beside their own kind: `NA` among other two capitals, and `-` beside `+`."""
    cells = set(table.columns[header])
    if missing is not None:
        if unknown := set(missing) - EITHER - {"none"}:
            raise InputError(f"--missing is {some(unknown)}. Give none, or some of {some(sorted(EITHER), 9)}.")
        return (EITHER & cells) - set(missing)
    doubtful = (EITHER & cells) - table.proven_missing
    fitting = {"NA": sum(bool(re.fullmatch("[A-Z]{2}", cell)) for cell in cells) > 2, "-": "+" in cells}
    for cell in sorted(doubtful):
        if not fitting.get(cell):
            raise InputError(
                f"{table.place(table.columns[header].index(cell), header)}, which may be a class or mean that the "
                f"value is missing. Give --missing={cell} to skip such rows, or --missing=none to learn it as a class."
            )
    return doubtful


def with_target(table: Table, header: str, classes: Collection[str]) -> tuple[Table, tuple[dict[str, str], ...]]:
    """The rows that have a target, and the others as they are reported. `classes` are never missing."""
    cells = table.columns[header]
    blank = set(filter(lacks_value, set(cells))) - set(classes)
    if not all(map(is_missing, blank)) and kind_of(cells) != "number":  # then `None` is a class
        blank = set(filter(is_missing, blank))
    rows = [row for row, cell in enumerate(cells) if cell not in blank]
    if not rows:
        raise InputError(f"No row of '{table.origin}' has a value under {header!r}. Fill it in, or use `predict`.")
    skipped = tuple(
        {"path": table.origin, "reason": f"line {line} has no {header}" + f", only {cell!r}" * bool(cell)}
        for line, cell in zip(table.lines, cells, strict=True)
        if cell in blank
    )
    return table[rows] if skipped else table, skipped


def _numbers_name_classes(name: str, values: np.ndarray) -> bool:
    """Two values; 0, 1, 2 and so on; or whole numbers under a name such as `class`."""
    counting = len(values) <= 10 and np.array_equal(values, np.arange(len(values)))
    named = CLASS_LIKE.search(plain(name)) and not (values % 1).any() and len(values) <= 100
    return len(values) <= 2 or counting or bool(named)
