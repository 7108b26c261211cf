"""From the swap test's trials to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from glassnet.intervals import Estimate, proportion
from glassnet.render.page import percent
from glassnet.results.report import Status
from glassnet.shortcuts import links
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.swap import ROUNDS, Swaps, pair, swap_test

FALSE_ALARMS = 0.05 / 4  # for each of the four cues; its classes share this again
FEWEST, ENOUGH = 8, 30  # images for a problem, and for an all-clear
INTACT = 0.6  # of the accuracy above chance, which the control edit must leave
INTACT_TO_ACCUSE = 0.75  # for a background, whose masks may have cut through the objects
BETTER_MASKS = "Look at the edited images. If objects are cut out badly, give masks with --masks."
INHERENT = 0.55  # added to the threshold for a cue that only the objects show: it must all but decide alone
TRAINED, ERODED = 2 / 3, 1 / 6  # see _eroded
MORE_IMAGES = "Audit on more images, or with --thorough."


@dataclass(frozen=True, eq=False)
class Effect:
    """sum(top) / sum(bottom), or top's mean, over some of the trials."""

    label: int | None
    where: np.ndarray
    top: np.ndarray
    bottom: np.ndarray | None
    control: float  # the same figure for the harmless edit, against the unedited images


@dataclass(frozen=True)
class Reliance:
    cue: Cue
    status: Status
    swaps: Swaps | None = None
    estimate: Estimate | None = None
    control: float | None = None
    limit: float | None = None  # what `estimate` was held against
    classes: tuple[int, ...] = ()  # strongest first
    by_class: dict[int, Estimate] = field(default_factory=dict)
    doubt: str = ""  # why it is inconclusive
    remedy: str = ""
    held: tuple[str, ...] = ()  # other cues that were kept still
    by_margin: bool = False  # few answers moved, but they were mostly for training images, which lost much margin


def measure_reliance(cue: Cue, pool: Pool, threshold: float, donors: Sequence[int] | None = None) -> Reliance:
    """Swap the cue and judge the result. `donors` limits the classes whose cue is given to others."""
    usable = cue.usable(pool)
    if cue.searched and not cue.links:
        return _all_searched(Reliance(cue, "ok"), pool)
    trials = trials_for(cue, pool, donors)
    if len(trials[0]) == 0 or usable.mean() < 0.25:
        doubt = f"an object could be told from its background in only {usable.sum()} of {len(pool)} images"
        return Reliance(cue, "inconclusive", doubt=doubt, remedy="If they do show objects, give masks with --masks.")
    swaps = swap_test(pool.clf, cue, pool, pool.logits, trials)
    if failure := _failed_control(cue, swaps, len(pool.clf.classes)):
        return failure
    found = _judge(cue, swaps, _pulls(cue, swaps) if cue.searched else _shares(swaps), threshold)
    if found.status == "problem" and not cue.searched and _edit_explains(found, swaps, len(pool.clf.classes)):
        doubt = "pasting the objects upsets the model by itself, and beside that the background's effect is too small"
        return replace(found, status="inconclusive", classes=(), doubt=doubt, remedy=BETTER_MASKS)
    if found.status == "problem" and (cautious := cue.second_opinion()):
        again = tuple(part[swaps.involving(found.classes)][::ROUNDS] for part in trials)
        second = swap_test(pool.clf, cautious, pool, pool.logits, again)
        if (second.control.margin - second.swapped.margin).sum() <= threshold * abs(second.control.margin.sum()):
            doubt = "the model reacts only to what lies near the object, which may be a part that the masks missed"
            return replace(found, status="inconclusive", classes=(), doubt=doubt, remedy=BETTER_MASKS)
    return _all_searched(found, pool) if cue.searched else found


def trials_for(
    cue: Cue, pool: Pool, donors: Sequence[int] | None = None, rounds: int = ROUNDS
) -> tuple[np.ndarray, ...]:
    favoured = list(cue.links) if cue.searched else None
    return pair(
        pool.labels,
        cue.usable(pool),
        seed=pool.seed,
        key=cue.noun,
        rounds=rounds,
        favoured=favoured,
        typical=cue.typical(pool),
        donors=donors,
    )


