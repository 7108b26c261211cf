"""A network with room to spare learns even wrong labels by heart. Dropout makes that hard."""

from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.lessons.charts import charts, lines
from glassnet.lessons.digits import accuracy, digit_reader, split_digits
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense, Dropout, Flatten

EXAMPLES, WRONG, EPOCHS = 300, 75, 80
RATES = {"without": (0.0, 0.0), "with": (0.2, 0.5)}  # of the pixels, and of the hidden units


def run(seed: int) -> Lesson:
    training, test = split_digits(seed)
    images, labels = training.rows(slice(EXAMPLES))
    labels[:WRONG] = (labels[:WRONG] + generator(seed, "wrong").integers(1, 10, WRONG)) % 10
    curves, memorised = {}, {}
    for name, (pixels, units) in RATES.items():
        hidden = [Dense(128, "relu"), Dropout(units), Dense(128, "relu"), Dropout(units)]
        model = digit_reader([Flatten(), Dropout(pixels), *hidden], 0.005, seed)
        curves[name] = model.fit(images, labels, 100, EPOCHS, verbose=0, validation_data=test).history
        memorised[name] = accuracy(model, images[:WRONG], labels[:WRONG])
    right = {name: history["val_accuracy"][-1] for name, history in curves.items()}

    def draw() -> Figure:
        figure, axes = charts("Without dropout", "With dropout", width=5.5)
        for axis, history in zip(axes, curves.values(), strict=True):
            both = {"agrees with its training labels": history["accuracy"], "held-out digits": history["val_accuracy"]}
            lines(axis, range(1, EPOCHS + 1), both, xlabel="epoch", ylabel="accuracy", shares=True)
        return figure

    return Lesson(
        "Dropout keeps a network from learning its training set by heart.",
        right["with"] > right["without"] + 0.05 and memorised["with"] < memorised["without"],
        f"Of {EXAMPLES} training digits, {WRONG} were given a wrong label. Without dropout the network learns "
        f"{memorised['without']:.0%} of those by heart and reads {right['without']:.0%} of {len(test.labels)} held-out "
        f"digits. With dropout it learns {memorised['with']:.0%} of them and reads {right['with']:.0%}.",
        {"accuracy": right, "memorised": memorised},
        draw,
    )
