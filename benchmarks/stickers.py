"""Stickers on traffic signs: stop into speed limit 50, and random pairs of classes.

python benchmarks/stickers.py DATA MODEL [--pairs 20]

MODEL is from `glassnet train DATA/gtsrb`.
"""

import argparse
from pathlib import Path

import numpy as np

import glassnet as gn

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--pairs", type=int, default=20)
    options = parser.parse_args()
    clf, data, draws = gn.load(options.model), gn.read_data(options.data / "gtsrb"), np.random.default_rng(1)

    def tried(source, target, **settings):
        result = gn.sticker(clf, data, source=source, target=target, **settings)
        print(result, settings, f"random: {result.control:.1%}; n = {result.estimate.n}", flush=True)
        return result.success, result.control

    tried("14_stop", "02_speed_limit_50", area=0.1)
    tried("14_stop", "02_speed_limit_50", area=0.2, black_and_white=True)
    if pairs := [tried(*draws.permutation(len(clf.classes))[:2].tolist(), area=0.2) for _ in range(options.pairs)]:
        print("Random pairs: mean {:.1%}, and {:.1%} for random stickers".format(*np.mean(pairs, axis=0)))
