"""The repair on new images."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.core.intervals import difference, paired_difference
from glassnet.core.progress import note
from glassnet.core.status import FEWEST, decide
from glassnet.models.training.budget import is_large
from glassnet.models.training.loop import Diverged
from glassnet.render.figures import Panel
from glassnet.render.page import percent
from glassnet.render.pictures import picture, short
from glassnet.shortcuts.repair.result import EXAMPLES, HELPED, VERIFY, Outcome, Repair, ordinary_figures
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.difference import disagreements
from glassnet.shortcuts.shift.selection import EACH_CLASS, class_losses, estimated, representing, unmeasured
from glassnet.shortcuts.shift.student import FOLDS, Candidate, Student

FOLLOWS, FOLLOWS_IF_LARGE = 0.85, 0.4  # the last layer's skill at following its lessons, below which all layers train
KNOWS_BETTER = 0.1  # the rise in disagreement from which an unlabelled teacher is followed; it must also have doubled
SURE_TEACHER, UNLABELLED_FEWEST = 0.95, 20
SHORT = 0.1  # of the old accuracy: a repair that stays further below it is partial


def adapt(shift: Shift, max_cost: float, kinds: tuple[str, ...]) -> Repair:
    before = ordinary_figures(shift.reference.data, shift.reference_logits)
    unchanged = Repair("failed", "", shift.clf, "unchanged", (), before, before, verified_on="none")
    if reason := _cannot_teach(shift):
        summary = f"The repair failed, and the model stays as it is, unverified. {reason}"
        return replace(unchanged, summary=summary, more_labels=_wanted(shift))
    taught = _deep_enough(Student(shift, max_cost, kinds))
    after = ordinary_figures(shift.reference.data, taught.classifier.score(shift.reference))
    cost, (advice, more) = before["accuracy"] - after["accuracy"], _more_labels(shift)
    old = (
        f"from {percent(before['accuracy'])} to {percent(after['accuracy'])} ({len(shift.reference):,} not trained on)"
    )
    if verified := shift.labelled.sum() >= FEWEST:
        hits = [(said == shift.labels)[shift.labelled] for said in (shift.logits.argmax(1), taught.held_out)]
        before, after = (side | {"new": _on_new(shift, each)} for side, each in zip((before, after), hits, strict=True))
        if _holds(shift, before, hits):
            summary = (
                f"Nothing to repair: the model gets {percent(before['new']['accuracy'])} of the new images right "
                f"({len(hits[0]):,} labelled) and {percent(before['accuracy'])} of the old, and training shows no sure "
                f"gain. {shift.doubt} {unmeasured(shift)}"
            ).strip()
            return Repair("nothing to repair", summary, shift.clf, "unchanged", (), before, before, verified_on="real")
        status, opening = _judged(before, after, hits, max_cost)
        if shift.unlabelled_classes:
            advice = f"{unmeasured(shift)} Label some of those too."
            status, opening = ("partial", "Only partly repaired") if status == "repaired" else (status, opening)
        numbers = (
            f"On the new images, accuracy goes from {percent(before['new']['accuracy'])} to "
            f"{percent(after['new']['accuracy'])} ({len(hits[0]):,} labelled, cross-validated); on the old, {old}."
        )
    else:
        lessons = shift.best_labels(shift.labelled)
        then, now = (float(np.mean(said == lessons)) for said in (shift.logits.argmax(1), taught.held_out))
        fault = "it costs too much" if cost > max_cost else "the model learns nothing" if now <= then else ""
        status, opening = (
            ("failed", f"Unverified, and the repair failed: {fault}") if fault else ("partial", "Unverified")
        )
        numbers = (
            f"The model follows a teacher that may be wrong: they agreed about {percent(then)} of the new images, and "
            f"now {percent(now)}. On the old ones, accuracy goes {old}. {VERIFY}"
        )
    result = Repair(
        status,
        f"{opening} ({taught.method}). {numbers} {advice}".strip(),
        taught.classifier,
        taught.method,
        (),
        before,
        after,
        _examples(shift, taught),
        verified_on="real" if verified else "none",
        more_labels=more,
    )
    return result if result.changed else replace(result, classifier=shift.clf, method="unchanged")


def _cannot_teach(shift: Shift) -> str:
    """Where the teacher is fooled too, following it only deepens their mistakes."""
    if shift.labelled.any():
        if len(set(shift.labels[shift.labelled])) > 1 or shift.labelled.all():
            return ""
        return (
            "The labels are all of one class, and would teach that every new image is. Label others with glassnet "
            "label; or if they all are, put them in a folder of that name."
        )
    advice = "Label some with glassnet label, and give them as --labels."
    if not shift.has_teacher or len(shift.new) < UNLABELLED_FEWEST:
        return f"Without labels it takes DINOv2 as the teacher, and {UNLABELLED_FEWEST} new images or more. {advice}"
    new, old = disagreements(shift)
    return (
        "Without labels it can only follow the teacher, which agrees with the model about as often on the new images "
        f"as on the old. So either both hold or both learned the same shortcut. {advice}"
    ) * (decide(difference(new, old), max(KNOWS_BETTER, float(old.mean()))) != "problem")


def _deep_enough(student: Student) -> Candidate:
    """Every layer trains only if the last one cannot follow its lessons, and is kept only if that does better. For a
    large model that takes minutes, so the labels must also show that the lessons are worth following."""
    shift, clf = student.shift, student.shift.clf
    lessons, chance = shift.best_labels(shift.labelled), 1 / len(clf.classes)
    if clf.head is None:
        return student.every_layer()
    shallow = student.last_layer()
    skill = (np.mean(shallow.held_out == lessons) - chance) / (1 - chance)
    promising = skill < FOLLOWS_IF_LARGE and _lags(shift, shallow) if is_large(clf) else skill < FOLLOWS
    if clf.last_layer_only or not (promising or shift.thorough):
        return shallow
    note("Training every layer, to see whether that does better than the last alone.")
    try:
        deep = student.every_layer()
    except Diverged:
        return shallow
    # The labelled images are kept for judging: they choose only when there are no others.
    choosing = ~shift.labelled if (~shift.labelled).sum() >= shift.labelled.sum() else np.ones(len(lessons), dtype=bool)
    gain = paired_difference(*((each.held_out == lessons)[choosing] for each in (deep, shallow)))
    return deep if decide(gain, 0.0) == "problem" else shallow


def _lags(shift: Shift, taught: Candidate) -> bool:
    """Whether the model surely does worse than its lessons are."""
    if shift.labelled.sum() < FEWEST:
        return False
    hits = (taught.held_out == shift.labels)[shift.labelled]
    lessons = np.ones_like(hits) if shift.labelled.all() else _teachers_hits(shift)
    return decide(paired_difference(lessons, hits), SHORT) == "problem"


def _teachers_hits(shift: Shift) -> np.ndarray:
    """On the labelled images, cross-validated."""
    folds, guessed = shift.folds(FOLDS, shift.new), np.empty_like(shift.labels)
    for fold in np.unique(folds):
        guessed[folds == fold] = shift.best_labels(folds != fold)[folds == fold]
    return (guessed == shift.labels)[shift.labelled]


def _on_new(shift: Shift, hits: np.ndarray) -> dict[str, Any]:
    found, labels = estimated(hits, representing(shift)), shift.labels[shift.labelled]
    balanced = float(np.mean([hits[labels == c].mean() for c in np.unique(labels)]))
    return {"accuracy": found.value, "interval": [found.low, found.high], "n": found.n, "balanced_accuracy": balanced}


def _holds(shift: Shift, before: dict, hits: list[np.ndarray]) -> bool:
    if any(decide(loss, 2 * SHORT) == "problem" for loss in class_losses(shift, hits[0]).values()):
        return False
    sure = decide(paired_difference(hits[1], hits[0]), HELPED) == "problem"
    return bool(hits[0].all() or (not sure and before["new"]["interval"][0] >= before["accuracy"] - SHORT))


def _judged(before: dict, after: dict, hits: list[np.ndarray], max_cost: float) -> tuple[Outcome, str]:
    gain = paired_difference(hits[1], hits[0])
    sure, cost = decide(gain, HELPED) == "problem", before["accuracy"] - after["accuracy"]
    if gain.value <= 0:
        return "failed", f"The repair failed: it {'loses' if gain.value else 'gains nothing'} on the new images"
    if not sure and cost > max_cost:
        return "failed", "The repair failed: it costs too much on the old images, for no sure gain on the new"
    if not sure:
        return "partial", "Only partly repaired: these labels are too few to be sure of the gain"
    if cost > max_cost:
        return "partial", "Only partly repaired, at a high cost on the old images"
    if after["new"]["accuracy"] < before["accuracy"] - SHORT:
        return "partial", "Only partly repaired: it gains, but still does worse on the new images than on the old"
    if after["new"]["interval"][0] < before["accuracy"] - 2 * SHORT:
        return "partial", "Only partly repaired: it gains, but these labels are too few to show that it now holds"
    return "repaired", "Repaired"


def _wanted(shift: Shift) -> int:
    """A gain that shows takes twice the labels."""
    have = int(shift.labelled.sum())
    return min(max(have, EACH_CLASS * len(shift.old.classes) - have), len(shift.given) - have)


def _more_labels(shift: Shift) -> tuple[str, int]:
    """Labels help through the teacher, so as long as it errs."""
    if shift.labelled.all():
        return "", 0
    if shift.labelled.sum() < FEWEST:
        return f"About {_wanted(shift):,} labels would verify it, and usually gain more.", _wanted(shift)
    right = float(_teachers_hits(shift).mean())
    told = f"The teacher that labelled the rest gets {percent(right)} of the labelled images right unseen, so"
    if right >= SURE_TEACHER:
        return f"{told} more labels would add little; more unlabelled images may.", 0
    if right < 1.25 / len(shift.old.classes):
        told = f"{told.removesuffix(', so')}, which is no better than chance. Check the labels; if they are right,"
    total = _wanted(shift) + shift.labelled.sum()
    return f"{told} {_wanted(shift):,} more labels should help: glassnet label --count {total}.", _wanted(shift)


def _examples(shift: Shift, taught: Candidate) -> tuple[tuple[Panel, Panel], ...]:
    """New images whose old answer goes against their label or the teacher's, chosen without a look at the new one."""
    old, lessons = shift.logits.argmax(1), shift.best_labels(shift.labelled)
    rows = replace(shift.new.data, labels=lessons).shuffled_rows(shift.seed)
    examples = []
    for row in rows[np.lexsort((old[rows] == lessons[rows], ~shift.labelled[rows]))][:EXAMPLES]:
        image = picture(shift.new.pixels(np.array([row]))[0].numpy())
        first, second = (
            ("✓ " if said == lessons[row] else "✗ ") * bool(shift.labelled[row])
            + f"says {short(shift.old.classes[said])}"
            for said in (old[row], taught.held_out[row])
        )
        examples.append(((image, first), (image, second)))
    return tuple(examples)
