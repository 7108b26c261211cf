"""The kinds of problem that `train` can learn. A task's code is imported when it is first used."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pkgutil import resolve_name
from typing import Any, TypeVar

from glassnet.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    trainer: str  # of data and options; returns `Trained`
    model: str
    fewest_epochs: Callable[[Any], int] = lambda net: 1

    def train(self) -> Callable[..., Any]:
        return resolve_name(f"glassnet.tasks.{self.trainer}")

    def model_class(self) -> Any:
        return resolve_name(f"glassnet.tasks.{self.model}")


TASKS = {
    # A pretrained network has its last layer fitted before the first epoch.
    "image": Task("image:train", "image_model:ImageModel", lambda net: 0 if str(net).startswith("timm:") else 1),
    "table": Task("table:train", "table_model:TableModel"),
    "steering": Task("steering:train", "steering_model:SteeringModel"),
    "translate": Task("translation:train", "translation_model:TranslationModel"),
    "caption": Task("captioning:train", "caption_model:CaptionModel"),
    "video": Task("video:train", "video_model:VideoModel"),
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
