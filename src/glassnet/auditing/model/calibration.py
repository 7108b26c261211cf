"""Whether the model is right as often as it says, and what its confidence is good for."""

from typing import Any

import numpy as np

from glassnet.auditing.phrases import figure
from glassnet.auditing.report import Finding
from glassnet.auditing.scorecard import BLOCK, Scorecard, confidences
from glassnet.core.intervals import Estimate, proportion
from glassnet.core.randomness import generator
from glassnet.core.status import decide
from glassnet.models.training.temperature import best_temperature
from glassnet.render.exhibits import Curves, Table
from glassnet.render.page import percent

BINS, DRAWS = 15, 200
ACCURACIES = (0.9, 0.95, 0.99)


def calibration(evidence: Scorecard, threshold: float) -> Finding:
    logits, labels, draws = evidence.logits, evidence.labels, generator(evidence.seed, "calibration")
    confidence, right, n = evidence.confidence, evidence.predicted == evidence.labels, len(labels)
    error = calibration_error(confidence, right)
    resampled = [calibration_error(confidence[r], right[r]) for r in (draws.integers(n, size=n) for _ in range(DRAWS))]
    honest = [calibration_error(confidence, draws.random(n) < confidence) for _ in range(DRAWS)]
    reach = 1.96 * float(np.std(resampled)) + 1 / n
    estimate, chance = Estimate(error, max(error - reach, 0), min(error + reach, 1), n), float(np.mean(honest))
    status = decide(estimate, threshold, chance=chance)
    # Whatever is chosen on one half is judged on the other.
    first = draws.permutation(n) % 2 == 0
    some = np.arange(n) % (logits.size // BLOCK + 1) == 0  # thousands of answers fix one number well enough
    temperature, cooled = best_temperature(logits[some], labels[some]), confidence.copy()
    for half in (first, ~first) if n > 1 else ():
        cooled[~half] = confidences(logits, best_temperature(logits[half & some], labels[half & some]))[~half]
    after = calibration_error(cooled, right)
    cuts = [_cut(confidence, right, first, goal) for goal in sorted({*ACCURACIES, *evidence.accuracies})]
    advice = {
        "problem": f"Divide the logits by {temperature:.3g} before the softmax. No answer changes.",
        "inconclusive": f"Audit on more {evidence.unit}s.",
    }
    return Finding(
        status=status,
        **figure(estimate),
        control=chance,
        summary=(
            f"The model is {percent(confidence.mean())} sure on average, and {percent(right.mean())} right. Its "
            f"calibration error is {percent(error)}, and {percent(after)} at a temperature of {temperature:.3g}."
        ),
        advice=advice.get(status, ""),
        measure="Calibration error",
        rule=(
            f"The mean gap between confidence and accuracy, in {BINS} bins. A problem from {percent(threshold)}. "
            f"The control is what a perfectly calibrated model would show on this many {evidence.unit}s."
        ),
        split=evidence.evaluation.split,
        details={"temperature": temperature, "error_at_temperature": after, "thresholds": cuts},
        exhibits=[_diagram(confidence, cooled, right), _table(cuts)],
    )


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(right))


def _cut(confidence: np.ndarray, right: np.ndarray, choosing: np.ndarray, goal: float) -> dict[str, Any]:
    """The lowest confidence from which the answers are right this often, and what it gives on the other images."""
    levels, members = np.unique(-confidence[choosing], return_inverse=True)  # equal confidences stay together
    enough = np.bincount(members, right[choosing]).cumsum() >= goal * np.bincount(members).cumsum()
    least = 0.0 if enough[-1] else float(-levels[enough][-1]) if enough.any() else np.inf
    answered = confidence[~choosing] >= least
    if not answered.any():
        return {"goal": goal, "threshold": None}
    kept = proportion(right[~choosing][answered])
    found = {"coverage": float(answered.mean()), "accuracy": kept.value, "interval": [kept.low, kept.high], "n": kept.n}
    return {"goal": goal, "threshold": least, **found}


def _diagram(confidence: np.ndarray, cooled: np.ndarray, right: np.ndarray) -> Curves:
    groups = np.array_split(np.argsort(confidence, kind="stable"), int(np.clip(len(right) // 15, 1, 7)))
    named = {"how often it is right": right, "how sure it is": confidence, "how sure at the temperature": cooled}
    lines = {name: [float(values[group].mean()) for group in groups] for name, values in named.items()}
    note = "Each point holds as many answers. For an honest model the first two lines coincide."
    return Curves("Reliability diagram", "confidence", list(map(percent, lines["how sure it is"])), lines, note)


def _table(cuts: list[dict[str, Any]]) -> Table:
    rows = []
    for cut in cuts:
        cells = ["out of reach", "", ""]
        if cut["threshold"] is not None:
            low, high = map(percent, cut["interval"])
            gives = f"{percent(cut['accuracy'])} ({low} to {high}, n = {cut['n']:,})"
            cells = [f"{cut['threshold']:.6g}" if cut["threshold"] else "any", percent(cut["coverage"]), gives]
        rows.append([f"{cut['goal'] * 100:g}%", *cells])
    note = "On the model's own probabilities. Chosen on half of the answers and measured on the other half."
    return Table("Answer only when sure", ["Accuracy wanted", "Least confidence", "Coverage", "Accuracy"], rows, note)
