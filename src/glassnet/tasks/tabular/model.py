"""A network that predicts one column of a table from the others."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax

from glassnet.attribution.integrated_gradients import contributions
from glassnet.core.errors import InputError
from glassnet.core.intervals import Estimate, mean
from glassnet.core.progress import note
from glassnet.core.randomness import generator
from glassnet.data.images.store import announce_skipped, chunks
from glassnet.data.labels import ClassIndex, plain
from glassnet.data.splits import UNSPLIT, scored_split
from glassnet.data.tables.rows import by_split_column, read_splits
from glassnet.data.tables.table import Table
from glassnet.models.nets.dense import dense_layers
from glassnet.models.prediction import Prediction, Values
from glassnet.tasks.image.evaluation import Evaluation
from glassnet.tasks.predictor import Predictor
from glassnet.tasks.regression import Regression
from glassnet.tasks.tabular.columns import Column, Inputs
from glassnet.tasks.tabular.importance import Importance
from glassnet.tasks.tabular.targets import Target, with_target

DROPOUT = 0.2
CELLS = 2**22  # inputs in one batch
SHUFFLES, SHUFFLED_FEWEST, SHUFFLED_MOST = 3, 20, 5000


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows whose target is known."""

    table: Table
    values: np.ndarray  # N x the model's columns
    truths: np.ndarray  # class indices, or numbers
    split: str
    skipped: tuple[dict[str, str], ...]

    def __len__(self) -> int:
        return len(self.truths)

    def __getitem__(self, where: np.ndarray) -> "LabelledRows":
        rows = np.arange(len(self))[where]
        return replace(self, table=self.table[rows], values=self.values[rows], truths=self.truths[rows])