def _all_searched(found: Reliance, pool: Pool) -> Reliance:
    missed = len(np.unique(pool.labels)) - len(links.searchable(pool))
    if found.status != "ok" or not (missed or pool.classes_left_out):
        return found
    if not missed:
        doubt = (
            f"nothing was found in the {len(links.searchable(pool))} classes searched, "
            f"but {pool.classes_left_out} were left out"
        )
        return replace(found, status="inconclusive", doubt=doubt, remedy="Search them all with --thorough.")
    doubt = f"the search needs {links.FEWEST} images of a class, and {missed} of the classes have fewer"
    return replace(found, status="inconclusive", doubt=doubt, remedy="Audit on more images of each class.")


def _failed_control(cue: Cue, swaps: Swaps, classes: int) -> Reliance | None:
    """An edit that wrecks the model by itself proves nothing about the cue."""
    first = np.unique(swaps.rows, return_index=True)[1]
    before, after = proportion(swaps.right(swaps.original)[first]), swaps.right(swaps.control).mean()
    if before.n < FEWEST:
        doubt, remedy = f"{before.n} images are too few", MORE_IMAGES
    elif before.low <= 1 / classes:
        doubt = f"the model gets {percent(before.value)} of these {before.n} images right, which may be chance"
        remedy = "Mend its accuracy first, or audit on more images."
    elif after - 1 / classes < INTACT * (before.value - 1 / classes) or swaps.control.margin.sum() <= 0:
        doubt = f"even the harmless edit takes accuracy from {percent(before.value)} to {percent(after)}"
        remedy = "Look at the edited images below." if cue.searched else BETTER_MASKS
    else:
        return None
    return Reliance(cue, "inconclusive", swaps, doubt=doubt, remedy=remedy)


def _edit_explains(found: Reliance, swaps: Swaps, classes: int) -> bool:
    """A model that the edit has left unsure is swayed by anything, so the share must hold against the unedited
    margin as well. And a background that does give the answer keeps the control's accuracy high."""
    lost, unedited = swaps.control.margin - swaps.swapped.margin, swaps.original.margin
    scopes = [swaps.involving(()), *(swaps.involving([c]) for c in found.classes)]
    holds = any(lost[where].sum() >= 2 * (found.limit or 0) * unedited[where].sum() for where in scopes)
    before, after = (swaps.right(answers).mean() - 1 / classes for answers in (swaps.original, swaps.control))
    return not holds or after < INTACT_TO_ACCUSE * before


def _shares(swaps: Swaps) -> list[Effect]:
    """The share of the margin that goes with the cue: 0 if it is ignored, 1 if the margin changes sign."""
    before, kept, lost = swaps.original.margin, swaps.control.margin, swaps.control.margin - swaps.swapped.margin
    scopes: list[tuple[int | None, np.ndarray]] = [(None, swaps.involving(()))]
    scopes += [(int(c), swaps.involving([c])) for c in np.union1d(swaps.labels, swaps.rivals)]
    return [
        Effect(
            label,
            where,
            lost,
            2 * kept,
            float((before - kept)[where].sum() / (2 * np.abs(before[where]).sum() + 1e-30)),
        )
        for label, where in scopes
        if kept[where].sum() > 0
    ]


def _pulls(cue: Cue, swaps: Swaps) -> list[Effect]:
    """The share of answers that move to a class when they are given its cue; for a mark, also those that
    leave the class without it. A blue sign that is lost once it is no longer blue proves no shortcut."""
    answers = np.stack([said.if_new for said in (swaps.original, swaps.control, swaps.swapped)])
    original, control, swapped = (answers == swaps.rivals).astype(float)
    right, kept, left = (answers == swaps.labels).astype(float)
    gained = swapped - control
    added = [label for label, link in cue.links.items() if not link.inherent]
    scopes: list[tuple[int | None, np.ndarray]] = [(None, np.isin(swaps.rivals, added or list(cue.links)))]
    losses = []
    for label in cue.links:
        given, own = swaps.rivals == label, swaps.labels == label
        scopes.append((label, given))
        if cue.foreign and own.any():
            losses.append(Effect(label, own, kept - left, None, float((right - kept)[own].mean())))
        if not cue.removable and own.any():  # blur harms any model a little; the class's own images show how much
            plain = swaps.right(swaps.original)
            gained[given] -= max(plain[~own].mean() - plain[own].mean(), 0) / (len(set(swaps.labels)) - 1)
    gains = [
        Effect(label, where, gained, None, float(control[where].mean() - original[where].mean()))
        for label, where in scopes
        if where.any()
    ]
    return gains + losses


