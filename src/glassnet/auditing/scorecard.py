"""A classifier's answers beside the truth: all that accuracy, calibration and groups need, for images or rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from glassnet.render.exhibits import Exhibit
from glassnet.render.pictures import short
from glassnet.tasks.image.evaluation import Evaluation

BLOCK = 2**22  # logits that are worked on at once: all of them, for ImageNet, are 200 MB a copy


def blocks(logits: np.ndarray) -> list[np.ndarray]:
    return np.array_split(logits, logits.size // BLOCK + 1)


def confidences(logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    """The probability of each answer given."""
    return np.concatenate([softmax(part.astype(float) / temperature, axis=1).max(1) for part in blocks(logits)])


class Scorecard(ABC):
    unit: ClassVar[str]  # what one example is called
    seed: int
    accuracies: Sequence[float]  # to find confidence thresholds for

    @cached_property
    @abstractmethod
    def logits(self) -> np.ndarray: ...

    @cached_property
    @abstractmethod
    def evaluation(self) -> Evaluation: ...

    @property
    @abstractmethod
    def labels(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def classes(self) -> Sequence[str]: ...

    @abstractmethod
    def members(self) -> dict[str, np.ndarray]:
        """Each group that the user named, as a boolean for each example."""

    @abstractmethod
    def show(self, title: str, rows: np.ndarray) -> Exhibit:
        """These examples, with their labels and the model's answers."""

    @abstractmethod
    def examples(self, rows: np.ndarray) -> list[dict[str, str]]:
        """These, for a finding's details."""

    @property
    def unreadable_classes(self) -> list[str]:
        """Those of which the scored split has examples, but none that could be used."""
        return []

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(1)

    @cached_property
    def confidence(self) -> np.ndarray:
        return confidences(self.logits)

    def name(self, label: int) -> str:
        return short(self.classes[label])
