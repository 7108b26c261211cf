"""Tables as people save them: any usual separator, titles above the header, empty rows, or .xlsx."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

from glassnet.errors import InputError, first_line, some

SUFFIXES = (".csv", ".tsv", ".xlsx")
SEPARATORS = ",;\t|"
TITLE_ROWS = 50  # how far down a header is looked for

Rows = list[tuple[int, list[str]]]  # line number, cells


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]  # by header, as it is spelled in the file
    lines: list[int]


def read_table(path: Path, *, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The rows below the first one that `is_header` accepts."""
    try:
        for rows in _readings(path):
            top = next((cells for _, cells in islice(rows, TITLE_ROWS) if is_header(cells)), None)
            if top is not None:
                return _table(path, top, [(line, cells) for line, cells in rows if any(cells) and cells != top])
    except UnicodeDecodeError as error:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as \"CSV UTF-8\".") from error
    except (OSError, csv.Error, BadZipFile, KeyError) as error:
        raise InputError(f"Cannot read the table '{path}': {first_line(error)}. Save it again as CSV.") from error
    raise InputError(f"'{path}' has no header row with {expected}. Add one above the first row of data.")


def _readings(path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """The file's rows, once for each way that it might be divided into cells."""
    if path.suffix.lower() == ".xlsx":
        from openpyxl import load_workbook

        for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
            cells = (["" if v is None else str(v).strip() for v in row] for row in sheet.values)
            yield enumerate(cells, start=1)
        return
    text = path.read_text(encoding="utf-8-sig")
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        yield ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _table(path: Path, header: list[str], rows: Rows) -> Table:
    named = [name.casefold() for name in header if name]
    if len(set(named)) < len(named):
        repeated = sorted({name for name in named if named.count(name) > 1})
        raise InputError(f"'{path}' has more than one column named {some(repeated)}. Rename or remove one.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of '{path}' has {len(cells)} cells under a header of {len(header)}. "
                "Put quotation marks around a value that holds the separator."
            )
    columns = {name: [cells[i] if i < len(cells) else "" for _, cells in rows] for i, name in enumerate(header) if name}
    return Table(columns, [line for line, _ in rows])
