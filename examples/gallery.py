"""The pictures of docs/guides/features.md, from scikit-image's sample photos.

python examples/gallery.py [maps] [canvases] [dream] [--model timm:resnet18.a1_in1k] [--out docs/pictures]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from skimage import data

import glassnet as gn
from glassnet.attribution import METHODS
from glassnet.render.figures import grid, save_figure
from glassnet.render.pictures import picture


def maps(clf, out):
    halves = [
        ImageOps.fit(Image.fromarray(photo()), (224, 224)).resize((112, 224)) for photo in (data.chelsea, data.coffee)
    ]
    photo, targets, panels = np.hstack(halves), ["Egyptian cat", "espresso"], []
    for method in METHODS:
        result = gn.explain(clf, [photo, photo], method=method, target=targets)
        panels += [(result.panels(row)[2], f"{method}\n{target}") for row, target in enumerate(targets)]
    save_figure(grid([panels[at : at + 6] for at in range(0, len(panels), 6)], inches=1.7), out / "methods.jpg")


def canvases(clf, out):
    settings = {
        "pixels, no transforms": {"parameterisation": "pixels", "transforms": "none"},
        "pixels": {"parameterisation": "pixels"},
        "fourier (the default)": {},
        "maco": {"parameterisation": "maco"},
        "fourier, one neuron": {"neuron": True},
    }
    panels = [(picture(gn.visualize(clf, layer="layer3", channels=5, **s).images[0]), t) for t, s in settings.items()]
    save_figure(grid([panels], inches=2), out / "canvases.jpg")


def dream(clf, out):
    dreams = [gn.dream(clf, data.chelsea(), layer=layer) for layer in ("layer2", "layer3")]
    panels = [(data.chelsea(), "the photo"), *((each.image, each.layer) for each in dreams)]
    save_figure(grid([panels], inches=3.8), out / "dream.jpg")


PICTURES = {draw.__name__: draw for draw in (maps, canvases, dream)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", default=list(PICTURES))
    parser.add_argument("--model", default="timm:resnet18.a1_in1k")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/pictures")
    options = parser.parse_args()
    model = gn.load(options.model)
    for name in options.pictures:
        PICTURES[name](model, options.out)
