"""`gn.repair`"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError, Unsupported, some
from glassnet.core.files import PathLike
from glassnet.core.progress import note
from glassnet.data import Data, Dataset, ImageStore
from glassnet.data.holdout import hold_out, hold_out_images, scored_or_held_out
from glassnet.data.images.store import announce_skipped
from glassnet.data.kinds import Question
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.class_order import match_classes
from glassnet.models.classifier.output_order import match_kinds, read_for
from glassnet.models.layers import Stack
from glassnet.models.loading import as_classifier
from glassnet.models.training.augment import AUGMENTATIONS
from glassnet.models.training.budget import images_seen, is_large
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.cues.background import Background
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.cues.registry import CUES, THRESHOLD, Edit, cue_names, own_cues
from glassnet.shortcuts.diagnosis import Diagnosis
from glassnet.shortcuts.pool import Pool, drawing_order
from glassnet.shortcuts.reliance import measure_reliance
from glassnet.shortcuts.repair.missing_data import images_to_collect
from glassnet.shortcuts.repair.multi_output import repair_each
from glassnet.shortcuts.repair.numbers import adapt_number
from glassnet.shortcuts.repair.on_new_images import adapt
from glassnet.shortcuts.repair.result import Repair, compare, unchanged
from glassnet.shortcuts.repair.retraining import Retraining, few_of
from glassnet.shortcuts.shift import Shift
from glassnet.shortcuts.shift.new_images import Labels, for_question
from glassnet.shortcuts.shift.ridge import Probe
from glassnet.shortcuts.swap import Swaps, swap_test, trials_for

FEWEST = 10  # images of each class
FITTED_MOST, CHOSEN_MOST, REPORTED_MOST = 3000, 300, 400
# A depth is enough if, with the cues scrambled, it comes this near to the old accuracy, which the cues helped.
NEAR = 0.04
NEAR_IF_LARGE = (0.05, 0.12)  # after the first depth and after the second: going deeper then takes minutes
ALTERS = {"relighting": {"colour"}, "moving": {"texture", "mark"}}  # the cues that an augmentation does not leave alone
TAKEN_UP = 0.1  # the accuracy that another cue may newly be worth to the repaired model


def repair(
    clf: Classifier | Stack,
    data: Data,
    *,
    new: Any = None,
    labels: Labels | None = None,
    max_cost: float = 10,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    allow: str | Sequence[str] = (),
    cues: Mapping[str, Edit] | None = None,
    words: bool = True,
    teacher: bool = True,
    thorough: bool = False,
    target: str | Sequence[str] | None = None,
    seed: int = 0,
) -> Repair:
    """Retrain a copy of the model so that it holds on the `new` images; or without them, so that it stops relying on
    the cues that a swap test finds. The arguments of `audit` mean the same here.

    Args:
        labels: A manifest or `{path: class}` for some of `new`; the teacher labels the rest.
        max_cost: The points of ordinary accuracy that may be lost without a gain on real images. Under 1, a share.
        thorough: Diagnose with every trial; train on every image, and for longer.

    It returns `.classifier`, `.status`, `.verified_on`, `.changed`, `.before`, `.after` and `.more_labels`.

    Examples:
        >>> gn.repair(clf, "digits", new=gn.read_data("digits").scored(), teacher=False).verified_on
        'real'
    """
    clf, edits = as_classifier(clf), own_cues(cues)
    allowed = cue_names(allow, edits)
    if not 0 <= max_cost <= 100:
        raise InputError(f"The most that the repair may cost is {max_cost:g}. Give points of accuracy, from 0 to 100.")
    if labels is not None and new is None:
        raise InputError("--labels are for the images of --new. Give that folder too.")
    if new is not None and (edits or masks is not None):
        raise InputError(
            "--cue and --masks are for a repair by edits. Run that first, then repair its result with --new."
        )
    if clf.summary().parameters == 0:
        raise Unsupported("This model shows no weights, so it cannot be repaired. Pass the nn.Module itself.")
    clf, whole = match_kinds(clf, read_for(clf, data, target=target, masks=masks, mask_values=mask_values))
    limit = max_cost / 100 if max_cost >= 1 else max_cost
    kinds = tuple(kind for kind in AUGMENTATIONS if ALTERS[kind].isdisjoint(allowed))

    def lacking(survey: Survey) -> str:
        return images_to_collect(survey, allowed, str(clf.device), words=words)

    def of_classes(clf: Classifier, question: Question | None = None) -> tuple[Repair, Probe | None]:
        """With it, for a number on new images, the change of its row."""
        dataset = question.of(whole) if question else match_classes(clf, whole)
        _require_every_class(dataset)
        if new is None:
            diagnosis = Diagnosis(Pool.draw(dataset, clf, seed=seed), Survey.of(dataset, seed=seed), edits, thorough)
            return _by_edits(diagnosis, dataset, allowed, limit, kinds, lacking(diagnosis.survey)), None
        there = for_question(new, labels, whole, question) if question else (new, labels)
        shift = Shift.of(clf, dataset, *there, seed=seed, teacher=teacher, thorough=thorough)
        announce_skipped(shift.new.data.skipped)
        if question and whole.kind == "regression":
            return adapt_number(shift, question.cut, question.spread, limit)
        result = adapt(shift, limit, kinds)
        if result.status == "failed" and not shift.labelled.any():
            result = replace(result, summary=f"{result.summary} {lacking(Survey.of(dataset, seed=seed))}".strip())
        return result, None

    with torch.inference_mode(False):
        return of_classes(clf)[0] if clf.kind == "classes" else repair_each(clf, whole, of_classes, limit, seed)


def _by_edits(
    diagnosis: Diagnosis,
    dataset: Dataset,
    allowed: list[str],
    max_cost: float,
    kinds: tuple[str, ...],
    lacking: str,
) -> Repair:
    clf, seed, thorough = diagnosis.pool.clf, diagnosis.pool.seed, diagnosis.thorough
    if lacking:
        declined = unchanged(_parts(dataset, clf, seed, thorough)[2], {})
        return replace(declined, status="failed", summary=f"The repair failed, and nothing was trained. {lacking}")
    announce_skipped(diagnosis.pool.images.data.skipped)
    note("Testing for shortcuts")
    found = {name: diagnosis.of(name) for name in diagnosis.names if name not in allowed}
    relied = {name: reliance.cue for name, reliance in found.items() if reliance.status == "problem"}
    fitting, choosing, reporting = _parts(dataset, clf, seed, thorough)
    if not relied:
        return unchanged(reporting, {name: r.doubt for name, r in found.items() if r.status == "inconclusive"})
    note(f"Repairing: {', '.join(relied)}")
    for part, classes in ((few_of(fitting, thorough), len(clf.classes)), (choosing, 1), (reporting, 1)):
        if any(len(set(part.labels[cue.editable(part)])) < classes for cue in relied.values()):
            raise InputError(
                f"Too few of the {part.images.data.split_names()} images have a usable mask, "
                "and the repair needs them for each class. Give masks for all splits with --masks."
            )
    wrecking = [name for name in relied if (swaps := found[name].swaps) and _lost_to_the_edit(swaps) > max_cost]
    kept = [diagnosis.cue(name) for name in CUES if name in allowed and name != "background"]

    def retrained(cues: Mapping[str, Cue]) -> tuple[str, Classifier]:
        # A donor's background would bring its own cast or mark in place of the allowed one.
        scrambling = [cue.but(held=kept) if kept and isinstance(cue, Background) else cue for cue in cues.values()]
        return _choose(Retraining(scrambling, fitting, choosing, thorough, kinds), max_cost if wrecking else inf)

    method, repaired = retrained(relied)
    unused = {name: r.cue.but(accused=r.tied) for name, r in found.items() if name not in relied and r.tied}
    if taken := [name for name, cue in unused.items() if _takes_up(repaired, cue, choosing)]:
        note(f"That made the model rely on the {' and '.join(taken)} instead. Repairing that as well.")
        relied = {name: (relied | unused)[name] for name in found if name in relied or name in taken}
        method, repaired = retrained(relied)
    result = compare(reporting, relied, repaired, method, max_cost)
    if result.changed:
        return _retested(result, reporting, {name: r.cue for name, r in found.items()})
    why = (
        f" Even a harmless swap of the {' and '.join(wrecking)} costs accuracy, so the edits take away part of what "
        "tells the class. Better --masks may help."
    )
    return replace(result, summary=result.summary + why * bool(wrecking))


def _lost_to_the_edit(swaps: Swaps) -> float:
    return float(swaps.right(swaps.original).mean() - swaps.right(swaps.control).mean())


def _retested(result: Repair, pool: Pool, cues: Mapping[str, Cue]) -> Repair:
    """The audit's test of every cue, on the repaired model and the images that it did not train on."""
    pool = replace(pool[np.arange(len(pool))], clf=result.classifier)
    found = {
        name: measure_reliance(cue, pool, np.unique(pool.labels), THRESHOLD, len(cues)) for name, cue in cues.items()
    }
    result = replace(result, after=result.after | {"retest": {name: each.status for name, each in found.items()}})
    if left := [name for name, each in found.items() if each.status == "problem"]:
        summary = result.summary.replace(": repaired (", ": only partly repaired (", 1)
        return replace(
            result, status="partial", summary=f"{summary} Tested again, it relies on the {' and '.join(left)}."
        )
    return result