class TableModel(Predictor):
    task = "table"

    def __init__(self, columns: Sequence[Column], target: Target, hidden: Sequence[int]) -> None:
        self.inputs, self.target, self.hidden = Inputs(columns), target, hidden
        self.columns, self.classes = [column.name for column in columns], tuple(target.classes)
        self.module = dense_layers(len(self.inputs), hidden, len(self.classes) or 1, DROPOUT)

    def settings(self) -> dict[str, Any]:
        return {"columns": list(map(asdict, self.inputs.columns)), "target": asdict(self.target), "hidden": self.hidden}

    @classmethod
    def build(cls, settings: Mapping[str, Any]) -> Self:
        return cls(
            [Column(**column) for column in settings["columns"]], Target(**settings["target"]), settings["hidden"]
        )

    def about(self) -> str:
        answer = f"one of {len(self.classes)} classes" if self.classes else "a number"
        return f"From {len(self.columns)} columns ({len(self.inputs)} inputs) to {self.target.name!r}, {answer}."

    def predict(self, inputs: Any) -> Prediction | Values:
        """An answer for every row. The table need not have the target's column."""
        table = self._table(inputs)
        outputs = self.outputs(self.inputs.read(table))
        shared: dict[str, Any] = {"inputs": _row_names(len(table)), "table": table.columns, "origin": table.origin}
        shared |= {"separator": table.separator, "decimal_mark": "," if table.marks == {","} else "."}
        if self.classes:
            return Prediction(classes=self.classes, logits=outputs, probabilities=softmax(outputs, axis=1), **shared)
        return Values(values=outputs[:, 0].tolist(), **shared)

    def evaluate(self, data: Any, *, target: str | None = None) -> Evaluation | Regression:
        splits = self.splits(data, target)
        rows = self.labelled(splits[split := scored_split(splits)], split, target)
        announce_skipped(rows.skipped, unit="row")
        if rows.split in (UNSPLIT, "train"):
            note("Every row was scored. If the model was trained on these rows, the figures flatter it.")
        return self.score(rows)

    def explain(self, inputs: Any, *, target: str | Sequence[str] | None = None, seed: int = 0) -> Importance:
        """What each column adds to each row's answer, against an average row; and, if the table has the
        target's column, how much worse the model does with each column shuffled. `target` names a class;
        by default each row's predicted one."""
        table = self._table(inputs)
        values = self.inputs.read(table)
        outputs, asked = self.outputs(values), self._class(target)
        targets = outputs.argmax(1) if asked is None else np.full(len(values), asked)
        losses = None
        if (header := table.find(self.target.name)) and sum(map(bool, table.columns[header])) >= SHUFFLED_FEWEST:
            losses = self.shuffle_losses(self.labelled(table, UNSPLIT), seed)
        return Importance(
            columns=tuple(self.columns),
            contributions=self._contributions(values, targets),
            answers=tuple(self.classes[t] for t in targets)
            if self.classes
            else tuple(f"{v:.4g}" for v in outputs[:, 0]),
            first_row=tuple(table.columns[table.header(name)][0] for name in self.columns),
            unit="log-odds" if self.classes else self.target.name,
            losses=losses,
            loss_name="log loss" if self.classes else "squared error",
            origin=table.origin,
        )

    def outputs(self, values: np.ndarray) -> np.ndarray:
        """N x K logits, or N x 1 numbers in the target's units."""
        with self.running():
            parts = [self.module(self._widened(values[rows])).cpu() for rows in self._batches(len(values))]
        return torch.cat(parts).double().numpy() * self.target.std + self.target.mean

    def splits(self, data: Any, target: str | None = None) -> dict[str, Table]:
        return by_split_column(read_splits(data, [target or self.target.name]))

    def labelled(self, table: Table, split: str, target: str | None = None) -> LabelledRows:
        header = table.header(target or self.target.name)
        table, skipped = with_target(table, header, self.classes)
        return LabelledRows(table, self.inputs.read(table), self.target.read(table, header), split, skipped)

    def score(self, rows: LabelledRows) -> Evaluation | Regression:
        outputs = self.outputs(rows.values)
        if self.classes:
            return Evaluation.of(self.classes, rows.truths, outputs, rows.split, rows.skipped)
        return Regression(rows.truths, outputs[:, 0], rows.split, self.target.mean, skipped=rows.skipped)

    def shuffle_losses(self, rows: LabelledRows, seed: int) -> tuple[Estimate, ...]:
        """For each column, the rise in the loss when its values are dealt out again at random (Breiman, 2001)."""
        sample = generator(seed, "rows").permutation(len(rows))[:SHUFFLED_MOST]
        values, truths = rows.values[sample], rows.truths[sample]

        def loss() -> np.ndarray:
            outputs = self.outputs(values)
            if self.classes:
                return -np.log(softmax(outputs, axis=1)[np.arange(len(truths)), truths].clip(1e-12))
            return (outputs[:, 0] - truths) ** 2

        before, rises = loss(), []
        for i in range(len(self.columns)):
            own, after = values[:, i].copy(), []
            for turn in range(SHUFFLES):
                values[:, i] = generator(seed, "shuffle", turn).permutation(own)
                after.append(loss())
            values[:, i] = own
            rises.append(mean(np.mean(after, axis=0) - before))
        return tuple(rises)

    def _contributions(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Against the average training row, summed by column."""
        found, starts = np.zeros(values.shape), np.searchsorted(self.inputs.source, np.arange(len(self.columns)))
        with self.running(gradients=True):
            average = torch.tensor(self.inputs.average, dtype=torch.float32, device=self.device)
            for rows in self._batches(len(values)):
                answer = partial(self._answer, torch.from_numpy(targets[rows, None]).to(self.device))
                each = contributions(answer, average, self._widened(values[rows]))
                found[rows] = np.add.reduceat(each.cpu().numpy(), starts, axis=1)
        return found * self.target.std

    def _answer(self, targets: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
        """Each row's number, or its target's log-odds."""
        outputs = self.module(inputs)
        others = outputs.scatter(1, targets, -torch.inf).logsumexp(1) if self.classes else 0
        return outputs.gather(1, targets)[:, 0] - others

    def _class(self, target: str | Sequence[str] | None) -> int | None:
        names = [target] if isinstance(target, str | int) else list(target or ())
        if not names or plain(str(names[0])) == plain(self.target.name):
            return None
        if not self.classes or len(names) > 1:
            raise InputError("For a table, --target names one of the model's classes, if it has any. Leave it out.")
        return ClassIndex(self.classes).resolve(names[0])

    def _table(self, inputs: Any) -> Table:
        sources = inputs if isinstance(inputs, list) else [inputs]
        tables = [table for source in sources for table in read_splits(source, self.columns).values()]
        if len(tables) != 1:
            raise InputError(f"{len(tables)} tables came. Give one file at a time.")
        return tables[0]

    def _widened(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(self.inputs.widened(values)).to(self.device)

    def _batches(self, count: int) -> list[np.ndarray]:
        return chunks(np.arange(count), max(CELLS // max(len(self.inputs), *self.hidden), 1))


def _row_names(count: int) -> tuple[str, ...]:
    return tuple(f"row {row + 1}" for row in range(count))
