"""The lessons' handwriting, and the way that they all train on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassnet.core.randomness import generator
from glassnet.data.images.arrays import read_digits
from glassnet.keras.optimizers import Adam
from glassnet.keras.sequential import Sequential
from glassnet.models.layers import Dense, Layer

HELD_OUT = 500


class Digits(NamedTuple):
    images: np.ndarray  # N x H x W in 0..1
    labels: np.ndarray

    def rows(self, rows: np.ndarray | slice) -> "Digits":
        return Digits(self.images[rows], self.labels[rows])

    def placed(self, margin: int, shifts: np.ndarray | tuple[int, int]) -> "Digits":
        """On a larger page, this far down and to the right of its middle: one shift for all, or one each."""
        pages = np.zeros((len(self.images), *np.add(self.images.shape[1:], 2 * margin)), np.float32)
        corners = np.broadcast_to(shifts, (len(pages), 2)) + margin
        for page, image, (top, left) in zip(pages, self.images, corners, strict=True):
            page[top : top + image.shape[0], left : left + image.shape[1]] = image
        return Digits(pages, self.labels)


def split_digits(seed: int) -> tuple[Digits, Digits]:
    """The 8 x 8 digits that ship with scikit-learn (Alpaydin and Kaynak): 1,297 to learn from and 500 held out."""
    found = read_digits()  # their 17 levels, as bytes
    digits = Digits(np.rint(found.sources[..., 0] / 255 * 16) / 16, found.labels)
    order = generator(seed, "digits").permutation(len(found))
    return digits.rows(order[HELD_OUT:]), digits.rows(order[:HELD_OUT])


def digit_reader(layers: Sequence[Layer], learning_rate: float, seed: int) -> Sequential:
    """These layers and then a unit for each digit, ready for `fit`."""
    model = Sequential([*layers, Dense(10, "softmax")], seed=seed)
    model.compile(Adam(learning_rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def accuracy(model: Sequential, inputs: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(model.predict(inputs, HELD_OUT).argmax(1) == labels))
