"""Lee's network to 99% on MNIST's test split. Each side gets the fewest images shown with which it gets there.

Each try is a process of its own, since Keras picks its back end once. It is timed from arrays in memory to a score.
"""

import importlib.util
import json
import os
import subprocess
import sys
import time
from math import ceil
from pathlib import Path

import numpy as np
from timing import bare, row

import glassnet as gn

BACK_ENDS, GOAL = ("jax", "tensorflow", "torch"), 0.99
SHOWN = (15_000, 30_000, 45_000, 60_000, 90_000, 120_000, 180_000)
BATCH = 64


def cut_down(folder, shown):
    """The data, with as many training images as whole epochs need to show this many; and those epochs."""
    data = gn.read_data(folder)
    training = data.splits == "train"
    epochs = ceil(shown / training.sum())
    return data[~training | (np.cumsum(training) <= shown // epochs)], epochs


def with_glassnet(data, epochs):
    import torch._dynamo  # noqa: F401 (the first optimiser imports it, and neither side is timed on imports)

    train, started = gn.train, time.perf_counter()
    accuracy = train(data, net="lee", epochs=epochs, device="cpu").test.accuracy
    return time.perf_counter() - started, accuracy


def with_keras(data, epochs):
    """Adam with a warm-up and a falling rate, which needs fewer images than Keras's defaults do."""
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    train, test = (data[data.splits == split] for split in ("train", "test"))
    started, steps = time.perf_counter(), epochs * len(train) // BATCH
    blocks = [
        each for width in (25, 50) for each in (layers.Conv2D(width, 3, activation="relu"), layers.MaxPooling2D())
    ]
    dense = [layers.Flatten(), layers.Dense(100, "relu"), layers.Dense(10)]
    model = keras.Sequential([keras.Input((28, 28, 1)), layers.Rescaling(1 / 78, -0.42), *blocks, *dense])
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps * 0.9, warmup_target=0.005, warmup_steps=steps * 0.1)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(rate), loss, metrics=["accuracy"])
    model.fit(train.sources, train.labels, BATCH, epochs, verbose=0)
    accuracy = model.evaluate(test.sources, test.labels, 500, verbose=0)[1]
    return time.perf_counter() - started, accuracy


def once(folder, side, shown):
    command = [sys.executable, __file__, folder, side, str(shown)]
    printed = subprocess.check_output(command, env={**os.environ, "KERAS_BACKEND": side})
    print(side, shown, printed, file=sys.stderr)
    return json.loads(printed.splitlines()[-1])


def fewest(folder, side):
    for shown in SHOWN:
        seconds, accuracy = once(folder, side, shown)
        if accuracy >= GOAL:
            break
    return seconds, accuracy, shown


def to_99(data):
    folder = data / "mnist"
    fastest = min((x for x in BACK_ENDS if importlib.util.find_spec(x)), key=lambda x: once(folder, x, SHOWN[0])[0])
    tries = {side: fewest(folder, side) for side in ("glassnet", fastest)}
    ours, theirs = (min(seconds, once(folder, side, shown)[0]) for side, (seconds, _, shown) in tries.items())
    limit = bare(lambda: with_glassnet(*cut_down(folder, tries["glassnet"][2])))
    results = "; the peer ".join(f"{accuracy:.2%} after {shown:,} images" for _, accuracy, shown in tries.values())
    return [row("MNIST to 99%", f"Keras on {fastest}", theirs, ours, limit, results)]


if __name__ == "__main__":
    train = with_glassnet if sys.argv[2] == "glassnet" else with_keras
    print(json.dumps(train(*cut_down(Path(sys.argv[1]), int(sys.argv[3])))))
