"""Train, then repair, on husky and wolf, cross-validated.

python benchmarks/husky_wolf.py DATA [--folds 5] [--seed 10]

Each fold's figures are the repair's own report: held-out animals on held-out donors' backgrounds, with the
mirror fill. The repair trains on other photos, with other fills.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

import glassnet as gn

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=10, help="seeds below 10 were used for tuning")
    options = parser.parse_args()
    photos, results = gn.read_data(options.data / "husky-wolf"), []
    for _, held in StratifiedKFold(options.folds, shuffle=True, random_state=options.seed).split(
        photos.names, photos.labels
    ):
        data = replace(photos, splits=np.where(np.isin(np.arange(len(photos)), held), "test", "train"))
        results.append(gn.repair(gn.train(data, net="timm:resnet18.a1_in1k").classifier, data))
        print(results[-1].summary, results[-1].after["cues"], flush=True)
    for side in ("before", "after"):
        figures = [getattr(result, side) for result in results]
        swaps = {key: np.mean([f["cues"]["background"][key] for f in figures]) for key in ("control", "swapped", "gap")}
        print(
            f"{side}: ordinary accuracy {np.mean([f['accuracy'] for f in figures]):.3f}, "
            + ", ".join(f"{k} {v:.3f}" for k, v in swaps.items())
        )
