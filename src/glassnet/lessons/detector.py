"""One neuron detects a digit, and its weights are a picture. Ten of them read every digit."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from glassnet.keras.neurons import Neuron
from glassnet.keras.neurons.neuron import Reading
from glassnet.keras.optimizers import SGD
from glassnet.keras.sequential import Sequential
from glassnet.lessons.digits import accuracy, split_digits
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense, Flatten
from glassnet.render.cells import cells

DIGIT, OTHERS = 0, (9, 1)


def run(seed: int) -> Lesson:
    training, test = split_digits(seed)
    one = Sequential([Flatten(), Dense(1, "sigmoid", kernel_initializer="zeros")], seed=seed)
    one.compile(SGD(0.5), "binary_crossentropy")
    one.fit(training.images, training.labels == DIGIT, 64, 10, verbose=0, class_weight="balanced")
    weights, bias = one.get_weights()
    neuron = Neuron(weights.reshape(8, 8), bias.item(), "logistic")
    fires, wanted = neuron.fires(test.images), test.labels == DIGIT
    caught, false_alarms = fires[wanted].mean(), fires[~wanted].mean()

    ten = Sequential([Flatten(), Dense(10, "softmax", kernel_initializer="zeros")], seed=seed)
    ten.compile(SGD(0.5), "sparse_categorical_crossentropy")
    ten.fit(*training, 64, 15, verbose=0)
    right = accuracy(ten, *test)
    readings = [neuron.read(test.images[np.argmax(test.labels == digit)]) for digit in (DIGIT, *OTHERS)]
    return Lesson(
        "A neuron's weights are a picture of what it looks for.",
        caught > 0.9 and false_alarms < 0.05 and right > 0.9,
        f"Ink on blue raises the score, and ink on orange lowers it. Of {len(wanted)} held-out digits, one neuron "
        f"fires for {caught:.0%} of the {DIGIT}s and {false_alarms:.1%} of the others. A layer of ten, in which the "
        f"highest score wins, reads {right:.1%} rightly.",
        {"caught": caught, "false_alarms": false_alarms, "accuracy_of_ten": right},
        partial(_draw, readings, ten.get_weights()[0].T.reshape(10, 8, 8)),
    )


def _draw(readings: list[Reading], layer: np.ndarray) -> Figure:
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[2.2, 1], squeeze=False)[:, 0]
    first, *axes = top.subplots(1, 1 + len(readings), squeeze=False)[0]
    cells(first, readings[0].weights, f"Weights of the detector for {DIGIT}", signed=True)
    first.set_xlabel(f"bias {readings[0].bias:.2f}")
    for axis, reading, digit in zip(axes, readings, (DIGIT, *OTHERS), strict=True):
        cells(axis, reading.inputs, f"A held-out {digit}")
        answer = "yes" if reading.fires else "no"
        axis.set_xlabel(f"fires: {answer}\nscore: {reading.score:.1f}\nprobability: {reading.probability:.1%}")
    bottom.suptitle("A layer of ten", fontsize=11)
    for digit, axis in enumerate(bottom.subplots(1, len(layer), squeeze=False)[0]):
        cells(axis, layer[digit], str(digit), signed=True)
    return figure
