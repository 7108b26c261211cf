"""A `Classifier`, as the commands see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from glassnet.attribution import compare_methods, explain
from glassnet.attribution.ranking import Ranking
from glassnet.attribution.result import Explanation
from glassnet.core.errors import InputError
from glassnet.data import Data
from glassnet.data.images.inputs import files_at, readable_files, without_unreadable
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.output_order import read_for
from glassnet.models.prediction import Prediction
from glassnet.models.summary import Summary
from glassnet.tasks.image.evaluation import evaluate


@dataclass(frozen=True)
class ImageModel:
    clf: Classifier
    task: ClassVar[str] = "image"

    def predict(self, inputs: list[str]) -> Prediction:
        self.clf.check_depth(files := files_at(paths := list(map(Path, inputs))))
        logits, errors = self.clf.score_sources(files)
        files = without_unreadable(files, errors, paths)
        self.clf.announce()
        return self.clf.prediction(tuple(map(str, files)), logits)

    def evaluate(self, data: Data, *, target: str | None = None) -> Any:
        return evaluate(self.clf, read_for(self.clf, data, target=target))

    def explain(
        self,
        inputs: list[str],
        *,
        target: list[str] | None = None,
        method: str | None = None,
        versus: str | None = None,
        compare: bool = False,
        **options: Any,
    ) -> Explanation | Ranking:
        """A row for each image and each target."""
        if compare and versus:
            raise InputError("--compare tests the maps of one class. Leave out --versus.")
        files, targets = readable_files(list(map(Path, inputs))), self.clf.class_index.listed(target)
        rows = [file for file in files for _ in range(len(targets) or 1)]
        options["target"] = targets * len(files) or None
        self.clf.announce()
        if compare:
            return compare_methods(self.clf, rows, methods=method, **options)
        return explain(self.clf, rows, method=method, versus=versus, **options)

    def summary(self) -> Summary:
        return self.clf.summary()
