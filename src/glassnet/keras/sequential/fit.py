"""Keras's `fit`, on the one training loop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, inf, nan
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.core.progress import note
from glassnet.keras.callbacks import Callback, EarlyStopping
from glassnet.keras.optimizers import Stepper
from glassnet.keras.sequential.rows import Rows, flat_outputs
from glassnet.models import training
from glassnet.models.layers import BatchNormalization, Stack
from glassnet.models.training.history import History
from glassnet.models.training.loop import Diverged
from glassnet.models.training.scores import progress_line

if TYPE_CHECKING:
    from glassnet.keras.sequential.model import Sequential

LARGE = 10  # inputs or answers beyond this size are the likelier cause of an overflow
UNSETTLED = 0.05  # the share of a moving average that may still be its starting value


def fit(
    model: "Sequential",
    rows: Rows,
    held: Rows | None,
    *,
    epochs: int,
    batch_size: int,
    class_weights: Tensor | None,
    callbacks: Sequence[Callback],
    shuffle: bool,
    verbose: bool,
    seed: int,
) -> History:
    compiled, safe = model.compiled, Fallback(model)
    weights = trainable_weights(model)
    if not weights:
        raise InputError("The model has no weights to train. Add a Dense layer, or set a layer's trainable to True.")
    _refuse_batches_of_one(model, min(batch_size, len(rows)))

    def loss(outputs: Tensor, truths: Tensor) -> Tensor:
        each = compiled.loss.each(outputs, truths)
        if class_weights is not None and model.training:  # as in Keras, validation counts all classes alike
            each = each * class_weights.to(each.device)[compiled.loss.labels(truths)]
        return each.mean()

    def on_epoch(epoch: int, scores: dict[str, float]) -> bool:
        safe.after_epoch(scores["loss"])
        if verbose:
            note(progress_line(epoch, epochs, scores))
        for callback in callbacks:
            callback.on_epoch_end(epoch - 1, scores)
        return model.stop_training

    model.stop_training = False
    names = [prefix + name for prefix in ("", "val_")[: 1 + bool(held)] for name in ("loss", *compiled.metrics)]
    for callback in callbacks:
        callback.model = model
        callback.on_train_begin(dict.fromkeys(names, nan))
    try:
        history = training.fit(
            model,
            rows.examples(model, shuffle=shuffle),
            held.examples(model, shuffle=False) if held else None,
            loss=loss,
            metrics=compiled.measures,
            optimizers=[Stepper(compiled.optimizer, weights, compiled.memories)],
            epochs=epochs,
            batch_size=batch_size,
            seed=seed,
            forward=partial(flat_outputs, model, compiled.loss),
            on_epoch=on_epoch,
            schedule=False,
            keep_best=False,
        )
    except Diverged:
        model.set_weights(safe.weights)
        compiled.memories.clear()
        raise Diverged(
            f"The loss or the weights became NaN or infinite in epoch {safe.epochs + 1}, so training stopped. "
            f"{_likely_cause(model, rows)} The model has its weights from before epoch {safe.epoch} again."
        ) from None
    finally:
        model.eval().zero_grad()
    for callback in callbacks:
        callback.on_train_end({name: values[-1] for name, values in history.history.items()})
        if isinstance(callback, EarlyStopping) and callback.restored:
            history = replace(history, best_epoch=callback.best_epoch + 1)
    model.steps_taken += safe.epochs * ceil(len(rows) / batch_size)
    if verbose:
        _note_unsettled(model)
    return history


def trainable_weights(model: Stack) -> dict[str, Tensor]:
    layers = (layer for layer in model.layers if layer.trainable)
    return {name: w for layer in layers for name, w in layer.named_parameters(str(layer.name)) if w.requires_grad}


class Fallback:
    """The weights with which the epoch of the lowest loss began. Those at its end may have begun to overflow."""

    def __init__(self, model: Stack) -> None:
        self.model, self.epochs = model, 0
        self.weights = self._latest = model.get_weights()
        self.epoch, self._lowest = 1, inf

    def after_epoch(self, loss: float) -> None:
        if loss < self._lowest:
            self.weights, self.epoch, self._lowest = self._latest, self.epochs + 1, loss
        self._latest = self.model.get_weights()
        if not all(np.isfinite(weight).all() for weight in self._latest):  # the epoch's last step came after its loss
            raise Diverged
        self.epochs += 1


def _likely_cause(model: "Sequential", rows: Rows) -> str:
    rate = f"a lower learning rate than {model.optimizer.learning_rate:g}"
    for name, values in (("x", rows.inputs), ("y", rows.truths)):
        is_tokens = name == "x" and model.reads_sequences and values.ndim == 2
        if not is_tokens and values.ndim > 1 and (largest := float(values.abs().max())) > LARGE:
            return f"The likely cause is that {name} holds values as large as {largest:g}: scale it, or try {rate}."
    return f"The likely cause is a step that is too large: try {rate}."


def _refuse_batches_of_one(model: Stack, size: int) -> None:
    for layer in model.layers:
        if (
            size == 1
            and isinstance(layer, BatchNormalization)
            and layer.trainable
            and len(layer.input_shape or ()) == 1
        ):
            raise InputError(f"{layer.title} turns a batch of one row into zeros. Use a batch_size of 2 or more.")


def _note_unsettled(model: "Sequential") -> None:
    for layer in model.layers:
        if isinstance(layer, BatchNormalization) and layer.trainable and layer.momentum**model.steps_taken > UNSETTLED:
            note(
                f"After {model.steps_taken} steps the moving averages of {layer.title} have not settled, so "
                "predictions may be worse than the training scores. Train for longer, or give it momentum=0.9."
            )
            return
