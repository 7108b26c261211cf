"""Trained on centred digits alone, a CNN still reads them elsewhere on the page. A dense network does not."""

from matplotlib.figure import Figure

from glassnet.lessons.charts import charts, lines
from glassnet.lessons.digits import accuracy, digit_reader, split_digits
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Conv2D, Dense, Flatten, Input, MaxPooling2D
from glassnet.render.cells import cells

MARGIN, SIDE, KERNEL, QUOTED = 4, 16, 5, 2


def run(seed: int) -> Lesson:
    training, test = split_digits(seed)
    shifted = [test.placed(MARGIN, (0, shift)) for shift in range(MARGIN + 1)]
    layers = {
        "dense": [Flatten(), Dense(64, "relu")],
        # Pooling over the whole page keeps whether a filter matched, and drops where.
        "CNN": [Conv2D(48, KERNEL, activation="relu"), MaxPooling2D(SIDE - KERNEL + 1), Flatten()],
    }
    right, sizes = {}, {}
    for name, hidden in layers.items():
        model = digit_reader([Input((SIDE, SIDE, 1)), *hidden], 0.02, seed)
        model.fit(*training.placed(MARGIN, (0, 0)), 64, 10, verbose=0)
        right[name], sizes[name] = [accuracy(model, *digits) for digits in shifted], model.count_params()

    def draw() -> Figure:
        figure, axes = charts("", "", "", "Accuracy on held-out digits", width=2.9, ratios=[1, 1, 1, 2.4])
        for axis, shift in zip(axes, (0, QUOTED, MARGIN), strict=False):
            cells(axis, shifted[shift].images[0], f"moved {shift} pixels" if shift else "centred, as in training")
        lines(axes[-1], range(MARGIN + 1), right, xlabel="pixels moved", ylabel="", shares=True)
        axes[-1].set_xticks(range(MARGIN + 1))
        return figure

    dense, cnn = right["dense"], right["CNN"]
    return Lesson(
        "Convolution and pooling recognise a digit in places where they never saw one.",
        min(dense[0], cnn[0], cnn[QUOTED]) > 0.85 and dense[QUOTED] < 0.5,
        f"On {len(test.labels)} centred digits the dense network gets {dense[0]:.0%} and the CNN {cnn[0]:.0%}. Moved "
        f"{QUOTED} pixels, they get {dense[QUOTED]:.0%} and {cnn[QUOTED]:.0%}. The dense network has "
        f"{sizes['dense']:,} parameters; the CNN, which pools over the whole page, has {sizes['CNN']:,}.",
        {"accuracy_by_shift": right, "parameters": sizes},
        draw,
    )
