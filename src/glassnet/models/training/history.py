"""What happened in each epoch of training."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from glassnet.core.files import PathLike


@dataclass(frozen=True)
class History:
    history: dict[str, list[float]]  # "loss", "accuracy", "val_loss", ...: a value for each epoch
    best_epoch: int  # whose weights were kept; 0 if training did not improve on the start
    seconds: float
    interrupted: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def save(self, path: PathLike) -> Path:
        """The curves, as a picture."""
        from glassnet.render.figures import curves, save_figure

        return save_figure(curves(self.history, self.best_epoch), path)

    def _repr_png_(self) -> bytes | None:
        from glassnet.render.figures import curves, figure_bytes

        return figure_bytes(curves(self.history, self.best_epoch)) if self.history else None
