"""Heat maps of each class, and whether they can be believed."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from glassnet.attribution import explain
from glassnet.auditing.evidence import Evidence
from glassnet.auditing.wording import figure
from glassnet.data.decoded import chunks
from glassnet.intervals import ratio
from glassnet.progress import track
from glassnet.randomness import generator
from glassnet.render.exhibits import Card, Gallery, Tile
from glassnet.render.page import percent
from glassnet.render.pictures import overlay
from glassnet.results import Finding
from glassnet.results.report import Status

METHOD = "grad-cam"
DELETED = (0.1, 0.25, 0.5)  # shares of the image
CLASSES_SHOWN = 50
FEWEST = 10


def deletion(evidence: Evidence, threshold: float) -> Finding:
    """Hide what the map marks, and as a control the same shape somewhere else (after Petsiuk et al., 2018)."""
    clf, rows = evidence.clf, evidence.sample()
    drops = np.concatenate([_drops(evidence, part) for part in track(chunks(rows, clf.batch_size), "Testing the maps")])
    gain = ratio(drops[:, 0] - drops[:, 1], np.ones(len(rows)), rows)
    mapped, moved = drops.mean(0).tolist()
    compared = (
        f"hiding what they mark costs {percent(mapped)} of the model's confidence, "
        f"against {percent(moved)} for the same shape elsewhere"
    )
    status: Status = "inconclusive"
    summary, advice = (
        f"The heat maps could not be confirmed: {compared}.",
        "Read them as hints only. Evidence that is spread over the whole image gives this result, "
        "and so do few images.",
    )
    if gain.n >= FEWEST and gain.low > threshold:
        status, summary, advice = "ok", f"The heat maps point at what the model uses: {compared}.", ""
    elif gain.n >= FEWEST and gain.high < threshold:
        status, summary = "problem", f"The heat maps mislead for this model: {compared}."
        advice = "Do not judge this model by its heat maps. The other checks do not depend on them."
    return Finding(
        status=status,
        **figure(gain),
        control=moved,
        summary=summary,
        advice=advice,
        measure="Extra confidence lost",
        rule=(
            "The hottest 10%, 25% and 50% of each image are hidden; the control hides the same shapes, shifted. "
            f"A problem if the difference is clearly under {percent(threshold)}."
        ),
        split=evidence.evaluation.split,
        details={"method": METHOD, "layer": clf.map_layer},
        exhibits=[_gallery(evidence)],
    )


def _drops(evidence: Evidence, rows: np.ndarray) -> np.ndarray:
    """N x 2: the share of the predicted class's probability that the map, and the shifted map, take away."""
    clf, pixels = evidence.clf, evidence.scored.pixels(rows)
    targets = torch.from_numpy(evidence.predicted[rows])
    maps = torch.from_numpy(explain(clf, pixels, method=METHOD, target=targets).maps)
    shifts = [
        generator(evidence.seed, "shift", name).uniform(0.25, 0.75, 2) * clf.frame.size
        for name in evidence.scored.data.names[rows]
    ]
    shifted = torch.stack(
        [heat.roll(shift.astype(int).tolist(), (0, 1)) for heat, shift in zip(maps, shifts, strict=True)]
    )
    blurred = F.interpolate(F.adaptive_avg_pool2d(pixels, 3), clf.frame.size, mode="bilinear")

    def left(heat: Tensor) -> np.ndarray:
        cuts = heat.flatten(1).quantile(1 - torch.tensor(DELETED), dim=1)
        hidden = (torch.where((heat > cut[:, None, None])[:, None], blurred, pixels) for cut in cuts)
        return np.mean([clf.logits(h).softmax(1).gather(1, targets[:, None])[:, 0].numpy() for h in hidden], axis=0)

    kept = np.stack([left(maps), left(shifted)], axis=1).astype(float) / evidence.confidence[rows, None]
    return (1 - kept).clip(min=-1)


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
        f"Grad-CAM at the layer {evidence.clf.map_layer}, for the class that the model chose; "
        "brighter is more evidence. Each class has a typical right answer, and a wrong one if there is any."
    )
    if len(classes) > CLASSES_SHOWN:
        note += f" These are the {CLASSES_SHOWN} weakest of {len(classes):,} classes; glassnet explain draws any other."
    return Gallery("Where it looks, class by class", cards, note, shown=6)


def _pair(evidence: Evidence, row: int) -> list[Tile]:
    label, predicted, photo = evidence.labels[row], evidence.predicted[row], evidence.photo(row)
    result = explain(evidence.clf, evidence.scored.pixels(np.array([row])), method=METHOD, target=predicted)
    caption = "no positive evidence" if result.empty[0] else f"evidence for {evidence.name(predicted)}"
    return [
        evidence.tile(photo, "the model says", label, predicted, evidence.confidence[row]),
        Tile(overlay(photo, result.maps[0]), f"The same image under its heat map: {caption}.", caption),
    ]
