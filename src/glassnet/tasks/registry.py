"""The kinds of problem that `train` can learn. A task's code is imported when it is first used."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pkgutil import resolve_name
from typing import Any, TypeVar

from glassnet.core.errors import InputError
from glassnet.data.images.adapters import is_foreign
from glassnet.data.images.label_columns import LABEL
from glassnet.data.images.manifest import IMAGE, id_column
from glassnet.data.labels import plain
from glassnet.data.tables.rows import full_among, in_memory, names_image, table_files
from glassnet.data.tables.sheets import first_rows

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    trainer: str  # of data and options; returns `TrainingRun`
    model: str
    fewest_epochs: Callable[[Any], int] = lambda net: 1

    def train(self) -> Callable[..., Any]:
        return resolve_name(f"glassnet.tasks.{self.trainer}")

    def model_class(self) -> Any:
        return resolve_name(f"glassnet.tasks.{self.model}")


TASKS = {
    # A pretrained network has its last layer fitted before the first epoch.
    "image": Task("image.train:train", "image.model:ImageModel", lambda net: 0 if str(net).startswith("timm:") else 1),
    "table": Task("tabular.train:train", "tabular.model:TableModel"),
    "steering": Task("driving.train:train", "driving.model:SteeringModel"),
    "translate": Task("text.train_translation:train", "text.translation_model:TranslationModel"),
    "caption": Task("text.train_captions:train", "text.caption_model:CaptionModel"),
    "video": Task("video.train:train", "video.model:VideoModel"),
}


def call(function: Callable[..., T], task: str, first: Any, options: dict[str, Any]) -> T:
    """Pass on the options that were given, and refuse one that this task does not have."""
    parameters = signature(function).parameters
    given = {name: value for name, value in options.items() if value is not None}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        for name in given.keys() - parameters.keys() - {"seed"}:
            raise InputError(f"--{name.replace('_', '-')} does not apply to the {task} task. Leave it out.")
        given = {name: value for name, value in given.items() if name in parameters}
    return function(first, **given)


def guess_task(data: Any, net: str | None, target: str | None) -> str:
    if net == "alvinn":
        return "steering"
    if in_memory(data):
        return "image" if is_foreign(data) else "table"
    files = table_files(data, beside_folders=False)
    if not files:
        return "image"
    headers = _manifest_headers(top := first_rows(first := next(iter(files.values()))))
    if not headers:
        return "image" if id_column(first, top) else "table"
    answers = {plain(target)} if target else (headers & set(LABEL) or headers)
    return next((task for task in ("steering", "caption") if any(name.startswith(task) for name in answers)), "image")


def _manifest_headers(top: list[list[str]]) -> set[str]:
    """The columns' names if the table lists images, and else none. A column called `file` in a table of
    measurements does not make it a manifest, and nor does a cell that says `image`."""
    rows = [set(map(plain, row)) for row in filter(full_among(top), top)]
    if any(names_image(cell) for row in top for cell in row):
        return next((row for row in rows if row & set(IMAGE)), set())
    return rows[0] if rows and rows[0] & {"image", "images", "image path", "image name", "image file"} else set()
