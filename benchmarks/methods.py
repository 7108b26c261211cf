"""Every attribution method on one model: deletion, insertion and weight randomisation.

python benchmarks/methods.py DATA MODEL [--images 32] [--slow-images 4] [--methods a,b]

A model of 1,000 classes gets the ImageNet sample in DATA. For any other, DATA is its own data set.
"""

import argparse
from pathlib import Path

import numpy as np

import glassnet as gn
from glassnet.attribution import METHODS

QUICK = ["saliency", "guided-backprop", "grad-cam", "grad-cam++", "hires-cam", "layer-cam"]  # one pass each

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--images", type=int, default=32)
    parser.add_argument("--slow-images", type=int, default=4, help="for the methods that take many passes")
    parser.add_argument("--methods", default=",".join(METHODS))
    options = parser.parse_args()
    clf = gn.load(options.model)
    if len(clf.classes) == 1000:
        images = sorted((options.data / "imagenet-sample/images").iterdir())
    else:
        images = gn.read_data(options.data).scored().sources
    images = [images[row] for row in np.random.default_rng(0).permutation(len(images))]
    print("| Method | n | Deletion | Insertion | Together (95% interval) | Randomised |\n" + "|---" * 6 + "|")
    for quick, count in ((True, options.images), (False, options.slow_images)):
        if methods := [name for name in options.methods.split(",") if (name in QUICK) == quick]:
            found = gn.compare_methods(clf, images[:count], methods=methods).to_dict()
            for row in found["methods"]:
                deletion, insertion = (row[key] - found["random"][key] for key in ("deletion", "insertion"))
                together = "{:+.2f} ({:+.2f} to {:+.2f})".format(row["gain"], *row["interval"])
                cells = [f"`{row['method']}`", count, f"{-deletion:+.2f}", f"{insertion:+.2f}", together]
                print("|", *(f"{cell} |" for cell in cells), f"{row['randomisation']:.2f} |", flush=True)
