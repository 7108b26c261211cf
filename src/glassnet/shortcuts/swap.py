"""The swap test: give an image the cue of another class, and as a control that of its own class."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from scipy.special import softmax

from glassnet.core.distributed import divided
from glassnet.core.intervals import Estimate, rate, ratio
from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.data.dataset import rank_in_class
from glassnet.data.images.store import chunks
from glassnet.models.classifier import Classifier
from glassnet.shortcuts.cues.base import Cue
from glassnet.shortcuts.pool import Pool

Trials = tuple[np.ndarray, ...]  # rows, donors of their own class, and donors of another
TRIALS, EACH_CLASS, MOST_ROUNDS = 200, 32, 4  # at the least; an image is used again to reach them
CLOSER = 160  # trials for a class that the first ones leave undecided
LEAST_SURE = 0.5  # of the usual margin: the most that is put down to a harder image


@dataclass(frozen=True, eq=False)
class Answers:
    """What the model said in each trial."""

    predicted: np.ndarray
    confidence: np.ndarray
    margin: np.ndarray  # the label's logit less the rival's

    @classmethod
    def of(cls, logits: np.ndarray, labels: np.ndarray, rivals: np.ndarray) -> "Answers":
        logits, trials = logits.astype(np.float64), np.arange(len(logits))
        return cls(logits.argmax(1), softmax(logits, axis=1).max(1), logits[trials, labels] - logits[trials, rivals])


@dataclass(frozen=True, eq=False)
class Swaps:
    """Every array has a row for each trial."""

    rows: np.ndarray  # the image that is edited
    same: np.ndarray  # its donor from its own class
    other: np.ndarray  # its donor from another class
    labels: np.ndarray
    rivals: np.ndarray  # the class that the edit may draw the answer to
    subjects: np.ndarray  # the class that the trial is about
    original: Answers
    control: Answers
    swapped: Answers
    donor_margin: np.ndarray | None  # by which the other donor itself is given to its class, against the image's

    def share(self, classes: Sequence[int] = ()) -> Estimate | None:
        """The share of the margin that goes with the cue: 0 if it is ignored, and 1 if the margin changes sign.
        Margins move on memorised images too, where answers do not.

        Dim or blurred images leave any model less sure, without drawing it to a class. The donors show by how much,
        as they have that cue and their label besides, and that part is not counted unless the margin changes sign.
        """
        where = self.about(classes)
        expected = self.control.margin[where]
        if self.donor_margin is not None and min(usual := self.original.margin[where].sum(), expected.sum()) > 0:
            left = self.swapped.margin[where].sum() / expected.sum()
            sure = np.clip(max(self.donor_margin[where].sum() / usual, left), LEAST_SURE, 1)
            expected = np.where(expected * self.swapped.margin[where] > 0, sure * expected, expected)
        lost, whole = expected - self.swapped.margin[where], 2 * np.abs(expected)
        return ratio(lost, whole, self.rows[where]) if whole.any() else None

    def harm(self) -> float:
        """The same share for the control, against the unedited images."""
        return float(
            (self.original.margin - self.control.margin).sum() / (2 * np.abs(self.original.margin).sum() + 1e-30)
        )

    def about(self, classes: Sequence[int]) -> np.ndarray:
        """The trials about these classes; all of them if none is named."""
        return np.isin(self.subjects, classes) | (len(classes) == 0)

    def right(self, answers: Answers) -> np.ndarray:
        return (answers.predicted == self.labels).astype(float)

    def gap(self) -> Estimate:
        """The accuracy that is lost with another class's cue, beyond what the edit itself costs."""
        return rate(self.right(self.control) - self.right(self.swapped), self.rows)

    def spread(self, trials: np.ndarray, count: int) -> list[int]:
        """The first few of these trials to show: classes take turns, and no image or donor comes twice."""
        for used in (self.rows, self.other):
            trials = trials[np.sort(np.unique(used[trials], return_index=True)[1])]
        return trials[np.argsort(rank_in_class(self.labels[trials]), kind="stable")][:count].tolist()


def joined(parts: Sequence[Any]) -> Any:
    """`Swaps` or `Answers`, one after another."""
    if is_dataclass(first := parts[0]):
        return first.__class__(*(joined([getattr(part, each.name) for part in parts]) for each in fields(first)))
    return None if first is None else np.concatenate(parts)