def _choose(retraining: Retraining, ruinous: float) -> tuple[str, Classifier]:
    """Stop at the first depth that is enough. A deeper one must win by more than one image could explain.

    The old model does not compete: it may have memorised these images, and then no repair could beat it on them. A
    depth that costs more ordinary accuracy than `ruinous` is the last: where the edits have cut away the angler's rod,
    deeper layers only learn the damage better.
    """
    pool = retraining.choosing
    right = pool.logits.argmax(1) == pool.labels
    recalls = [right[pool.labels == c].mean() for c in np.unique(pool.labels)]
    goal, luck = (np.mean(recalls) + min(recalls)) / 2, max(0.01, 1 / len(pool))
    large = is_large(pool.clf) and not retraining.thorough
    best, method, chosen = -inf, "unchanged", pool.clf
    for depth, (name, candidate) in enumerate(retraining.candidates()):
        score = retraining.score(candidate)
        note(f"{name.capitalize()}: {score:.0%} on held-out images with the cues scrambled")
        if score > best + luck:
            best, method, chosen = score, name, candidate
        if best >= goal - (NEAR_IF_LARGE[min(depth, 1)] + luck if large else max(NEAR, luck)):
            break
        if right.mean() - np.mean(candidate.score(pool.images).argmax(1) == pool.labels) > ruinous:
            break
    return method, chosen


