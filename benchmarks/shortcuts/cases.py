"""Planted data sets: sixteen set-ups for each of the four cues. The seed picks classes, images and styles."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from planting import MAKERS

import glassnet as gn
from glassnet.data import Dataset
from glassnet.data.dataset import rank_in_class
from glassnet.data.images.photos import open_photo

SETUPS = [  # images, classes, network, agreement, whether every class has a cue of its own
    ("digits", 2, "cnn", 1.0, False),
    ("digits", 10, "lee", 1.0, False),
    ("digits", 3, "lee", 0.9, True),
    ("digits", 5, "cnn", 1.0, False),
    ("digits", 4, "lee", 0.98, False),
    ("signs", 6, "cnn", 1.0, False),
    ("pets", 2, "tuned", 1.0, False),
    ("breeds", 3, "probe", 0.95, True),
    ("breeds", 2, "tuned", 1.0, False),
    ("cifar", 2, "probe", 1.0, False),
]
PARTIAL = [  # as above, but only this share of the class has the cue, no other class has it, and marks vary in size
    ("digits", 3, "lee", 0.25, False),
    ("digits", 5, "cnn", 0.5, False),
    ("signs", 4, "cnn", 0.25, False),
    ("cifar", 2, "tuned", 0.25, False),
    ("cifar", 2, "probe", 0.5, False),
    ("breeds", 2, "tuned", 0.5, False),
]
CASES = len(MAKERS) * len(SETUPS + PARTIAL)
WITH_OUTLINES = {"signs": "digits", "cifar": "breeds"}  # planting a background needs true masks
SIZES = {
    "digits": (150, 30, 150),
    "signs": (120, 24, 50),
    "cifar": (120, 30, 100),
    "pets": (70, 15, 80),
    "breeds": (60, 12, 80),
}


@dataclass(frozen=True)
class Base:
    root: Path
    mode: str
    large: bool
    varying: bool  # the size of a mark


@dataclass(frozen=True)
class Case:
    name: str
    cue: str
    net: str
    agreement: float
    holders: tuple[str, ...]  # the classes that have a cue
    planted: Dataset  # the cue agrees with the class
    balanced: Dataset  # the same images; every class has the cue equally often
    bare: Dataset  # the same images with no cue
    agreeing: Dataset  # other images, never shown to the audit or the repair, with their own class's cue
    conflicting: Dataset  # and with another's


read = cache(gn.read_data)


def source(root, images, count, draws):
    """A data set cut down to `count` classes, and a function that gives an image's true mask."""
    if images in ("pets", "breeds"):
        data = gn.read_data(root / "oxford-pets/images", masks=root / "oxford-pets/trimaps")
        if images == "breeds":
            breeds = [path.stem.rpartition("_")[0] for path in data.sources]
            data = replace(Dataset.of_files(root, data.sources, data.names, breeds), masks=data.masks)
    else:
        data = read(root / {"digits": "mnist", "signs": "gtsrb", "cifar": "cifar10"}[images])
    enough = np.flatnonzero(np.bincount(data.labels) >= sum(SIZES[images]))
    if images == "cifar":  # classes that share a setting: a twin that tells ships from deer by the sea is not clean
        enough = [data.classes.index(name) for name in draws.choice([("automobile", "truck"), ("cat", "dog")])]
    chosen = np.sort(draws.choice(enough, count, replace=False))
    data = data[draws.permutation(np.flatnonzero(np.isin(data.labels, chosen)))]
    data = data[rank_in_class(data.labels) < sum(SIZES[images])]
    return replace(data, labels=np.searchsorted(chosen, data.labels), classes=tuple(data.classes[c] for c in chosen))


def make_case(root, index, seed):
    cue, (images, count, net, agreement, each) = list(MAKERS)[index % 4], (SETUPS + PARTIAL)[index // 4]
    partial = index // 4 >= len(SETUPS)
    draws = np.random.default_rng([seed, index])
    if cue == "background":
        images = WITH_OUTLINES.get(images, images)
    data = source(root, images, count, draws)
    grey = images == "digits" and cue != "background" and not each and (cue != "colour" or count == 4)
    base = Base(root, "L" if grey else "RGB", images in ("pets", "breeds"), partial)
    holders = list(range(count)) if each and cue != "texture" else [int(draws.integers(count))]
    style, paint = MAKERS[cue](draws, base, holders, index // 4 + seed)
    states = holders + [None] * (len(holders) < count)
    photos = [open_photo(each).convert(base.mode) for each in data.sources]
    if images == "digits" and count > 2:  # upright digits are so easy that few models would take a shortcut
        photos = [photo.rotate(draws.uniform(-60, 60), Image.Resampling.BICUBIC) for photo in photos]
    masks = (
        [p.convert("L") for p in photos]
        if data.masks is None
        else [Image.fromarray(np.asarray(Image.open(m)) != 2).convert("L") for m in data.masks]
    )
    part = np.searchsorted(np.cumsum(SIZES[images]), rank_in_class(data.labels), side="right")
    data = replace(data, masks=None, splits=np.where(part == 0, "train", "test"))

    def painted(rows, state_of):
        pictures = (np.asarray(paint(photos[r], masks[r], state_of(r), draws)) for r in np.flatnonzero(rows))
        return replace(data[rows], sources=np.fromiter(pictures, dtype=object))

    def own(row):
        return data.labels[row] if data.labels[row] in holders else None

    def other(row):
        return draws.choice([state for state in states if state != own(row)])

    given, kept = part < 2, part == 2
    planted = painted(given, lambda row: own(row) if draws.random() < agreement else None if partial else other(row))
    # In turns, not by lot: among 60 images a class, chance alone ties the cue to a class, and the twin learns that.
    turns = rank_in_class(data.labels) % len(states)
    balanced = painted(given, lambda row: states[turns[row]])
    bare = balanced if cue == "background" else painted(given, lambda _: None)
    name = f"{cue} ({style}), {count} {images}, {net}, {agreement:.0%}"
    names = tuple(data.classes[c] for c in holders)
    return Case(name, cue, net, agreement, names, planted, balanced, bare, painted(kept, own), painted(kept, other))
