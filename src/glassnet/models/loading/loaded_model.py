"""What a source of models hands over."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glassnet.core.errors import InputError, as_input_error
from glassnet.data.dataset import Kind
from glassnet.models.classifier import Preprocess
from glassnet.models.classifier.private_copy import Model


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    preprocess: Preprocess | None = None
    classes: Sequence[str] | None = None
    architecture: Mapping[str, Any] | None = None
    known: Mapping[str, Any] = field(default_factory=dict)  # the fields of a `Preprocess` that the model shows
    outputs: Kind | None = None  # what its config says that they are
    recognised: bool = False  # from its weights, which may have been trained with any preprocessing


def image_input(shape: Sequence[Any]) -> dict[str, Any]:
    """What a graph's input shape says. A side that is not a number may be any length."""
    if len(shape) == 3:  # grey, with no axis for the channel; the reader takes ours away
        shape = (*shape, 1)
    if len(shape) == 4 and not any(isinstance(side, int) and side > 0 for side in shape[1:]):  # as Optimum exports
        return {"channels": 3, "layout": "nhwc" if "channel" in str(shape[3]) else "nchw"}
    first = len(shape) == 4 and shape[1] in (1, 3) and shape[3] not in (1, 3)
    if len(shape) != 4 or not (first or shape[3] in (1, 3)):
        raise InputError(
            f"The model takes the shape {tuple(shape)}, and a batch of images with 1 or 3 channels was expected. "
            "Export it with an input of N×C×H×W or N×H×W×C."
        )
    channels, *size = (shape[1], shape[2], shape[3]) if first else (shape[3], shape[1], shape[2])
    known = {"channels": channels, "layout": "nchw" if first else "nhwc"}
    return known | ({"size": size} if all(isinstance(side, int) and side > 0 for side in size) else {})


def labels_beside(model: Path, count: int) -> list[str] | None:
    """The names in a `labels.txt` that has one for each output. Teachable Machine numbers its lines."""
    if not (file := model.with_name("labels.txt")).is_file():
        return None
    with as_input_error(f"Cannot read '{file}'", "Save it as UTF-8, or move it away.", OSError, ValueError):
        lines = [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    numbered = all(line.startswith(f"{turn} ") for turn, line in enumerate(lines))
    return [line.partition(" ")[2] if numbered else line for line in lines] if len(lines) == count else None


def teachable(model: Path, known: Mapping[str, Any], classes: Sequence[str] | None) -> Preprocess | None:
    """Teachable Machine's preprocessing, for a model with its file name, size and labels."""
    ours = model.stem in ("keras_model", "model_unquant") and classes and list(known.get("size", ())) == [224, 224]
    crop: dict[str, Any] = {"resize": (224, 224), "cover": True, "interpolation": "lanczos"}
    return Preprocess(size=224, mean=0.5, std=0.5, channels=3, layout="nhwc", **crop) if ours else None


def downloading(name: str, instead: str) -> AbstractContextManager:
    """One message for every way in which a download fails. Each hub and HTTP client has its own errors."""
    return as_input_error(f"Cannot get {name}", f"Check the name and your network connection, or {instead}.")
