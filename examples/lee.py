"""Hung-yi Lee's experiments: what does a convolutional network learn?

python examples/lee.py MNIST [--out lee] [--seed 0]

MNIST is the folder of its four IDX files, or any other DATA of digits. It takes about a minute.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import glassnet as gn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--out", type=Path, default=Path("lee"))
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

# With no augmentation, as in the lecture. A network that has seen shifted digits draws each stroke in many places.
data = gn.read_data(options.data)
epochs = max(1, 50_000 // len(data))
trained = gn.train(data, net="lee", size=28, epochs=epochs, augment=False, seed=options.seed)
clf = trained.classifier
plain = {"parameterisation": "pixels", "transforms": "none", "seed": options.seed}

# 1. Each of the second layer's 50 filters wants strokes or stripes of one direction.
gn.visualize(clf, layer="relu2", channels=range(50), **plain).save(options.out / "filters.png")

# A judge that knows nothing of the network: which digits of the data does a picture lie nearest to?
known = data.shuffled_rows(0)[:20_000]
judge = KNeighborsClassifier(5, metric="cosine")
judge.fit(clf.pixels(list(data.sources[known])).flatten(1), data.labels[known])

experiments = {
    "no-penalty": plain,  # 2. Noise, of which the network is sure.
    "l1-on-pixels": {**plain, "l1": 0.05},  # 3. Ink costs something, so only what is needed stays.
    "l1": {"l1": 0.02, "seed": options.seed},  # 4. The same on the default smooth canvas, with its changing views.
}
for name, settings in experiments.items():
    result = gn.visualize(clf, target=range(len(clf.classes)), steps=256, **settings)
    result.save(options.out / f"{name}.png")
    seen = judge.predict(result.images.reshape(len(clf.classes), -1)) == np.arange(len(clf.classes))
    print(f"{name}: the network is at least {result.probabilities.min():.1%} sure; the judge recognises {seen.sum()}")
