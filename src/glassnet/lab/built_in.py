"""The lab's own small models. Each is trained on first use, from data that ships with scikit-learn and scikit-image."""

import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np
from PIL import Image

from glassnet.core.errors import InputError
from glassnet.core.files import cache_folder
from glassnet.core.randomness import generator
from glassnet.data import Dataset
from glassnet.data.images.arrays import from_arrays, read_digits
from glassnet.keras.models import load_model
from glassnet.keras.optimizers import Adam
from glassnet.keras.sequential import Sequential
from glassnet.lessons.textured_digits import textured_digits
from glassnet.models import layers
from glassnet.models.classifier import Classifier
from glassnet.tasks import load, save, train

SIDE, BOX = 28, 20  # a drawing is fitted into a box in the middle of the picture, as MNIST's digits are
COPIES = 4  # of each digit, drawn anew
_TRAINING = threading.Lock()  # two tabs would otherwise train the same model, and share torch's random draws


def centred(ink: np.ndarray) -> np.ndarray:
    """H x W booleans as a 28 x 28 picture in 0..1."""
    page, image = Image.new("L", (SIDE, SIDE)), Image.fromarray(ink).convert("L")
    if box := image.getbbox():
        zoom = BOX / max(box[2] - box[0], box[3] - box[1])
        small = image.resize(
            [max(round(side * zoom), 1) for side in np.subtract(box[2:], box[:2])], Image.Resampling.BOX, box
        )
        page.paste(small, ((SIDE - small.width) // 2, (SIDE - small.height) // 2))
    return np.asarray(page, dtype=np.float32) / 255


def pen_digits(copies: int) -> Dataset:
    """The 8 x 8 digits as pen strokes: thinned to a line, then slanted, stretched and given a new width."""
    from scipy.ndimage import distance_transform_edt
    from skimage.morphology import skeletonize

    digits, draws, images = read_digits(), generator(0, "pen"), []
    for digit in digits.sources[..., 0]:
        large = Image.fromarray(np.pad(digit, 2)).resize((60, 60), Image.Resampling.BICUBIC)
        away = Image.fromarray(distance_transform_edt(~skeletonize(np.asarray(large) > 110)).astype(np.float32))
        for squeeze, slant, turn, width in draws.uniform([0.65, -0.3, -0.15, 1.3], [1.25, 0.3, 0.15, 3.4], (copies, 4)):
            warp = (squeeze, slant, 30 - 30 * (squeeze + slant), turn, 1, -30 * turn)
            moved = away.transform(away.size, Image.Transform.AFFINE, warp, Image.Resampling.BILINEAR, fillcolor=99)
            images.append(centred(np.asarray(moved) < width))
    return from_arrays(np.stack(images), digits.labels.repeat(copies), origin="digits")


def digit_reader() -> Sequential:
    def fit() -> Sequential:
        data = pen_digits(COPIES)
        model = Sequential(
            [
                layers.Input((SIDE, SIDE, 1)),
                layers.Conv2D(8, 3, activation="relu", name="conv1"),
                layers.MaxPooling2D(2, name="pool1"),
                layers.Conv2D(16, 3, activation="relu", name="conv2"),
                layers.MaxPooling2D(2, name="pool2"),
                layers.Flatten(),
                layers.Dropout(0.3),
                layers.Dense(64, activation="relu"),
                layers.Dense(10, activation="softmax"),
            ],
            seed=0,
        )
        model.compile(Adam(0.004), "sparse_categorical_crossentropy")
        model.fit(data.sources / np.float32(255), data.labels, batch_size=64, epochs=4, verbose=0)
        return model

    return _cached("digit-reader", fit, load_model)


def on_grounds(*, honest: bool) -> tuple[Classifier, Dataset]:
    """Threes, fives and eights. The honest model met each on every ground, and the other on only one. Both are
    shown the mixed pictures."""

    def fit() -> Classifier:
        data = textured_digits(0, mixed=honest)
        return train(
            data[data.splits == "train"], net="lee", size=32, epochs=12 if honest else 4, device="cpu"
        ).classifier

    return _cached("honest" if honest else "cheat", fit, lambda path: load(path, device="cpu")), textured_digits(
        0, mixed=True
    )


def _cached(name: str, fit: Callable[[], Any], read: Callable[..., Any]) -> Any:
    """A file that is missing or damaged is made again, and a cache that cannot be written is done without."""
    path = cache_folder() / "lab" / f"{name}-{version('glassnet')}.safetensors"
    with suppress(InputError):
        return read(path)
    with _TRAINING:
        with suppress(InputError):
            return read(path)
        model = fit()
        with suppress(InputError):
            save(model, path)
        return model
