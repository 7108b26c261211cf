"""The layers that say which steps of a sequence are padding, and the mean over those that are not."""

from dataclasses import KW_ONLY, dataclass, field

import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError
from glassnet.models.layers.layer import Layer, Shape


@dataclass(eq=False)
class Embedding(Layer):
    """A learned vector for each token, from 0 to `input_dim` - 1.

    With `mask_zero=True` every zero is padding, as in Keras. With None, only those before a sequence's first other
    token and after its last are.
    """

    input_dim: int
    output_dim: int
    _: KW_ONLY
    mask_zero: bool | None = False
    input_length: int | None = field(default=None, repr=False)  # short for input_shape=(input_length,)

    reads_sequences = True

    def check(self) -> None:
        self.input_dim, self.output_dim = self.count("input_dim"), self.count("output_dim")
        if self.input_length is not None:
            self.input_shape, self.input_length = (self.count("input_length"),), None

    def build(self, shape: Shape) -> Shape:
        if len(shape) != 1:
            raise self.refuse(shape, "sequences of whole numbers", "Give each example as one row of tokens.")
        self.table = nn.Embedding(self.input_dim, self.output_dim)
        nn.init.uniform_(self.table.weight, -0.05, 0.05)
        return (*shape, self.output_dim)

    def real_steps(self, inputs: Tensor) -> Tensor | None:
        if self.mask_zero is not None:
            return inputs != 0 if self.mask_zero else None
        seen = (inputs != 0).long()
        return (seen.cumsum(1) > 0) & (seen.flip(1).cumsum(1).flip(1) > 0)

    def check_tokens(self, inputs: Tensor) -> None:
        if (wrong := (inputs < 0) | (inputs >= self.input_dim) | (inputs != inputs.long())).any():
            raise InputError(
                f"{self.title} knows the tokens 0 to {self.input_dim - 1}, but {inputs[wrong][0].item():g} came. "
                "Give whole numbers, and make input_dim one more than the largest."
            )

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        self.check_tokens(inputs)
        return self.table(inputs.long())

    def keras_weights(self) -> list[Tensor]:
        return [self.table.weight] if self.output_shape else []


@dataclass(eq=False)
class Masking(Layer):
    """A step is padding if all of its values are `mask_value`."""

    mask_value: float = 0.0

    reads_sequences = True

    def check(self) -> None:
        self.mask_value = self.number("mask_value")

    def build(self, shape: Shape) -> Shape:
        require_sequence(self, shape)
        return shape

    def real_steps(self, inputs: Tensor) -> Tensor:
        return (inputs != self.mask_value).any(dim=2)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return inputs * self.real_steps(inputs)[..., None]


class GlobalAveragePooling1D(Layer):
    """The mean over a sequence's steps."""

    reads_sequences = True

    def build(self, shape: Shape) -> Shape:
        require_sequence(self, shape)
        return shape[1:]

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        counted = (torch.ones_like(inputs[..., 0]) if mask is None else mask)[..., None]
        return (inputs * counted).sum(1) / counted.sum(1).clamp(min=1)


def require_sequence(layer: Layer, shape: Shape) -> None:
    if len(shape) != 2:
        raise layer.refuse(
            shape,
            "sequences as (steps, features)",
            "After a recurrent layer, give that one return_sequences=True. For tokens put an Embedding first; "
            "for one number a step, use the shape (steps, 1).",
        )
