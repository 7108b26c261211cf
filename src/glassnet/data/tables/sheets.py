"""A file as rows of cells: text with any usual separator, or .xlsx. Rows are read only as far as they are asked for."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from glassnet.core.errors import InputError, as_input_error, extra, first_line
from glassnet.core.files import check_archive, check_unpacked

SEPARATORS = ",;\t|"
TITLE_ROWS = 50  # how far down a header is looked for
TOP_ROWS = TITLE_ROWS + 10
MOST_BYTES = 2**30
UNCOMPUTED = "\0formula"  # stands for a formula whose value the workbook does not hold

Row = tuple[int, list[str]]  # line number, cells
Rows = list[Row]


def first_rows(path: Path) -> list[list[str]]:
    return [cells for _, cells in all_rows(path, TOP_ROWS)]


def all_rows(path: Path, most: int | None = None) -> Rows:
    """The rows that are not empty, divided in the way that gives the top ones one width most often."""

    def evenness(rows: Rows) -> tuple[int, int]:
        widths = Counter(len(cells) for _, cells in rows if any(cells))
        return max(((n * (width > 1), width) for width, n in widths.items()), default=(0, 0))

    with reading_text(path):
        begun = [(list(islice(rows, TOP_ROWS)), rows) for _, rows in readings(path)]
        top, rest = max(begun, key=lambda reading: evenness(reading[0]), default=((), ()))
        rows = [row for row in islice(chain(top, rest), most) if any(row[1])]
    if most is None:
        refuse_uncomputed(str(path), rows)
    return rows


def refuse_uncomputed(origin: str, rows: Rows, header: Sequence[str] = ()) -> None:
    for line, cells in rows:
        if UNCOMPUTED in cells:
            under = "".join(f" under {name!r}" for name in header[cells.index(UNCOMPUTED) :][:1])
            raise InputError(
                f"Line {line} of '{origin}' has a formula{under} that was never computed, so the file holds no value. "
                "Open the workbook in a spreadsheet program and save it, or write values in place of formulas."
            )


def readings(path: Path) -> list[tuple[str, Iterator[Row]]]:
    """The file's rows with their separator, once for each visible sheet or for each way of dividing text into cells."""
    if path.suffix.lower() == ".jsonl":
        return [(",", _json_rows(path))]
    if path.suffix.lower() != ".xlsx":
        return [(separator, _text_rows(path, separator)) for separator in SEPARATORS]
    openpyxl = extra("openpyxl", "excel", "Reading a workbook")
    with _reading_workbook(path):
        check_archive(path, MOST_BYTES)
        content = path.read_bytes()
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    return [(",", _sheet_rows(path, sheet, content)) for sheet in book if sheet.sheet_state == "visible"]


def as_text(value: Any) -> str:
    """A value of JSON or Parquet as a cell. A list of labels keeps its brackets."""
    return f"[{'|'.join(map(str, value))}]" if isinstance(value, list) else "" if value is None else str(value).strip()


def _json_rows(path: Path) -> Iterator[Row]:
    """An object on each line. Their keys make the header."""
    objects = {}
    for line, text in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        with as_input_error(f"Line {line} of '{path}' is no JSON object", "Correct it.", ValueError, TypeError):
            objects[line] = {**json.loads(text.strip() or "{}")}
    yield 0, (header := list({key: None for each in objects.values() for key in each}))
    yield from ((line, [as_text(each.get(key)) for key in header]) for line, each in objects.items())


def _text_rows(path: Path, separator: str) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        width, begun = 1, 1
        for row in reader:
            if reader.line_num > begun and any(_holds_rows(cell, separator, width) for cell in row):
                raise InputError(
                    f"Line {begun} of '{path}' opens a quotation mark that takes in the rows below it. "
                    'Close it, or write the cell in quotation marks with the mark inside doubled: "5"" disk".'
                )
            width, begun = len(row) or width, reader.line_num + 1
            yield reader.line_num, [cell.strip() for cell in row]


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell's further lines are rows of the table. It takes two, unless the cell runs to the file's end."""
    lines = [line for line in cell.splitlines()[1:] if line]
    rows = sum(line.count(separator) == width - 1 for line in lines)
    return width > 1 and 2 * rows > len(lines) and (rows > 1 or cell.endswith("\n"))


def _sheet_rows(path: Path, sheet: Any, content: bytes) -> Iterator[Row]:
    with _reading_workbook(path):
        sheet.reset_dimensions()  # some programs write a wrong one, which would cut rows off or pad them
        computed = _computed(content, sheet.title)
        for line, row in enumerate(sheet.rows, 1):
            values = [cell.value for cell in row]
            if formulas := [i for i, cell in enumerate(row) if cell.data_type == "f"]:
                results = next(results for at, results in computed if at == line)
                for i in formulas:
                    values[i] = results[i]
            if any(cells := ["" if value is None else str(value).strip() for value in values]):
                yield line, cells


def _computed(content: bytes, title: str) -> Iterator[tuple[int, list[Any]]]:
    """The sheet's rows as if all were formulas, by their stored results. openpyxl stores none, and XlsxWriter stores 0
    and asks to be computed when opened. A result of no text is of the type `str`."""
    from openpyxl import load_workbook

    sheet = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()
    with ZipFile(io.BytesIO(content)) as archive:
        stand_ins = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
    for line, row in enumerate(sheet.rows, 1):
        yield line, [UNCOMPUTED if cell.data_type == "n" and cell.value in stand_ins else cell.value for cell in row]


@contextmanager
def reading_text(path: Path) -> Iterator[None]:
    """One message for each way in which a file of rows fails to open."""
    try:
        check_unpacked(path, path.stat().st_size, MOST_BYTES)
        yield
    except FileNotFoundError as error:
        raise InputError(f"No such file or folder: '{path}'. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"'{path}' is not UTF-8 text. Save it again as \"CSV UTF-8\".") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read the table '{path}': {first_line(error)}. Save it again as CSV.") from error


def _reading_workbook(path: Path) -> AbstractContextManager:
    return as_input_error(f"Cannot read the workbook '{path}'", "Save it again as CSV.")
