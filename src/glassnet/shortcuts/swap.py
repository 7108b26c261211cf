"""The swap test: give an image the cue of another class, and as a control that of its own class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from glassnet.classifier import Classifier
from glassnet.data.dataset import rank_in_class
from glassnet.data.decoded import chunks
from glassnet.distributed import divided
from glassnet.intervals import Estimate, rate, ratio
from glassnet.progress import track
from glassnet.randomness import generator
from glassnet.shortcuts.cue import Cue
from glassnet.shortcuts.memory import head_starts, worn_off
from glassnet.shortcuts.pool import Pool

ROUNDS = 2  # donors of each kind for each image


@dataclass(frozen=True, eq=False)
class Answers:
    """What the model said in each trial."""

    predicted: np.ndarray
    confidence: np.ndarray
    margin: np.ndarray  # the label's logit less the other class's
    if_new: np.ndarray  # the prediction without the head start of an image that was trained on

    @classmethod
    def of(cls, logits: np.ndarray, labels: np.ndarray, rivals: np.ndarray, starts: np.ndarray) -> "Answers":
        logits, trials = logits.astype(np.float64), np.arange(len(logits))
        confidence = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
        levelled = logits.copy()
        levelled[trials, labels] -= starts
        return cls(logits.argmax(1), confidence, logits[trials, labels] - logits[trials, rivals], levelled.argmax(1))


@dataclass(frozen=True, eq=False)
class Swaps:
    """Every array has a row for each trial."""

    rows: np.ndarray  # the image that is edited
    same: np.ndarray  # its donor from its own class
    other: np.ndarray  # its donor from another class
    labels: np.ndarray
    rivals: np.ndarray  # that other class
    trained: np.ndarray  # whether the image is of the training split
    original: Answers
    control: Answers
    swapped: Answers

    def measure(
        self,
        top: np.ndarray,
        bottom: np.ndarray | None = None,
        *,
        where: np.ndarray | slice = slice(None),
        alpha: float = 0.05,
    ) -> Estimate:
        """sum(top) / sum(bottom), or top's mean. Trials that share an image or a donor are not independent."""
        groupings = self.rows[where], self.other[where]
        if bottom is None:
            return rate(top[where], *groupings, alpha=alpha)
        return ratio(top[where], bottom[where], *groupings, alpha=alpha)

    def involving(self, classes: Sequence[int]) -> np.ndarray:
        """The trials whose image or donor is of one of these classes; all of them if none is named."""
        return np.isin(self.labels, classes) | np.isin(self.rivals, classes) | (len(classes) == 0)

    def spread(self, trials: np.ndarray, count: int) -> list[int]:
        """The first few of these trials to show: classes take turns, and no image or donor comes twice."""
        for used in (self.rows, self.other):
            trials = trials[np.sort(np.unique(used[trials], return_index=True)[1])]
        return trials[np.argsort(rank_in_class(self.labels[trials]), kind="stable")][:count].tolist()

    def right(self, answers: Answers) -> np.ndarray:
        return (answers.predicted == self.labels).astype(float)

    def gap(self) -> Estimate:
        """The accuracy that is lost with another class's cue, beyond what the edit itself costs."""
        return self.measure(self.right(self.control) - self.right(self.swapped))


def pair(
    labels: np.ndarray,
    usable: np.ndarray,
    *,
    seed: int,
    key: str,
    rounds: int = ROUNDS,
    favoured: Sequence[int] | None = None,
    donors: Sequence[int] | None = None,
    typical: np.ndarray | None = None,
) -> tuple[np.ndarray, ...]:
    """Rows, with a donor of the same class and one of another. Classes and donors take even turns.

    Every trial involves one of the `favoured` classes, and its other donor is of one of the `donors`.
    Donors are `typical` images where a class has a few.
    """
    draws = generator(seed, "donors", key)
    classes = np.unique(labels[usable])
    members = {c: draws.permutation(np.flatnonzero(usable & (labels == c))) for c in classes}
    givers = {
        c: rows if typical is None or typical[rows].sum() < 3 else rows[typical[rows]] for c, rows in members.items()
    }
    given = dict.fromkeys(classes, 0)
    trials = []
    for c, rows in members.items():
        rivals = classes[classes != c]
        for allowed in (donors, None if favoured is None or c in favoured else favoured):
            rivals = rivals if allowed is None else rivals[np.isin(rivals, allowed)]
        rivals = draws.permutation(rivals)
        for turn in range(rounds * len(rows) if len(rivals) else 0):
            row, rival, own = rows[turn // rounds], rivals[turn % len(rivals)], givers[c]
            same = own[turn % len(own)] if own[turn % len(own)] != row else own[(turn + 1) % len(own)]
            trials.append((row, same, givers[rival][given[rival] % len(givers[rival])]))
            given[rival] += 1
    return tuple(np.array(trials, dtype=np.int64).reshape(-1, 3).T)


def swap_test(clf: Classifier, cue: Cue, pool: Pool, logits: np.ndarray, trials: tuple[np.ndarray, ...]) -> Swaps:
    """`logits` are the model's for the pool's unedited images."""
    rows, same, other = trials
    own, rivals = pool.labels[rows], pool.labels[other]
    trained = pool.images.data.splits == "train"
    starts = head_starts(logits, pool.labels, trained)[rows]

    def answered(donors: np.ndarray, description: str, share: slice) -> np.ndarray:
        ours, givers = rows[share], donors[share]
        said = logits[ours]
        for part in track(chunks(np.arange(len(ours)), clf.batch_size), description):
            pixels = pool.pixels(ours[part])
            edited = cue.move(pool, pixels, ours[part], givers[part])
            if (changed := (edited != pixels).flatten(1).any(1)).any():
                said[part[changed.numpy()]] = clf.logits(edited[changed]).numpy()
        return said

    def answers(donors: np.ndarray, description: str) -> Answers:
        said = np.concatenate(divided(partial(answered, donors, description), len(rows)))
        left = starts - worn_off(logits[rows], said, rows, pool.labels, trained)
        return Answers.of(said, own, rivals, left.clip(min=0))

    control, swapped = answers(same, f"Control for the {cue.noun}"), answers(other, f"Swapping the {cue.noun}")
    return Swaps(
        rows, same, other, own, rivals, trained[rows], Answers.of(logits[rows], own, rivals, starts), control, swapped
    )
