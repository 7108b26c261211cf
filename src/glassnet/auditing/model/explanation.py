"""Heat maps of each class, and whether they can be believed."""

from dataclasses import replace

import numpy as np
import torch

from glassnet.attribution.faithfulness import curve, random_maps, randomised, ranks, similarity
from glassnet.auditing.model.evidence import FIRST, Evidence
from glassnet.auditing.phrases import figure
from glassnet.auditing.report import Finding
from glassnet.core.intervals import Estimate, mean
from glassnet.core.randomness import generator
from glassnet.core.status import Status, decide
from glassnet.data.images.store import chunks
from glassnet.render.exhibits import Card, Curves, Gallery, Tile
from glassnet.render.page import percent
from glassnet.render.pictures import overlay

SHARES = (0.1, 0.25, 0.5)  # of the image
CLASSES_SHOWN = 50
DISTRUST = "Do not judge this model by these maps; the other checks do not use them. Try glassnet explain --compare."


def deletion(evidence: Evidence, threshold: float) -> Finding:
    """Hide what the map marks, and as a control the same shape at a random place."""
    kept = _kept(evidence, threshold, inserting=False)
    mapped, moved = (1 - kept).mean(axis=(1, 2)).tolist()
    compared = f"hiding what they mark costs {percent(mapped)} of the model's confidence, against {percent(moved)}"
    finding = _judged(evidence, _gain(kept, inserting=False), threshold, compared, "hidden", kept)
    exhibits = [_gallery(evidence), *finding.exhibits]
    return replace(finding, control=moved, measure="Extra confidence lost", exhibits=exhibits)


def insertion(evidence: Evidence, threshold: float) -> Finding:
    """Show only what the map marks, with the same control."""
    kept = _kept(evidence, threshold, inserting=True)
    mapped, moved = kept.mean(axis=(1, 2)).tolist()
    compared = f"what they mark keeps {percent(mapped)} of the model's confidence by itself, against {percent(moved)}"
    finding = _judged(evidence, _gain(kept, inserting=True), threshold, compared, "shown alone", kept)
    return replace(finding, control=moved, measure="Extra confidence kept")


def randomisation(evidence: Evidence, threshold: float) -> Finding:
    """A map that a broken model draws just as well shows the image, not the model."""
    broken, rows = randomised(evidence.clf, evidence.seed), evidence.sample()

    def measure(part: np.ndarray) -> np.ndarray:
        batches = chunks(part, broken.batch_size)
        return np.concatenate([similarity(*(evidence.maps(batch, clf) for clf in (None, broken))) for batch in batches])

    def judge(found: np.ndarray) -> Status:
        return decide(mean(found), threshold, chance=threshold)

    found = evidence.sequentially(rows, FIRST, measure, judge)
    likeness, status = mean(found), judge(found)
    told = (
        "with the later layers' weights shuffled, the maps' rank correlation "
        f"with the real ones is {likeness.value:.2f}"
    )
    summary, advice = {
        "ok": (f"The heat maps depend on what the model learned: {told}.", ""),
        "problem": (f"The heat maps show the image more than the model: {told}.", DISTRUST),
        "inconclusive": (f"The heat maps may not depend on the model: {told}.", "Read them as hints only."),
    }[status]
    shown, cards = rows[:4], []
    for row, real, shuffled in zip(shown, evidence.maps(shown), evidence.maps(shown, broken), strict=True):
        tiles = [
            Tile(overlay(evidence.photo(row), heat), f"An image under the heat map from {weights}.", weights)
            for heat, weights in ((real, "the real weights"), (shuffled, "shuffled weights"))
        ]
        cards.append(Card(tiles, evidence.name(evidence.predicted[row])))
    return Finding(
        status=status,
        **figure(likeness),
        summary=summary,
        advice=advice,
        measure="Likeness after shuffling",
        rule=f"A problem if it is clearly {percent(threshold)} or more (after Adebayo et al., 2018).",
        split=evidence.evaluation.split,
        details=evidence.map_method,
        exhibits=[Gallery("The same map from a broken model", cards, shown=3)],
    )


