"""What `compile` settles: how a model is scored and how it learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from glassnet.core.errors import InputError, choose, some
from glassnet.keras.losses import LOSSES, METRICS, Loss, accuracy
from glassnet.keras.optimizers import OPTIMIZERS, Memory, Optimizer
from glassnet.keras.sequential.rows import Rows
from glassnet.models.layers import Stack
from glassnet.models.training.scores import Measure


@dataclass(frozen=True)
class CompileConfig:
    optimizer: Optimizer
    loss: Loss
    metrics: tuple[str, ...]
    memories: dict[str, Memory] = field(default_factory=dict)  # the optimiser's, by the weights' names

    def __post_init__(self) -> None:
        for name in self.metrics:
            choose(METRICS, name, "metric")

    @property
    def measures(self) -> dict[str, Measure]:
        return {name: partial(METRICS[name], self.loss) for name in self.metrics}

    @property
    def counts_right_answers(self) -> bool:
        return any(METRICS[name] is accuracy for name in self.metrics)

    def rows(self, model: Stack, x: Any, y: Any) -> Rows:
        rows = Rows.of(model, x).labelled(model, self.loss, y)
        if self.counts_right_answers and not self.loss.has_classes(rows.truths):
            raise InputError("Accuracy needs classes, but y holds other numbers than 0 and 1. Use metrics=['mae'].")
        return rows

    def class_weights(self, given: Mapping[int, float] | str, model: Stack, rows: Rows) -> Tensor:
        """A weight for each class: 1 unless given. `balanced` lets every class count the same."""
        labels, classes = self.loss.labels(rows.flat_truths), max(model.output_shape[-1], 2)
        if labels.ndim > 1 or not self.loss.has_classes(rows.truths):
            raise InputError("class_weight needs one class for each example. Leave it out.")
        if isinstance(given, str) and given == "balanced":
            counts = labels.bincount(minlength=classes)
            return len(labels) / (counts.count_nonzero() * counts.clamp(min=1))
        if not isinstance(given, Mapping):
            raise InputError(f"class_weight is {given!r}. Give 'balanced', or a dict such as {{0: 1, 1: 10}}.")
        if wrong := [f"{k!r}: {v!r}" for k, v in given.items() if k not in range(classes) or not 0 <= v < torch.inf]:
            raise InputError(f"class_weight has {some(wrong)}. Give the classes 0 to {classes - 1} weights from 0 up.")
        return torch.tensor([float(given.get(label, 1)) for label in range(classes)])

    def get_config(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.get_config(), "loss": self.loss.get_config(), "metrics": self.metrics}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "CompileConfig":
        optimizer, loss = config["optimizer"], config["loss"]
        return cls(
            choose(OPTIMIZERS, optimizer["type"], "optimizer")(**optimizer["options"]),
            choose(LOSSES, loss["type"], "loss")(**loss["options"]),
            tuple(config["metrics"]),
        )
