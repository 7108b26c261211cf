"""The layers of a dense network."""

from dataclasses import KW_ONLY, dataclass, field
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from glassnet.core.errors import choose
from glassnet.models.layers.functions import INITIALIZERS, Activated, initialise
from glassnet.models.layers.layer import Layer, Shape, on_real_steps


@dataclass(eq=False)
class Dense(Activated):
    """Each unit is a weighted sum of the last axis, plus a bias, through the activation."""

    units: int
    activation: str | None = None
    use_bias: bool = field(default=True, repr=False)
    kernel_initializer: str = field(default="glorot_uniform", repr=False)
    _: KW_ONLY
    input_dim: int | None = field(default=None, repr=False)  # short for input_shape=(input_dim,)

    def check(self) -> None:
        super().check()
        self.units = self.count("units")
        choose(INITIALIZERS, self.kernel_initializer, "initializer")
        if self.input_dim is not None:
            self.input_shape, self.input_dim = (self.count("input_dim"),), None

    def build(self, shape: Shape) -> Shape:
        if shape[-1] is None:
            raise self.refuse(shape, "a fixed number of values", "Put an Embedding and a recurrent layer first.")
        self.linear = nn.Linear(shape[-1], self.units, bias=self.use_bias)
        initialise(self.linear, self.kernel_initializer)
        return (*shape[:-1], self.units)

    def sums(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs)

    def keras_weights(self) -> list[Tensor]:
        return [self.linear.weight.T, *[self.linear.bias] * self.use_bias] if self.output_shape else []


@dataclass(eq=False)
class Activation(Activated):
    activation: str | None


@dataclass(eq=False)
class Dropout(Layer):
    """In training, silences this share of its inputs at random and scales up the rest (Srivastava et al., 2014)."""

    rate: float

    def check(self) -> None:
        self.rate = self.share("rate")

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return on_real_steps(lambda real: F.dropout(real, self.rate), inputs, mask) if self.training else inputs


@dataclass(eq=False)
class Flatten(Layer):
    def build(self, shape: Shape) -> Shape:
        if None in shape:
            raise self.refuse(shape, "a fixed size", "Use a recurrent layer or GlobalAveragePooling1D instead.")
        return (prod(shape),)

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return inputs.flatten(1)


@dataclass(eq=False)
class Rescaling(Layer):
    scale: float
    offset: float = 0.0

    def check(self) -> None:
        self.scale, self.offset = self.number("scale"), self.number("offset")

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return inputs * self.scale + self.offset


@dataclass(eq=False)
class BatchNormalization(Layer):
    """Standardises each channel over the batch; after training, by moving averages (Ioffe and Szegedy, 2015).

    torch's own layer averages the unbiased variance, and so would drift from Keras's.
    """

    _: KW_ONLY
    momentum: float = 0.99
    epsilon: float = 1e-3

    def check(self) -> None:
        self.momentum, self.epsilon = self.share("momentum"), self.share("epsilon")

    def build(self, shape: Shape) -> Shape:
        if shape[-1] is None:
            raise self.refuse(shape, "a fixed number of channels", "Put an Embedding first.")
        self.weight, self.bias = nn.Parameter(torch.ones(shape[-1])), nn.Parameter(torch.zeros(shape[-1]))
        self.moving_mean, self.moving_variance = nn.Buffer(torch.zeros(shape[-1])), nn.Buffer(torch.ones(shape[-1]))
        return shape

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return on_real_steps(self._standardise, inputs, mask)

    def _standardise(self, inputs: Tensor) -> Tensor:
        mean: Tensor = self.moving_mean
        variance: Tensor = self.moving_variance
        if self.training and self.trainable:
            variance, mean = torch.var_mean(inputs.flatten(0, -2), dim=0, correction=0)
            self.moving_mean.lerp_(mean.detach(), 1 - self.momentum)
            self.moving_variance.lerp_(variance.detach(), 1 - self.momentum)
        return (inputs - mean) * (self.weight * (variance + self.epsilon).rsqrt()) + self.bias

    def keras_weights(self) -> list[Tensor]:
        return [self.weight, self.bias, self.moving_mean, self.moving_variance] if self.output_shape else []
