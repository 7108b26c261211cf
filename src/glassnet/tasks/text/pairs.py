"""Pairs of sentences: a source and its translation on each line."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glassnet.core.errors import InputError
from glassnet.data.labels import plain
from glassnet.data.splits import UNSPLIT
from glassnet.data.tables.rows import table_files
from glassnet.data.tables.sheets import Rows, all_rows, reading_text
from glassnet.data.tables.table import TABLE_SUFFIXES
from glassnet.tasks.text.subwords import tidy

FILES = (*TABLE_SUFFIXES, ".txt", ".tab")
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
HEADING = re.compile(  # what people write above a column of sentences
    r"(source|target|src|tgt|trg|input|output|original|translation|sentence|text|en|eng|fr|fra|de|deu|es|spa|it|ita"
    r"|pt|por|nl|nld|ru|rus|zh|cmn|ja|jpn|english|french|german|spanish|italian|portuguese|dutch|russian|chinese"
    r"|japanese)([ /](sentences?|text|words|language))*"
)


@dataclass(frozen=True)
class Pairs:
    origin: str
    sources: list[str]
    targets: list[str]
    skipped: tuple[dict[str, str], ...] = ()

    def __len__(self) -> int:
        return len(self.sources)


def read_pairs(data: Any) -> dict[str, Pairs]:
    """By split: a file, a folder with train and test files, or in Python a list of (source, target)."""
    if isinstance(data, list):
        if not all(isinstance(pair, tuple | list) for pair in data):
            raise InputError("The list does not hold pairs. Give [(source, target), ...].")
        return {UNSPLIT: _pairs("the list", [(i + 1, list(map(str, pair))) for i, pair in enumerate(data)])}
    if not (files := table_files(data, suffixes=FILES)):
        raise InputError(
            f"'{data}' is not a file of pairs. Give a .tsv with a sentence, a tab and its translation on each line."
        )
    return {split: _pairs(str(path), read_lines(path)) for split, path in files.items()}


def read_lines(path: Path) -> Rows:
    """In tab-separated text a quotation mark is text, unless every one in the file is a spreadsheet's quoting."""
    if path.suffix.lower() == ".xlsx":
        return all_rows(path)
    with reading_text(path):
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    rows = [(i + 1, line.split("\t")) for i, line in enumerate(lines) if line.strip()]
    if 2 * sum(len(cells) > 1 for _, cells in rows) < len(rows):
        return all_rows(path)
    if all(QUOTED.fullmatch(cell) for _, cells in rows for cell in cells if '"' in cell):
        return [
            (line, [cell[1:-1].replace('""', '"') if '"' in cell else cell for cell in cells]) for line, cells in rows
        ]
    return rows


def _pairs(origin: str, rows: Rows) -> Pairs:
    """The first two columns of text. Row numbers before them and credits after them are passed over."""
    full = [cells for _, cells in rows if sum(map(bool, cells)) > 1]
    columns = list(range(min(map(len, full), default=0)))
    text = [i for i in columns if any(re.search(r"[^\d\s]", cells[i]) for cells in full[1:])]
    columns = text if len(columns) > 2 and len(text) > 1 else columns
    if 2 * len(full) < len(rows) or not full:
        raise InputError(f"'{origin}' does not hold pairs. Put a sentence, a tab and its translation on each line.")
    sources, targets, skipped = list[str](), [], []
    for line, cells in rows:
        source, target = (tidy(cells[i]) if i < len(cells) else "" for i in columns[:2])
        if not (source and target):
            if sources or (cells[1:] and target):  # else it is a title
                skipped.append({"path": origin, "reason": f"line {line} does not have two sentences"})
        elif sources or not (HEADING.fullmatch(plain(source)) and HEADING.fullmatch(plain(target))):
            sources.append(source)
            targets.append(target)
    if not sources:
        raise InputError(f"'{origin}' has no pairs below its header. Add some.")
    return Pairs(origin, sources, targets, tuple(skipped))
