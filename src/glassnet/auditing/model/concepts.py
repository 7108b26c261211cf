"""The patterns that predict each class."""

from dataclasses import asdict

import numpy as np

from glassnet.auditing.model.evidence import Evidence
from glassnet.auditing.phrases import figure
from glassnet.auditing.report import Finding
from glassnet.core.intervals import Estimate, ratio
from glassnet.core.progress import track
from glassnet.core.status import decide
from glassnet.features.concepts import Concepts, find_concepts
from glassnet.features.crops import crop, field_of_view
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent
from glassnet.render.pictures import mosaic

SHOWN = 3  # concepts of a class
FEWEST, EACH_CLASS, IN_ALL = 4, 16, 48  # images
EACH_IF_THOROUGH, MOST_CLASSES = 200, 50


def concepts(evidence: Evidence, threshold: float) -> Finding:
    """Concepts are found and ranked on half of a class's images, and removed from the other half."""
    clf, layer, members = evidence.clf, evidence.clf.map_layer, _members(evidence)
    if not members:
        return Finding(
            status="inconclusive",
            summary=f"No concepts were sought: no class has {FEWEST} images that the model gets right.",
            advice="Audit on more images of each class.",
        )
    # A late unit sees most of the image, but a crop should show a part.
    side = min(field_of_view(clf, layer, evidence.scored.pixels(evidence.sample()[:4])), min(clf.frame.size) // 2)
    cards, by_class, measured = [], {}, []
    for label, rows in track(members.items(), "Finding concepts"):
        fitting = np.arange(len(rows)) % 2 == 0
        pixels = evidence.scored.pixels(rows)
        found = find_concepts(clf, pixels, label, layer=layer, fitting=fitting, seed=evidence.seed)
        best = np.argsort(-found.drops[fitting].sum(0), kind="stable")[:SHOWN]
        scores = found.scores[~fitting].clip(min=1e-9)
        drops = [ratio(found.drops[~fitting, factor], scores, rows[~fitting]) for factor in best]
        measured.append([found.drops[~fitting, best[0]], found.controls[~fitting, best[0]], scores])
        by_class[evidence.data.classes[label]] = list(map(asdict, drops))
        tiles = [_tile(evidence, rows, found, factor, drop, side) for factor, drop in zip(best, drops, strict=True)]
        cards.append(Card(tiles, evidence.name(label)))
    lost, control, scores = np.concatenate(measured, axis=1)
    drop, excess = (ratio(top, scores, np.arange(len(scores))) for top in (lost, lost - control))
    compared = (
        f"removing a class's leading concept costs {percent(drop.value)} of its score, "
        f"against {percent(drop.value - excess.value)} for a random pattern of the same size"
    )
    holds = decide(excess.below(threshold), 0) == "ok"
    note = f"Each shows the four images with most of it, cut where it is strongest. The layer is {layer}."
    if left_out := len(np.unique(evidence.labels)) - len(members):
        note += f" {left_out:,} classes are left out; --thorough takes each that has {FEWEST} right answers."
    return Finding(
        status="ok" if holds else "inconclusive",
        **figure(drop),
        control=drop.value - excess.value,
        summary=f"{'A few patterns carry the answers' if holds else 'No leading pattern was confirmed'}: {compared}.",
        advice="Look at the crops: each should show a part of the object, not of its setting.",
        measure="Score lost",
        rule="The score is the class's logit less the mean logit. This check describes the model, and never fails it.",
        split=evidence.evaluation.split,
        details={"layer": layer, "by_class": by_class},
        exhibits=[Gallery("Which patterns predict each class", cards, note, shown=6)],
    )


def _members(evidence: Evidence) -> dict[int, np.ndarray]:
    """The images of each class that the model gets right, weakest class first."""
    right, labels = evidence.predicted == evidence.labels, evidence.labels
    rows = evidence.scored.data.shuffled_rows(evidence.seed)
    members = {int(c): rows[right[rows] & (labels[rows] == c)] for c in np.unique(labels)}
    classes = sorted((c for c in members if len(members[c]) >= FEWEST), key=lambda c: right[labels == c].mean())
    if evidence.thorough:
        return {c: members[c][:EACH_IF_THOROUGH] for c in classes}
    each = int(np.clip(IN_ALL // max(len(classes), 1), 2 * FEWEST, EACH_CLASS))
    return {c: members[c][:each] for c in classes[:MOST_CLASSES]}


def _tile(evidence: Evidence, rows: np.ndarray, found: Concepts, factor: int, drop: Estimate, side: int) -> Tile:
    presence = found.presence[:, factor]
    strongest = np.argsort(-presence.max(axis=(1, 2)), kind="stable")[:4]
    images = evidence.scored.pixels(rows[strongest])
    crops = [crop(x, p.shape, int(p.argmax()), side) for x, p in zip(images, presence[strongest], strict=True)]
    caption = f"{percent(drop.low)} to {percent(drop.high)}, n = {drop.n}"
    alt = f"Four crops that show one concept of the class {evidence.name(evidence.labels[rows[0]])}."
    return Tile(mosaic(crops), alt, caption, f"{percent(drop.value)} of the score")
