"""`gn.repair`"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np
import torch

from glassnet.classifier import Classifier
from glassnet.classifier.matching import match_classes
from glassnet.confounds import Survey
from glassnet.data import Data, Dataset, Decoded, read_data
from glassnet.data.decoded import announce_skipped
from glassnet.data.holdout import hold_out_images
from glassnet.errors import InputError, Unsupported, some
from glassnet.files import PathLike
from glassnet.layers import Stack
from glassnet.loading import as_classifier
from glassnet.progress import note
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.cues import Edit, cue_names, own_cues
from glassnet.shortcuts.diagnosis import Diagnosis
from glassnet.shortcuts.outcome import Repair, compare, unchanged
from glassnet.shortcuts.pool import Pool, drawing_order
from glassnet.shortcuts.retraining import Retraining, images_seen, is_large
from glassnet.shortcuts.swap import swap_test, trials_for

FEWEST = 10  # images of each class
FITTED_MOST, CHOSEN_MOST, REPORTED_MOST = 3000, 300, 400
# A depth is enough if, with the cues scrambled, it comes this near to the old accuracy, which the cues helped.
NEAR = 0.04
NEAR_IF_LARGE = (0.05, 0.12)  # after the first depth and after the second: going deeper then takes minutes
TAKEN_UP = 0.1  # the accuracy that another cue may newly be worth to the repaired model


def repair(
    clf: Classifier | Stack,
    data: Data,
    *,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    allow: str | Sequence[str] = (),
    cues: Mapping[str, Edit] | None = None,
    thorough: bool = False,
    seed: int = 0,
) -> Repair:
    """Find the cues that the model relies on, and retrain a copy on images in which they tell nothing.

    `cues` are edits of your own, as for `audit`. Those named in `allow` are left alone.
    `thorough` trains on every image, and for longer.
    """
    clf = as_classifier(clf)
    edits = own_cues(cues)
    allowed = cue_names(allow, edits)
    if clf.summary().parameters == 0:
        raise Unsupported("This model shows no weights, so it cannot be repaired. Pass the nn.Module itself.")
    dataset = match_classes(clf, read_data(data, masks=masks, mask_values=mask_values))
    _require_every_class(dataset)
    diagnosis = Diagnosis(Pool.draw(dataset, clf, seed=seed), Survey.of(dataset, seed=seed), edits)
    announce_skipped(diagnosis.pool.images.data.skipped)
    note("Testing for shortcuts")
    found = {name: diagnosis.of(name) for name in diagnosis.names if name not in allowed}
    relied = {name: reliance.cue for name, reliance in found.items() if reliance.status == "problem"}
    fitting, choosing, reporting = _parts(dataset, clf, seed, thorough)
    if not relied:
        return unchanged(reporting, {name: r.doubt for name, r in found.items() if r.status == "inconclusive"})
    note(f"Repairing: {', '.join(relied)}")
    for part in (fitting, choosing, reporting):
        if not all(
            len(set(part.labels[cue.usable(part)])) >= (len(clf.classes) if part is fitting else 1)
            for cue in relied.values()
        ):
            raise InputError(
                f"Too few of the {part.images.data.split_names()} images have a usable mask, "
                "and the repair needs them for each class. Give masks for all splits with --masks."
            )
    with torch.inference_mode(False):
        method, repaired = _choose(Retraining(list(relied.values()), fitting, choosing, thorough))
        unused = {name: r.cue.but(accused=r.tied) for name, r in found.items() if name not in relied and r.tied}
        if taken := [name for name, cue in unused.items() if _takes_up(repaired, cue, choosing)]:
            note(f"That made the model rely on the {' and '.join(taken)} instead. Repairing that as well.")
            relied = {name: (relied | unused)[name] for name in found if name in relied or name in taken}
            method, repaired = _choose(Retraining(list(relied.values()), fitting, choosing, thorough))
    return compare(reporting, relied, repaired, method)


def _choose(retraining: Retraining) -> tuple[str, Classifier]:
    """Stop at the first depth that is enough. A deeper one must win by more than one image could explain.

    The old model does not compete: it may have memorised these images, and then no repair could beat it on them.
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
    trainable = data.labels[~_reported(data, 0)]
    counts = np.bincount(trainable, minlength=len(data.classes))
    if scarce := [name for name, count in zip(data.classes, counts, strict=True) if count < FEWEST]:
        raise InputError(
            f"A repair needs at least {FEWEST} training images of each of the model's classes, or the model would "
            f"forget them. '{data.origin}' has fewer of {some(scarce)}. Give the data that it was trained on."
        )


def _reported(data: Dataset, seed: int) -> np.ndarray:
    """The scored split, or a fifth of each class if the data has no other."""
    scored = data.splits == data.scored().splits[0]
    return hold_out_images(data, 0.2, seed=seed) if scored.all() else scored


def _parts(data: Dataset, clf: Classifier, seed: int, thorough: bool) -> tuple[Pool, Pool, Pool]:
    """Images to train on, to choose with, and to report on. No image is in two; they share one set of masks."""
    reported = _reported(data, seed)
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
    whole = Pool(Decoded.of(replace(data[np.concatenate(parts)], columns={"role": roles}), clf.frame), clf, seed)
    announce_skipped(whole.images.data.skipped)
    fitting, choosing, reporting = (
        whole[np.flatnonzero(whole.images.data.columns["role"] == role)] for role in range(3)
    )
    return fitting, choosing, reporting
