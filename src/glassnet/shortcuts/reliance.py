"""From the swap test's trials to a verdict."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from glassnet.classifier import Classifier
from glassnet.intervals import Estimate, proportion
from glassnet.render.page import percent
from glassnet.results.report import Status
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.swap import ROUNDS, Swaps, pair, swap_test

FALSE_ALARMS = 0.05 / 4  # for each of the four cues; its classes share this again
FEWEST, ENOUGH = 8, 30  # images for a problem, and for an all-clear
INTACT = 0.6  # of the accuracy above chance, which the control edit must leave
BETTER_MASKS = "Look at the edited images. If objects are cut out badly, give masks with --masks."
MORE_IMAGES = "Audit on more images, or with --thorough."


@dataclass(frozen=True, eq=False)
class Effect:
    """sum(top) / sum(bottom) over some of the trials."""

    label: int | None
    where: np.ndarray
    top: np.ndarray
    bottom: np.ndarray | None
    control: float


@dataclass(frozen=True)
class Reliance:
    status: Status
    estimate: Estimate | None = None
    control: float | None = None  # the same figure for the harmless edit, against the unedited images
    classes: tuple[int, ...] = ()  # strongest first
    by_class: dict[int, Estimate] = field(default_factory=dict)
    swaps: Swaps | None = None
    doubt: str = ""  # why it is inconclusive
    remedy: str = ""


def measure_reliance(clf: Classifier, cue: Cue, pool: Pool, logits: np.ndarray, threshold: float) -> Reliance:
    """A problem needs the threshold reached, and a lower bound, corrected for every test made, above a third of it."""
    usable = cue.usable(pool)
    if len(np.unique(pool.labels[usable])) < 2 or usable.mean() < 0.25:
        doubt = f"an object could be told from its background in only {usable.sum()} of {len(pool)} images"
        return Reliance(
            "inconclusive", doubt=doubt, remedy="If the images do show objects, give their masks with --masks."
        )
    trials = pair(pool.labels, usable, seed=pool.seed, key=cue.noun)
    swaps = swap_test(clf, partial(cue.move, pool), pool.labels, logits, trials, cue.noun)
    if failure := _failed_control(swaps, len(clf.classes)):
        return failure
    found = _judge(swaps, _shares(swaps), threshold)
    if found.status == "problem" and (cautious := cue.second_opinion(pool)):
        named = np.isin(swaps.labels, found.classes) | np.isin(swaps.rivals, found.classes) | (not found.classes)
        again = tuple(part[named][::ROUNDS] for part in trials)
        second = swap_test(clf, partial(cautious.move, pool), pool.labels, logits, again, f"outer {cue.noun}")
        if (second.control.margin - second.swapped.margin).sum() <= threshold * abs(second.control.margin.sum()):
            doubt = "the model reacts only to what lies near the object, which may be a part that the masks missed"
            return replace(found, status="inconclusive", classes=(), doubt=doubt, remedy=BETTER_MASKS)
    return found


def _failed_control(swaps: Swaps, classes: int) -> Reliance | None:
    """An edit that wrecks the model by itself proves nothing about the cue."""
    first = np.unique(swaps.rows, return_index=True)[1]
    before, after = proportion(swaps.right(swaps.original)[first]), swaps.right(swaps.control).mean()
    if before.n < FEWEST:
        return Reliance("inconclusive", swaps=swaps, doubt=f"{before.n} images are too few", remedy=MORE_IMAGES)
    if before.low <= 1 / classes:
        doubt = f"the model gets {percent(before.value)} of these {before.n} images right, which may be chance"
        return Reliance(
            "inconclusive", swaps=swaps, doubt=doubt, remedy="Mend its accuracy first, or audit on more images."
        )
    if after - 1 / classes < INTACT * (before.value - 1 / classes) or swaps.control.margin.sum() <= 0:
        doubt = f"even the harmless edit takes accuracy from {percent(before.value)} to {percent(after)}"
        return Reliance(
            "inconclusive",
            swaps=swaps,
            doubt=doubt,
            remedy=BETTER_MASKS,
        )
    return None


def _shares(swaps: Swaps) -> list[Effect]:
    """The share of the margin that goes with the cue: 0 if it is ignored, 1 if the margin changes sign."""
    lost, whole = swaps.control.margin - swaps.swapped.margin, 2 * swaps.control.margin
    before = swaps.original.margin
    scopes: list[tuple[int | None, np.ndarray]] = [(None, np.ones(len(lost), dtype=bool))]
    scopes += [(int(c), (swaps.labels == c) | (swaps.rivals == c)) for c in np.unique(swaps.labels)]
    return [
        Effect(
            label,
            where,
            lost,
            whole,
            float((before - swaps.control.margin)[where].sum() / (2 * np.abs(before[where]).sum())),
        )
        for label, where in scopes
        if whole[where].sum() > 0
    ]


def _judge(swaps: Swaps, effects: list[Effect], threshold: float) -> Reliance:
    """`effects[0]` is of all the trials; the others are each of one class."""
    plain = [swaps.measure(e.top, e.bottom, where=e.where) for e in effects]
    strict = [swaps.measure(e.top, e.bottom, where=e.where, alpha=FALSE_ALARMS / len(effects)) for e in effects]
    order = sorted(range(len(effects)), key=lambda i: -plain[i].value)
    reached = [i for i in order if plain[i].value >= threshold]
    proven = [i for i in reached if strict[i].low > threshold / 3 and plain[i].n >= FEWEST]
    suspect = [i for i in reached if plain[i].low > threshold / 3 and plain[i].n >= FEWEST]
    by_class: dict[int, Estimate] = {}
    for i in order:
        if (label := effects[i].label) is not None:
            by_class.setdefault(label, plain[i])
    shown = 0 if 0 in proven else next(iter(proven or suspect), 0)
    named = [effects[i].label for i in (reached if shown == 0 else proven or suspect)]
    found = Reliance("ok", plain[shown], effects[shown].control, (), by_class, swaps)
    if proven:
        return replace(found, status="problem", classes=tuple(dict.fromkeys(c for c in named if c is not None)))
    if suspect or plain[0].high >= threshold or plain[0].n < ENOUGH:
        doubt = f"{plain[0].n} images are too few to tell whether its effect is above or below {percent(threshold)}"
        return replace(found, status="inconclusive", doubt=doubt, remedy=MORE_IMAGES)
    return found
