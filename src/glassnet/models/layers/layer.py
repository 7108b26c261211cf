"""What every layer has: options, a shape that it learns from the layer before, and weights in Keras's layout."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from math import isfinite
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError

Shape = tuple[Any, ...]  # of one example. None stands for a sequence's length, where that may vary
MOST = 2**31


@dataclass(eq=False)
class Layer(nn.Module):
    """A layer has no weights until `build` tells it the shape of its input."""

    _: KW_ONLY
    name: str | None = field(default=None, repr=False)
    trainable: bool = field(default=True, repr=False)
    input_shape: Shape | None = field(default=None, repr=False)

    keeps_channels_last: ClassVar[bool] = True  # read by `Classifier`, which could not tell for 32 x 32 x 32
    reads_sequences: ClassVar[bool] = False

    def __post_init__(self) -> None:
        nn.Module.__init__(self)
        self.output_shape: Shape | None = None
        if self.input_shape is not None:
            self.input_shape = checked_shape(self.input_shape)
        self.check()

    def check(self) -> None:
        """Refuse options that make no sense, and put the others in their usual form."""

    def build(self, shape: Shape) -> Shape:
        """Make the weights for inputs of this shape, and return the shape of the output."""
        return shape

    def real_steps(self, inputs: Tensor) -> Tensor | None:
        """N x T: which steps of the model's input are not padding. Only a first layer is asked."""
        return None

    def keras_weights(self) -> list[Tensor]:
        """Views of the weights, in Keras's order and layout."""
        return []

    def get_weights(self) -> list[np.ndarray]:
        return [weight.detach().cpu().numpy().copy() for weight in self.keras_weights()]

    def set_weights(self, weights: Sequence[Any]) -> None:
        assign(self.keras_weights(), weights, self.title)

    def get_config(self) -> dict[str, Any]:
        """Plain data from which `layers.rebuild` makes the same layer."""
        options = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"type": type(self).__name__, "options": {**options, "input_shape": None}}

    @property
    def title(self) -> str:
        return type(self).__name__ + (f" {self.name!r}" if self.name else "")

    def refuse(self, shape: Shape, expected: str, fix: str) -> InputError:
        return InputError(f"{self.title} takes {expected}, but its input has the shape {shape}. {fix}")

    def count(self, option: str) -> int:
        value = getattr(self, option)
        if not is_count(value):
            raise InputError(f"{self.title}: {option} is {value!r}. Give a whole number from 1 up.")
        return int(value)

    def number(self, option: str) -> float:
        value = getattr(self, option)
        if not isinstance(value, Real) or not isfinite(value):
            raise InputError(f"{self.title}: {option} is {value!r}. Give a number.")
        return float(value)

    def share(self, option: str) -> float:
        if not 0 <= (value := self.number(option)) < 1:
            raise InputError(f"{self.title}: {option} is {value:g}. Give a share from 0 to below 1, such as 0.5.")
        return value


@dataclass(eq=False)
class Input(Layer):
    """Says what shape one example has."""

    shape: Shape

    def check(self) -> None:
        self.input_shape = checked_shape(self.shape)


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and 1 <= int(value) < MOST


def checked_shape(shape: Any) -> Shape:
    sides = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not sides or not all(is_count(side) or (side is None and not axis) for axis, side in enumerate(sides)):
        raise InputError(
            f"The input shape is {shape!r}. Give the shape of one example, without the number of rows: "
            "(4,) for four columns, (28, 28, 1) for a grey image, (None, 3) for a sequence of any length."
        )
    return tuple(side and int(side) for side in sides)


def assign(ours: Sequence[Tensor], given: Sequence[Any], owner: str) -> None:
    """Set all of the weights or none."""
    arrays = [torch.tensor(np.array(each, dtype=np.float32)) for each in given]
    wanted, came = ([tuple(weight.shape) for weight in side] for side in (ours, arrays))
    if wanted != came:
        fix = "Pass them as get_weights() gives them." if ours else "A layer gets weights once its input is known."
        raise InputError(f"{owner} has weights of the shapes {wanted}, but {came} came. {fix}")
    with torch.no_grad():
        for weight, array in zip(ours, arrays, strict=True):
            weight.copy_(array)


def on_real_steps(work: Callable[[Tensor], Tensor], inputs: Tensor, mask: Tensor | None) -> Tensor:
    """Padding passes by, so that it enters no statistic and uses up no random draw."""
    return work(inputs) if mask is None else inputs.index_put((mask,), work(inputs[mask]))
