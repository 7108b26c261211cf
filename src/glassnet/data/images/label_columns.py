"""What a manifest says of each image: one class, several labels, or measurements."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from glassnet.core.errors import InputError, some
from glassnet.data.dataset import Kind
from glassnet.data.labels import in_natural_order, plain, spelled_alike
from glassnet.data.tables.cells import EITHER, lacks_value, likeliest_mark, number
from glassnet.data.tables.table import Table

LABEL = ("label", "labels", "class", "class name", "category", "target", "wnid", "finding labels", "tags")
CODES = re.compile(r"(label|class|category|id|idx|index|code)s?$")  # whole numbers under such a header count nothing
FLAGS = {"true": 1, "yes": 1, "false": 0, "no": 0}
MOST_LEVELS = 20  # a column of numbers with more values than this may hold measurements


@dataclass(frozen=True, eq=False)
class Truth:
    headers: list[str]  # the columns that it came from
    labels: list[str]  # each row's class; for other kinds any text. Empty where nothing is known.
    kind: Kind = "classes"
    outputs: tuple[str, ...] = ()
    targets: np.ndarray | None = None  # rows x outputs, NaN where unknown
    may_be_numbers: bool = False


def label_columns(table: Table, target: str | None, others: Collection[str]) -> list[str]:
    """Those that `target` names; else one with a label's usual name; else all that hold only 0 and 1, if several do."""
    if target:
        return [table.header(name.strip()) for name in ([target] if table.find(target) else target.split(","))]
    if named := table.find(*LABEL):
        return [named]
    flags = [name for name, cells in table.columns.items() if name not in others and _is_of_flags(cells)]
    return flags if len(flags) > 1 else []


def read_truth(table: Table, headers: list[str]) -> Truth:
    if len(headers) > 1:
        flags = [_flags(table.columns[name]) for name in headers]
        if any(column is None for column in flags):
            return _of(headers, "regression", headers, np.column_stack([table.numbers(name) for name in headers]))
        return _from_flags(headers, np.column_stack(flags))  # type: ignore[arg-type]
    (header,) = headers
    labels = ["" if x in EITHER and x in table.proven_missing else x for x in spelled_alike(table.columns[header])]
    if (vectors := _vectors(labels)) is not None:
        names, known = [str(place) for place in range(vectors.shape[1])], np.isfinite(vectors).any(1)
        if (vectors[known].sum(1) == 1).all():
            return Truth(headers, [names[row.argmax()] * bool(each) for row, each in zip(vectors, known, strict=True)])
        return _of(headers, "multi-label", names, vectors)
    if listed := _lists(labels, spaced=plain(header) == "tags"):
        names = list(in_natural_order({name for row in listed for name in row or ()}))
        names = names if all(map(str.isdecimal, names)) else sorted(names, key=str.casefold)
        has = [[np.nan if row is None else name in row for name in names] for row in listed]
        return _of(headers, "multi-label", names, np.array(has, dtype=float))
    mark, filled = likeliest_mark(labels), {label for label in labels if not lacks_value(label)}
    numbers = {value for label in filled if (value := number(label, mark)) is not None}
    if len(numbers) < 2 / 3 * len(filled) or len(numbers) <= min(MOST_LEVELS, max(len(labels) / 2, 2)):
        return Truth(headers, labels)
    if all(value.is_integer() for value in numbers):
        if CODES.search(plain(header)) or len(numbers) <= MOST_LEVELS:
            return Truth(headers, labels)
        if min(numbers) in (0, 1) and max(numbers) - min(numbers) < len(numbers):  # as classes are numbered
            return Truth(headers, labels, may_be_numbers=plain(header) not in LABEL)
    return _of(headers, "regression", headers, table.numbers(header)[:, None])


def _of(headers: list[str], kind: Kind, outputs: Collection[str], targets: np.ndarray) -> Truth:
    return Truth(headers, ["known" * bool(row) for row in np.isfinite(targets).any(1)], kind, tuple(outputs), targets)


def _flag(cell: str) -> float | None:
    """Infinity for any other number, and None for text."""
    value = np.nan if lacks_value(cell) else FLAGS.get(cell.lower(), number(cell.replace(",", "."), "."))
    return value if value is None or value in (-1, 0, 1) or np.isnan(value) else np.inf


def _is_of_flags(cells: list[str]) -> bool:
    """A few cells of other text do not change that. They are an error once the column is read."""
    read = Counter(cell for cell in cells if not lacks_value(cell))
    text = sum(count for cell, count in read.items() if _flag(cell) is None)
    return 3 * text < read.total() and np.inf not in map(_flag, read)


def _flags(cells: list[str]) -> np.ndarray | None:
    """1, 0, -1, or NaN for a blank. None if the column holds anything else."""
    read = {cell: _flag(cell) for cell in set(cells)}
    other = not {None, np.inf}.isdisjoint(read.values()) or all(map(lacks_value, read))
    return None if other else np.array([read[cell] for cell in cells], dtype=float)


def _from_flags(headers: list[str], flags: np.ndarray) -> Truth:
    """A blank or -1 is unknown; but in a table without any 0 it is the only way to say no."""
    flags = np.where(flags == -1, np.nan, flags) if (flags == 0).any() else (flags == 1).astype(float)
    if (flags.sum(1) == 1).all():
        return Truth(headers, [headers[column] for column in flags.argmax(1)])
    return _of(headers, "multi-label", headers, flags)


def _vectors(labels: list[str]) -> np.ndarray | None:
    """Lists of one length that hold a flag for each output, as transformers takes them."""
    rows = {
        x: _flags(re.split(r"\s*[,|\s]\s*", x.strip("[] "))) if x.startswith("[") else None for x in set(labels) - {""}
    }
    if len(widths := {0 if row is None else len(row) for row in rows.values()}) != 1 or (width := widths.pop()) < 2:
        return None
    flags = np.array([rows.get(label, np.full(width, np.nan)) for label in labels])
    return np.where(flags == -1, np.nan, flags)


def _lists(labels: list[str], *, spaced: bool) -> list[set[str] | None]:
    """Each row's labels if some row has several, as `a|b`, `a;b` or `[a, b]`; None for a blank. Commas and spaces may
    join synonyms or words, as in ImageNet's `tench, Tinca tinca`, so they count only between labels that also stand
    alone; spaces also between numbers, and in `spaced` columns."""
    alone = set(labels)
    spaced = spaced or all(word.isdecimal() or word in alone for x in alone for word in x.split())
    parts = {x: [p.strip(" '\"") for p in re.split(r"[;|, ]" if spaced else "[;|,]", x.strip("[]"))] for x in alone}
    several = (
        x.startswith("[")
        or (len(each) > 1 and (re.search(r"[;| ]" if spaced else "[;|]", x) or parts.keys() >= set(each)))
        for x, each in parts.items()
        if all(re.fullmatch(r"[\w\-/' ]*", part) for part in each) and number(x, ",") is None
    )
    if not any(several):
        return []
    names = sorted({part for each in parts.values() for part in each if part})
    spelling = dict(zip(names, spelled_alike(names), strict=True))
    return [{spelling[part] for part in parts[x] if part} if x else None for x in labels]


def refuse_conflicts(origin: object, rows: list[tuple[str, str, int]]) -> None:
    first: dict[str, str] = {}
    for file, label, line in rows:
        if first.setdefault(file, label) != label:
            raise InputError(
                f"Line {line} of '{origin}' gives '{file}' another label than an earlier line: "
                f"{some([first[file], label])}. Keep one; or if it has both, write them in one cell as a|b."
            )
