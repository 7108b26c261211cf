"""What an epoch is scored by, and the line that shows it."""

from collections.abc import Callable, Mapping
from math import ceil

from torch import Tensor
from torch.nn import functional as F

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


def known_loss(kind: str, outputs: Tensor, targets: Tensor) -> Tensor:
    """The mean over the targets that are known."""
    measure = F.binary_cross_entropy_with_logits if kind == "multi-label" else F.mse_loss
    known = targets.isfinite()
    return (measure(outputs, targets.nan_to_num(), reduction="none") * known).sum() / known.sum().clamp_min(1)
