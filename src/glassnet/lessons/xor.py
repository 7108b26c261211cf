"""No line separates XOR (Minsky and Papert, 1969), but a hidden layer does."""

import warnings

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from glassnet.keras.neurons import Perceptron
from glassnet.keras.optimizers import Adam
from glassnet.keras.sequential import Sequential
from glassnet.lessons.charts import charts, lines, truth_table
from glassnet.lessons.gates import CORNERS, XOR
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense

HIDDEN, STEPS = 8, 150


def run(seed: int) -> Lesson:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the lesson quotes it
        perceptron = Perceptron().fit(CORNERS, XOR)
    layers = {"no hidden layer": [], "a hidden layer": [Dense(HIDDEN, "tanh")]}
    models = {name: Sequential([*hidden, Dense(1, "sigmoid")], seed=seed) for name, hidden in layers.items()}
    losses = {}
    for name, model in models.items():
        model.compile(Adam(0.05), "binary_crossentropy")
        losses[name] = model.fit(CORNERS, XOR, epochs=STEPS, verbose=0).history["loss"]
    network = models["a hidden layer"]
    right = int(np.sum(network.predict(CORNERS)[:, 0].round() == XOR))

    def draw() -> Figure:
        figure, (line, bent, learning) = charts(
            "The best that a line can do", "With a hidden layer", "Learning", width=4
        )
        truth_table(line, lambda plane: plane.sum(axis=1) > 0.5, CORNERS, XOR)
        truth_table(bent, lambda plane: network.predict(plane, len(plane)), CORNERS, XOR)
        lines(learning, range(STEPS), losses, xlabel="step", ylabel="loss")
        return figure

    return Lesson(
        "No line separates XOR, but a hidden layer solves it.",
        perceptron.updates_[0].ending == "cycle" and right == len(XOR),
        f"{perceptron.verdict_} With {HIDDEN} hidden units, a network gets {right} of the {len(XOR)} rows right.",
        {"perceptron": perceptron.updates_[0].ending, "right": right, "loss": {k: v[-1] for k, v in losses.items()}},
        draw,
    )
