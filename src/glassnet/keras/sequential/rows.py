"""Examples that have been checked against a model, and the batches that they are cut into."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.core.randomness import generator
from glassnet.data.holdout import repeated_rows
from glassnet.keras.losses import Loss
from glassnet.keras.sequential.arrays import rows_of
from glassnet.models.layers import BatchNormalization, Embedding, Stack
from glassnet.models.layers.layer import is_count
from glassnet.models.training import Examples


@dataclass(frozen=True)
class Rows:
    inputs: Tensor
    mask: Tensor | None  # N x T: the steps that are not padding
    truths: Tensor = torch.empty(0)  # noqa: RUF009 (never written to)
    places: int = 1  # axes of `truths` that count places: 1 for an answer an example, 2 for an answer a step

    @classmethod
    def of(cls, model: Stack, x: Any) -> "Rows":
        """It builds a model that did not know the shape of its input."""
        if not model.layers:
            raise InputError("The model has no layers. Add some, as in model.add(gn.Dense(1)).")
        shape = model.example_shape
        if shape and isinstance(x, list | tuple) and len(x) == 1 and getattr(x[0], "ndim", 0) > len(shape):
            x = x[0]  # Keras takes a list with an array for each of a model's inputs
        array, mask = rows_of(x, "x", ragged=model.takes_any_length)
        inputs = model.conform(torch.from_numpy(np.require(array, requirements=("C", "W"))))
        if isinstance(first := model.layers[0], Embedding):
            first.check_tokens(inputs)
        return cls(inputs, model.real_steps(inputs, None if mask is None else torch.from_numpy(mask)))

    def labelled(self, model: Stack, loss: Loss, y: Any) -> "Rows":
        """`y` is reshaped only where that is certain, and is never broadcast."""
        if y is None:
            raise InputError("y is missing. Pass the right answer for each row of x.")
        *inner, _ = model.output_shape[1:]
        stepwise = bool(inner) and model.takes_any_length
        places = tuple(self.inputs.shape[:2]) if stepwise else (len(self), *inner)
        array, steps = rows_of(y, "y", ragged=stepwise)
        if len(array) != len(self):
            raise InputError(f"x has {len(self)} rows, but y has {len(array)}. Give one answer for each row.")
        if array.shape[: len(places)] != places or array.ndim > len(places) + 1:
            fix = "Leave out the last return_sequences=True." if stepwise else "Put a Flatten before the Dense layers."
            raise InputError(
                f"{model.layers[-1].title} gives outputs of the shape {model.output_shape[1:]} for each example, but "
                f"y has the shape {array.shape}. Reshape y to match.{f' Or: {fix}' * bool(inner)}"
            )
        counted = self.mask.numpy() if self.mask is not None and len(places) == 2 else np.ones(places, bool)
        if not counted.any() or (steps is not None and (counted & ~steps).any()):
            raise InputError(
                "Each step of x that is not padding needs an answer in y, and there must be one such step."
            )
        found = loss.truths(array.reshape(*places, -1)[counted], model)
        truths = found.new_zeros(*places, *found.shape[1:]).index_put((torch.from_numpy(counted),), found)
        answered = counted.reshape(len(self), -1).any(1)
        whole = replace(self, truths=truths, places=len(places))
        return whole if answered.all() else whole[np.flatnonzero(answered)]

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        mask = None if self.mask is None else self.mask[rows]
        return Rows(self.inputs[rows], mask, self.truths[rows] if len(self.truths) else self.truths, self.places)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        """What the model is called with."""
        return (self.inputs,) if self.mask is None else (self.inputs, self.mask)

    @property
    def flat_truths(self) -> Tensor:
        """A row for each place that counts, as `flat_outputs` has."""
        return _flat(self.truths, self.mask, self.places)

    def examples(self, model: Stack, *, shuffle: bool) -> Examples:
        """Keras's batches. Batch normalisation cannot learn from a last batch of one, which joins the one before."""
        least = 2 if any(isinstance(layer, BatchNormalization) for layer in model.layers) else 1

        def take(rows: np.ndarray) -> tuple[tuple[Tensor, ...], Tensor]:
            batch = self[rows]
            return batch.arguments, batch.flat_truths

        def split(draws: np.random.Generator | None, size: int) -> list[np.ndarray]:
            order = draws.permutation(len(self)) if draws and shuffle else np.arange(len(self))
            return np.split(order, range(size, len(self) - least + 1, size))

        return Examples(len(self), take, split)

    def hold_out(self, loss: Loss, share: float) -> tuple["Rows", "Rows"]:
        """Every so-manyth row in order of label, so that both parts have each class in the same proportion.

        The draw is always the same, or a second `fit` would be validated on rows that the first trained on.
        """
        if not 0 < share < 1 or not 0 < (held := round(share * len(self))) < len(self):
            raise InputError(
                f"validation_split is {share:g}, of {len(self)} rows. Give a share between 0 and 1 that leaves "
                "at least one row on each side."
            )
        order = generator(0, "validation").permutation(len(self))
        if self.places == 1:
            labels = loss.labels(self.truths) if loss.has_classes(self.truths) else self.truths
            order = order[np.lexsort(labels.reshape(len(self), -1).numpy()[order].T)]
        chosen = np.isin(np.arange(len(self)), order[((np.arange(held) + 0.5) * len(self) / held).astype(int)])
        if (groups := repeated_rows(self.inputs.numpy())) is not None:  # a repeat goes where its first row went
            together = chosen[np.unique(groups, return_index=True)[1][groups]]
            chosen = together if 0 < together.sum() < len(self) else chosen
        return self[np.flatnonzero(~chosen)], self[np.flatnonzero(chosen)]


def flat_outputs(model: Stack, loss: Loss, arguments: tuple[Tensor, ...]) -> Tensor:
    """M x K, as the loss reads them."""
    *_, outputs = model.outputs(*arguments, logits=loss.squash is not None)
    return _flat(outputs, arguments[1] if len(arguments) > 1 else None, outputs.ndim - 1)


def _flat(values: Tensor, mask: Tensor | None, places: int) -> Tensor:
    return values[mask] if mask is not None and places == 2 else values.flatten(0, places - 1)


def checked_count(value: Any, name: str) -> int:
    if not is_count(value):
        raise InputError(f"{name} is {value!r}. Give a whole number from 1 up.")
    return int(value)