def _takes_up(repaired: Classifier, cue: Cue, pool: Pool) -> bool:
    """Whether a cue that the data holds, and that the old model left alone, has taken the place of a removed one."""
    trials = trials_for(cue, pool, among=cue.accused)
    if len(trials[0]) == 0:
        return False
    before = swap_test(pool.clf, cue, pool, pool.logits, trials).gap()
    after = swap_test(repaired, cue, pool, repaired.score(pool.images), trials).gap()
    return after.value >= before.value + TAKEN_UP and after.low > 0


def _require_every_class(data: Dataset) -> None:
    scored = data.splits == data.scored().splits[0]
    trainable = data.labels[~(hold_out(data.labels, 0.2, seed=0) if scored.all() else scored)]
    counts = np.bincount(trainable, minlength=len(data.classes))
    if scarce := [name for name, count in zip(data.classes, counts, strict=True) if count < FEWEST]:
        raise InputError(
            f"A repair needs at least {FEWEST} training images of each of the model's classes, or the model would "
            f"forget them. '{data.origin}' has fewer of {some(scarce)}. Give the data that it was trained on."
        )


def _parts(data: Dataset, clf: Classifier, seed: int, thorough: bool) -> tuple[Pool, Pool, Pool]:
    """Images to train on, to choose with, and to report on. No image is in two; they share one set of masks."""
    reported = scored_or_held_out(data, 0.2, seed=seed)
    rest = np.flatnonzero(~reported)
    chosen = data.splits[rest] == "val"
    chosen = chosen if 0 < chosen.mean() < 0.5 else hold_out_images(data[rest], 0.15, seed=seed)
    fitted_most = max(min(images_seen(clf) // 3, FITTED_MOST), 20 * len(data.classes))
    limits = (None, CHOSEN_MOST, None) if thorough else (fitted_most, min(CHOSEN_MOST, fitted_most // 4), REPORTED_MOST)
    parts = [
        rows[drawing_order(data[rows], seed)[:limit]]
        for rows, limit in zip((rest[~chosen], rest[chosen], np.flatnonzero(reported)), limits, strict=True)
    ]
    roles = np.repeat(range(3), [len(part) for part in parts])
    whole = Pool(ImageStore.of(replace(data[np.concatenate(parts)], columns={"role": roles}), clf.frame), clf, seed)
    announce_skipped(whole.images.data.skipped)
    fitting, choosing, reporting = (
        whole[np.flatnonzero(whole.images.data.columns["role"] == role)] for role in range(3)
    )
    return fitting, choosing, reporting
