"""The repair of one number on new images: a teacher's numbers and a refitted row, judged by their errors."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from glassnet.core.intervals import mean
from glassnet.core.status import FEWEST, decide
from glassnet.data import ImageStore
from glassnet.shortcuts.repair.result import Outcome, Repair, ordinary_figures
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.ridge import Probe
from glassnet.shortcuts.shift.selection import error_rise
from glassnet.shortcuts.shift.student import AFFORDABLE, FOLDS, LABELLED_WEIGHT, OLD_SHARES

OLD_WORTH = 8  # labelled new images: what all the old ones count for in the teacher
SHORT = 0.1  # of a constant's error: a greater rise on the new images is a loss


@dataclass(frozen=True, eq=False)
class _Side:
    inputs: np.ndarray  # of the last layer
    said: np.ndarray
    values: np.ndarray  # NaN where unknown

    def error(self, change: Probe | None = None) -> np.ndarray:
        return self.said - self.values + (0 if change is None else change(self.inputs)[:, 0])


def adapt_number(shift: Shift, cut: float, spread: float, max_cost: float) -> tuple[Repair, Probe | None]:
    """`shift.clf` gives `(number - cut) / spread`. Also returns what to add to the number's row, if anything."""
    clf, known, figures = shift.clf, shift.labelled, ordinary_figures(shift.reference.data, shift.reference_logits)
    result = Repair("failed", "", clf, "unchanged", (), figures, figures, verified_on="none")
    if known.sum() < FEWEST:
        summary = (
            f"The repair failed, and the model stays as it is, unverified. A number needs {FEWEST} labels or more."
        )
        return replace(result, summary=summary, more_labels=min(30, int((~known).sum()))), None

    def side(images: ImageStore) -> _Side:
        parts = [
            clf.activations(x, str(clf.head), entering=True).flatten(1) for _, x in images.batches(64, "Refitting")
        ]
        return _Side(torch.cat(parts).numpy(), 2 * clf.score(images)[:, 1] * spread + cut, images.data.values)

    old, held, new = side(shift.training), side(shift.reference), side(shift.new)
    taught, scale = shift.taught.data.values, float(old.values.std())

    def fitted(shown: np.ndarray, share: float) -> Probe:
        given = known & shown
        weights = np.concatenate([np.full(len(taught), min(OLD_WORTH / len(taught), 1)), np.ones(given.sum())])
        seen = np.vstack([shift.features(shift.taught), shift.features(shift.new)[given]])
        teacher = Probe.fit(seen, np.concatenate([taught, new.values[given]])[:, None], weights)
        lessons = np.where(given, new.values, teacher(shift.features(shift.new))[:, 0])
        weights = np.where(given, LABELLED_WEIGHT, 1.0)[shown]
        weights = np.concatenate([np.full(len(old.said), share * weights.sum() / len(old.said)), weights])
        missing = np.concatenate([-old.error(), (lessons - new.said)[shown]])
        return Probe.fit(np.vstack([old.inputs, new.inputs[shown]]), missing[:, None], weights)

    def cost(of: _Side, change: Probe) -> float:
        return float(np.mean(of.error(change) ** 2) - np.mean(of.error() ** 2)) / scale**2

    everything, folds = np.ones(len(known), dtype=bool), shift.folds(FOLDS, shift.new)
    share = next((s for s in OLD_SHARES if cost(old, fitted(everything, s)) <= AFFORDABLE * max_cost), OLD_SHARES[-1])
    change, errors = fitted(everything, share), np.empty(len(known))
    for fold in np.unique(folds):
        errors[folds == fold] = new.error(fitted(folds != fold, share))[folds == fold]
    before, after, lost = new.error()[known], errors[known], cost(held, change)
    gain = mean((before**2 - after**2) / scale**2)
    sure, rises = decide(gain, 0.0) == "problem", [error_rise(each, held.error(), scale) for each in (before, after)]
    status: Outcome = "repaired" if sure and lost <= max_cost and rises[1].value < SHORT else "partial"
    if gain.value <= 0 or (lost > max_cost and not sure):
        status = "failed"
    if not sure and rises[0].high < SHORT:
        status = "nothing to repair"
    rmse = [float(np.sqrt(np.mean(each**2))) for each in (before, after, held.error(), held.error(change))]
    opening = {"repaired": "Repaired", "partial": "Only partly repaired", "failed": "The repair failed"}
    summary = (
        "{}. Refitting the last layer takes the RMSE on the new images from {:.4g} to {:.4g} ({:,} labelled, "
        "cross-validated), and on the old from {:.4g} to {:.4g}."
    ).format(opening.get(status, "Nothing to repair"), *rmse[:2], len(before), *rmse[2:])
    sides = ({**figures, "rmse": rmse[2 + turn], "new_rmse": rmse[turn]} for turn in (0, 1))
    result = Repair(status, summary, clf, "last layer refitted", (), next(sides), next(sides), verified_on="real")
    return result, change if result.changed else None
