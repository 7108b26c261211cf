"""Backpropagation by hand (Rumelhart, Hinton and Williams, 1986). A row is an example and a column is a unit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
from scipy.special import expit, log_softmax, ndtr, softmax

# Each activation, and its slope in terms of the sum z and the output a.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array, Array], Array]]] = {
    "linear": (lambda z: z, lambda z, a: np.ones_like(z)),
    "relu": (lambda z: np.maximum(z, 0), lambda z, a: 1.0 * (z > 0)),
    "sigmoid": (expit, lambda z, a: a * (1 - a)),
    "tanh": (np.tanh, lambda z, a: 1 - a**2),
    "leaky_relu": (lambda z: np.maximum(z, 0.2 * z), lambda z, a: np.where(z > 0, 1, 0.2)),
    "elu": (lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))), lambda z, a: np.where(z > 0, 1, a + 1)),
    "softplus": (lambda z: np.logaddexp(0, z), lambda z, a: expit(z)),
    "silu": (lambda z: z * expit(z), lambda z, a: a + expit(z) * (1 - a)),
    "gelu": (lambda z: z * ndtr(z), lambda z, a: ndtr(z) + z * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)),
}


class Weights(NamedTuple):
    weights: Array  # inputs x units
    biases: Array
    activation: str


class Signals(NamedTuple):
    inputs: Array
    sums: Array
    outputs: Array


class Gradients(NamedTuple):
    """How fast the loss rises with each number."""

    sums: Array
    weights: Array
    biases: Array


def forward(layers: Sequence[Weights], inputs: Array) -> list[Signals]:
    signals = []
    for weights, biases, activation in layers:
        sums = inputs @ weights + biases
        outputs = softmax(sums, axis=1) if activation == "softmax" else ACTIVATIONS[activation][0](sums)
        signals.append(Signals(inputs, sums, outputs))
        inputs = outputs
    return signals


def backward(layers: Sequence[Weights], signals: Sequence[Signals], delta: Array) -> list[Gradients]:
    """`delta` is the gradient at the last layer's sums. Each layer hands it back to the one before."""
    gradients = []
    for at in reversed(range(len(layers))):
        # A weight's gradient is what went into it, times the gradient at the sum that it feeds.
        gradients.append(Gradients(delta, signals[at].inputs.T @ delta, delta.sum(axis=0)))
        if at > 0:
            blame = delta @ layers[at].weights.T  # the same weights, read in the other direction
            delta = through(layers[at - 1].activation, signals[at - 1], blame)
    return gradients[::-1]


def through(activation: str, signals: Signals, gradient: Array) -> Array:
    """The chain rule: from the gradient at a layer's outputs to the gradient at its sums."""
    _, sums, outputs = signals
    if activation == "softmax":  # every output depends on every sum
        return outputs * (gradient - (gradient * outputs).sum(axis=1, keepdims=True))
    return gradient * ACTIVATIONS[activation][1](sums, outputs)


def loss_and_delta(loss: str, activation: str, last: Signals, truths: Array) -> tuple[float, Array]:
    """The mean loss, and its gradient at the last layer's sums.

    In a cross-entropy the activation's slope cancels, and the gradient is simply the error.
    """
    if loss.endswith("categorical_crossentropy"):
        log_probabilities = log_softmax(last.sums, axis=1)
        return -(truths * log_probabilities).sum() / len(truths), (np.exp(log_probabilities) - truths) / len(truths)
    if loss == "binary_crossentropy":
        return (np.logaddexp(0, last.sums) - truths * last.sums).mean(), (expit(last.sums) - truths) / truths.size
    errors = last.outputs - truths
    if loss == "mean_squared_error":
        return (errors**2).mean(), through(activation, last, 2 * errors / errors.size)
    return np.abs(errors).mean(), through(activation, last, np.sign(errors) / errors.size)
