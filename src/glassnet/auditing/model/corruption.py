"""The strength of fog, blur and the like at which the model breaks."""

from dataclasses import asdict

import numpy as np
from torch import Tensor

from glassnet.auditing.model.evidence import SAMPLE, Evidence
from glassnet.auditing.phrases import examples, figure
from glassnet.auditing.report import Finding
from glassnet.core.intervals import paired_difference
from glassnet.core.progress import track
from glassnet.core.randomness import generator
from glassnet.core.status import decide, worst
from glassnet.data.images.corruptions import CORRUPTIONS, MILD
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Curves, Gallery
from glassnet.render.page import percent
from glassnet.render.pictures import picture

SAMPLE_IF_SMALL = 192  # images of up to 64 px cost little


def corruption(name: str, evidence: Evidence, threshold: float) -> Finding:
    clf, kind = evidence.clf, CORRUPTIONS[name]
    rows = evidence.sample(size=SAMPLE_IF_SMALL if max(clf.frame.size) <= 64 else SAMPLE)
    batches = track(chunks(rows, clf.batch_size), f"Adding {name}")
    said = np.hstack([[clf.logits(x).argmax(1).numpy() for x in _corrupted(name, evidence, part)] for part in batches])
    clean, right = evidence.predicted[rows] == evidence.labels[rows], said == evidence.labels[rows]
    losses, steps = [paired_difference(clean, hits) for hits in right], [kind.unit.format(x) for x in kind.levels]
    statuses = [decide(lost, threshold, tests=MILD) for lost in losses]
    broken, status = statuses.index("problem") if "problem" in statuses else None, worst(statuses[:MILD])
    mild = max(
        (lost for lost, each in zip(losses[:MILD], statuses, strict=False) if each == status),
        key=lambda lost: lost.value,
    )
    shown = len(steps) - 1 if broken is None else broken
    change = f"accuracy goes from {percent(clean.mean())} to {percent(right[shown].mean())}"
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
    broke = clean & ~right[shown] & (status == "problem")
    accuracies = [float(clean.mean()), *right.mean(1).tolist()]
    return Finding(
        status=status,
        **figure(mild),
        summary=f"{opening} level {shown + 1} of {len(steps)} ({kind.meaning}: {steps[shown]}), where {change}.",
        advice=advice.get(status, ""),
        measure="Accuracy lost when mild",
        rule=f"It breaks where it loses {percent(threshold)}. That is a problem at the first {MILD} levels.",
        split=evidence.evaluation.split,
        details={
            "examples": examples(evidence.scored.data, rows[broke], said[shown, broke], f"with {name} {steps[shown]}"),
            "strengths": kind.levels,
            "accuracy": accuracies[1:],
            "clean_accuracy": accuracies[0],
            "lost": list(map(asdict, losses)),
            "breaks_at": None if broken is None else kind.levels[broken],
        },
        exhibits=[
            _gallery(name, evidence, rows, said, shown),
            Curves("Accuracy", kind.meaning, ["none", *steps], {"accuracy": accuracies}),
        ],
    )


def _corrupted(name: str, evidence: Evidence, rows: np.ndarray) -> list[Tensor]:
    """The images at each level. An image's draws are the same at all of them."""
    kind, pixels, names = CORRUPTIONS[name], evidence.scored.pixels(rows), evidence.scored.data.names[rows]
    return [kind.apply(pixels, level, [generator(evidence.seed, name, n) for n in names]) for level in kind.levels]


def _gallery(name: str, evidence: Evidence, rows: np.ndarray, said: np.ndarray, level: int) -> Gallery:
    kind, labels, cards = CORRUPTIONS[name], evidence.labels[rows], []
    lost = (evidence.predicted[rows] == labels) & (said[level] != labels)
    for i in np.argsort(~lost, kind="stable")[:3]:
        edited = picture(_corrupted(name, evidence, rows[[i]])[level][0].numpy())
        tiles = [
            evidence.tile(evidence.photo(rows[i]), "original", labels[i], evidence.predicted[rows[i]]),
            evidence.tile(edited, f"{name} {kind.unit.format(kind.levels[level])}", labels[i], said[level, i]),
        ]
        cards.append(Card(tiles))
    return Gallery(f"What level {level + 1} looks like", cards)
