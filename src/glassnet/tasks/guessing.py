"""Which task some data is for, when the user does not say."""

from typing import Any

from glassnet.data.foreign import is_foreign
from glassnet.data.labels import plain
from glassnet.data.manifest import IMAGE, LABEL
from glassnet.data.photos import SUFFIXES
from glassnet.data.rows import in_memory, table_files
from glassnet.data.sheets import first_rows


def guess_task(data: Any, net: str | None) -> str:
    if net == "alvinn":
        return "steering"
    if in_memory(data):
        return "image" if is_foreign(data) else "table"
    files = table_files(data, beside_folders=False)
    if not files:
        return "image"
    rows = first_rows(next(iter(files.values())))
    words = {plain(cell) for row in rows for cell in row}
    # A column called `file` or `path` in a table of measurements does not make it a manifest.
    lists_images = any(cell.lower().endswith(tuple(SUFFIXES)) for row in rows for cell in row)
    if not (words & set(IMAGE) and (lists_images or words & {"image", "images", "image path"})):
        return "table"
    if "steering" in words and not words & set(LABEL):
        return "steering"
    return "caption" if words & {"caption", "captions"} and not words & set(LABEL) else "image"
