"""`gn.trace`"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError, Unsupported
from glassnet.keras.sequential.arrays import numbers
from glassnet.keras.sequential.backpropagation import Weights, backward, forward, loss_and_delta
from glassnet.keras.sequential.fit import trainable_weights
from glassnet.keras.sequential.model import Sequential
from glassnet.keras.sequential.trace_result import Trace, TracedLayer
from glassnet.models.layers import Activation, Dense, Dropout, Flatten, Rescaling


def trace(model: Sequential, x: Any, y: Any) -> Trace:
    """One training step of a dense network on one example or a batch, laid open. The model is not changed.

    The step is the one that the compiled optimiser would take next. Dropout is left off, so that every
    number follows from the others.
    """
    if not isinstance(model, Sequential):
        raise InputError(f"A {type(model).__name__} cannot be traced. Pass a compiled gn.Sequential.")
    compiled = model.compiled
    x = np.atleast_1d(numbers(x, "x"))
    if x.shape == (model.example_shape or (x.size,)):  # one example
        x, y = x[None], numbers(y, "y").reshape(1, -1)
    rows = compiled.rows(model, x, y)
    names, activations = _dense_layers(model)
    inputs, truths = _array(_entering(model, rows.inputs)), _array(rows.truths)
    if truths.ndim == 1:
        truths = 1.0 * (truths[:, None] == np.arange(model.output_shape[-1]))

    before = [_weights(model, name, activation) for name, activation in zip(names, activations, strict=True)]
    signals = forward(before, inputs)
    loss, delta = loss_and_delta(compiled.loss.name, activations[-1], signals[-1], truths)
    gradients = backward(before, signals, delta)
    after = [
        old._replace(
            weights=old.weights + _change(model, f"{name}.linear.weight", gradient.weights.T).T,
            biases=old.biases + _change(model, f"{name}.linear.bias", gradient.biases),
        )
        for name, old, gradient in zip(names, before, gradients, strict=True)
    ]
    loss_after, _ = loss_and_delta(compiled.loss.name, activations[-1], forward(after, inputs)[-1], truths)

    layers = tuple(
        TracedLayer(name, old.activation, *signal, *gradient, old.weights, old.biases, new.weights, new.biases)
        for name, old, signal, gradient, new in zip(names, before, signals, gradients, after, strict=True)
    )
    last = signals[-1].sums if compiled.loss.squash else signals[-1].outputs
    return Trace(
        layers,
        truths,
        _array(compiled.loss.answers(torch.from_numpy(last))) - truths,
        compiled.loss.name,
        float(loss),
        float(loss_after),
        type(compiled.optimizer).__name__,
        compiled.optimizer.learning_rate,
        any(isinstance(layer, Dropout) for layer in model.layers),
    )


def _dense_layers(model: Sequential) -> tuple[list[str], list[str]]:
    """Their names and activations. An `Activation` layer belongs to the `Dense` before it."""
    names: list[str] = []
    activations: list[str] = []
    for layer in model.layers:
        if isinstance(layer, Dense) and len(layer.input_shape or [0]) == 1:
            names.append(str(layer.name))
            activations.append(str(layer.activation))
        elif isinstance(layer, Activation) and activations[-1:] == ["linear"]:
            activations[-1] = str(layer.activation)
        elif not isinstance(layer, Dropout | Flatten) and (names or not isinstance(layer, Rescaling)):
            raise Unsupported(
                f"trace cannot follow {layer.title} there. It takes Rescaling and Flatten, then Dense layers with "
                "an activation each, and Dropout. For a convolution, see gn.feature_maps."
            )
    if not names:
        raise Unsupported("The model has no weights to trace. Add a Dense layer.")
    return names, activations


def _entering(model: Sequential, inputs: Tensor) -> Tensor:
    """What reaches the first Dense layer."""
    values = inputs.double()
    for layer in model.layers:
        if isinstance(layer, Dense):
            break
        values = values if isinstance(layer, Dropout) else layer(values)
    return values


def _weights(model: Sequential, name: str, activation: str) -> Weights:
    weights, *biases = map(_array, model.get_layer(name).keras_weights())
    return Weights(weights, biases[0] if biases else np.zeros(weights.shape[1]), activation)


def _change(model: Sequential, name: str, gradient: np.ndarray) -> np.ndarray:
    if name not in trainable_weights(model):
        return np.zeros_like(gradient)
    memory = model.compiled.memories.get(name, {})
    return model.optimizer.change(gradient, {k: _array(v) if isinstance(v, Tensor) else v for k, v in memory.items()})


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)
