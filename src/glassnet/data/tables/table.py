"""Named columns of cells, from a file that may have titles above its header and totals below."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import isclose
from pathlib import Path
from typing import Self

import numpy as np

from glassnet.core.errors import InputError, closest, some
from glassnet.core.progress import note
from glassnet.data.labels import plain
from glassnet.data.tables.cells import (
    DATE,
    EITHER,
    FIRST_YEAR,
    MARKS,
    days,
    decimal_marks,
    is_missing,
    lacks_value,
    number,
)
from glassnet.data.tables.sheets import TITLE_ROWS, UNCOMPUTED, Row, Rows, reading_text, readings, refuse_uncomputed

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
TOTALS = ("total", "totals", "grand total", "sum")
MOST_COLUMNS, MOST_CELLS = 16_384, 200_000_000


@dataclass(frozen=True)
class Table:
    origin: str
    columns: dict[str, list[str]]  # by header, as it is spelled in the file
    lines: list[int]
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Sequence[int] | np.ndarray) -> Self:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def find(self, *names: str) -> str | None:
        """The header that the first of these names means, whatever its letter case."""
        return next((self._headers[plain(name)] for name in names if plain(name) in self._headers), None)

    def header(self, name: str) -> str:
        if (found := name if name in self.columns else self.find(name)) is None:
            hint = closest(name, self.columns) or f" It has {some(self.columns, 12)}."
            raise InputError(f"'{self.origin}' has no column named {name!r}.{hint}")
        return found

    def numbers(self, name: str, *, advice: str = "") -> np.ndarray:
        """A column as float64, NaN where a cell is missing. Any other cell that is no number is an error."""
        cells = self.columns[name]
        filled = {cell for cell in cells if not lacks_value(cell)}
        marks = decimal_marks(filled) or self.marks
        readings = {mark: {cell: number(cell, mark) for cell in filled} for mark in MARKS if mark in (marks or ".")}
        values = min(
            readings.values(), key=lambda reading: sum(reading[cell] is None for cell in cells if cell in filled)
        )
        for row, cell in enumerate(cells):
            if cell in filled and values[cell] is None:
                raise InputError(f"{self.place(row, name)}, which is not a number like the rest. Correct it{advice}.")
            if len(marks) != 1 and "," in cell and (other := number(cell, ",")) and number(cell, "."):
                raise InputError(
                    f"{self.place(row, name)}, which could be {other:g} or {number(cell, '.'):g}. "
                    "Save the numbers without thousands separators, and with a decimal point."
                )
        return np.array([values.get(cell, np.nan) for cell in cells], dtype=float)

    def dates(
        self, name: str, *, day_first: bool | None = None, first_year: int = FIRST_YEAR
    ) -> tuple[np.ndarray, bool | None]:
        """A column as days since 1970, and whether it puts the day first. `day_first` settles a column that
        reads both ways."""
        cells = self.columns[name]
        filled = {cell for cell in cells if not lacks_value(cell)}
        ways = {
            way: {cell: days(cell, day_first=way, first_year=first_year) for cell in filled} for way in (True, False)
        }
        fitting = [way for way, reading in ways.items() if None not in reading.values()]
        if not fitting:
            best = min(ways.values(), key=lambda reading: list(reading.values()).count(None))
            row = next(row for row, cell in enumerate(cells) if best.get(cell, 0) is None)
            raise InputError(f"{self.place(row, name)}, which is not a date like the rest. Write it as YYYY-MM-DD.")
        if len(fitting) == 1:
            day_first = fitting[0]
        elif day_first is None and ways[True] != ways[False]:
            row = next(row for row, cell in enumerate(cells) if ways[True].get(cell) != ways[False].get(cell))
            raise InputError(
                f"{self.place(row, name)}, and no date there shows whether the day or the month comes first. "
                "Write the dates as YYYY-MM-DD."
            )
        return np.array([ways[bool(day_first)].get(cell, np.nan) for cell in cells], dtype=float), day_first

    @cached_property
    def proven_missing(self) -> set[str]:
        """Which of `NA`, `-` and their like stand among numbers or dates, where they can only mean missing."""
        proven: set[str] = set()
        for cells in map(set, self.columns.values()):
            if not EITHER.isdisjoint(cells) and all(
                lacks_value(cell) or DATE.fullmatch(cell) or any(number(cell, mark) is not None for mark in MARKS)
                for cell in cells
            ):
                proven |= EITHER & cells
        return proven

    def place(self, row: int, name: str) -> str:
        return f"Line {self.lines[row]} of '{self.origin}' has {some([self.columns[name][row]])} under {name!r}"

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {plain(name): name for name in self.columns}

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the whole table proves, for a column that proves none."""
        return decimal_marks({cell for cells in self.columns.values() for cell in cells})


