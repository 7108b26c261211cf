"""What a source of models hands over."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from glassnet.core.errors import InputError, as_input_error
from glassnet.models.classifier import Preprocess
from glassnet.models.classifier.private_copy import Model


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    preprocess: Preprocess | None = None
    classes: Sequence[str] | None = None
    architecture: Mapping[str, Any] | None = None
    known: Mapping[str, Any] = field(default_factory=dict)  # the fields of a `Preprocess` that the model shows


def image_input(shape: Sequence[Any]) -> dict[str, Any]:
    """What a graph's input shape says. A side that is not a number may be any length."""
    first = len(shape) == 4 and shape[1] in (1, 3) and shape[3] not in (1, 3)
    if len(shape) != 4 or not (first or shape[3] in (1, 3)):
        raise InputError(
            f"The model takes the shape {tuple(shape)}, and a batch of images with 1 or 3 channels was expected. "
            "Export it with an input of N×C×H×W or N×H×W×C."
        )
    channels, *size = (shape[1], shape[2], shape[3]) if first else (shape[3], shape[1], shape[2])
    known = {"channels": channels, "layout": "nchw" if first else "nhwc"}
    return known | ({"size": size} if all(isinstance(side, int) and side > 0 for side in size) else {})


def downloading(name: str, instead: str) -> AbstractContextManager:
    """One message for every way in which a download fails. Each hub and HTTP client has its own errors."""
    return as_input_error(f"Cannot get {name}", f"Check the name and your network connection, or {instead}.")
