"""Which of a manifest's other columns could be a confound, and their cells as numbers."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from glassnet.data import Dataset
from glassnet.data.labels import plain
from glassnet.data.tables.cells import days, is_missing, likeliest_mark, number

MOST_LEVELS = 50
# A column that follows the label exactly is the label under another name, unless it says where images came from.
SOURCE = re.compile(
    r"\b(site|source|origin|hospital|clinic|cent(er|re)|institution|lab|scanner|device|machine|camera|sensor|"
    r"manufacturer|vendor|operator|photographer|batch|session|archive|dataset|cohort|location|country|date|year|"
    r"ward|room|unit|department|station|line|farm|background|age|sex|gender|view)s?\b"
)
CODE = re.compile(
    r"(\b(id|idx|index|code|no|number|row|patient|subject|case|study)|^)$"
)  # such numbers measure nothing
OURS = ("split", "mask")
TYPOS = 0.02  # of a column's cells


@dataclass(frozen=True)
class Column:
    name: str
    levels: tuple[str, ...]  # its commonest values; none if it holds measurements

    def features(self, data: Dataset) -> np.ndarray:
        cells = _cells(data, self.name)
        if self.levels:
            return (cells[:, None] == self.levels).astype(np.float32)
        return np.nan_to_num(_numbers(cells), nan=-np.inf)[:, None]


def suspect_columns(data: Dataset) -> dict[str, Column]:
    """All but the split, the masks, and those that only restate the label: its number, its parent class or a
    finer one, or a name for each image."""
    found = {}
    for name in data.columns:
        cells, header = _cells(data, name), plain(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.:]", " ", name))
        filled = np.array([not is_missing(cell) for cell in cells])
        values, labels = cells[filled], data.labels[filled]
        levels, numbers = len(set(values)), _numbers(values)
        counted = (
            levels == len(values) and all(map(str.isdecimal, values)) and not SOURCE.search(header)
        )  # a row's own number
        measures = (
            levels > len(set(labels)) and np.isfinite(numbers).mean() > 0.9 and not (counted or CODE.search(header))
        )
        restates = (_fixes(values, labels) or _fixes(labels, values)) and not measures and not SOURCE.search(header)
        if levels and not restates and header not in OURS:
            found[name] = Column(name, () if measures else tuple(v for v, _ in Counter(cells).most_common(MOST_LEVELS)))
    return found


def _fixes(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether each value of the first goes with one value of the second."""
    commonest: dict[object, int] = {}
    for (value, _), count in Counter(zip(first.tolist(), second.tolist(), strict=True)).most_common():
        commonest.setdefault(value, count)
    return sum(commonest.values()) >= (1 - TYPOS) * len(first)


def _cells(data: Dataset, name: str) -> np.ndarray:
    return np.array([plain(str(cell)) for cell in data.columns[name]])


def _numbers(cells: np.ndarray) -> np.ndarray:
    """Numbers or dates; NaN for any other cell. Only their order counts."""
    mark = likeliest_mark(cells)
    readings = ((number(c, mark), days(c, day_first=True), days(c, day_first=False)) for c in cells.tolist())
    return np.array([next((value for value in each if value is not None), np.nan) for each in readings])
