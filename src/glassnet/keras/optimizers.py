"""How a gradient becomes a change of weights, by Keras's formulas.

The rules use arithmetic alone, so that `fit` applies them to tensors and `trace` to NumPy arrays.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from math import inf, sqrt
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from glassnet.core.errors import InputError, choose

Array = TypeVar("Array", Tensor, np.ndarray)
Memory = dict[str, Any]  # what a rule remembers about one weight tensor; empty before the first step


@dataclass
class Optimizer:
    learning_rate: float

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            top, allowed = (inf, "a number from 0 up") if name == "learning_rate" else (1, "a share from 0 to below 1")
            if isinstance(value, bool) and name == "nesterov":
                continue
            if not isinstance(value, Real) or not 0 <= float(value) < top:
                raise InputError(f"{type(self).__name__}: {name} is {value!r}. Give {allowed}.")
            setattr(self, name, float(value))

    def change(self, gradient: Array, memory: Memory) -> Array:
        """What to add to the weights. It replaces entries of `memory`, and alters no array."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return {"type": type(self).__name__.lower(), "options": asdict(self)}


@dataclass
class SGD(Optimizer):
    """A step down the slope. With `momentum`, that share of the last step is taken again."""

    learning_rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def change(self, gradient: Array, memory: Memory) -> Array:
        step = -self.learning_rate * gradient
        if not self.momentum:
            return step
        memory["velocity"] = self.momentum * memory.get("velocity", 0) + step
        return self.momentum * memory["velocity"] + step if self.nesterov else memory["velocity"]


@dataclass
class RMSprop(Optimizer):
    """Each weight's step is divided by the recent size of its gradient."""

    learning_rate: float = 0.001
    rho: float = 0.9
    momentum: float = 0.0
    epsilon: float = 1e-7

    def change(self, gradient: Array, memory: Memory) -> Array:
        memory["square"] = self.rho * memory.get("square", 0) + (1 - self.rho) * gradient * gradient
        step = -self.learning_rate * gradient / (memory["square"] + self.epsilon) ** 0.5
        if self.momentum:
            step = memory["velocity"] = self.momentum * memory.get("velocity", 0) + step
        return step


@dataclass
class Adam(Optimizer):
    """The recent mean of the gradient, divided by its recent size (Kingma and Ba, 2015)."""

    learning_rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    _: KW_ONLY
    epsilon: float = 1e-7

    def change(self, gradient: Array, memory: Memory) -> Array:
        steps = memory["steps"] = memory.get("steps", 0) + 1
        memory["mean"] = self.beta_1 * memory.get("mean", 0) + (1 - self.beta_1) * gradient
        memory["square"] = self.beta_2 * memory.get("square", 0) + (1 - self.beta_2) * gradient * gradient
        rate = self.learning_rate * sqrt(1 - self.beta_2**steps) / (1 - self.beta_1**steps)  # both averages start at 0
        return -rate * memory["mean"] / (memory["square"] ** 0.5 + self.epsilon)


OPTIMIZERS: dict[str, Any] = {"sgd": SGD, "rmsprop": RMSprop, "adam": Adam}


def optimizer_from(given: str | Optimizer) -> Optimizer:
    return given if isinstance(given, Optimizer) else choose(OPTIMIZERS, str(given).lower(), "optimizer")()


class Stepper(torch.optim.Optimizer):
    """A rule, in the form that the training loop takes."""

    def __init__(self, rule: Optimizer, weights: Mapping[str, Tensor], memories: dict[str, Memory]) -> None:
        super().__init__(weights.values(), {})
        self.rule, self.weights, self.memories = rule, weights, memories

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for name, weight in self.weights.items():
            if weight.grad is not None:
                weight += self.rule.change(weight.grad, self.memories.setdefault(name, {}))
