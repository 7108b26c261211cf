"""Results as plain text."""

import csv
import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from glassnet.core.files import PathLike, to_json, write_text


def aligned(rows: Sequence[Sequence[str]], *, numeric: int = 0) -> str:
    """Columns; the last `numeric` are set to the right."""
    widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
    first = len(widths) - numeric
    return "\n".join(
        "  ".join(c.rjust(widths[i]) if i >= first else c.ljust(widths[i]) for i, c in enumerate(row)).rstrip()
        for row in rows
    )


def as_csv(rows: Iterable[Sequence[str]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([as_cell(cell) for cell in row] for row in rows)
    return text.getvalue()


def from_cell(cell: str) -> str:
    """The reverse of `as_cell`."""
    return cell[1:] if cell.startswith("'") and as_cell(cell[1:]) == cell else cell


def as_cell(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if formula and not re.fullmatch(r"-|[+-][\d.,]+([eE][+-]?\d+)?%?", cell) else cell


class TextResult(ABC):
    """What the results that are numbers share: they save as JSON, and show as their text in a notebook."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def text(self) -> str: ...

    def save(self, path: PathLike) -> Path:
        return write_text(path, to_json(self.to_dict()))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.text())}</pre>"
