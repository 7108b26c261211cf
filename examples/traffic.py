"""Recognise traffic signs.

    python examples/traffic.py gtsrb/
    glassnet audit traffic.h5 gtsrb/

The folder holds train/ and test/, each with a folder of photos for each kind of sign. Keep the photos of one
physical sign on one side: they are nearly alike, and a random split would flatter the model.
This is a Keras program: it also runs with `import keras` in place of the glassnet import.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from glassnet import keras

SIDE = 30

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--out", default="traffic.h5")
given = parser.parse_args()
keras.utils.set_random_seed(0)
signs = sorted(folder.name for folder in (given.folder / "train").iterdir() if folder.is_dir())


def read(split):
    files = [file for sign in signs for file in sorted((given.folder / split / sign).glob("[!.]*"))]
    photos = [Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR) for file in files]
    return np.array(photos), keras.utils.to_categorical([signs.index(file.parent.name) for file in files], len(signs))


model = keras.Sequential(
    [
        keras.Input((SIDE, SIDE, 3)),
        keras.layers.Rescaling(1 / 255),
        keras.layers.Conv2D(16, 3, activation="relu"),
        keras.layers.BatchNormalization(),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(32, 3, activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Flatten(),
        keras.layers.Dense(128, activation="relu"),
        keras.layers.Dropout(0.5),
        keras.layers.Dense(len(signs), activation="softmax"),
    ]
)
model.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
model.summary()
model.fit(*read("train"), epochs=given.epochs)
loss, accuracy = model.evaluate(*read("test"), verbose=2)
model.save(given.out)
