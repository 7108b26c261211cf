"""The manifest in which new images are labelled, on a page or in a spreadsheet."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from glassnet.core.errors import InputError
from glassnet.core.files import write_text
from glassnet.data.images.label_columns import LABEL
from glassnet.data.images.manifest import IMAGE
from glassnet.data.labels import plain
from glassnet.data.tables.sheets import all_rows
from glassnet.data.tables.table import Table, read_table
from glassnet.render.text import as_cell, from_cell


@dataclass(frozen=True)
class Row:
    line: int
    image: str
    label: str  # empty while there is none


@dataclass(frozen=True)
class LabelFile:
    """It is read afresh for every change, since a spreadsheet may have saved it in between."""

    path: Path

    def rows(self) -> list[Row]:
        table = self._table()
        images, labels = (table.columns.get(table.find(*names) or "", [""] * len(table)) for names in (IMAGE, LABEL))
        cells = zip(table.lines, images, labels, strict=True)
        return [
            Row(line, from_cell(image).replace("\\", "/"), from_cell(label)) for line, image, label in cells if image
        ]

    def filled(self, outputs: Sequence[str]) -> str:
        """The columns of these outputs, or else that of the labels, as a target; empty if there are none."""
        table = self._table()
        headers = list(filter(None, map(table.find, outputs))) or [table.find(*LABEL) or ""]
        return ",".join(name for name in headers if any(table.columns.get(name, ())))

    def file_of(self, row: Row) -> Path:
        return self.path.parent / row.image

    def add(self, images: Sequence[str]) -> None:
        """Unlabelled rows, with paths from the manifest's own folder."""
        names = [_from(self.path.parent, image) for image in images]
        if not self.path.exists():
            self._write([["image", "label"], *([as_cell(name), ""] for name in names)], ",")
        elif names:
            table = self._table()
            image, header = table.find(*IMAGE), self._header()
            added = ([as_cell(name) if each == image else "" for each in header] for name in names)
            self._write([*(cells for _, cells in all_rows(self.path)), *added], table.separator)

    def set(self, image: str, label: str, *, replacing: str = "") -> None:
        """Only if the row's label is still the one that it is `replacing`."""
        row = next((row for row in self.rows() if row.image == image), None)
        if row is None or row.label != replacing:
            has = "no longer lists it" if row is None else f"has the label {row.label!r} for it, which is kept"
            raise InputError(f"Cannot label '{image}': '{self.path}' {has}.")
        table, lines = self._table(), dict(all_rows(self.path))
        if (header := table.find(*LABEL)) is None:
            raise InputError(f"'{self.path}' has no column named label. Add one.")
        column = self._header().index(header)
        lines[row.line] += [""] * (column + 1 - len(lines[row.line]))
        lines[row.line][column] = as_cell(label)
        self._write(list(lines.values()), table.separator)

    def _table(self) -> Table:
        return read_table(self.path, is_header=_is_header, expected="the columns image and label")

    def _header(self) -> list[str]:
        return next(cells for _, cells in all_rows(self.path) if _is_header(cells))

    def _write(self, rows: list[list[str]], separator: str) -> None:
        csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
        write_text(
            self.path, "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()
        )  # by which Excel knows UTF-8


def _is_header(cells: list[str]) -> bool:
    return any(plain(cell) in IMAGE for cell in cells)


def _from(folder: Path, image: str) -> str:
    if not os.path.lexists(image):  # the name of an array
        return image
    name = Path(os.path.relpath(Path(image).parent.resolve() / Path(image).name, folder.resolve())).as_posix()
    return "./" * name.startswith(" ") + name  # a cell is read without its outer spaces
