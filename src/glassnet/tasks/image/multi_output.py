"""The scores of models that give several labels, or numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from glassnet.core.intervals import Estimate, Z
from glassnet.data import Dataset
from glassnet.render.text import TextResult, aligned
from glassnet.tasks.regression import Regression


def auc(truths: np.ndarray, scores: np.ndarray) -> Estimate:
    """With the interval of Hanley and McNeil (1982), whose variance is taken as if there had been one mistake more."""
    value, ones, zeros = float(roc_auc_score(truths, scores)), int(truths.sum()), int((1 - truths).sum())
    a = 0.5 + (value - 0.5) * (1 - 1 / (min(ones, zeros) + 1))
    variance = a * (1 - a) + (ones - 1) * (a / (2 - a) - a**2) + (zeros - 1) * (2 * a**2 / (1 + a) - a**2)
    reach = Z * (variance / ones / zeros) ** 0.5
    return Estimate(value, max(value - reach, 0), min(value + reach, 1), min(ones, zeros))


@dataclass(frozen=True, eq=False)
class OutputScores(TextResult):
    """For each label its ROC AUC and average precision, or for each number its RMSE and R²."""

    kind: str
    split: str
    n: int
    by_output: dict[str, dict[str, Any]]
    skipped: tuple[dict[str, str], ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, data: Dataset, outputs: np.ndarray, means: np.ndarray) -> "OutputScores | Regression":
        """`means` are what a constant would answer."""
        split, found, numbers = data.split_names(), {}, []
        for column, name in enumerate(data.classes):
            known = np.isfinite(data.truths[:, column])
            truths, said = data.truths[known, column], outputs[known, column].astype(float)
            if data.kind == "regression" and known.any():
                numbers.append(Regression(truths, said, split, float(means[column]), "the mean", data.skipped))
                found[name] = {key: value for key, value in numbers[-1].to_dict().items() if key != "skipped"}
            elif data.kind == "multi-label":
                found[name] = {"n": len(truths), "positives": int(truths.sum()), "auc": None, "average_precision": None}
                if 0 < truths.sum() < len(truths):
                    area, precision = auc(truths, said), float(average_precision_score(truths, said))
                    found[name] |= {
                        "auc": area.value,
                        "interval": [area.low, area.high],
                        "average_precision": precision,
                    }
        return numbers[0] if len(numbers) == 1 else cls(data.kind, split, len(data), found, data.skipped)

    def _mean(self, key: str) -> float | None:
        values = [scores[key] for scores in self.by_output.values() if scores.get(key) is not None]
        return float(np.mean(values)) if values else None

    @property
    def macro_auc(self) -> float | None:
        """Over the labels that have images with and without them."""
        return self._mean("auc")

    def to_dict(self) -> dict[str, Any]:
        labels = {"macro_auc": self.macro_auc, "mean_average_precision": self._mean("average_precision")}
        overall = labels if self.kind == "multi-label" else {"rmse": self._mean("rmse"), "r2": self._mean("r2")}
        each = "per_label" if self.kind == "multi-label" else "per_output"
        return {"n": self.n, "split": self.split, **overall, each: self.by_output, "skipped": list(self.skipped)}

    def headline(self) -> str:
        name, value = ("ROC AUC", self.macro_auc) if self.kind == "multi-label" else ("R²", self._mean("r2"))
        return f"Mean {name} on {self.split}: {_shown(value)} (n = {self.n:,})"

    def text(self) -> str:
        labels = {"auc": "ROC AUC", "average_precision": "Average precision", "positives": "Positives"}
        titles = (labels if self.kind == "multi-label" else {"rmse": "RMSE", "r2": "R²"}) | {"n": "n"}
        rows = [[name, *(_shown(scores[key]) for key in titles)] for name, scores in self.by_output.items()]
        return f"{self.headline()}\n\n{aligned([['', *titles.values()], *rows], numeric=len(titles))}"


def _shown(value: float | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
