"""What training hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glassnet.classifier import Classifier
from glassnet.files import PathLike
from glassnet.loading import save
from glassnet.results import Evaluation, History


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    history: History
    test: Evaluation | None  # None if the data has no held-out split, or training was interrupted

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameters": self.classifier.summary().parameters,
            **self.history.to_dict(),
            "classes": list(self.classifier.classes),
            "test": self.test and self.test.to_dict(),
        }

    def save(self, path: PathLike) -> Path:
        """The model, and its curves beside it."""
        saved = save(self.classifier, path)
        if self.history.history:
            self.history.save(curves_path(saved))
        return saved


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")
