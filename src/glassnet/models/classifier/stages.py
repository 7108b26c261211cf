"""Which of a model's layers stand for it, when the user names none."""

from collections import defaultdict

import numpy as np

from glassnet.models.classifier.layers import Layer

IDLE = ("Identity", "Dropout", "Dropout2d", "DropPath", "Permute", "Flatten", "Rescaling", "ZeroPadding2D")
MOST = 5


def map_candidates(layers: dict[str, Layer]) -> list[Layer]:
    """Layers that might carry a class's evidence with its place, latest first.

    In a transformer these are the normalisations: the last block's patches no longer reach the class
    token, so its input is the latest point with a gradient.
    """
    spatial = [
        x for x in reversed(layers.values()) if min(x.grid) > 1 and x.kind not in (*IDLE, "Softmax")
    ]  # attention is no map
    useful = [x for x in spatial if x.layout != "tokens" or "Norm" in x.kind] or spatial
    return sorted(useful, key=lambda layer: min(layer.grid) < 3)


def stages(layers: dict[str, Layer]) -> list[Layer]:
    """A few hidden layers, first to last: the end of each resolution or, where that never changes, some blocks."""
    working = [x for x in layers.values() if x.kind not in IDLE and "Pool" not in x.kind]
    spatial = [x for x in working if min(x.grid) > 1]
    by_grid, by_parent = defaultdict(list), defaultdict(list)
    for layer in spatial:
        by_grid[layer.grid].append(layer)
        parent, _, own = layer.name.rpartition(".")
        if parent and own.rpartition("_")[2].isdigit():
            by_parent[parent, layer.kind].append(layer)
    ends = [min(reversed(group), key=lambda x: x.name.count(".")) for group in by_grid.values()]
    blocks = max(by_parent.values(), key=len, default=[])
    found = blocks if len(ends) < 3 and len(blocks) > len(ends) else ends
    found = found or [x for x in working if x.kind == "Linear"][:-1]
    return [found[i] for i in np.linspace(0, len(found) - 1, min(len(found), MOST)).round().astype(int)]