def planned_trials(cue: Cue, pool: Pool, least: int = TRIALS) -> Trials:
    """Some may prove not to be `possible`."""
    wanted = max(least, EACH_CLASS * len(np.unique(pool.labels))) if cue.borrowed else 1
    rounds, draws = min(ceil(wanted / len(pool)), MOST_ROUNDS), generator(pool.seed, "donors", cue.noun)
    return pair(pool.labels, pool.order, pool.remembered(cue.donors), rounds, draws)


def possible(cue: Cue, pool: Pool, trials: Trials) -> Trials:
    kept = cue.usable(pool, np.concatenate(trials)).reshape(len(trials), -1).all(0)
    return tuple(part[kept] for part in trials)


def trials_for(cue: Cue, pool: Pool, least: int = TRIALS, *, among: Sequence[int] = ()) -> Trials:
    """If classes are named, only the trials whose image or donor is of one of them."""
    rows, same, other = planned_trials(cue, pool, least)
    kept = np.isin(pool.labels[rows], among) | np.isin(pool.labels[other], among) | (len(among) == 0)
    return possible(cue, pool, (rows[kept], same[kept], other[kept]))


def closer_trials(cue: Cue, pool: Pool, classes: Sequence[int]) -> Trials:
    """Further trials, in which only these classes give their cue."""
    giving, draws = (
        pool.remembered(cue.donors) & np.isin(pool.labels, classes),
        generator(pool.seed, "closer", cue.noun),
    )
    trials = pair(pool.labels, draws.permutation(len(pool)), giving, 1, draws)
    return tuple(part[: CLOSER * len(classes)] for part in trials)


def pair(labels: np.ndarray, rows: np.ndarray, giving: np.ndarray, rounds: int, draws: np.random.Generator) -> Trials:
    """Each of `rows` meets the next of its own class, and a `giving` image of another, `rounds` times: first in the
    order given, then shuffled. The class that has given least gives next, and its donors take turns."""
    givers = {c: draws.permutation(np.flatnonzero(giving & (labels == c))) for c in np.unique(labels[giving])}
    given, same, trials = dict.fromkeys(givers, 0), np.arange(len(labels)), []
    for order in [rows, *(draws.permutation(rows) for _ in range(rounds - 1))]:
        for own in (order[labels[order] == c] for c in np.unique(labels[order])):
            same[own] = np.roll(own, -1)
        for row in order[same[order] != order]:
            least = min((given[c] for c in given if c != labels[row]), default=None)
            if rivals := [c for c in given if c != labels[row] and given[c] == least]:
                rival = rivals[draws.integers(len(rivals))]
                trials.append((row, same[row], givers[rival][given[rival] % len(givers[rival])]))
                given[rival] += 1
    return tuple(np.array(trials, dtype=np.int64).reshape(-1, 3).T)


def swap_test(clf: Classifier, cue: Cue, pool: Pool, logits: np.ndarray, trials: Trials) -> Swaps:
    """`logits` are the model's for the pool's unedited images. A cue without donors is about the edited image's
    class, and its rival is that image's strongest other class."""
    rows, same, other = trials

    def answered(donors: np.ndarray, description: str, share: slice) -> np.ndarray:
        ours, givers = rows[share], donors[share]
        said = logits[ours]
        for part in track(chunks(np.arange(len(ours)), clf.batch_size), description):
            pixels = pool.pixels(ours[part])
            edited = cue.move(pool, pixels, ours[part], givers[part])
            if (changed := (edited - pixels).abs().flatten(1).amax(1) > 1e-4).any():
                said[part[changed.numpy()]] = clf.logits(edited[changed]).numpy()
        return said

    control, swapped = (
        np.concatenate(divided(partial(answered, donors, description), len(rows)))
        for donors, description in ((same, f"Control for the {cue.noun}"), (other, f"Swapping the {cue.noun}"))
    )
    labels, rivals = pool.labels[rows], pool.labels[other]
    if not cue.borrowed:
        rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, control + swapped).argmax(1)
    original, kept, moved = (Answers.of(said, labels, rivals) for said in (logits[rows], control, swapped))
    donor_margin = logits[other, rivals] - logits[other, labels] if cue.borrowed else None
    return Swaps(
        rows, same, other, labels, rivals, rivals if cue.borrowed else labels, original, kept, moved, donor_margin
    )
