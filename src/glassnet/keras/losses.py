"""Losses and metrics. Each loss checks that the model's last layer and the labels agree with it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.core.errors import InputError, choose
from glassnet.models.layers import Stack
from glassnet.models.layers.functions import ACTIVATIONS

RANGES = {"sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf), "softplus": (0, np.inf)}


@dataclass(frozen=True)
class Loss:
    """Outputs are M x K: a row for each example or, where a model answers at every step, for each step."""

    name: ClassVar[str]
    squash: ClassVar[str | None] = None  # a cross-entropy reads the sums that go into this activation

    def truths(self, y: np.ndarray, model: Stack) -> Tensor:
        """`y` (M x columns) as `each` takes it, or an error that says what disagrees."""
        raise NotImplementedError

    def each(self, outputs: Tensor, truths: Tensor) -> Tensor:
        """The loss of each row."""
        raise NotImplementedError

    def answers(self, outputs: Tensor) -> Tensor:
        return ACTIVATIONS[self.squash or "linear"](outputs)

    def labels(self, values: Tensor) -> Tensor:
        """The class of each row of answers or truths."""
        if values.ndim == 1:
            return values
        return (values.squeeze(1) > 0.5).long() if values.shape[1] == 1 else values.argmax(1)

    def has_classes(self, truths: Tensor) -> bool:
        return True

    def get_config(self) -> dict[str, Any]:
        return {"type": self.name, "options": asdict(self)}

    def require_columns(self, y: np.ndarray, model: Stack) -> None:
        if y.shape[1] != (units := model.output_shape[-1]):
            classes = " For one class of several, use softmax and 'sparse_categorical_crossentropy'." * (units > 1)
            raise InputError(
                f"{model.layers[-1].title} has {units} unit{'s' * (units > 1)}, but y has {y.shape[1]} "
                f"column{'s' * (y.shape[1] > 1)}, and {self.name} needs one for each unit. "
                f"End the model in Dense({y.shape[1]}).{classes}"
            )


@dataclass(frozen=True)
class Crossentropy(Loss):
    from_logits: bool = False

    def require_squash(self, model: Stack) -> None:
        if model.last_activation != self.squash and not (self.from_logits and model.last_activation == "linear"):
            raise InputError(
                f"{self.name} needs probabilities, but the last layer, {model.layers[-1].title}, is "
                f"{model.last_activation}. End the model in activation={self.squash!r}, or in none with a loss that "
                "has from_logits=True."
            )


class BinaryCrossentropy(Crossentropy):
    name, squash = "binary_crossentropy", "sigmoid"

    def truths(self, y: np.ndarray, model: Stack) -> Tensor:
        if model.last_activation == "softmax" and model.output_shape[-1] > 1:
            raise InputError("binary_crossentropy does not suit a softmax. Use 'categorical_crossentropy'.")
        self.require_squash(model)
        self.require_columns(y, model)
        if y.min() < 0 or y.max() > 1:
            raise InputError(
                f"The labels run from {y.min():g} to {y.max():g}, but binary_crossentropy takes 0 and 1. Number two "
                "classes 0 and 1; for more, use softmax and 'sparse_categorical_crossentropy'."
            )
        return torch.tensor(y, dtype=torch.float32)

    def each(self, outputs: Tensor, truths: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(outputs, truths, reduction="none").mean(1)

    def labels(self, values: Tensor) -> Tensor:
        return (values.squeeze(1) > 0.5).long()  # with several units, a yes or no for each


class CategoricalCrossentropy(Crossentropy):
    """Takes class numbers and one-hot rows alike."""

    name, squash = "categorical_crossentropy", "softmax"

    def truths(self, y: np.ndarray, model: Stack) -> Tensor:
        if (units := model.output_shape[-1]) == 1:
            raise InputError(
                f"{self.name} needs a unit for each class, but {model.layers[-1].title} has one, whose softmax is "
                "always 1. Use a sigmoid and 'binary_crossentropy', or a unit for each class."
            )
        self.require_squash(model)
        if y.shape[1] > 1:
            self.require_columns(y, model)
            if y.min() < 0 or not np.allclose(y.sum(1), 1, atol=1e-3):
                raise InputError(
                    f"{self.name} needs each row of y to add up to 1, and some do not. For several labels an "
                    "example, use sigmoids and 'binary_crossentropy'."
                )
            return torch.tensor(y, dtype=torch.float32)
        if y.min() < 0 or y.max() >= units or (y != np.rint(y)).any():
            raise InputError(
                f"The labels run from {y.min():g} to {y.max():g}, but {model.layers[-1].title} has {units} units, "
                f"for the whole numbers 0 to {units - 1}. Give it a unit for each class, and number the classes "
                "from 0: classes, y = np.unique(y, return_inverse=True)."
            )
        return torch.tensor(y[:, 0]).long()

    def each(self, outputs: Tensor, truths: Tensor) -> Tensor:
        return F.cross_entropy(outputs, truths, reduction="none")


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    name = "sparse_categorical_crossentropy"


class Distance(Loss):
    def truths(self, y: np.ndarray, model: Stack) -> Tensor:
        self.require_columns(y, model)
        low, high = RANGES.get(model.last_activation, (-np.inf, np.inf))
        if model.last_activation == "softmax" and y.shape[1] == 1:
            raise InputError("The softmax of one unit is always 1. End the model in a sigmoid, or in no activation.")
        if y.min() < low - 1e-6 or y.max() > high + 1e-6:
            raise InputError(
                f"y runs from {y.min():g} to {y.max():g}, but {model.layers[-1].title} ends in a "
                f"{model.last_activation}, which gives {low:g} to {high:g}. Leave out that activation, or scale y."
            )
        return torch.tensor(y, dtype=torch.float32)

    def has_classes(self, truths: Tensor) -> bool:
        return bool(((truths == 0) | (truths == 1)).all())


class MeanSquaredError(Distance):
    name = "mean_squared_error"

    def each(self, outputs: Tensor, truths: Tensor) -> Tensor:
        return (outputs - truths).square().mean(1)


class MeanAbsoluteError(Distance):
    name = "mean_absolute_error"

    def each(self, outputs: Tensor, truths: Tensor) -> Tensor:
        return (outputs - truths).abs().mean(1)


LOSSES: dict[str, type[Loss]] = {
    **{each.name: each for each in (BinaryCrossentropy, CategoricalCrossentropy, SparseCategoricalCrossentropy)},
    **dict.fromkeys(("mean_squared_error", "mse"), MeanSquaredError),
    **dict.fromkeys(("mean_absolute_error", "mae"), MeanAbsoluteError),
}


def loss_from(given: str | Loss | None) -> Loss:
    if given is None:
        raise InputError(f"compile needs a loss. Choose from: {', '.join(LOSSES)}.")
    return given if isinstance(given, Loss) else choose(LOSSES, str(given).lower(), "loss")()


def accuracy(loss: Loss, outputs: Tensor, truths: Tensor) -> Tensor:
    return (loss.labels(loss.answers(outputs)) == loss.labels(truths)).float().mean()


def _errors(loss: Loss, outputs: Tensor, truths: Tensor) -> Tensor:
    return loss.answers(outputs) - (F.one_hot(truths, outputs.shape[1]) if truths.ndim == 1 else truths)


METRICS: dict[str, Callable[[Loss, Tensor, Tensor], Tensor]] = {
    **dict.fromkeys(
        ("accuracy", "acc", "binary_accuracy", "categorical_accuracy", "sparse_categorical_accuracy"), accuracy
    ),
    **dict.fromkeys(("mse", "mean_squared_error"), lambda *given: _errors(*given).square().mean()),
    **dict.fromkeys(("mae", "mean_absolute_error"), lambda *given: _errors(*given).abs().mean()),
}
