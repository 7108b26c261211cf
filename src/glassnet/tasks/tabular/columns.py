"""What kind of thing each column of a table holds, and how it becomes a network's inputs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
from scipy.stats import skew

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note
from glassnet.data.labels import folded, plain, told_by_case
from glassnet.data.tables.cells import DATE, FIRST_YEAR, first_year, is_missing, lacks_value, number
from glassnet.data.tables.table import Table

MOST_LEVELS = 100  # of a text column; rarer values share the input that is all zeros
SKEWED = 2.0
FARTHEST = 10.0  # standard deviations; a wild value counts as this
IDENTIFIER = re.compile(r"(.*[ .-])?(id|idx|index|no\.?|nr|#)|row ?(number|id|names?)?|unnamed:? \d+")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, date or text
    levels: Sequence[str] = ()  # of text: an input each
    shares: Sequence[float] = ()  # of the training rows, for each level
    median: float = 0.0
    spread: float = 0.0  # above 0 for a long-tailed column, which is first squashed by asinh((x - median) / spread)
    mean: float = 0.0
    std: float = 1.0
    missing: float = 0.0  # the share of training rows; above 0, "missing" is an input too
    day_first: bool | None = None
    first_year: int = FIRST_YEAR  # of the hundred that a year of two digits may mean

    def read(self, table: Table) -> np.ndarray:
        """A level's index (-1 for none), or the number in standard deviations (NaN if missing)."""
        header = table.header(self.name)
        if self.kind == "text":
            index = {level: i for i, level in enumerate(self.levels)}
            codes = {cell: index.get(cell, index.get(level_of(cell), -1)) for cell in set(table.columns[header])}
            if len(self.levels) < MOST_LEVELS and (new := sorted(c for c, i in codes.items() if i < 0 and level_of(c))):
                note(f"{header!r} has values that training never saw, so they tell the model nothing: {some(new, 4)}.")
            return np.array([codes[cell] for cell in table.columns[header]], dtype=np.float32)
        if self.kind == "date":
            values = table.dates(header, day_first=self.day_first, first_year=self.first_year)[0]
        else:
            values = table.numbers(header)
        return ((self.squashed(values) - self.mean) / self.std).clip(-FARTHEST, FARTHEST).astype(np.float32)

    def squashed(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.median) / self.spread) if self.spread else values


def level_of(cell: str) -> str:
    """`Male` is `male`, `3.0` is `3`, and every way to write "missing" is one level."""
    return "" if is_missing(cell) else folded(normalize("NFKC", cell))


def learn_columns(table: Table, *, text: Collection[str], left_out: Collection[str]) -> list[Column]:
    """Every column that can be learned from. One that only names the rows, or never varies, is left out."""
    columns, useless = [], []
    for name in sorted(table.columns.keys() - left_out, key=plain):
        kind = "text" if name in text else kind_of(table.columns[name])
        column = _text(table, name, forced=name in text) if kind == "text" else _numbers(table, name, kind)
        if column is None:
            useless.append(name)
        else:
            columns.append(column)
    if useless:
        note(f"Leaving out columns that only name the rows, or never vary: {some(useless, 10)}.")
    if not columns:
        raise InputError(f"'{table.origin}' has no column to learn from, other than the target. Add some.")
    return columns


def kind_of(cells: Sequence[str]) -> str:
    """A few strays do not turn numbers or dates into text: they are mistakes, and reading will name them."""
    counts = Counter(cell for cell in cells if not lacks_value(cell))
    total = counts.total()
    fitting = {
        "date": [cell for cell in counts if DATE.fullmatch(cell)],
        "number": [cell for cell in counts if number(cell, ".") is not None or number(cell, ",") is not None],
    }
    for kind, fit in fitting.items():
        strays, spellings = total - sum(counts[cell] for cell in fit), len(counts) - len(fit)
        if strays < total / 2 and (strays <= max(2, 0.05 * total) or (spellings <= 3 and len(fit) > 20)):
            return kind
    return "text"


def _text(table: Table, name: str, *, forced: bool) -> Column | None:
    apart = told_by_case(table.columns[name])
    counts = Counter(cell if cell in apart else level_of(cell) for cell in table.columns[name])
    filled = len(table) - counts[""]
    if len(counts) < 2 or (not forced and len(counts) > max(20, filled / 2)):
        return None
    levels = sorted(sorted(counts, key=lambda level: (-counts[level], level))[:MOST_LEVELS])
    return Column(name, "text", levels, [counts[level] / len(table) for level in levels])


def _numbers(table: Table, name: str, kind: str) -> Column | None:
    advice = f", or give --text {name!r} if the column holds categories"
    year = first_year(table.columns[name]) if kind == "date" else FIRST_YEAR
    values, day_first = (
        table.dates(name, first_year=year) if kind == "date" else (table.numbers(name, advice=advice), None)
    )
    known = values[~np.isnan(values)]
    distinct, missing = len(np.unique(known)), 1 - len(known) / len(values)
    words = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    if (distinct < 2 and not missing) or (
        IDENTIFIER.fullmatch(words) and distinct == len(values) and not (known % 1).any()
    ):
        return None
    column = Column(name, kind, missing=missing, day_first=day_first, first_year=year)
    if distinct > 2 and abs(skew(known)) > SKEWED:
        distances = np.abs(known - np.median(known))
        column = replace(
            column, median=float(np.median(known)), spread=float(np.quantile(distances[distances > 0], 0.25))
        )
    squashed = column.squashed(known)
    return replace(column, mean=float(squashed.mean()), std=float(squashed.std()) or 1.0)


class Inputs:
    """Columns as a network's inputs: a number as itself, and a 0 or 1 for each level and for "missing".

    Rows are kept with one value a column and widened a batch at a time, so text costs no more memory than numbers.
    """

    NUMBER, MISSING = -2, -3

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        parts = [
            (i, level, share)
            for i, column in enumerate(columns)
            for level, share in (
                enumerate(column.shares)
                if column.kind == "text"
                else [(self.NUMBER, 0.0)] + [(self.MISSING, column.missing)] * bool(column.missing)
            )
        ]
        self.source, self._level, self.average = (np.array(part) for part in zip(*parts, strict=True))

    def __len__(self) -> int:
        return len(self.source)

    def read(self, table: Table) -> np.ndarray:
        """N x columns."""
        if lacking := [column.name for column in self.columns if table.find(column.name) is None]:
            raise InputError(f"'{table.origin}' lacks {some(lacking)}, which the model was trained with. Add them.")
        return np.stack([column.read(table) for column in self.columns], axis=1)

    def widened(self, values: np.ndarray) -> np.ndarray:
        """N x inputs."""
        spread = values[:, self.source]
        absent = np.isnan(spread)
        flags = np.where(self._level == self.MISSING, absent, spread == self._level)
        return np.where((self._level == self.NUMBER) & ~absent, spread, flags).astype(np.float32)
