"""The repair of a multi-label or regression model: each output's row of the last layer, by the repair for classes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from glassnet.core.errors import InputError, Unsupported
from glassnet.core.progress import note
from glassnet.data import Dataset, ImageStore
from glassnet.data.holdout import scored_or_held_out
from glassnet.data.kinds import Question, questions
from glassnet.models.classifier import Classifier
from glassnet.models.loading.weights import set_rows
from glassnet.shortcuts.repair.result import Repair
from glassnet.shortcuts.shift.ridge import Probe

FITTED, SCORED = 1000, 400  # images by which a number's scale is restored, and its cost measured


def repair_each(
    clf: Classifier,
    data: Dataset,
    one: Callable[[Classifier, Question], tuple[Repair, Probe | None]],
    max_cost: float,
    seed: int,
) -> Repair:
    """Deeper layers serve every output, so only the last is refitted. No other output changes by a hair."""
    if clf.head is None:
        raise Unsupported("This model's outputs do not come straight from a dense layer, so it cannot be repaired.")
    module, results = clf.module(), {}
    for question in questions(data):
        note(f"Output: {question.name}")
        try:
            result, change = one(_alone(clf, question), question)
        except InputError as reason:  # a rare label must not hold up the rest
            if clf.units == 1:
                raise
            note(f"Left as it is: {reason}")
            refusal = reason
            continue
        if change is not None:
            for name, values in module.get_submodule(clf.head).named_parameters():
                added = torch.from_numpy(change.bias if name == "bias" else change.weight)
                values.data[question.column] += added.view_as(values[question.column])
        elif result.changed:
            result = _written(result, module.get_submodule(clf.head), clf, question, data, max_cost, seed)
        results[question.name] = result
    if not results:
        raise refusal
    order = ("partial", "repaired", "failed", "nothing to repair")
    told = sorted(results.items(), key=lambda item: order.index(item[1].status))
    first, failed = told[0][1], any(result.status == "failed" for result in results.values())
    needed = [item for item in told if item[1].status != "nothing to repair"] or told[:1]
    return replace(
        first,
        status="partial" if first.changed and failed else first.status,
        summary=" ".join(f"For “{name}”: {r.summary}" for name, r in needed)
        if needed[0][1].status != order[-1]
        else first.summary,
        classifier=clf.with_module(module) if first.changed else clf,
        after=first.after | {"by_output": {name: result.to_dict() for name, result in told}},
    )


def _alone(clf: Classifier, question: Question) -> Classifier:
    """A model of two classes, whose last layer is that output's row."""
    module, row = clf.module(), [question.column]
    head = module.get_submodule(str(clf.head))
    kept = {name: value.detach()[row] for name, value in head.named_parameters()}
    if question.cut and "bias" not in kept:
        raise Unsupported("The model's last layer has no bias, which the repair of a number needs.")
    set_rows(head, {name: (value - question.cut * (name == "bias")) / question.spread for name, value in kept.items()})
    alone = Classifier(module, clf.preprocess, question.classes, outputs="classes", device=clf.device, seed=clf.seed)
    alone.last_layer_only = True
    return alone


@torch.no_grad()
def _written(
    result: Repair, head: nn.Module, clf: Classifier, question: Question, data: Dataset, max_cost: float, seed: int
) -> Repair:
    """The new row goes into `head`. That of a number first gets the scale that fits the training images best."""
    gain, offset = 1.0, 0.0
    if data.kind == "regression":
        known = question.of(data)
        held = scored_or_held_out(known, 0.2, seed=seed)
        fitted, scored = (
            ImageStore.of(part[part.shuffled_rows(seed)[:most]], clf.frame)
            for part, most in ((known[~held], FITTED), (known[held], SCORED))
        )
        gain, offset = np.polyfit(2 * result.classifier.score(fitted)[:, 1], fitted.data.values, 1)
        said = clf.score(scored)[:, question.column], gain * 2 * result.classifier.score(scored)[:, 1] + offset
        old, new = (1 - np.mean((each - scored.data.values) ** 2) / scored.data.values.var() for each in said)
        told = f"Accuracy here is that of telling low from high; R² on the old images goes from {old:.2f} to {new:.2f}."
        if old - new > max_cost:
            summary = f"The repair failed: it costs too much, with no gain on real images to show for it. {told}"
            return replace(result, status="failed", summary=summary)
        result = replace(result, summary=f"{result.summary} {told}", after=result.after | {"r2": float(new)})
    for name, row in result.classifier.module().get_submodule(str(clf.head)).named_parameters():
        head.get_parameter(name)[question.column] = gain * row[0] + offset * (name == "bias")
    return result
