"""What may watch a `fit`, and stop it."""

from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any

from glassnet.core.errors import InputError, choose, some
from glassnet.core.progress import note


class Callback:
    """Set `self.model.stop_training = True` to end training. As in Keras, epochs count from 0 here."""

    model: Any

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        """Before the first epoch. `logs` has the names of the scores to come."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        """After each epoch, with its scores."""

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        """After the last epoch."""


@dataclass
class EarlyStopping(Callback):
    """Stop once `monitor` has not improved by more than `min_delta` for `patience` epochs."""

    monitor: str = "val_loss"
    min_delta: float = 0.0
    patience: int = 0
    verbose: int = 0
    mode: str = "auto"
    _: KW_ONLY
    restore_best_weights: bool = False
    start_from_epoch: int = 0

    def on_train_begin(self, logs: dict[str, float] | None = None) -> None:
        if self.monitor not in (logs or {}):
            raise InputError(
                f"EarlyStopping watches {self.monitor!r}, but this fit measures {some(logs or {})}. "
                "Give validation_split or validation_data, or monitor one of those."
            )
        self._sign = choose({"auto": -1 if "acc" in self.monitor else 1, "min": 1, "max": -1}, self.mode, "mode")
        self._lowest, self._weights = inf, None
        self.best_epoch = self.stopped_epoch = 0

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if epoch < self.start_from_epoch:
            return
        if (score := self._sign * logs[self.monitor]) < self._lowest - abs(self.min_delta):
            self._lowest, self.best_epoch = score, epoch
            self._weights = self.model.get_weights() if self.restore_best_weights else None
        elif epoch - self.best_epoch >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.verbose:
                note(f"Stopping early: {self.monitor} was best in epoch {self.best_epoch + 1}.")

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        if self._weights is not None:
            self.model.set_weights(self._weights)

    @property
    def restored(self) -> bool:
        return self._weights is not None


def checked_callbacks(given: Any) -> list[Callback]:
    callbacks = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise InputError(
                f"A {type(callback).__name__} is not a callback. Pass gn.EarlyStopping(...), or a Callback."
            )
        if unknown := [name for name in dir(callback) if name.startswith("on_") and not hasattr(Callback, name)]:
            raise InputError(f"A callback's {some(unknown)} would never be called. Use on_epoch_end.")
    return callbacks
