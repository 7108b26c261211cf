"""Accuracy and groups, for a model that predicts a number."""

from dataclasses import asdict, replace

import numpy as np
from scipy import special

from glassnet.auditing.model.groups import judge_gaps, named_groups, too_small
from glassnet.auditing.phrases import count, figure
from glassnet.auditing.report import Finding
from glassnet.auditing.tabular.evidence import RowEvidence
from glassnet.core.intervals import Estimate, ratio
from glassnet.core.status import FEWEST, decide
from glassnet.render.exhibits import Table
from glassnet.render.page import percent
from glassnet.tasks.regression import root_mean_square


def error(evidence: RowEvidence, threshold: float) -> Finding:
    errors, blind = evidence.logits[:, 0] - evidence.labels, evidence.model.target.mean - evidence.labels
    found = error_removed(errors, blind, threshold, "row", evidence.scored.split)
    return replace(
        found, exhibits=[evidence.show("The largest errors", np.argsort(-np.abs(errors), kind="stable")[:12])]
    )


def error_removed(errors: np.ndarray, blind: np.ndarray, threshold: float, unit: str, split: str) -> Finding:
    """`blind` are the errors of a constant."""
    left = ratio(errors**2, blind**2 + 1e-300, np.arange(len(errors)))
    value, low, high = (1 - np.sqrt(np.clip([left.value, left.high, left.low], 0, 1e4))).tolist()
    removed = Estimate(value, low, high, len(errors))
    status = decide(removed.below(1), 1 - threshold, chance=(1 - threshold) / 2)
    rmse, baseline = root_mean_square(errors).value, root_mean_square(blind).value
    advice = {"problem": f"Train on more {unit}s, or on better ones.", "inconclusive": f"Audit on more {unit}s."}
    return Finding(
        status=status,
        **figure(removed),
        summary=f"On {count(len(errors), unit)} the RMSE is {rmse:.4g}; a constant answer gives {baseline:.4g}.",
        advice=advice.get(status, ""),
        measure="Error removed",
        rule=f"A problem if the model removes under {percent(threshold)} of the error of always answering the mean.",
        split=split,
        details={"rmse": rmse, "baseline_rmse": baseline},
    )


def group_errors(evidence: RowEvidence, threshold: float) -> Finding:
    errors = evidence.logits[:, 0] - evidence.labels
    return errors_by_group(errors, evidence.members(), threshold, "row", evidence.scored.split)


def errors_by_group(
    errors: np.ndarray, members: dict[str, np.ndarray], threshold: float, unit: str, split: str
) -> Finding:
    compared = {
        name: inside for name, inside in named_groups(members).items() if min(inside.sum(), (~inside).sum()) >= FEWEST
    }
    if not compared:
        return too_small(len(errors), f"{unit}s")
    gaps = {name: _excess(errors[inside], errors[~inside]) for name, inside in compared.items()}
    status, ranked = judge_gaps(list(gaps.values()), threshold, members)
    order = [list(gaps)[i] for i, _ in ranked]
    worst = order[0]
    inside, outside = (root_mean_square(errors[rows]).value for rows in (compared[worst], ~compared[worst]))
    opening, advice = {
        "problem": ("The model does worse for one group", f"Add training {unit}s of that group."),
        "inconclusive": ("Some groups are too small to judge", f"Add test {unit}s of the small groups."),
        "ok": ("No group is clearly worse served", ""),
    }[status]
    found = {name: (root_mean_square(errors[compared[name]]), float(errors[compared[name]].mean())) for name in order}
    rows = [
        [name, f"{e.n:,}", f"{e.value:.4g} ({e.low:.3g} to {e.high:.3g})", f"{bias:+.3g}"]
        for name, (e, bias) in found.items()
    ]
    return Finding(
        status=status,
        **{**figure(gaps[worst]), "n": len(errors)},
        summary=f"{opening}: with {worst} the RMSE is {inside:.4g}, against {outside:.4g} for the others.",
        advice=advice,
        measure="Extra error",
        rule=f"A problem if a group's RMSE is {percent(threshold)} above the others' and chance cannot explain it.",
        split=split,
        details={
            "worst_group": {"group": worst},
            "groups": {n: {"rmse": asdict(e), "bias": b} for n, (e, b) in found.items()},
        },
        exhibits=[
            Table("Error by group, clearest gap first", ["Group", f"{unit.title()}s", "RMSE", "Mean error"], rows[:50])
        ],
    )


def _excess(inside: np.ndarray, outside: np.ndarray) -> Estimate:
    """By what share the first RMSE exceeds the second. The interval is the delta method's, on the logarithm."""
    squares = [errors**2 + 1e-30 for errors in (inside, outside)]
    logarithm = np.log(squares[0].mean() / squares[1].mean()) / 2
    spread = np.sqrt(sum(s.var(ddof=1) / s.mean() ** 2 / len(s) for s in squares)) / 2
    reach = special.stdtrit(min(map(len, squares)) - 1, 0.975) * spread
    value, low, high = np.expm1([logarithm, logarithm - reach, logarithm + reach]).tolist()
    return Estimate(value, low, high, len(inside))
