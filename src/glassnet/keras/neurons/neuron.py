"""What one neuron makes of one input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError, choose
from glassnet.core.json_values import plain
from glassnet.keras.sequential.arrays import numbers
from glassnet.models.layers.functions import ACTIVATIONS as SMOOTH
from glassnet.models.layers.layer import is_count
from glassnet.render.paged import FigureResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Reading(FigureResult):
    inputs: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)
    bias: float = field(repr=False)
    activation: str = field(repr=False)
    score: float
    fires: bool
    probability: float
    output: float  # the score through the neuron's own activation

    @property
    def products(self) -> np.ndarray:
        return self.inputs * self.weights

    def to_dict(self) -> dict[str, Any]:
        return {**plain(self), "products": plain(self.products)}

    def made_from(self) -> Sequence[object]:
        return ()

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.render.cells import cells, sheet

        figure, (inputs, weights, products) = sheet(3, tall=1 / len(self.weights) if self.weights.ndim == 1 else 1)
        cells(inputs, self.inputs, "Input")
        cells(weights, self.weights, "Weights", signed=True)
        cells(products, self.products, f"Products, which add up to {self.products.sum():.3g}", signed=True)
        figure.supxlabel(
            f"With the bias of {self.bias:.3g}, the score is {self.score:.3g}.   "
            f"Fires: {'yes' if self.fires else 'no'}.   Probability: {self.probability:.1%}."
        )
        return figure


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "step": lambda score: (score >= 0).to(score.dtype),
    "logistic": torch.sigmoid,
    **{name: SMOOTH[name] for name in ("sigmoid", "relu", "tanh", "linear")},
}
ROUNDING = 2e-7  # of float32, as a share of the terms' total size


class Neuron(nn.Module):
    """`activation(weights · inputs + bias)`. The step fires at 0, so `Neuron([1, 1], -1)` is OR.

    The weights may have any shape, such as a picture's. It takes one input of that shape or a batch of
    them, and gives a tensor for a tensor and NumPy for anything else.
    """

    def __init__(self, weights: Any, bias: float = 0.0, activation: str = "step") -> None:
        super().__init__()
        choose(ACTIVATIONS, activation, "activation")
        weights, offset = np.atleast_1d(numbers(weights, "weights")), numbers(bias, "bias")
        if weights.size == 0 or offset.size != 1:
            raise InputError(f"{weights.size} weights and {offset.size} biases came. A neuron has some, and one bias.")
        self.weights = nn.Parameter(torch.tensor(weights.astype(np.float32)))
        self.bias = nn.Parameter(torch.tensor(offset.item(), dtype=torch.float32))
        self.activation = activation
        self.in_channels = 1 if weights.ndim == 2 else 3  # `gn.load` asks, if the weights are a picture

    def extra_repr(self) -> str:
        weights = np.array2string(self.weights.detach().cpu().numpy(), separator=", ", threshold=12, edgeitems=2)
        return f"weights={weights}, bias={self.bias.item():g}, activation={self.activation!r}"

    def forward(self, inputs: Any) -> Any:
        return self._answer(inputs, ACTIVATIONS[self.activation])

    def score(self, inputs: Any) -> Any:
        """The weighted sum, with the bias."""
        return self._answer(inputs, lambda score: score)

    def fires(self, inputs: Any) -> Any:
        """Yes or no: whether the score reaches 0."""
        return self._answer(inputs, lambda score: score >= 0)

    def probability(self, inputs: Any) -> Any:
        """The score through the logistic function."""
        return self._answer(inputs, torch.sigmoid)

    def read(self, inputs: Any) -> Reading:
        """One input, the weights and all three readings, as numbers and as a picture."""
        one, weights = numbers(inputs, "The input"), self.weights.detach().cpu().numpy().copy()
        if (score := self.score(one)).size != 1:
            raise InputError(f"{score.size} inputs came, and `read` shows one. Pass inputs[0].")
        readings = (each(one).item() for each in (self.score, self.fires, self.probability, self.forward))
        return Reading(one.reshape(weights.shape), weights, self.bias.item(), self.activation, *readings)

    def to_dict(self) -> dict[str, Any]:
        return {"weights": self.weights.tolist(), "bias": self.bias.item(), "activation": self.activation}

    def _answer(self, inputs: Any, read: Callable[[Tensor], Tensor]) -> Any:
        if isinstance(inputs, Tensor):
            return read(self._score(inputs))
        with torch.no_grad():
            return read(self._score(torch.tensor(numbers(inputs, "The input").copy()))).cpu().numpy()[()]

    def _score(self, inputs: Tensor) -> Tensor:
        shape = self.weights.shape
        if shape == (1,) and inputs.shape[-1:] != shape:
            inputs = inputs[..., None]
        if inputs.shape[-len(shape) :] != shape:
            raise InputError(
                f"The neuron has weights of the shape {tuple(shape)}, but the input has the shape "
                f"{tuple(inputs.shape)}. Give one input for each weight."
            )
        terms = (inputs.to(self.weights) * self.weights).flatten(-len(shape))
        score = terms.sum(-1) + self.bias
        # 0.1 + 0.6 - 0.7 is 0 on paper and must fire, whichever way it rounds.
        tied = score.abs() <= ROUNDING * (terms.abs().sum(-1) + self.bias.abs())
        return score - (score * tied).detach()


class McCullochPitts(Neuron):
    """Inputs are 0 or 1. It fires if at least `threshold` excitatory inputs are on and no inhibitory one is.

    `inhibitory` lists places among the `inputs`, so `McCullochPitts(1, 0, inhibitory=[0])` is NOT
    (McCulloch and Pitts, 1943).
    """

    def __init__(self, inputs: int, threshold: int, *, inhibitory: Sequence[int] = ()) -> None:
        if not is_count(inputs) or not isinstance(threshold, Integral) or threshold < 0:
            raise InputError(
                f"{inputs!r} inputs and a threshold of {threshold!r} came. Give whole numbers, as in "
                "McCullochPitts(2, threshold=2) for AND."
            )
        if wrong := [place for place in inhibitory if isinstance(place, bool) or place not in range(inputs)]:
            raise InputError(f"There is no input {wrong[0]!r} to inhibit. They are numbered 0 to {inputs - 1}.")
        # One inhibitory input outweighs all the others together.
        super().__init__([-inputs if place in inhibitory else 1 for place in range(inputs)], -int(threshold))
        self.requires_grad_(False)

    def _score(self, inputs: Tensor) -> Tensor:
        if ((inputs != 0) & (inputs != 1)).any():
            raise InputError("A McCulloch-Pitts unit takes inputs of 0 or 1. For other numbers use gn.Neuron.")
        return super()._score(inputs)
