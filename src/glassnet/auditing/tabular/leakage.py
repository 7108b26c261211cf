"""Whether one column by itself gives the answer, as one that is filled in after the event does."""

import numpy as np

from glassnet.auditing.phrases import bar, figure, listed
from glassnet.auditing.report import Finding
from glassnet.auditing.tabular.evidence import RowEvidence
from glassnet.core.intervals import Estimate, proportion, ratio
from glassnet.core.randomness import generator
from glassnet.core.status import decide, worst
from glassnet.render.exhibits import Bars
from glassnet.render.page import percent
from glassnet.render.pictures import short

ENOUGH, MOST = 30, 10_000  # rows


def leak(evidence: RowEvidence, threshold: float) -> Finding:
    model, parts = evidence.model, [evidence.scored, *evidence.others]
    values, truths = np.concatenate([p.values for p in parts]), np.concatenate([p.truths for p in parts])
    rows = generator(evidence.seed, "leak").permutation(len(truths))[:MOST]
    values, truths = values[rows], truths[rows]
    if len(truths) < ENOUGH or len(np.unique(truths)) < 2:
        summary = "There are too few rows, or too few different answers, to test a column by itself."
        return Finding(status="inconclusive", n=len(truths), summary=summary, advice=f"Audit on {ENOUGH} rows or more.")
    alone = {name: _skill(values[:, [i]], truths, bool(model.classes)) for i, name in enumerate(model.columns)}
    statuses = {name: decide(skill, threshold, chance=threshold / 2, tests=len(alone)) for name, skill in alone.items()}
    ranked = sorted(alone, key=lambda name: -alone[name].value)
    best, leaking = ranked[0], [name for name in ranked if statuses[name] == "problem"]
    loss = model.shuffle_losses(evidence.scored, evidence.seed)[model.columns.index(best)]
    summary = (
        f"By itself, “{short(best)}” removes {percent(max(alone[best].value, 0))} of the error of a blind guess"
        + (f"; so nearly do {listed(leaking[1:])}" if leaking[1:] else "")
        + (
            ". No column does better."
            if not leaking
            else ". The model relies on it: shuffled, its answers get worse."
            if loss.low > 0
            else "."
        )
    )
    advice = f"Check that it is known when the prediction is needed. If it is not, train again with --ignore {best!r}."
    return Finding(
        status=worst(statuses.values()),
        **figure(alone[best]),
        summary=summary,
        advice=advice if leaking else "",
        measure="Error removed by one column",
        rule=(
            f"A problem if a decision tree on one column removes {percent(threshold)} of a blind guess's error, "
            "on rows that it was not fitted to. Every class counts alike."
        ),
        split=" + ".join(part.split for part in parts),
        details={"leaking": leaking, "alone": {name: alone[name].value for name in ranked}, "shuffled": loss.value},
        exhibits=[
            Bars("Each column by itself", [bar(short(n), alone[n], n in leaking) for n in ranked[:50]], "", threshold)
        ],
    )


def _skill(column: np.ndarray, truths: np.ndarray, classes: bool) -> Estimate:
    """The share of a blind guess's error that a tree on this column removes: of its RMSE, or of its mistakes."""
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeClassifier(class_weight="balanced") if classes else DecisionTreeRegressor()
    tree.set_params(min_samples_leaf=max(2, len(truths) // 500), random_state=0)
    predicted, rows = cross_val_predict(tree, column, truths, cv=KFold(5)), np.arange(len(truths))
    if classes:
        counts = np.bincount(truths)
        weights = 1 / counts[truths]
        left = ratio(weights * (predicted != truths), weights * (1 - 1 / np.count_nonzero(counts)), rows)
        figures = np.array([left.value, max(left.high, proportion(np.zeros(left.n)).high), left.low])
    else:
        left = ratio((predicted - truths) ** 2, (truths - truths.mean()) ** 2, rows)
        figures = np.sqrt(np.maximum([left.value, left.high, left.low], 0))
    value, low, high = (1 - figures).clip(0, 1).tolist()
    return Estimate(value, low, high, len(truths))
