"""What an epoch is scored by, and the line that shows it."""

from collections.abc import Callable, Mapping
from math import ceil

from torch import Tensor

from glassnet.core.progress import note

Measure = Callable[[Tensor, Tensor], Tensor]  # of outputs and truths; the batch's mean


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.argmax(1) == labels).float().mean()


def progress_line(epoch: int, epochs: int, scores: Mapping[str, float]) -> str:
    return f"Epoch {epoch}/{epochs}  " + "  ".join(f"{name} {value:.4f}" for name, value in scores.items())


def every_tenth(epochs: int) -> Callable[[int, dict[str, float]], None]:
    """An `on_epoch` for many short epochs: ten progress lines in all."""
    return lambda epoch, scores: (
        None if (epochs - epoch) % ceil(epochs / 10) else note(progress_line(epoch, epochs, scores))
    )