def _kept(evidence: Evidence, threshold: float, *, inserting: bool) -> np.ndarray:
    """2 x N x shares: the share of the predicted class's probability that the map, and the shifted map, leave."""
    clf = evidence.clf

    def left(rows: np.ndarray) -> np.ndarray:
        pixels, targets = evidence.scored.pixels(rows), torch.from_numpy(evidence.predicted[rows])
        names = evidence.scored.data.names[rows].tolist()
        ranked = ranks(torch.from_numpy(evidence.maps(rows)), random_maps(clf.frame.size, names, evidence.seed))
        shifts = [generator(evidence.seed, "shift", name).uniform(0.25, 0.75, 2) * clf.frame.size for name in names]
        moved = torch.stack([r.roll(s.astype(int).tolist(), (0, 1)) for r, s in zip(ranked, shifts, strict=True)])
        both = np.stack([curve(clf, pixels, targets, r, SHARES, inserting=inserting) for r in (ranked, moved)], axis=1)
        return (both / evidence.confidence[rows, None, None]).clip(max=2)

    return evidence.sequentially(
        evidence.sample(),
        FIRST,
        lambda rows: np.concatenate([left(batch) for batch in chunks(rows, clf.batch_size)]),
        lambda kept: decide(_gain(kept.swapaxes(0, 1), inserting=inserting).below(threshold), 0),
    ).swapaxes(0, 1)


def _gain(kept: np.ndarray, *, inserting: bool) -> Estimate:
    return mean((kept[0] - kept[1]).mean(1) * (1 if inserting else -1))


def _judged(
    evidence: Evidence, gain: Estimate, threshold: float, compared: str, edit: str, kept: np.ndarray
) -> Finding:
    compared += " for the same shape elsewhere"
    status = decide(gain.below(threshold), 0)
    summary, advice = {
        "ok": (f"The heat maps point at what the model uses: {compared}.", ""),
        "problem": (f"The heat maps mislead for this model: {compared}.", DISTRUST),
        "inconclusive": (
            f"The heat maps could not be confirmed: {compared}.",
            "Read them as hints only. Evidence that is spread over the whole image gives this, and so do few images.",
        ),
    }[status]
    lines = dict(zip(("by the map", "at a random place"), kept.mean(1).tolist(), strict=True))
    return Finding(
        status=status,
        **figure(gain),
        summary=summary,
        advice=advice,
        rule=(
            f"The hottest 10%, 25% and 50% of each image are {edit}; the control has the same shapes, shifted. "
            f"A problem if the difference is clearly under {percent(threshold)}."
        ),
        split=evidence.evaluation.split,
        details={
            **evidence.map_method,
            "shares": SHARES,
            "map": kept[0].mean(0).tolist(),
            "random": kept[1].mean(0).tolist(),
        },
        exhibits=[Curves("Confidence left", f"share of the image {edit}", [percent(s) for s in SHARES], lines)],
    )


def _gallery(evidence: Evidence) -> Gallery:
    right = evidence.predicted == evidence.labels
    classes = sorted(np.unique(evidence.labels), key=lambda c: right[evidence.labels == c].mean())
    cards = []
    for label in classes[:CLASSES_SHOWN]:
        tiles: list[Tile] = []
        for outcome in (right, ~right):
            rows = np.flatnonzero(outcome & (evidence.labels == label))
            if len(rows):  # the typical one, not the best-looking
                tiles += _pair(evidence, rows[np.argsort(evidence.confidence[rows], kind="stable")[len(rows) // 2]])
        cards.append(Card(tiles, evidence.name(label)))
    note = (
        f"The method is {evidence.map_method['method']}, for the class that the model chose; "
        "brighter is more evidence. Each class has a typical right answer, and a wrong one if there is any."
    )
    if len(classes) > CLASSES_SHOWN:
        note += f" These are the {CLASSES_SHOWN} weakest of {len(classes):,} classes; glassnet explain draws any other."
    return Gallery("Where it looks, class by class", cards, note, shown=6)


def _pair(evidence: Evidence, row: int) -> list[Tile]:
    label, predicted, photo = evidence.labels[row], evidence.predicted[row], evidence.photo(row)
    (heat,) = evidence.maps(np.array([row]))
    caption = "no positive evidence" if heat.max() <= 0 else f"evidence for {evidence.name(predicted)}"
    return [
        evidence.tile(photo, "the model says", label, predicted, evidence.confidence[row]),
        Tile(overlay(photo, heat), f"The same image under its heat map: {caption}.", caption),
    ]
