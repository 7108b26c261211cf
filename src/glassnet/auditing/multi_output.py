"""The audit of a multi-label or regression model: the checks for classes, asked of each output in turn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.auditing.checks import CHECKS
from glassnet.auditing.phrases import bar, figure
from glassnet.auditing.report import Finding
from glassnet.auditing.runner import Check, run_checks, severity
from glassnet.core.errors import Unsupported
from glassnet.core.intervals import Estimate
from glassnet.core.progress import note
from glassnet.core.status import decide, shared_among
from glassnet.data import Dataset
from glassnet.data.kinds import Question
from glassnet.render.exhibits import Bars
from glassnet.render.page import percent

ONCE = ("data.duplicates",)  # they ask nothing of the labels
EACH = ("shortcut.", "shift.", "groups")


def checks_of(kind: str, checks: Mapping[str, Check]) -> Mapping[str, Check]:
    if kind == "classes":
        return checks

    def refuse(*_: object) -> Finding:
        raise Unsupported(f"This check is for models with one class an image, and this is a {kind} model.")

    each = (*ONCE, *EACH, *["calibration"] * (kind == "multi-label"))
    kept = {
        name: check if name.startswith(each) else replace(check, run=refuse, needs=()) for name, check in checks.items()
    }
    if kind == "multi-label":
        return kept | {"accuracy": replace(CHECKS["accuracy"], title="Ranking", run=_ranking, threshold=0.7)}
    headline = "The model is little better than a constant."
    return kept | {
        "accuracy": Check("reliability", "Error", _error, 0.05, headline, better=1),
        "groups": replace(CHECKS["groups"], run=_group_errors, threshold=0.25),
        "shift.accuracy": replace(CHECKS["shift.accuracy"], title="Error on new images", run=_new_error, better=-1),
    }


def run_for_each(
    checks: Mapping[str, Check],
    questions: Sequence[Question],
    gather: Callable[[Question], Any],
    excused: Sequence[str],
) -> tuple[Finding, ...]:
    """Each check's worst finding, with every output's figures in its details."""
    found: dict[str, dict[str, Finding]] = {name: {} for name in checks}
    for turn, question in enumerate(questions):
        note(f"Output {turn + 1} of {len(questions)}: {question.name}")
        evidence, due = gather(question), {name: check for name, check in checks.items() if not (turn and name in ONCE)}
        with shared_among(len(questions)):
            for finding in run_checks(due, evidence, excused=excused):
                found[finding.check][question.name] = finding
    merged = (each[questions[0].name] if name in ONCE else _worst(each, checks[name]) for name, each in found.items())
    return tuple(sorted(merged, key=severity))


def _worst(findings: Mapping[str, Finding], check: Check) -> Finding:
    name, first = min(findings.items(), key=lambda item: (severity(item[1]), check.better * (item[1].value or 0)))
    if first.status == "skipped":
        return first
    keys = "status", "value", "interval", "n", "summary"
    details: dict[str, Any] = {
        "output": name,
        "by_output": {n: {key: getattr(f, key) for key in keys} for n, f in findings.items()},
    }
    details["examples"] = [example for finding in findings.values() for example in finding.examples]
    problems = [each for each, finding in findings.items() if finding.status == "problem"]
    summary = first.summary if len(findings) == 1 else f"For “{name}”: {first.summary}"
    summary += f" So too for {', '.join(f'“{each}”' for each in problems if each != name)}." * (len(problems) > 1)
    bars = [
        bar(each, Estimate(f.value, *f.interval, f.n), f.status == "problem")
        for each, f in findings.items()
        if f.value is not None and f.interval
    ]
    exhibits = [*first.exhibits, *[Bars(f"{first.measure}, for each output", bars)] * (len(bars) > 1)]
    return replace(first, summary=summary, classes=tuple(problems), details=first.details | details, exhibits=exhibits)


def _ranking(evidence: Any, threshold: float) -> Finding:
    from glassnet.tasks.image.multi_output import auc

    if len(np.unique(evidence.labels)) < 2:
        return Finding(status="inconclusive", summary="The scored images all have it, or all lack it.")
    area = auc(evidence.labels, evidence.logits[:, 1])
    status = decide(area.below(1), 1 - threshold, chance=(1 - threshold) / 2)
    return Finding(
        status=status,
        **figure(area),
        summary=f"An image with the label scores above one without it {percent(area.value)} of the time.",
        advice={"problem": "Add training images with this label.", "inconclusive": "Audit on more images."}.get(
            status, ""
        ),
        measure="ROC AUC",
        rule=f"A problem if a label's is under {percent(threshold)}, where chance is 50%.",
        split=evidence.scored.data.split_names(),
    )


def _error(evidence: Any, threshold: float) -> Finding:
    from glassnet.auditing.tabular.regression import error_removed

    data = evidence.scored.data
    blind = evidence.data.values.mean() - data.values
    return error_removed(_errors(evidence, evidence.logits, data), blind, threshold, "image", data.split_names())


def _errors(evidence: Any, logits: np.ndarray, data: Dataset) -> np.ndarray:
    return 2 * logits[:, 1] * evidence.clf.question.spread + evidence.clf.question.cut - data.values


def _group_errors(evidence: Any, threshold: float) -> Finding:
    from glassnet.auditing.tabular.regression import errors_by_group

    data = evidence.scored.data
    return errors_by_group(
        _errors(evidence, evidence.logits, data), evidence.members(), threshold, "image", data.split_names()
    )


def _new_error(evidence: Any, threshold: float) -> Finding:
    from glassnet.shortcuts.shift.selection import error_rise

    shift = evidence.shift
    if shift.labelled.sum() < 2:
        raise Unsupported("Too few of the new images have a number.")
    new = _errors(evidence, shift.logits, shift.new.data)[shift.labelled]
    old = _errors(evidence, evidence.logits, evidence.scored.data)
    rise, rmse = error_rise(new, old, float(evidence.data.values.std())), [np.sqrt(np.mean(x**2)) for x in (new, old)]
    status = decide(rise, threshold)
    return Finding(
        status=status,
        **figure(rise),
        summary=f"On {len(new):,} labelled new images the RMSE is {rmse[0]:.4g}, against {rmse[1]:.4g} on the old.",
        advice={"problem": "Run glassnet repair with the same --new and --labels.", "inconclusive": "Label more."}.get(
            status, ""
        ),
        measure="Rise in the error",
        rule=f"A problem if the RMSE rises by {percent(threshold)} of a constant's, on a random sample.",
        split="new",
        details={"rmse": float(rmse[0]), "old_rmse": float(rmse[1])},
    )
