"""Does a channel's visualisation excite it more than any real photo does?

python benchmarks/visualisation.py DATA [PICTURE.png]

ResNet-50: 16 random channels from each of its four stages, against 200 photos.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import glassnet as gn

LAYERS = ["layer1", "layer2", "layer3", "layer4"]

if __name__ == "__main__":
    clf, draws = gn.load("timm:resnet50.a1_in1k"), np.random.default_rng(0)
    photos = draws.permutation(sorted(Path(sys.argv[1], "imagenet-sample/images").iterdir()))[:200]
    units = [(x, int(c)) for x in LAYERS for c in np.sort(draws.permutation(clf.layer(x).channels)[:16])]
    objectives = [gn.Objective.channel(*unit) for unit in units]
    outputs = (clf.outputs(pixels, LAYERS) for _, pixels in clf.batches(list(photos), "Scoring"))
    best = torch.cat([torch.stack([o.of(each) for o in objectives], dim=1) for each in outputs]).amax(0).numpy()
    result = gn.visualize(clf, objectives=objectives)
    for layer, ours, real in zip(LAYERS, result.activations.reshape(4, -1), best.reshape(4, -1), strict=True):
        print(
            f"{layer}: {(ours > real).sum()} of 16; median {np.median(ours / real.clip(min=1e-9)):.1f} "
            "times the best photo"
        )
    print(f"{(result.activations > best).sum()} of {len(units)} in all")
    if sys.argv[2:]:
        result.save(sys.argv[2])
