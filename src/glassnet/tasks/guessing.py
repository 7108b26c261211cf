"""Which task some data is for, when the user does not say."""

from typing import Any

from glassnet.data.foreign import is_foreign
from glassnet.data.labels import plain
from glassnet.data.manifest import IMAGE, LABEL
from glassnet.data.rows import full_among, in_memory, names_image, table_files
from glassnet.data.sheets import first_rows


def guess_task(data: Any, net: str | None, target: str | None) -> str:
    if net == "alvinn":
        return "steering"
    if in_memory(data):
        return "image" if is_foreign(data) else "table"
    files = table_files(data, beside_folders=False)
    if not files:
        return "image"
    headers = _manifest_headers(first_rows(next(iter(files.values()))))
    if not headers:
        return "table"
    answers = {plain(target)} if target else (headers & set(LABEL) or headers)
    return next((task for task in ("steering", "caption") if any(name.startswith(task) for name in answers)), "image")


def _manifest_headers(top: list[list[str]]) -> set[str]:
    """The columns' names if the table lists images, and else none. A column called `file` in a table of
    measurements does not make it a manifest, and nor does a cell that says `image`."""
    rows = [set(map(plain, row)) for row in filter(full_among(top), top)]
    if any(names_image(cell) for row in top for cell in row):
        return next((row for row in rows if row & set(IMAGE)), set())
    return rows[0] if rows and rows[0] & {"image", "images", "image path", "image name", "image file"} else set()
