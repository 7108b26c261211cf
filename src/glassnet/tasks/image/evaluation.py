"""How often a model is right."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassnet.core.errors import some
from glassnet.core.intervals import Estimate, proportion
from glassnet.core.progress import note
from glassnet.data import Data, Dataset, ImageStore, read_data
from glassnet.data.images.store import announce_skipped, require_some
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.models.classifier.output_order import match_kinds
from glassnet.render.text import TextResult, aligned

SHOWN = 15  # classes, in the text


@dataclass(frozen=True, eq=False)
class Evaluation(TextResult):
    classes: tuple[str, ...]
    labels: np.ndarray
    predicted: np.ndarray
    split: str
    skipped: tuple[dict[str, str], ...] = field(default=())
    margins: np.ndarray | None = None  # of two classes: the second's logit less the first's
    beside: dict[str, float] = field(default_factory=dict)  # the accuracies of simpler models, by name

    @classmethod
    def of(
        cls,
        classes: tuple[str, ...],
        labels: np.ndarray,
        logits: np.ndarray,
        split: str,
        skipped: tuple[dict[str, str], ...],
    ) -> "Evaluation":
        margins = logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else None
        return cls(classes, labels, logits.argmax(1), split, skipped, margins)

    def __repr__(self) -> str:
        return f"Evaluation(accuracy {self.accuracy:.1%} on {len(self.labels)} examples, {self.split})"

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

    @property
    def auc(self) -> float | None:
        """Of two classes: the chance that an example of the second scores above one of the first."""
        if self.margins is None or len(np.unique(self.labels)) < 2:
            return None
        from scipy.stats import rankdata

        second = self.labels == 1
        return float((rankdata(self.margins)[second].mean() - (second.sum() + 1) / 2) / (~second).sum())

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
            "auc": self.auc,
            **({"beside": self.beside} if self.beside else {}),
            "per_class": {
                name: {"recall": r.value, "interval": [r.low, r.high], "n": r.n} for name, r in recalls.items()
            },
            "confusions": self.confusions(),
            "skipped": list(self.skipped),
        }

    def headline(self) -> str:
        score = self.overall
        return (
            f"Accuracy on {self.split}: {score.value:.2%} (95% interval {score.low:.1%} to {score.high:.1%}, "
            f"n = {score.n:,})"
            + ("" if self.auc is None else f". ROC AUC: {self.auc:.3f}")
            + "".join(f". {name.capitalize()}: {value:.2%}" for name, value in self.beside.items())
        )

    def text(self) -> str:
        recalls = sorted(self.recalls.items(), key=lambda item: item[1].value)
        rows = [[name, f"{r.value:.1%}", f"{r.low:.1%} to {r.high:.1%}", f"{r.n:,}"] for name, r in recalls[:SHOWN]]
        return (
            f"{self.headline()}\nBalanced accuracy: {self.balanced_accuracy:.2%}. "
            f"Always naming the commonest class: {self.majority_baseline:.2%}.\n\n"
            + aligned([["Class, weakest first", "Recall", "95% interval", "n"], *rows], numeric=3)
            + f"\nand {len(recalls) - SHOWN} more; --json lists them all." * (len(recalls) > SHOWN)
        )


def evaluate(clf: Classifier, data: Data) -> Any:
    """The scores on the data's `test` split, else its `val` split, else all of it."""
    clf, data = match_kinds(clf, read_data(data))
    if clf.kind != "classes":
        from glassnet.tasks.image.multi_output import OutputScores

        baseline = np.ma.masked_invalid(data.truths).mean(0).filled(0)
        return OutputScores.of(*_scored(clf, data.scored()), baseline)
    scored, logits = _scored(clf, wanted := match_classes(clf, data, scoring=True).scored())
    if lost := [scored.classes[c] for c in np.setdiff1d(wanted.labels, scored.labels)]:
        note(f"No image of {some(lost)} could be read, so the scores say nothing about {'them' if lost[1:] else 'it'}.")
    return Evaluation.of(scored.classes, scored.labels, logits, scored.split_names(), scored.skipped)


def _scored(clf: Classifier, data: Dataset) -> tuple[Dataset, np.ndarray]:
    """The images that can be read, and their logits."""
    logits, errors = clf.score_sources(data.sources)
    require_some(data, skipped := [{"path": data.path(row), "reason": error.reason} for row, error in errors.items()])
    data = replace(data[np.delete(np.arange(len(data)), list(errors))], skipped=(*data.skipped, *skipped))
    announce_skipped(data.skipped)
    return data, logits


def scored_images(clf: Classifier, data: Data) -> ImageStore:
    """The split that is scored, in the model's frame and with its class numbers."""
    images = ImageStore.of(match_classes(clf, read_data(data), scoring=True).scored(), clf.frame)
    announce_skipped(images.data.skipped)
    return images
