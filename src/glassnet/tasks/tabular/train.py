"""Training on a table: a dense network from the other columns to the target."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from glassnet.core.errors import InputError, some
from glassnet.core.progress import note
from glassnet.core.randomness import seeded
from glassnet.data.holdout import hold_out, repeated_rows
from glassnet.data.images.store import announce_skipped
from glassnet.data.tables.rows import by_split_column, read_splits, split_column
from glassnet.data.tables.table import Table
from glassnet.models.classifier.devices import pick_device
from glassnet.models.nets.dense import hidden_sizes
from glassnet.models.training import Examples, fit
from glassnet.models.training.history import History
from glassnet.models.training.scores import accuracy, every_tenth
from glassnet.tasks.result import TrainingRun
from glassnet.tasks.splits import set_aside, training_and_held_out
from glassnet.tasks.tabular.columns import learn_columns
from glassnet.tasks.tabular.model import LabelledRows, TableModel
from glassnet.tasks.tabular.targets import Target, classes_that_look_missing, with_target

VALIDATION_SHARE, VALIDATION_MOST = 0.1, 10_000
STEPS = 1500  # about this many by default, unless that is fewer than five epochs or more than 150
FEWEST_ROWS = 4
REFIT_MOST = 5000  # rows; a table this small misses the tenth that was set aside
TOLERANCE = 0.05  # a validation loss within this share of the lowest is as good, on so few rows


def train(
    data: Any,
    *,
    target: str | None = None,
    kind: str | None = None,
    text: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    missing: str | Sequence[str] | None = None,
    net: str | Sequence[int] = "128,64",
    test: Any = None,
    epochs: int | None = None,
    learning_rate: float = 0.005,
    seed: int = 0,
    device: str | torch.device | None = None,
    on_best: Callable[[TableModel], None] | None = None,
) -> TrainingRun:
    """Learn `target` from the other columns. `kind` is `classes` or `number` where the column could be either;
    `text` names columns whose numbers are categories, and `ignore` columns to leave out. `missing` says which of `NA`
    and `-` mean that a target is missing, or is `none`."""
    if (hidden := hidden_sizes(net)) is None:
        raise InputError(f"A table's network is dense, so --net cannot be {net!r}. Give its layers, such as 64,32.")
    seen, val, scored = training_and_held_out(
        lambda given: by_split_column(read_splits(given, [target] if target else [])), data, test
    )
    if target is None:
        raise InputError(
            f"Name the column to predict with --target. '{seen.origin}' has {some(seen.columns, 30)}. "
            "For pairs of sentences, give --task translate."
        )
    with seeded(seed):
        model = _start(
            seen,
            target,
            kind,
            _headers(seen, text),
            _headers(seen, ignore),
            hidden,
            [missing] if isinstance(missing, str) else missing,
        )
    model.module.to(pick_device(device))
    # Held-out rows are read now, so that a fault in them is told before the training.
    held = None if scored is None else model.labelled(*scored)
    rows = model.labelled(seen, "train")
    announce_skipped(rows.skipped, unit="row")
    if val is not None:
        training, validation = rows, model.labelled(val, "val")
    else:
        strata = rows.truths if model.classes else np.zeros(len(rows), dtype=int)
        draw = partial(hold_out, strata, seed=seed, groups=repeated_rows(rows.values))
        training, validation = (rows[part] for part in set_aside(np.zeros(len(rows), dtype=bool), draw))
    batch_size = int(np.clip(2 ** round(np.log2(len(training) / 32)), 32, 512))
    longest = epochs or int(np.clip(ceil(STEPS * batch_size / len(training)), 5, 150))
    fresh = copy.deepcopy(model.module)

    def run(module: nn.Module, part: LabelledRows, judge: LabelledRows | None, **options: Any) -> History:
        return fit(
            module,
            _examples(model, part),
            _examples(model, judge) if judge else None,
            loss=F.cross_entropy if model.classes else F.mse_loss,
            metrics={"accuracy": accuracy} if model.classes else {},
            optimizers=[torch.optim.AdamW(module.parameters(), learning_rate, weight_decay=0.1)],
            batch_size=batch_size,
            seed=seed,
            **options,
        )

    saving = (lambda: on_best(model)) if on_best else None
    history = run(model.module, training, validation, epochs=longest, on_best=saving, on_epoch=every_tenth(longest))
    if validation and val is None and not (epochs or history.interrupted) and len(rows) <= REFIT_MOST:
        losses = np.array(history.history["val_loss"])
        enough = int(np.flatnonzero(losses <= losses.min() * (1 + TOLERANCE))[-1]) + 1
        note(f"Training again on all {len(rows):,} rows, for {enough} epochs.")
        again = run(fresh, rows, None, epochs=enough, on_epoch=lambda *_: None)
        history = replace(history, seconds=history.seconds + again.seconds, interrupted=again.interrupted)
        if not again.interrupted:
            model.module, history = fresh, replace(history, best_epoch=enough)
    return TrainingRun(model, history, None if held is None or history.interrupted else model.score(held))


def _headers(table: Table, names: str | Sequence[str]) -> set[str]:
    return {table.header(name) for name in ([names] if isinstance(names, str) else names)}


def _start(
    table: Table,
    target: str,
    kind: str | None,
    text: set[str],
    ignore: set[str],
    hidden: list[int],
    missing: Sequence[str] | None,
) -> TableModel:
    header = table.header(target)
    table, _ = with_target(table, header, classes_that_look_missing(table, header, missing))
    if len(table) < FEWEST_ROWS:
        raise InputError(f"'{table.origin}' has only {len(table)} rows with a {header}. Give at least {FEWEST_ROWS}.")
    answer = Target.learn(table, header, kind)
    note(
        f"Predicting {header!r} as "
        + (f"one of {len(answer.classes)} classes: {some(answer.classes, 12)}." if answer.classes else "a number.")
    )
    left_out = {header, *ignore, split_column(table) or ""}
    return TableModel(learn_columns(table, text=text, left_out=left_out), answer, hidden)


def _examples(model: TableModel, rows: LabelledRows) -> Examples:
    scaled = ((rows.truths - model.target.mean) / model.target.std).astype(np.float32)[:, None]
    truths = torch.from_numpy(rows.truths if model.classes else scaled)
    return Examples(
        len(rows), lambda picked: (torch.from_numpy(model.inputs.widened(rows.values[picked])), truths[picked])
    )
