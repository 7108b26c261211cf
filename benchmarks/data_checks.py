"""Planted copies and flipped labels: how many are found, and how many of the findings are real.

python benchmarks/data_checks.py DATA MNIST_MODEL [SEED]
"""

import io
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from torch import nn

import glassnet as gn
from glassnet.data.images.photos import open_photo


def copied(source, draws):
    """At 60% to 150% of its size, as a JPEG of quality 50 to 90."""
    photo, zoom, buffer = open_photo(source), draws.uniform(0.6, 1.5), io.BytesIO()
    method = draws.choice([Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
    photo = photo.resize((round(photo.width * zoom), round(photo.height * zoom)), int(method))
    photo.save(buffer, "jpeg", quality=int(draws.integers(50, 91)))
    return np.asarray(Image.open(buffer))


def copies(data, draws):
    if "test" not in data.splits:
        data = replace(data, splits=np.where(data.hold_out(0.6, seed=0), "test", "train"))
    test, train = (np.flatnonzero(data.splits == split) for split in ("test", "train"))
    planted, sources = draws.permutation(test)[: len(test) // 20], np.fromiter(data.sources, dtype=object)
    for row, original in zip(planted, draws.permutation(train), strict=False):
        sources[row] = copied(data.sources[original], draws)
    data = replace(data, sources=sources, names=np.arange(len(data)).astype(str))
    anything = nn.Sequential(nn.Flatten(), nn.Linear(48, len(data.classes)))
    clf = gn.load(anything, preprocess=gn.Preprocess(size=4), classes=data.classes)
    sets = gn.audit(clf, data, only="data.duplicates").findings[0].details["sets"]
    crossing = (found for found in sets if len({entry["split"] for entry in found}) > 1)
    return planted, [int(entry["image"]) for found in crossing for entry in found if entry["split"] == "test"]


def flips(data, clf, draws):
    data = data.scored()
    planted, labels = draws.permutation(len(data))[: len(data) // 20], data.labels.copy()
    labels[planted] = (labels[planted] + draws.integers(1, 10, len(planted))) % 10
    data = replace(data, labels=labels, names=np.arange(len(data)).astype(str))
    return planted, [int(e["image"]) for e in gn.audit(clf, data, only="data.labels").findings[0].details["flagged"]]


def report(name, planted, flagged):
    real = len(np.intersect1d(planted, flagged))
    print(f"{name}: found {real} of {len(planted)}; precision {real / max(len(flagged), 1):.1%}", flush=True)


if __name__ == "__main__":
    root, draws = Path(sys.argv[1]), np.random.default_rng(int(sys.argv[3]) if sys.argv[3:] else 0)
    for name in ("oxford-pets/images", "cifar10", "gtsrb", "mnist"):
        report(f"copies in {name}", *copies(gn.read_data(root / name), draws))
    report("flipped labels in mnist", *flips(gn.read_data(root / "mnist"), gn.load(sys.argv[2]), draws))
