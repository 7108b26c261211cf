"""Whether another usual preprocessing clearly fits a model better than the one that it was given."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from glassnet.core.errors import InputError
from glassnet.core.intervals import paired_difference
from glassnet.core.status import decide
from glassnet.data import Dataset, ImageStore
from glassnet.data.images.photos import PAGES
from glassnet.models.classifier.classifier import Classifier
from glassnet.models.classifier.outputs import unless_refused
from glassnet.models.classifier.preprocess import Preprocess

SAMPLE, SCREENED = 160, 8  # images; and of the model's mistakes and of its hits, those that every setting is tried on
GAIN, MENDED = 0.05, 0.5  # clearly better: so much more accuracy, and this share of the mistakes gone
IMAGENET = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
CAFFE = (103.939, 116.779, 123.68)  # Keras's VGG and ResNet: subtracted from 0..255, blue first
CROP = 0.875


def check_preprocess(clf: Classifier, data: Dataset) -> None:
    """`data` has the model's class numbers. Training images are tried if there are any: on images from elsewhere a
    wrong setting may fit better by undoing their difference."""
    data = data[data.splits == "train"] if "train" in data.splits else data
    sample = ImageStore.of(data[data.shuffled_rows(0)[:SAMPLE]], clf.frame)
    best, given = clf.preprocess, _hits(clf, sample, clf.preprocess)
    if not _is_clear(np.ones_like(given), given):
        return
    hits = given
    for choices in (_normalisations, _geometries):
        screened = np.concatenate([np.flatnonzero(side)[:SCREENED] for side in (~hits, hits)])
        scores = {each: _hits(clf, sample[screened], each).sum() for each in choices(clf, best, sample) if each != best}
        leading = sorted(scores, key=lambda each: -scores[each])[:3]
        for each in (each for each in scores if each in leading):  # in the order of how usual they are
            if scores[each] > hits[screened].sum() + 1 and _gains(found := _hits(clf, sample, each), hits, sample):
                best, hits = each, found
        if hits.all():
            break
    if _is_clear(hits, given):
        raise InputError(
            f"With {clf.preprocess.text()} the model gets {given.mean():.0%} of {len(sample)} images right, but "
            f"{hits.mean():.0%} with other usual settings. If that is how it was trained, give: {best.text()} "
            f"(in Python, gn.load(..., {_keywords(best, clf.preprocess)})). If not, add --trust-preprocess "
            "(trust_preprocess=True)."
        )


def _gains(found: np.ndarray, hits: np.ndarray, sample: ImageStore) -> bool:
    """In the mean of the classes too: a setting that blinds the model may give every image the commonest one."""
    gains, labels = found.astype(int) - hits, sample.data.labels
    return bool(gains.sum() > 1 and (gains / np.bincount(labels)[labels]).sum() > 0)


def _is_clear(hits: np.ndarray, given: np.ndarray) -> bool:
    needed = max(GAIN, MENDED * (1 - given.mean()))
    return decide(paired_difference(hits, given), needed, tests=2) == "problem"


def _hits(clf: Classifier, sample: ImageStore, preprocess: Preprocess) -> np.ndarray:
    """None for a setting that the model refuses."""
    images = sample if preprocess.frame == sample.frame else ImageStore.of(sample.data, preprocess.frame)
    pixels = images.pixels(np.arange(len(images)))
    with unless_refused():
        logits = clf.raw_logits(pixels if preprocess == clf.preprocess else clf.preprocess.undo(preprocess(pixels)))
        return (logits.argmax(1).numpy() == images.data.labels) & logits.isfinite().all(1).numpy()
    return np.zeros(len(sample), dtype=bool)


def _normalisations(clf: Classifier, start: Preprocess, sample: ImageStore) -> Iterator[Preprocess]:
    colour, pixels = clf.frame.channels == 3, sample.pixels(np.arange(len(sample)))
    own = [torch.as_tensor(x).numpy().astype(float).round(3) for x in (pixels.mean((0, 2, 3)), pixels.std((0, 2, 3)))]
    usual: list[tuple[Any, Any]] = [(0.0, 1.0), (0.5, 0.5), *[IMAGENET] * colour, (own[0], own[1].clip(min=0.01))]
    if clf.rescales_as_inception:  # weights that were trained without that step need it undone
        mean, std = IMAGENET
        usual += [(m + s * (mean - 0.5) / 0.5, s * std / 0.5) for m, s in usual]
    settings = [{"scale": 1.0, "mean": mean, "std": std} for mean, std in usual] + [{"scale": 255, "mean": 0, "std": 1}]
    for order in ("rgb", "bgr") if colour else (start.order,):
        yield replace(start, order=order)
        yield from (replace(start, order=order, **each) for each in settings)
    if colour:
        yield replace(start, order="bgr", scale=255, mean=CAFFE, std=1)


def _geometries(clf: Classifier, start: Preprocess, sample: ImageStore) -> Iterator[Preprocess]:
    """Those that change what the model sees of the first images."""
    whole, side, few = (
        replace(start, resize=None, letterbox=False, cover=False),
        max(clf.frame.size),
        sample.data[np.arange(min(len(sample), SCREENED))],
    )
    seen = {ImageStore.of(few, start.frame).levels(np.arange(len(few))).tobytes()}
    crops = (replace(whole, resize=resize) for resize in (side, round(side / CROP)))
    for each in (whole, *crops, replace(whole, letterbox=True), *(replace(start, page=page) for page in PAGES)):
        if (look := ImageStore.of(few, each.frame).levels(np.arange(len(few))).tobytes()) not in seen:
            seen.add(look)
            yield each


def _keywords(better: Preprocess, given: Preprocess) -> str:
    def shown(value: Any) -> str:
        numbers = isinstance(value, tuple) and [round(x, 4) for x in value]
        return repr(value if not numbers else numbers[0] if len(numbers) == 1 else tuple(numbers))

    changed = {name for name, value in vars(better).items() if value != getattr(given, name)} - {"channels"}
    changed |= {"scale", "mean", "std"} if changed & {"scale", "mean", "std"} else set()
    return ", ".join(f"{name}={shown(value)}" for name, value in vars(better).items() if name in changed)