def read_table(path: Path, *, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The rows below the first one that `is_header` accepts; of a workbook, in the first sheet that has any."""
    with reading_text(path):
        begun = (
            (*each, next((c for _, c in islice(each[1], TITLE_ROWS) if is_header(c)), None)) for each in readings(path)
        )
        found = (_below(top, rows, separator) for separator, rows, top in begun if top is not None)
        tables = list(found if path.suffix.lower() == ".xlsx" else islice(found, 1))
    if not tables:
        raise InputError(f"'{path}' has no header row with {expected}. Add one above the first row of data.")
    top, rows, separator = next((table for table in tables if table[1]), tables[0])
    if others := sum(len(table[1]) for table in tables if table[0] == top) - len(rows):
        note(f"Passed over: {others:,} rows on further sheets of '{path}'. To use them, put all on one sheet.")
    return replace(table_of(str(path), top, rows), separator=separator)


def _below(top: list[str], rows: Iterable[Row], separator: str) -> tuple[list[str], Rows, str]:
    below = [(line, cells) for line, cells in rows if any(cells) and cells != top]
    while below and len(below[-1][1]) == 1 and len(top) > 2:  # lines of text under the table
        below.pop()
    last = next((i for i in reversed(range(len(below))) if not _is_footnote(below[i][1])), None)
    if last is not None and _is_total(below[last][1], [cells for _, cells in below[:last]]):
        del below[last:]
    return top, below, separator


def _is_footnote(cells: list[str]) -> bool:
    return not any(cells[1:]) and plain(cells[0]).rstrip(":") not in TOTALS


def _is_total(last: list[str], rows: list[list[str]]) -> bool:
    """Whether the last row is called a total and holds its columns' sums, means or counts. `Total` is
    also an oil company and a kind of knee replacement."""
    name = plain(last[0]).rstrip(":")
    if name not in TOTALS or any(plain(cells[0]) == name for cells in rows):
        return False

    def sums_up(column: int, mark: str) -> bool:
        values = [v for cells in rows if column < len(cells) and (v := number(cells[column], mark)) is not None]
        shown, decimals = number(last[column], mark), len(last[column].partition(mark)[2])
        figures = len(rows), len(values), sum(values), sum(values) / max(len(values), 1)
        return shown is not None and any(isclose(shown, x, rel_tol=1e-3, abs_tol=10**-decimals / 2) for x in figures)

    filled = [i for i in range(1, len(last)) if not is_missing(last[i]) and last[i] != UNCOMPUTED]
    fitting = sum(any(sums_up(i, mark) for mark in MARKS) for i in filled)
    return fitting == len(filled) or fitting >= max(2, len(filled) / 2)  # the others may be ratios


def table_of(origin: str, header: list[str], rows: Rows) -> Table:
    if len(header) > MOST_COLUMNS:
        raise InputError(f"'{origin}' has {len(header):,} columns, and {MOST_COLUMNS:,} is the most. Remove some.")
    if repeated := [name for name, n in Counter(name.casefold() for name in header if name).items() if n > 1]:
        raise InputError(f"'{origin}' has more than one column named {some(repeated)}. Rename or remove one.")
    if len(header) * len(rows) > MOST_CELLS:
        raise InputError(
            f"'{origin}' has {len(header) * len(rows):,} cells, and {MOST_CELLS:,} is the most. Use a part of it."
        )
    refuse_uncomputed(origin, rows, header)
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of '{origin}' has {len(cells)} cells under a header of {len(header)}. "
                "Put quotation marks around a value that holds the separator."
            )
    columns = {}
    for i, name in enumerate(header):
        cells = [row[i] if i < len(row) else "" for _, row in rows]
        if name or any(cells):
            columns[name or f"unnamed {i + 1}"] = cells
    return Table(origin, columns, [line for line, _ in rows])
