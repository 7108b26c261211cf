"""The lessons, in the order of the course. Each is a file here with a `run(seed)`, imported when it is asked for."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from glassnet.core.errors import choose

if TYPE_CHECKING:
    from glassnet.lessons.result import Lesson

LESSONS = {
    "neuron": "Signals add up and fire past a threshold; Hebb's rule",
    "gates": "OR, AND and NOT from one unit each",
    "perceptron": "A spam filter that learns from its mistakes",
    "xor": "What no line can separate, and a hidden layer can",
    "detector": "A neuron's weights as a picture; then a layer of ten",
    "descent": "Full-batch, mini-batch and stochastic descent; four optimisers",
    "backprop": "One training step, number by number",
    "dropout": "Overfitting, with and without it",
    "convolution": "Kernels and pooling on a photo",
    "invariance": "A dense network against a CNN on shifted digits",
    "end-to-end": "Hand-made features against learned ones, as the data grows",
    "sequence": "An LSTM remembers what a simple RNN forgets",
}


def lesson(name: str, *, seed: int = 0) -> "Lesson":
    """Run one experiment. Its figures, and whether its claim holds, are worked out on this run."""
    choose(LESSONS, name, "lesson")
    found = import_module(f"glassnet.lessons.{name.replace('-', '_')}").run(seed)
    return replace(found, name=name, holds=bool(found.holds))
