"""The swap test: give an image the cue of another class, and as a control that of its own class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from glassnet.classifier import Classifier
from glassnet.data.decoded import chunks
from glassnet.intervals import Estimate, proportion, ratio
from glassnet.progress import track
from glassnet.randomness import generator

ROUNDS = 2  # donors of each kind for each image

Move = Callable[[np.ndarray, np.ndarray], Tensor]  # rows, donors -> pixels


@dataclass(frozen=True, eq=False)
class Answers:
    """What the model said in each trial."""

    predicted: np.ndarray
    confidence: np.ndarray
    margin: np.ndarray  # the label's logit less the other class's

    @classmethod
    def of(cls, logits: np.ndarray, labels: np.ndarray, rivals: np.ndarray) -> "Answers":
        logits, trials = logits.astype(np.float64), np.arange(len(logits))
        confidence = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
        return cls(logits.argmax(1), confidence, logits[trials, labels] - logits[trials, rivals])


@dataclass(frozen=True, eq=False)
class Swaps:
    """Every array has a row for each trial."""

    rows: np.ndarray  # the image that is edited
    same: np.ndarray  # its donor from its own class
    other: np.ndarray  # its donor from another class
    labels: np.ndarray
    rivals: np.ndarray  # that other class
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
        divisors = np.ones(len(top)) if bottom is None else bottom
        found = ratio(top[where], divisors[where], self.rows[where], self.other[where], alpha=alpha)
        if bottom is not None:
            return found
        # A rate of 0 or 1 shows no spread, yet few images cannot rule out the rest.
        least = proportion(np.zeros(found.n), alpha=alpha).high
        low, high = (
            min(found.low, found.value - least * abs(found.value)),
            max(found.high, found.value + least * (1 - found.value)),
        )
        return Estimate(found.value, max(low, -1.0), min(high, 1.0), found.n)

    def right(self, answers: Answers) -> np.ndarray:
        return (answers.predicted == self.labels).astype(float)

    def gap(self) -> Estimate:
        """The accuracy that is lost with another class's cue, beyond what the edit itself costs."""
        return self.measure(self.right(self.control) - self.right(self.swapped))


def pair(
    labels: np.ndarray, usable: np.ndarray, *, seed: int, key: str, rounds: int = ROUNDS
) -> tuple[np.ndarray, ...]:
    """Rows, with a donor of the same class and one of another. Classes and donors take even turns."""
    draws = generator(seed, "donors", key)
    classes = np.unique(labels[usable])
    members = {c: draws.permutation(np.flatnonzero(usable & (labels == c))) for c in classes}
    given = dict.fromkeys(classes, 0)
    trials = []
    for c, rows in members.items():
        rivals = draws.permutation(classes[classes != c])
        for turn in range(rounds * len(rows)):
            place, lap = divmod(turn, rounds)
            same = rows[(place + 1 + lap % max(len(rows) - 1, 1)) % len(rows)]
            rival = rivals[turn % len(rivals)]
            trials.append((rows[place], same, members[rival][given[rival] % len(members[rival])]))
            given[rival] += 1
    return tuple(np.array(trials).T)


def swap_test(
    clf: Classifier, move: Move, labels: np.ndarray, logits: np.ndarray, trials: tuple[np.ndarray, ...], name: str
) -> Swaps:
    """`logits` are the model's for the unedited images."""
    rows, same, other = trials
    own, rivals = labels[rows], labels[other]

    def answers(donors: np.ndarray, description: str) -> Answers:
        batches = track(chunks(np.arange(len(rows)), clf.batch_size), description)
        return Answers.of(np.concatenate([clf.logits(move(rows[i], donors[i])).numpy() for i in batches]), own, rivals)

    control, swapped = answers(same, f"Control for the {name}"), answers(other, f"Swapping the {name}")
    return Swaps(rows, same, other, own, rivals, Answers.of(logits[rows], own, rivals), control, swapped)
