"""What the checks of one audit share, each computed once."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch

from glassnet.attribution import METHODS, default_method
from glassnet.auditing.data.evidence import DataEvidence
from glassnet.auditing.model.groups import memberships
from glassnet.auditing.phrases import examples, listed
from glassnet.auditing.provenance import of_classifier
from glassnet.auditing.runner import last_part
from glassnet.auditing.scorecard import Scorecard
from glassnet.core.errors import Unsupported
from glassnet.core.files import to_json
from glassnet.core.progress import track
from glassnet.core.status import Status, until_settled
from glassnet.data import Dataset, ImageStore
from glassnet.data.images.store import chunks
from glassnet.data.splits import UNSPLIT
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent
from glassnet.render.pictures import picture
from glassnet.shortcuts.cues.registry import Edit
from glassnet.shortcuts.diagnosis import Diagnosis
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.new_images import UNLABELLED, Labels, read_new
from glassnet.tasks.image.evaluation import Evaluation

FIRST, SAMPLE = 12, 64  # images for each check other than accuracy and the shortcut tests: to begin with, and at most


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence(DataEvidence, Scorecard):
    """`data` has the model's class numbers."""

    clf: Classifier
    scored: ImageStore
    cues: Mapping[str, Edit]  # the user's own
    groups: Sequence[str] = ()  # columns of the manifest
    accuracies: Sequence[float] = ()  # to find confidence thresholds for
    new: Dataset | None = None
    teacher: bool = True
    _maps: dict[bytes, np.ndarray] = field(default_factory=dict)

    @classmethod
    def gather(cls, clf: Classifier, data: Dataset, new: Any, labels: Labels | None, **settings: Any) -> Self:
        memberships(data.scored(), settings["groups"])  # a wrong column is told before the images are read
        data = data if clf.question else match_classes(clf, data)
        if new is not None:
            settings["new"] = read_new(new, labels, data.classes, channels=clf.frame.channels)
            clf.check_depth(settings["new"].sources)
        scored = ImageStore.of(data.scored(), clf.frame)
        return cls(
            clf=clf, data=data, scored=scored, device=str(clf.device), _unreadable=[*scored.data.skipped], **settings
        )

    @property
    def with_model(self) -> Self:
        return self

    @cached_property
    def logits(self) -> np.ndarray:
        return self.clf.score(self.scored)

    @property
    def classes(self) -> Sequence[str]:
        return self.data.classes

    @property
    def labels(self) -> np.ndarray:
        return self.scored.data.labels

    @property
    def unreadable_classes(self) -> list[str]:
        return [self.classes[c] for c in np.setdiff1d(self.data.scored().labels, self.labels)]

    @cached_property
    def evaluation(self) -> Evaluation:
        data = self.scored.data
        return Evaluation.of(data.classes, data.labels, self.logits, data.split_names(), data.skipped)

    @cached_property
    def pool(self) -> Pool:
        pool = Pool.draw(self.data, self.clf, seed=self.seed, size=len(self.data) if self.thorough else None)
        self._unreadable.extend(pool.images.data.skipped)
        return pool

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.pool, self.survey, self.cues, self.thorough)

    @cached_property
    def shift(self) -> Shift:
        assert self.new is not None
        shift = Shift(self.clf, self.data, self.new, self.seed, self.teacher, self.thorough)
        self._unreadable.extend(shift.new.data.skipped)
        return shift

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
        maps = method.maps(clf or self.clf, self.scored.pixels(rows), targets, **options).numpy()
        if not np.isfinite(maps).all():
            raise Unsupported(
                "The model's gradient is NaN or infinite for some images, so there are no heat maps to test. "
                "Look for a sqrt, log or division at 0 in it."
            )
        if clf is None and sum(map(len, self._maps.values())) < SAMPLE:  # all three tests ask for the same batches
            self._maps[rows.tobytes()] = maps
        return maps

    def sample(self, where: np.ndarray | None = None, size: int = SAMPLE) -> np.ndarray:
        """Scored rows: `size` of them, or all in a thorough audit. A figure means the same wherever it stops."""
        rows = self.scored.data.representative_rows(self.seed)
        return (rows if where is None else rows[where[rows]])[: None if self.thorough else size]

    def sequentially(
        self,
        rows: np.ndarray,
        first: int,
        measure: Callable[[np.ndarray], np.ndarray],
        judge: Callable[[np.ndarray], Status],
    ) -> np.ndarray:
        """`measure` of as many of the rows as `judge` needs, or in a thorough audit of all. It has a row for each."""

        def measured(part: slice) -> np.ndarray:
            return np.concatenate([measure(batch) for batch in track(chunks(rows[part], SAMPLE), "Checking")])

        first = len(rows) if self.thorough else first
        return np.concatenate(until_settled(len(rows), first, measured, lambda parts: judge(np.concatenate(parts))))

    def members(self) -> dict[str, np.ndarray]:
        return memberships(self.scored.data, self.groups)

    def examples(self, rows: np.ndarray) -> list[dict[str, str]]:
        return examples(self.scored.data, rows, self.predicted[rows])

    def show(self, title: str, rows: np.ndarray) -> Gallery:
        cards = []
        for row, label in zip(rows, self.labels[rows], strict=True):
            tile = self.tile(
                self.photo(row), f"labelled {self.name(label)}", label, self.predicted[row], self.confidence[row]
            )
            cards.append(Card([tile], source=self.scored.data.names[row]))
        return Gallery(title, cards)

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

    def about_model(self) -> dict[str, Any]:
        clf = self.clf
        return {
            "name": last_part(clf.name),
            "sha256": of_classifier(clf),
            "size": list(clf.frame.size),
            "preprocess": json.loads(to_json(asdict(clf.preprocess))),
            "preprocess_options": clf.preprocess.text(),
            "classes": list(clf.classes),
            "parameters": clf.summary().parameters,
        }

    def about_data(self) -> dict[str, Any]:
        about = self._about(self.scored.data)
        if self.new is not None:
            labelled = int((self.new.labels != UNLABELLED).sum())
            about["new"] = {"name": last_part(self.new.origin), "n": len(self.new), "labelled": labelled}
        return about

    def notes(self) -> list[str]:
        notes = []
        if self.scored.data.split_names() in (UNSPLIT, "train"):
            notes.append(
                "The data has no test or val split, so all of it was scored. "
                "If the model was trained on these images, its accuracy here is too high."
            )
        if absent := [self.name(c) for c in np.setdiff1d(np.arange(len(self.clf.classes)), self.labels)]:
            notes.append(
                f"No scored image is of {listed(absent)}, so the accuracy says nothing "
                f"about {'them' if absent[1:] else 'it'}."
            )
        if not self.clf.named:
            notes.append(f"The model has no class names. They were taken in this order: {listed(self.classes, 12)}.")
        if self.clf.is_random:
            notes.append(
                "The model gives different answers for the same image, even in eval mode. "
                "These figures hold for one seed."
            )
        return notes + super().notes()
