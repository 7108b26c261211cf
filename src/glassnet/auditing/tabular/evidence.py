"""What the checks of a table share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

import numpy as np

from glassnet.auditing.model.groups import memberships
from glassnet.auditing.phrases import MOST_EXAMPLES, count
from glassnet.auditing.provenance import of_weights
from glassnet.auditing.runner import last_part
from glassnet.auditing.scorecard import Scorecard
from glassnet.data.splits import UNSPLIT, scored_split
from glassnet.render.exhibits import Table
from glassnet.render.page import percent
from glassnet.render.pictures import short
from glassnet.tasks.image.evaluation import Evaluation
from glassnet.tasks.tabular.model import LabelledRows, TableModel

COLUMNS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class RowEvidence(Scorecard):
    model: TableModel
    scored: LabelledRows
    others: Sequence[LabelledRows]  # the other splits
    seed: int
    groups: Sequence[str]
    accuracies: Sequence[float]
    unit = "row"

    @classmethod
    def gather(cls, model: TableModel, data: Any, target: str | None, **settings: Any) -> Self:
        splits = {name: model.labelled(table, name, target) for name, table in model.splits(data, target).items()}
        return cls(model, splits.pop(scored_split(splits)), list(splits.values()), **settings)

    @cached_property
    def logits(self) -> np.ndarray:
        """For a number: the model's answers, as one column."""
        return self.model.outputs(self.scored.values)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.of(self.model.classes, self.labels, self.logits, self.scored.split, self.skipped())

    @property
    def labels(self) -> np.ndarray:
        return self.scored.truths

    @property
    def classes(self) -> Sequence[str]:
        return self.model.classes

    def members(self) -> dict[str, np.ndarray]:
        return memberships(self.scored.table, self.groups)

    def show(self, title: str, rows: np.ndarray) -> Table:
        table = self.scored.table
        headers = [name for name in table.columns if name in map(table.header, self.model.columns)][:COLUMNS_SHOWN]
        lines = [[str(table.lines[r]), *self._told(r), *(short(table.columns[h][r]) for h in headers)] for r in rows]
        return Table(title, ["Line", short(self.model.target.name), "The model says", *map(short, headers)], lines)

    def examples(self, rows: np.ndarray) -> list[dict[str, str]]:
        table = self.scored.table
        told = ((f"{table.origin}:{table.lines[row]}", *self._told(row)) for row in rows[:MOST_EXAMPLES])
        return [dict(zip(("path", "label", "answer"), each, strict=True)) for each in told]

    def _told(self, row: int) -> tuple[str, str]:
        if not self.classes:
            return f"{self.labels[row]:.6g}", f"{self.logits[row, 0]:.4g}"
        return self.name(self.labels[row]), f"{self.name(self.predicted[row])} ({percent(self.confidence[row])})"

    def skipped(self) -> tuple[dict[str, str], ...]:
        return tuple({**entry, "path": last_part(entry["path"])} for entry in self.scored.skipped)

    def about_model(self) -> dict[str, Any]:
        return {
            "name": last_part(self.model.name),
            "sha256": of_weights(self.model.module, [self.model.name] * self.model.name.endswith(".safetensors")),
            "size": [len(self.model.inputs)],
            "classes": list(self.classes),
            "parameters": self.model.summary().parameters,
        }

    def about_data(self) -> dict[str, Any]:
        classes = len(np.unique(self.labels)) if self.classes else 0
        name = last_part(self.scored.table.origin)
        digest = sha256(ascii([part.table.columns for part in (self.scored, *self.others)]).encode()).hexdigest()
        return {"name": name, "split": self.scored.split, "n": len(self.scored), "classes": classes, "sha256": digest}

    def notes(self) -> list[str]:
        notes = []
        if self.scored.split in (UNSPLIT, "train"):
            notes.append(
                "The table has no test or val split, so all of it was scored. "
                "If the model was trained on these rows, the figures here flatter it."
            )
        if skipped := len(self.skipped()):
            notes.append(f"{count(skipped, 'row')} could not be used; the end of this report names them.")
        return notes
