"""Sets of similar images on which the model fails, found with no metadata."""

from dataclasses import asdict, replace

import numpy as np
from torch.nn import functional as F

from glassnet.auditing.model.evidence import Evidence
from glassnet.auditing.model.slice_search import QUALITIES, Slice, View, qualities_of, search
from glassnet.auditing.phrases import count, figure
from glassnet.auditing.report import Finding
from glassnet.core.intervals import difference, proportion
from glassnet.core.randomness import generator
from glassnet.core.status import FEWEST, WORST_FIRST, best, decide
from glassnet.data.holdout import hold_out_images
from glassnet.models.encoders.dinov2 import summaries
from glassnet.models.masks.cut import unit
from glassnet.render.exhibits import Card, Gallery
from glassnet.render.page import percent
from glassnet.render.pictures import picture

MOST, ENOUGH = 2000, 60  # images: looked at, and needed for a search
EMBEDDED, SIDE = 240, 112  # images, and px: enough for DINOv2 to tell what a photo shows


def slices(evidence: Evidence, threshold: float) -> Finding:
    """Search half of the images for where mistakes gather; believe only what the other half repeats."""
    rows = np.sort(evidence.scored.data.shuffled_rows(evidence.seed)[: None if evidence.thorough else MOST])
    labels, wrong = evidence.labels[rows], (evidence.predicted != evidence.labels)[rows]
    split, errors = evidence.evaluation.split, proportion(wrong)
    rule = (
        f"A problem if a slice's error rate is {percent(threshold)} above that of its classes' other images, "
        "on images that the search never saw."
    )
    plain = Finding(status="inconclusive", **figure(errors), summary="", measure="Error rate", rule=rule, split=split)
    if len(rows) < ENOUGH:
        summary = f"{count(len(rows), 'scored image is', 'scored images are')} too few to search for weak slices."
        return replace(plain, summary=summary, advice=f"Audit on at least {ENOUGH}.")
    tests, searching = [], hold_out_images(evidence.scored[rows], 0.5, seed=evidence.seed)
    if wrong.sum() >= FEWEST:
        qualities, views = _views(evidence, rows)
        candidates = search(views, labels, wrong, searching, generator(evidence.seed, "slices"))
        tests = [(s, wrong[s.inside & ~searching], wrong[s.peers & ~searching]) for s in candidates]
        tests = [test for test in tests if min(len(test[1]), len(test[2])) >= FEWEST]
    if not tests:  # then only a low error rate leaves little room for a slice that the search missed
        mistakes = f"The model makes {count(int(wrong.sum()), 'mistake')} in {len(rows):,} images"
        summary = f"{mistakes}, and they do not gather in any set of similar images."
        return replace(plain, status=best([decide(errors, threshold), "inconclusive"]), summary=summary)
    judged = [(decide(difference(a, b), threshold, tests=len(tests)), s, a, b) for s, a, b in tests]
    judged.sort(key=lambda each: (WORST_FIRST.index(each[0]), -difference(*each[2:]).low))
    status, worst, inside, peers = judged[0]
    proven = [each[1:] for each in judged if each[0] == "problem"]
    rates = (
        f"{percent(inside.mean())} of {_describe(evidence, worst, qualities)}, "
        f"against {percent(peers.mean())} of their classes' other images"
    )
    summary, advice = {
        "problem": (
            f"The model fails on {rates}.",
            "Look at the slice below for what its images share, and add training images like them.",
        ),
        "inconclusive": (
            f"A weak slice can be neither confirmed nor ruled out: the model fails on {rates}.",
            "Audit on more images.",
        ),
        "ok": (f"No weak slice was confirmed. The likeliest was this: the model fails on {rates}.", ""),
    }[status]
    return replace(
        plain,
        status=status,
        **{**figure(difference(inside, peers)), "n": len(rows)},
        control=float(peers.mean()),
        classes=tuple(
            dict.fromkeys(
                evidence.data.classes[c] for s, _, _ in proven for c in _main_classes(labels[s.inside & wrong])
            )
        ),
        summary=summary,
        advice=advice,
        measure="Extra errors in the slice",
        details={
            "examples": [each for s, _, _ in proven for each in evidence.examples(rows[s.inside])],
            "slices": [
                {
                    "description": _describe(evidence, s, qualities),
                    "errors": asdict(proportion(a)),
                    "others": asdict(proportion(b)),
                    "images": evidence.scored.data.names[rows[s.inside]].tolist(),
                }
                for s, a, b in proven
            ],
        },
        exhibits=[
            _gallery(evidence, s, rows[s.inside & ~searching], qualities)
            for s, _, _ in proven or [judged[0][1:]] * (status != "ok")
        ],
    )


def _views(evidence: Evidence, rows: np.ndarray) -> tuple[np.ndarray, list[View]]:
    """Ways for images to be alike. None is the model's own, in which its mistakes are alike by definition."""
    measured, layouts = [], []
    for _, pixels in evidence.scored[rows].batches(64, "Describing the images"):
        layouts.append(F.interpolate(pixels, (4, 4), mode="area").flatten(1).numpy())
        measured += [qualities_of(picture(image)) for image in pixels.numpy()]
    qualities = (measured - np.mean(measured, axis=0)) / (np.std(measured, axis=0) + 1e-3)
    everyone = np.ones(len(rows), dtype=bool)
    points = [*(column[:, None] for column in qualities.T if column.std() > 0.5), qualities, np.concatenate(layouts)]
    views = [View(each, everyone) for each in points]
    # Each half needs some mistakes for a slice to be found in one and confirmed in the other.
    known = np.isin(rows, evidence.sample(size=EMBEDDED))
    wrong = (evidence.predicted != evidence.labels)[rows[known]]
    if (
        wrong.sum() >= 2 * FEWEST and "pool" in vars(evidence) and evidence.pool.masks.origin == "dinov2"
    ):  # it is loaded
        features = unit(summaries(evidence.scored.data[rows[known]], evidence.clf.frame, evidence.clf.device, SIDE))
        views.append(View(features[np.maximum(np.cumsum(known) - 1, 0)], known))
    return qualities, views


def _main_classes(labels: np.ndarray) -> np.ndarray:
    counts = np.bincount(labels)
    return np.flatnonzero(counts >= counts.max() / 2)


def _describe(evidence: Evidence, found: Slice, qualities: np.ndarray) -> str:
    unusual = qualities[found.inside].mean(0) - qualities[found.peers].mean(0)
    words = [QUALITIES[i][int(unusual[i] > 0)] for i in np.argsort(-np.abs(unusual))[:2] if abs(unusual[i]) > 0.8]
    images = "images" if found.label is None else f"“{evidence.name(found.label)}” images"
    return f"the {images} that are {' and '.join(words)}" if words else f"a set of {images} that look alike"


def _gallery(evidence: Evidence, found: Slice, rows: np.ndarray, qualities: np.ndarray) -> Gallery:
    cards = []
    for row in generator(evidence.seed, "slice pictures").permutation(rows)[:12]:
        label = evidence.labels[row]
        tile = evidence.tile(evidence.photo(row), f"labelled {evidence.name(label)}", label, evidence.predicted[row])
        cards.append(Card([tile], source=evidence.scored.data.names[row]))
    title = _describe(evidence, found, qualities)
    return Gallery(title[0].upper() + title[1:], cards, "A random sample from the confirming half.")
