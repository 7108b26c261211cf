"""`gn.Sequential`"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike, check_output
from glassnet.core.progress import note
from glassnet.core.randomness import generator
from glassnet.keras.callbacks import Callback, checked_callbacks
from glassnet.keras.losses import Loss, loss_from
from glassnet.keras.optimizers import Optimizer, optimizer_from
from glassnet.keras.sequential import fit as fitting
from glassnet.keras.sequential.config import CompileConfig
from glassnet.keras.sequential.rows import Rows, checked_count, flat_outputs
from glassnet.models import loading
from glassnet.models.layers import Layer, Stack
from glassnet.models.loading.from_sequential import stored_path
from glassnet.models.training.history import History
from glassnet.render.text import aligned

BATCH = 32


class Sequential(Stack):
    """A stack of layers that trains as Keras's does: `compile`, `fit`, `evaluate`, `predict`. It is an `nn.Module`."""

    def __init__(self, layers: Iterable[Layer] = (), name: str = "sequential", *, seed: int | None = None) -> None:
        self._compiled: CompileConfig | None = None
        self.history: History | None = None  # of the last `fit`
        self.stop_training, self.steps_taken = False, 0
        super().__init__(layers, name, seed=seed)

    def compile(
        self, optimizer: str | Optimizer = "rmsprop", loss: str | Loss | None = None, *, metrics: Iterable[str] = ()
    ) -> None:
        """Choose how the model learns. This is Keras's `compile`; for torch's, call `torch.compile(model)`."""
        names = tuple(map(str, [metrics] if isinstance(metrics, str) else metrics or ()))
        self.compiled = CompileConfig(optimizer_from(optimizer), loss_from(loss), names)

    @property
    def compiled(self) -> CompileConfig:
        if self._compiled is None:
            raise InputError("The model has no loss yet. Call model.compile(optimizer='adam', loss=...) first.")
        return self._compiled

    @compiled.setter
    def compiled(self, compiled: CompileConfig) -> None:
        self._compiled = compiled

    @property
    def optimizer(self) -> Optimizer:
        return self.compiled.optimizer

    @torch.inference_mode(False)
    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Sequence[Any] | None = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | str | None = None,
    ) -> History:
        """Train, and keep the last weights. A second call goes on from where the first stopped.

        A `batch_size` of 1 is stochastic gradient descent, and one of `len(x)` is full-batch descent.
        """
        compiled, epochs, size = self.compiled, checked_count(epochs, "epochs"), _batch_size(batch_size)
        watchers = checked_callbacks(callbacks)
        rows, held = compiled.rows(self, x, y), None
        if validation_data is not None:
            if not isinstance(validation_data, tuple | list) or len(validation_data) != 2:
                raise InputError("validation_data is not a pair. Pass (x, y).")
            held = compiled.rows(self, *validation_data)
        elif validation_split:
            rows, held = rows.hold_out(compiled.loss, validation_split)
        weights = None if class_weight is None else compiled.class_weights(class_weight, self, rows)
        self.learn_pixel_scale(rows.inputs)
        self.history = fitting.fit(
            self,
            rows,
            held,
            epochs=epochs,
            batch_size=size,
            class_weights=weights,
            callbacks=watchers,
            shuffle=shuffle,
            verbose=bool(verbose),
            seed=int(generator(self.seed, "fit", self.steps_taken).integers(2**31)),
        )
        return self.history

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        *,
        return_dict: bool = False,
    ) -> Any:
        """As in Keras: the loss alone, or a list of it and the metrics.

        Beside accuracy, the printed line and the dict have the balanced accuracy and the commonest class's share.
        """
        compiled = self.compiled
        rows = compiled.rows(self, x, y)
        with self._predicting():
            batches = self._batches(rows, batch_size)
            outputs = torch.cat([flat_outputs(self, compiled.loss, batch).cpu() for batch in batches])
        truths = rows.flat_truths
        scores = {"loss": float(compiled.loss.each(outputs, truths).mean())}
        scores |= {name: float(measure(outputs, truths)) for name, measure in compiled.measures.items()}
        asked = list(scores.values())
        if compiled.counts_right_answers and (labels := compiled.loss.labels(truths)).ndim == 1:
            right, counts = compiled.loss.labels(compiled.loss.answers(outputs)) == labels, labels.bincount()
            scores["balanced_accuracy"] = float((labels.bincount(right.double()) / counts).nanmean())
            scores["majority_baseline"] = float(counts.max() / len(labels))
        if verbose:
            print(f"{len(rows):,} rows  " + "  ".join(f"{name} {value:.4f}" for name, value in scores.items()))
        return scores if return_dict else asked if compiled.metrics else asked[0]

    def predict(self, x: Any, batch_size: int | None = None, verbose: int | str = "auto") -> np.ndarray:
        """The last layer's output for each row. It prints nothing; `verbose` is there for Keras programs."""
        rows = Rows.of(self, x)
        with self._predicting():
            return torch.cat([self(*batch).cpu() for batch in self._batches(rows, batch_size)]).numpy()

    def summary(self) -> None:
        """Print each layer with its output's shape, its weights and its biases."""
        if self.example_shape is None:
            print("\n".join(layer.title for layer in self.layers))
            print("No weights yet: start the model with gn.Input(shape=...), or fit it first.")
            return
        found = self.describe()
        table = [["Layer", "Type", "Output", "Weights", "Biases"]]
        for row in found.layers:
            counts = (row["weights"], row["parameters"] - row["weights"])
            table.append([row["name"], row["type"], str((None, *row["shape"])), *(f"{n:,}" for n in counts)])
        moving = self.count_params() - found.parameters
        print(aligned(table, numeric=2))
        print(
            f"\n{found.parameters:,} parameters: {found.weights:,} weights and {found.parameters - found.weights:,} "
            f"biases.{f' Also {moving:,} moving averages, which are not trained.' * bool(moving)}"
        )

    def save(self, filepath: PathLike) -> Path:
        """Write a .safetensors file. Any other name gets that ending added, and `load_model` finds it by either."""
        path = loading.save(self, stored_path(check_output(filepath)))
        if path != Path(filepath):
            note(f"Saved as '{path}', in glassnet's format. load_model and the commands find it by either name.")
        return path

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "compile": self._compiled and self._compiled.get_config()}

    @contextmanager
    def _predicting(self) -> Iterator[None]:
        was_training = self.training
        try:
            with torch.no_grad():
                self.eval()
                yield
        finally:
            self.train(was_training)

    def _batches(self, rows: Rows, batch_size: int | None) -> Iterator[tuple[Tensor, ...]]:
        size, device = _batch_size(batch_size), next(self.parameters(), rows.inputs).device
        for start in range(0, len(rows), size):
            yield tuple(part.to(device) for part in rows[start : start + size].arguments)


def _batch_size(given: int | None) -> int:
    return BATCH if given is None else checked_count(given, "batch_size")
