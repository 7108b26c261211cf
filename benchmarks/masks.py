"""Automatic masks against the data sets' own, as mean intersection over union.

python benchmarks/masks.py DATA
"""

import sys
from pathlib import Path

import numpy as np

import glassnet as gn
from glassnet.data import Dataset, Frame, ImageStore
from glassnet.data.images.mask_files import given_masks
from glassnet.models.classifier.devices import pick_device
from glassnet.models.masks import object_masks

if __name__ == "__main__":
    root, frame = Path(sys.argv[1]), Frame((224, 224))
    horses = sorted((root / "weizmann-horses/images").glob("*.jpg"))
    sets = {
        "pets": (gn.read_data(root / "oxford-pets/images"), root / "oxford-pets/trimaps", [1, 3]),
        "horses": (
            Dataset.of_files(root, horses, [f.name for f in horses], ["horse"] * len(horses)),
            root / "weizmann-horses/masks",
            [],
        ),
    }
    for name, (data, folder, values) in sets.items():
        truth = given_masks(gn.read_data(data, masks=folder, mask_values=values), frame)
        found = object_masks(ImageStore.of(data, frame), pick_device()).objects
        overlap = (found & truth).sum((1, 2)) / (found | truth).sum((1, 2))
        print(f"{name}: mean IoU {overlap.mean():.3f}, median {np.median(overlap):.3f}, n = {len(data)}", flush=True)
