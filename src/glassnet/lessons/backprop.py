"""One training step of a 2-2-1 network, checked by nudging each weight."""

import numpy as np

from glassnet.keras.optimizers import SGD
from glassnet.keras.sequential import Sequential, trace
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense

X, Y, NUDGE = [[1.0, 0.5]], [1], 1e-4


def run(seed: int) -> Lesson:
    model = Sequential([Dense(2, "tanh", input_dim=2, name="hidden"), Dense(1, "sigmoid", name="output")], seed=seed)
    model.compile(SGD(0.5), "binary_crossentropy")
    step = trace(model.double(), X, Y)
    gradients = np.concatenate([g.ravel() for x in step.layers for g in (x.weight_gradients, x.bias_gradients)])
    gap = np.abs(gradients - _slopes(model)).max()
    return Lesson(
        "One backward pass finds the slope of the loss for every weight.",
        gap < 1e-5 and step.loss_after < step.loss,
        f"Blue is positive and orange negative. Nudging each of the {len(gradients)} weights and biases in turn takes "
        f"{2 * len(gradients)} forward passes, and gives the same slopes to within {gap:.0e}. {step.outcome}",
        {"largest_gap": gap, "loss": step.loss, "loss_after": step.loss_after, "trace": step},
        step.figure,
    )


def _slopes(model: Sequential) -> list[float]:
    """Rise over run, for each weight."""
    slopes = []
    for weights in (w.detach().numpy() for layer in model.layers for w in layer.keras_weights()):  # views
        for place, value in np.ndenumerate(weights):
            losses = []
            for nudged in (value - NUDGE, value + NUDGE):
                weights[place] = nudged
                losses.append(-np.log(model.predict(X).item()))  # the cross-entropy, where the truth is 1
            weights[place] = value
            slopes.append((losses[1] - losses[0]) / (2 * NUDGE))
    return slopes
