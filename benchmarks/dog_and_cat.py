"""Two photos of different classes side by side: does each class's map peak on its own half?

python benchmarks/dog_and_cat.py DATA [MODEL...]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

import glassnet as gn

MODELS = ["timm:resnet50.a1_in1k", "hf:google/vit-base-patch16-224"]
PAIRS = 100

if __name__ == "__main__":
    files = np.array(sorted(Path(sys.argv[1], "imagenet-sample/images").iterdir()))  # in the order of the classes
    pairs = np.random.default_rng(0).permutation(len(files))[: 2 * PAIRS].reshape(PAIRS, 2)
    for name in sys.argv[2:] or MODELS:
        clf, hits = gn.load(name), []
        for pair in pairs:
            both = torch.cat(list(clf.pixels(files[pair])), dim=2)[None]
            image = F.interpolate(both, clf.frame.size, mode="bilinear", antialias=True).clamp(0, 1)
            result = gn.explain(clf, [image, image], target=pair)
            on_right = result.maps.max(axis=1).argmax(axis=1) >= clf.frame.size[1] / 2
            hits.append((on_right == [False, True]) & ~result.empty)
        print(
            f"{name}, {result.method}: {np.mean(hits):.1%} of maps; both in {np.all(hits, axis=1).mean():.0%} of pairs"
        )
