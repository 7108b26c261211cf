"""How often a model is right."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.files import PathLike, to_json, write_text
from glassnet.intervals import Estimate, proportion


@dataclass(frozen=True, eq=False)
class Evaluation:
    classes: tuple[str, ...]
    labels: np.ndarray
    predicted: np.ndarray
    split: str
    skipped: tuple[dict[str, str], ...] = field(default=())

    def __repr__(self) -> str:
        return f"Evaluation(accuracy {self.accuracy:.1%} on {len(self.labels)} images, {self.split})"

    @property
    def overall(self) -> Estimate:
        return proportion(self.labels == self.predicted)

    @property
    def accuracy(self) -> float:
        return self.overall.value

    @property
    def recalls(self) -> dict[str, Estimate]:
        """For each class that has images."""
        return {self.classes[c]: proportion(self.predicted[self.labels == c] == c) for c in np.unique(self.labels)}

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([recall.value for recall in self.recalls.values()]))

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always naming the commonest class."""
        return float(np.bincount(self.labels).max() / len(self.labels))

    def confusions(self, limit: int = 20) -> list[dict[str, Any]]:
        wrong = self.labels != self.predicted
        pairs = Counter(zip(self.labels[wrong].tolist(), self.predicted[wrong].tolist(), strict=True))
        return [
            {"label": self.classes[label], "predicted": self.classes[predicted], "count": count}
            for (label, predicted), count in pairs.most_common(limit)
        ]

    def to_dict(self) -> dict[str, Any]:
        overall, recalls = self.overall, self.recalls
        return {
            "n": overall.n,
            "split": self.split,
            "accuracy": overall.value,
            "interval": [overall.low, overall.high],
            "balanced_accuracy": self.balanced_accuracy,
            "majority_baseline": self.majority_baseline,
            "per_class": {
                name: {"recall": r.value, "interval": [r.low, r.high], "n": r.n} for name, r in recalls.items()
            },
            "confusions": self.confusions(),
            "skipped": list(self.skipped),
        }

    def save(self, path: PathLike) -> Path:
        return write_text(path, to_json(self.to_dict()))
