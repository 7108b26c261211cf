"""What training hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glassnet.core.errors import InputError
from glassnet.core.files import PathLike, all_or_none
from glassnet.models.classifier import Classifier
from glassnet.models.loading import save
from glassnet.models.training.history import History
from glassnet.tasks.predictor import Predictor


@dataclass(frozen=True)
class TrainingRun:
    model: Any  # a `Classifier` for images, else a `Predictor`
    history: History
    test: Any  # what `evaluate` gives; None if the data has no held-out split, or training was interrupted

    @property
    def classifier(self) -> Classifier:
        if not isinstance(self.model, Classifier):
            raise InputError(f"This is a {self.model.task} model, not an image classifier. Use .model.")
        return self.model

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": getattr(self.model, "task", "image"),
            "parameters": self.model.summary().parameters,
            **self.history.to_dict(),
            "classes": list(getattr(self.model, "classes", ())),
            "test": self.test and self.test.to_dict(),
        }

    def _repr_png_(self) -> bytes | None:
        return self.history._repr_png_()

    @all_or_none()
    def save(self, path: PathLike) -> Path:
        """The model, and its curves beside it."""
        saved = self.model.save(path) if isinstance(self.model, Predictor) else save(self.model, path)
        if self.history.history:
            self.history.save(curves_path(saved))
        return saved


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")
