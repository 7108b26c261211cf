"""The strength of fog, blur and the like at which the model breaks."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np
from torch import Tensor

from glassnet.auditing.model.evidence import SAMPLE, Evidence
from glassnet.auditing.phrases import examples, figure
from glassnet.auditing.report import Finding
from glassnet.core.intervals import Estimate, paired_difference
from glassnet.core.randomness import generator
from glassnet.core.status import Status, decide, worst
from glassnet.data.images.corruptions import CORRUPTIONS, MILD
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Curves, Gallery
from glassnet.render.page import percent
from glassnet.render.pictures import picture

TIMES_IF_SMALL = 3  # as many images, if they are of up to 64 px and cost little
# Images. If the threshold's tenth were lost, all of the first 40 would come through in 1.5% of audits.
FIRST, STRONG = 40, 20
LEAST_SKILL = 0.1  # balanced accuracy above chance
UNTRIED = -1


def corruption(name: str, evidence: Evidence, threshold: float) -> Finding:
    """The verdict is measured at the last mild level. Other levels are tried only to find where each image breaks."""
    kind, times = CORRUPTIONS[name], TIMES_IF_SMALL if max(evidence.clf.frame.size) <= 64 else 1
    rows, answers = evidence.sample(size=times * SAMPLE), partial(_answers, name, evidence)
    labels, clean = evidence.labels[rows], evidence.predicted[rows] == evidence.labels[rows]

    def judge(said: np.ndarray) -> Status:
        return decide(accuracy_lost(clean, said == labels[: len(said)]), threshold, tests=MILD)

    mildly = evidence.sequentially(rows, FIRST, partial(answers, MILD - 1), judge)
    rows, strong = rows[: len(mildly)], len(mildly) if evidence.thorough else times * STRONG
    said, right = _searched(lambda level, which: answers(level, rows[which]), mildly, labels, len(kind.levels), strong)
    losses = [accuracy_lost(clean, hits if level < MILD else hits[:strong]) for level, hits in enumerate(right)]
    steps = [kind.unit.format(x) for x in kind.levels]
    statuses = [decide(each, threshold, tests=MILD if level < MILD else 1) for level, each in enumerate(losses)]
    broken, status = statuses.index("problem") if "problem" in statuses else None, worst(statuses[:MILD])
    mild = max(
        (loss for loss, each in zip(losses[:MILD], statuses, strict=False) if each == status),
        key=lambda loss: loss.value,
    )
    shown, clean = len(steps) - 1 if broken is None else broken, clean[: len(rows)]
    accuracies = [float(np.clip(clean.mean() - lost, 0, 1)) for lost in (0, *(loss.value for loss in losses))]
    before, after = percent(accuracies[0]), percent(accuracies[shown + 1])
    change = f"accuracy stays at {before}" if before == after else f"accuracy goes from {before} to {after}"
    change += f", judging by {losses[shown].n} of the images" * (losses[shown].n < len(rows))
    opening = "No break is proven up to" if broken is None else "The model breaks at"
    if status == "ok" and broken is not None:
        kept = f"{percent(clean.mean() - mild.value)} right, against {percent(clean.mean())}"
        opening = f"The model holds when this is mild ({kept}). It takes a strong one to break it:"
    elif status == "inconclusive":
        opening = f"{len(rows)} images cannot tell whether it holds when this is mild. {opening}"
    advice = {
        "problem": "Train with glassnet train --augment, or on more such images.",
        "inconclusive": "Audit on more images, or with --thorough.",
    }
    skill = evidence.evaluation.balanced_accuracy - 1 / len(evidence.clf.classes)
    if status == "ok" and skill < min(threshold, LEAST_SKILL):
        status, advice["inconclusive"] = "inconclusive", "Mend its accuracy first."
        opening = f"The model is too near chance to have anything to lose. {opening}"
    broke = clean & ~right[shown] & (said[shown] != UNTRIED)
    tried = np.flatnonzero(said[shown] != UNTRIED)
    pictured = tried[np.argsort(~broke[tried], kind="stable")[:3]]
    listed = broke & (status == "problem")
    return Finding(
        status=status,
        **figure(mild),
        summary=f"{opening} level {shown + 1} of {len(steps)} ({kind.meaning}: {steps[shown]}), where {change}.",
        advice=advice.get(status, ""),
        measure="Accuracy lost when mild",
        rule=f"It breaks where it loses {percent(threshold)}. That is a problem at the first {MILD} levels.",
        split=evidence.evaluation.split,
        details={
            "examples": examples(
                evidence.scored.data, rows[listed], said[shown, listed], f"with {name} {steps[shown]}"
            ),
            "strengths": kind.levels,
            "accuracy": accuracies[1:],
            "clean_accuracy": accuracies[0],
            "lost": list(map(asdict, losses)),
            "breaks_at": None if broken is None else kind.levels[broken],
        },
        exhibits=[
            *([_gallery(name, evidence, rows[pictured], said[shown, pictured], shown)] if len(pictured) else []),
            Curves("Accuracy", kind.meaning, ["none", *steps], {"accuracy": accuracies}),
        ],
    )


def accuracy_lost(clean: np.ndarray, corrupted: np.ndarray) -> Estimate:
    """Among the first images. A look stops where few were lost, which is where the usual interval is too narrow."""
    return paired_difference(clean[: len(corrupted)], corrupted, cautious=True)


def _searched(
    answers: Callable[[int, np.ndarray], np.ndarray], mildly: np.ndarray, labels: np.ndarray, levels: int, strong: int
) -> tuple[np.ndarray, np.ndarray]:
    """Levels x images: the model's answer where it was asked, and whether it is right. Past the mild levels that holds
    for the first `strong` images alone.

    An image that is right at one level is taken to be right at the milder ones, and one that is wrong when this is mild
    to stay wrong. So each goes down from the top of its range until it is right.
    """
    said, holds = np.full((levels, len(mildly)), UNTRIED), mildly == labels[: len(mildly)]
    said[MILD - 1], right = mildly, np.tile(holds, (levels, 1))
    for span, asked in (
        (np.arange(MILD - 1), np.flatnonzero(~holds)),
        (np.arange(MILD, levels), np.flatnonzero(holds[:strong])),
    ):
        right[np.ix_(span, asked)] = True
        for level in reversed(span):
            said[level, asked] = answers(level, asked)
            asked = asked[said[level, asked] != labels[asked]]
            right[level, asked] = False
    return said, right


def _corrupted(name: str, evidence: Evidence, level: int, rows: np.ndarray) -> Tensor:
    """An image's draws are the same at every level."""
    kind, names = CORRUPTIONS[name], evidence.scored.data.names[rows]
    draws = [generator(evidence.seed, name, each) for each in names]
    return kind.apply(evidence.scored.pixels(rows), kind.levels[level], draws)


def _answers(name: str, evidence: Evidence, level: int, rows: np.ndarray) -> np.ndarray:
    batches = (_corrupted(name, evidence, level, part) for part in chunks(rows, evidence.clf.batch_size))
    return np.array([answer for batch in batches for answer in evidence.clf.logits(batch).argmax(1).tolist()], int)


def _gallery(name: str, evidence: Evidence, rows: np.ndarray, said: np.ndarray, level: int) -> Gallery:
    kind, cards = CORRUPTIONS[name], []
    for row, edited, answer in zip(rows, _corrupted(name, evidence, level, rows).numpy(), said, strict=True):
        label = evidence.labels[row]
        tiles = [
            evidence.tile(evidence.photo(row), "original", label, evidence.predicted[row]),
            evidence.tile(picture(edited), f"{name} {kind.unit.format(kind.levels[level])}", label, answer),
        ]
        cards.append(Card(tiles))
    return Gallery(f"What level {level + 1} looks like", cards)
