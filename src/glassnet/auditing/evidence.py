"""What the checks of one audit share, each computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from glassnet.attribution import METHODS, default_method
from glassnet.classifier import Classifier
from glassnet.data import Dataset, Decoded, Frame
from glassnet.render.exhibits import Tile
from glassnet.render.page import percent
from glassnet.render.pictures import picture, short
from glassnet.results import Evaluation
from glassnet.shortcuts import Diagnosis
from glassnet.shortcuts.pool import Pool

SAMPLE = 64  # images for each check other than accuracy and the shortcut tests


@dataclass(frozen=True, eq=False)
class Evidence:
    clf: Classifier
    data: Dataset  # every split, with the model's class numbers
    scored: Decoded
    seed: int
    thorough: bool
    groups: Sequence[str] = ()  # columns of the manifest
    accuracies: Sequence[float] = ()  # to find confidence thresholds for
    _unreadable: list[dict[str, str]] = field(default_factory=list)
    _maps: dict[bytes, np.ndarray] = field(default_factory=dict)

    @cached_property
    def logits(self) -> np.ndarray:
        return self.clf.score(self.scored)

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(1)

    @cached_property
    def confidence(self) -> np.ndarray:
        return softmax(self.logits, axis=1).max(1)

    @property
    def labels(self) -> np.ndarray:
        return self.scored.data.labels

    @cached_property
    def evaluation(self) -> Evaluation:
        data = self.scored.data
        return Evaluation(data.classes, data.labels, self.predicted, data.split_names(), data.skipped)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(Pool.draw(self.data, self.clf, seed=self.seed, size=len(self.data) if self.thorough else None))

    @cached_property
    def map_method(self) -> dict[str, Any]:
        """The model's default method, with settings that an audit can afford."""
        method, side = default_method(self.clf), min(self.clf.frame.size)
        cheaper: dict[str, dict[str, Any]] = {
            "occlusion": {"window": max(side // 4, 1), "stride": max(side // 8, 1)},
            "integrated-gradients": {"steps": 16},
        }
        return {"method": method, **(cheaper.get(method) or {"layer": self.clf.map_layer})}

    def maps(self, rows: np.ndarray, clf: Classifier | None = None) -> np.ndarray:
        """Scored images' heat maps for the class predicted; by the audited model, or by another."""
        if clf is None and rows.tobytes() in self._maps:
            return self._maps[rows.tobytes()]
        options = dict(self.map_method)
        method = METHODS[options.pop("method")]
        targets = torch.from_numpy(self.predicted[rows])
        maps = method.maps(clf or self.clf, self.scored.pixels(rows), targets, **options).nan_to_num(0, 0, 0).numpy()
        if clf is None and len(self._maps) * self.clf.batch_size < SAMPLE:  # all three tests ask for the same batches
            self._maps[rows.tobytes()] = maps
        return maps

    def decode(self, data: Dataset, frame: Frame) -> Decoded:
        """Further images. The report will name those that cannot be read."""
        images = Decoded.of(data, frame)
        self._unreadable.extend(images.data.skipped)
        return images

    def skipped(self) -> tuple[dict[str, str], ...]:
        """Every image that a check wanted and could not use."""
        pooled = self.diagnosis.pool.images.data.skipped if "diagnosis" in vars(self) else ()
        entries = (*self.scored.data.skipped, *pooled, *self._unreadable)
        return tuple({(e["path"], e["reason"]): e for e in entries}.values())

    def sample(self, where: np.ndarray | None = None, size: int = SAMPLE) -> np.ndarray:
        """Scored rows, spread over the classes: `size` of them, or all in a thorough audit."""
        rows = self.scored.data.shuffled_rows(self.seed)
        return (rows if where is None else rows[where[rows]])[: None if self.thorough else size]

    def name(self, label: int) -> str:
        return short(self.data.classes[label])

    def photo(self, row: int) -> np.ndarray:
        """A scored image as the model sees it."""
        return picture(self.scored.pixels(np.array([row]))[0].numpy())

    def tile(
        self, image: np.ndarray, caption: str, label: int, predicted: int, confidence: float | None = None
    ) -> Tile:
        """A picture with the model's answer under it."""
        answer = self.name(predicted) + ("" if confidence is None else f" ({percent(confidence)})")
        alt = f"An image of class {self.name(label)} ({caption}). The model says {answer}."
        return Tile(image, alt, caption, answer, "right" if predicted == label else "wrong")
