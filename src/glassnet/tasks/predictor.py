"""What the models of all tasks have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import torch
from torch import nn

from glassnet.core.files import PathLike
from glassnet.models.classifier.devices import in_float32
from glassnet.models.loading.model_file import write_model
from glassnet.models.prediction import Prediction, Values
from glassnet.models.summary import Summary


class Scores(Protocol):
    def to_dict(self) -> dict[str, Any]: ...
    def headline(self) -> str: ...
    def text(self) -> str: ...


class Drawn(Protocol):
    def to_dict(self) -> dict[str, Any]: ...
    def text(self) -> str: ...
    def save(self, path: PathLike) -> list[Path]: ...


class Commands(Protocol):
    """What `predict`, `evaluate`, `explain` and `summary` call. Options are keyword-only, and a command
    passes only those that the user gave."""

    task: ClassVar[str]

    def predict(self, inputs: Any) -> Prediction | Values: ...
    def evaluate(self, data: Any) -> Scores: ...
    def explain(self, inputs: Any) -> Drawn: ...
    def summary(self) -> Summary: ...


class Predictor(Commands, ABC):
    """A model of tables, steering, text or video: a plain module, and all that reads its inputs and outputs."""

    module: nn.Module
    name = "model"  # its file, once it has one

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that `build` needs, as JSON."""

    @classmethod
    @abstractmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        """An untrained model. `settings` may come from anyone's file, and this also runs on the meta device."""

    @abstractmethod
    def about(self) -> str:
        """A sentence on what goes in and what comes out."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.about()})"

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters()).device

    def save(self, path: PathLike) -> Path:
        return write_model(path, {"task": self.task, "settings": self.settings()}, self.module)

    def summary(self) -> Summary:
        layers = [
            {"name": name, "type": type(layer).__name__, "shape": _width(layer), "parameters": own}
            for name, layer in self.module.named_modules()
            if (own := sum(p.numel() for p in layer.parameters(recurse=False)))
        ]
        counts = {name: parameter.numel() for name, parameter in self.module.named_parameters()}
        weights = sum(n for name, n in counts.items() if not re.search(r"(^|\.)bias\w*$", name))
        return Summary((), len(getattr(self, "classes", ())), sum(counts.values()), weights, layers, self.about())

    def running(self, *, gradients: bool = False) -> AbstractContextManager:
        self.module.eval()
        return in_float32(self.device, gradients=gradients)


def _width(layer: nn.Module) -> list[int]:
    if isinstance(layer, nn.RNNBase):
        return [layer.hidden_size * (1 + layer.bidirectional)]
    names = ("out_features", "out_channels", "embedding_dim", "num_features")
    return [getattr(layer, name) for name in names if hasattr(layer, name)][:1]