def _is_inherent(cue: Cue, label: int | None) -> bool:
    chosen = [link for c, link in cue.links.items() if label in (None, c)]
    return bool(chosen) and all(link.inherent for link in chosen)


def _eroded(swaps: Swaps, where: np.ndarray, least: float, alpha: float) -> bool:
    """Whether these are mostly training images, and the cue takes at least this share of their margin. Few of their
    answers lie near the boundary, as a new image's may, so the answers that move understate the harm."""
    kept = swaps.control.margin
    if swaps.trained[where].mean() < TRAINED or kept[where].sum() <= 0:
        return False
    share = swaps.measure(kept - swaps.swapped.margin, 2 * kept, where=where, alpha=alpha)
    return share.value >= least and share.low > least / 2


def _judge(cue: Cue, swaps: Swaps, effects: list[Effect], threshold: float) -> Reliance:
    """A problem needs the threshold reached, and a lower bound above a third of it once corrected for every
    test made. `effects[0]` is of all the classes together; the others are each of one."""
    plain = [swaps.measure(e.top, e.bottom, where=e.where) for e in effects]
    strict = [swaps.measure(e.top, e.bottom, where=e.where, alpha=FALSE_ALARMS / len(effects)) for e in effects]
    order = sorted(range(len(effects)), key=lambda i: -plain[i].value)
    limits = [min(threshold + INHERENT * _is_inherent(cue, effect.label), 1) for effect in effects]
    proven = [
        i for i in order if plain[i].value >= limits[i] and strict[i].low > limits[i] / 3 and plain[i].n >= FEWEST
    ]
    by_margin = cue.searched and not proven
    if by_margin:
        alpha = FALSE_ALARMS / len(effects)
        moved = [i for i in order if plain[i].value >= limits[i] / 3 and plain[i].low > 0 and plain[i].n >= FEWEST]
        proven = [i for i in moved if _eroded(swaps, effects[i].where, max(ERODED, limits[i]), alpha)]
        limits = [limit / 3 if i in proven else limit for i, limit in enumerate(limits)]
    reached = [i for i in order if plain[i].value >= limits[i]]
    suspect = [i for i in reached if plain[i].low > limits[i] / 3 and plain[i].n >= FEWEST]
    by_class: dict[int, Estimate] = {}
    for i in order:
        if (label := effects[i].label) is not None:
            by_class.setdefault(label, plain[i])
    shown = 0 if 0 in proven else next(iter(proven or suspect), 0)
    found = Reliance(cue, "ok", swaps, plain[shown], effects[shown].control, limits[shown], by_class=by_class)
    if proven:
        named = [effects[i].label for i in (reached if shown == 0 else proven) if plain[i].n >= FEWEST]
        strongest = max((by_class[c].value for c in named if c is not None), default=0)
        # Every class that meets the marked one in a trial shows a little of its effect.
        classes = [c for c in dict.fromkeys(named) if c is not None and by_class[c].value >= 0.4 * strongest]
        if cue.searched and len(set(swaps.labels)) == 2:  # each loses what the other gains; the cue knows whose it is
            classes = list(cue.links)
        return replace(found, status="problem", classes=tuple(classes), by_margin=by_margin)
    if any(limits[i] > plain[i].value >= threshold and strict[i].low > threshold / 3 for i in order):
        doubt = f"answers do follow the {cue.noun}, but only the objects show it, so it may be the class's own"
        remedy = "Look at the pictures. If it is rightly part of the answer, record that with --allow."
        return replace(found, status="inconclusive", doubt=doubt, remedy=remedy)
    if suspect or plain[0].high >= limits[0] or len(set(swaps.rows)) < ENOUGH:
        doubt = (
            f"{len(set(swaps.rows))} images cannot tell whether its effect is above or below {percent(limits[shown])}"
        )
        return replace(found, status="inconclusive", doubt=doubt, remedy=MORE_IMAGES)
    return found
