"""Layers that read a sequence a step at a time, and carry a state from each step to the next."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.errors import InputError, choose
from glassnet.models.layers.functions import ACTIVATIONS, activation_name
from glassnet.models.layers.layer import Layer, Shape
from glassnet.models.layers.padding import require_sequence

State = tuple[Tensor, ...]  # each N x units; the first is the layer's output


@dataclass(eq=False)
class Recurrent(Layer):
    """The loop. At a step that is padding the state stays as it was, so padding changes no result."""

    units: int
    activation: str | None = field(default="tanh", repr=False)
    _: KW_ONLY
    return_sequences: bool = False
    dropout: float = field(default=0.0, repr=False)
    recurrent_dropout: float = field(default=0.0, repr=False)

    reads_sequences = True
    gates: ClassVar[int] = 1
    states: ClassVar[int] = 1

    def check(self) -> None:
        self.units, self.activation = self.count("units"), activation_name(self.activation)
        self.dropout, self.recurrent_dropout = self.share("dropout"), self.share("recurrent_dropout")

    def build(self, shape: Shape) -> Shape:
        require_sequence(self, shape)
        width = self.gates * self.units
        self.kernel = nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape[1], width)))
        self.recurrent_kernel = nn.Parameter(nn.init.orthogonal_(torch.empty(self.units, width)))
        self.bias = nn.Parameter(self.first_bias())
        return (shape[0], self.units) if self.return_sequences else (self.units,)

    def first_bias(self) -> Tensor:
        return torch.zeros(self.gates * self.units)

    def step(self, seen: Tensor, recalled: Tensor, state: State) -> State:
        """The next state, from the weighted sums of this step's input and of the last step's output."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        state: State = (inputs.new_zeros(len(inputs), self.units),) * self.states
        # Dropout silences the same units at every step (Gal and Ghahramani, 2016).
        inputs = inputs * F.dropout(torch.ones_like(inputs[:, :1]), self.dropout, self.training)
        kept = F.dropout(torch.ones_like(state[0]), self.recurrent_dropout, self.training)
        outputs = []
        for time, seen in enumerate((inputs @ self.kernel).unbind(1)):
            new = self.step(seen, (state[0] * kept) @ self.recurrent_kernel, state)
            if mask is not None:
                new = tuple(torch.where(mask[:, time, None], *pair) for pair in zip(new, state, strict=True))
            state = new
            outputs.append(state[0])
        return torch.stack(outputs, dim=1) if self.return_sequences else state[0]

    def squash(self, sums: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation or "linear"](sums)

    def keras_weights(self) -> list[Tensor]:
        return list(self.parameters())


class SimpleRNN(Recurrent):
    """The whole state is written anew at every step (Elman, 1990)."""

    def step(self, seen: Tensor, recalled: Tensor, state: State) -> State:
        return (self.squash(seen + recalled + self.bias),)


class LSTM(Recurrent):
    """A cell keeps its value until gates change it (Hochreiter and Schmidhuber, 1997; Gers et al., 2000)."""

    gates, states = 4, 2

    def first_bias(self) -> Tensor:
        bias = torch.zeros(4, self.units)
        bias[1] = 1  # the gate that keeps starts open
        return bias.flatten()

    def step(self, seen: Tensor, recalled: Tensor, state: State) -> State:
        write, keep, candidate, read = (seen + recalled + self.bias).chunk(4, dim=1)
        cell = keep.sigmoid() * state[1] + write.sigmoid() * self.squash(candidate)
        return read.sigmoid() * self.squash(cell), cell


class GRU(Recurrent):
    """One gate mixes the old state with a new candidate (Cho et al., 2014), in Keras's `reset_after` form."""

    gates = 3

    def first_bias(self) -> Tensor:
        return torch.zeros(2, 3 * self.units)

    def step(self, seen: Tensor, recalled: Tensor, state: State) -> State:
        new, old = (seen + self.bias[0]).chunk(3, dim=1), (recalled + self.bias[1]).chunk(3, dim=1)
        keep, reset = (new[0] + old[0]).sigmoid(), (new[1] + old[1]).sigmoid()
        return (keep * state[0] + (1 - keep) * self.squash(new[2] + reset * old[2]),)


MERGES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "concat": lambda a, b: torch.cat([a, b], dim=-1),
    "sum": torch.add,
    "mul": torch.mul,
    "ave": lambda a, b: (a + b) / 2,
}


@dataclass(eq=False)
class Bidirectional(Layer):
    """Two copies of a recurrent layer: one reads forward, the other backward (Schuster and Paliwal, 1997)."""

    layer: InitVar[Recurrent]
    merge_mode: str = "concat"

    reads_sequences = True

    def __post_init__(self, layer: Recurrent) -> None:
        if not isinstance(layer, Recurrent):
            raise InputError(f"Bidirectional wraps a SimpleRNN, LSTM or GRU, but a {type(layer).__name__} came.")
        self.input_shape, self.trainable = self.input_shape or layer.input_shape, self.trainable and layer.trainable
        super().__post_init__()
        choose(MERGES, self.merge_mode, "merge mode")
        self.forward_layer, self.backward_layer = copy.deepcopy(layer), copy.deepcopy(layer)

    def build(self, shape: Shape) -> Shape:
        require_sequence(self, shape)
        self.forward_layer.build(shape)
        *steps, units = self.backward_layer.build(shape)
        return (*steps, units * (2 if self.merge_mode == "concat" else 1))

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        ahead = self.forward_layer(inputs, mask)
        back = self.backward_layer(inputs.flip(1), None if mask is None else mask.flip(1))
        if not self.forward_layer.return_sequences:
            return MERGES[self.merge_mode](ahead, back)
        merged = MERGES[self.merge_mode](ahead, back.flip(1))
        return merged if mask is None else merged * mask[..., None]

    def keras_weights(self) -> list[Tensor]:
        return list(self.parameters())

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "layer": self.forward_layer.get_config()}
