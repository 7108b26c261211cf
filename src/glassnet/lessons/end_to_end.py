"""Features made by hand against features learned from the pixels, as the training set grows."""

from math import ceil

import numpy as np
from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.lessons.charts import charts, lines
from glassnet.lessons.digits import Digits, accuracy, digit_reader, split_digits
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense, Flatten
from glassnet.render.cells import cells

SIZES, MARGIN = (30, 100, 300, 1000, 3000, 10_000), 2
BATCH, STEPS = 128, 100  # a small set is gone through until it has given this many steps


def zones(images: np.ndarray) -> np.ndarray:
    """The hand-made features, N x 3 x 3: find the ink's centre, and share out the ink among nine zones round it."""
    ink = images / images.sum(axis=(1, 2), keepdims=True)
    places, bands = np.arange(images.shape[1]), []
    for profile, middle in ((ink.sum(axis=2), 1.3), (ink.sum(axis=1), 0.8)):  # digits are taller than wide
        bands.append(np.eye(3)[np.digitize(places - (profile @ places)[:, None], [-middle, middle])])
    return 9 * bands[0].mT @ ink @ bands[1]


def run(seed: int) -> Lesson:
    draws = generator(seed, "end to end")

    def scattered(digits: Digits) -> Digits:
        return digits.placed(MARGIN, draws.integers(-MARGIN, MARGIN + 1, (len(digits.labels), 2)))

    written, test = split_digits(seed)
    training, test = scattered(written.rows(np.arange(SIZES[-1]) % len(written.labels))), scattered(test)
    made, learned = [], []
    for size in SIZES:
        (images, labels), epochs = training.rows(slice(size)), ceil(STEPS / ceil(size / BATCH))
        model = digit_reader([Flatten()], 0.1, seed)
        model.fit(zones(images) - 1, labels, BATCH, epochs, verbose=0)
        made.append(accuracy(model, zones(test.images) - 1, test.labels))
        model = digit_reader([Flatten(), Dense(128, "relu")], 0.01, seed)
        model.fit(images, labels, BATCH, max(epochs, 6), verbose=0)
        learned.append(accuracy(model, *test))

    def draw() -> Figure:
        figure, (pixels, features, growth) = charts(
            "", "", "Accuracy on held-out digits", width=3.8, ratios=[1, 1, 2.2]
        )
        cells(pixels, test.images[0], "The network gets the pixels")
        cells(features, zones(test.images[:1])[0].round(1), "By hand: the ink in nine\nzones round its centre")
        curves = {"hand-made features": made, "learned from pixels": learned}
        lines(growth, SIZES, curves, xlabel="training examples", ylabel="", shares=True)
        growth.set_xscale("log")
        growth.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
        growth.minorticks_off()
        return figure

    return Lesson(
        "Hand-made features win on little data, and learned ones on much.",
        made[1] > learned[1] + 0.1 and learned[-1] > made[-1] + 0.1,
        f"From {SIZES[1]} examples, nine hand-made features read {made[1]:.0%} of {len(test.labels)} held-out digits, "
        f"and a network that gets the pixels {learned[1]:.0%}. From {SIZES[-1]:,} they read {made[-1]:.0%} and "
        f"{learned[-1]:.0%}. Each digit lies at a random place; the larger sets reuse {len(written.labels):,} digits.",
        {"sizes": SIZES, "hand_made": made, "learned": learned},
        draw,
    )
