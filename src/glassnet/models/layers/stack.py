"""Layers, one after another, as a plain module."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from glassnet.core.errors import InputError, closest
from glassnet.core.randomness import generator, seeded
from glassnet.models.layers.core import Flatten
from glassnet.models.layers.functions import Activated
from glassnet.models.layers.layer import Input, Layer, Shape, assign, checked_shape
from glassnet.models.layers.padding import Embedding, Masking
from glassnet.models.summary import Summary


class Stack(nn.Module):
    """Each layer is built as soon as the shape of its input is known: from `Input`, or from the first data.

    `seed` fixes the starting weights. By default it is drawn from torch's generator, as a module's weights are.
    """

    def __init__(self, layers: Iterable[Layer] = (), name: str = "sequential", *, seed: int | None = None) -> None:
        super().__init__()
        self.name = name
        self.seed = int(torch.randint(2**31, (), device="cpu")) if seed is None else seed
        self.example_shape: Shape | None = None
        self.pixel_scale: float | None = None  # the value of white, once training has shown it
        self.training = False
        self._like = torch.empty(0)  # has the device and type that `.to` asked for, for layers that are built later
        if not isinstance(layers, Iterable):
            raise InputError(f"A {type(layers).__name__} came where a list of layers was expected. Put it in [ ].")
        for layer in layers:
            self.add(layer)

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in self.children() if isinstance(layer, Layer)]

    def get_layer(self, name: str) -> Layer:
        named = {str(layer.name): layer for layer in self.layers}
        if name not in named:
            raise InputError(f"No layer named {name!r}.{closest(name, named)} model.summary() lists them all.")
        return named[name]

    def add(self, layer: Layer) -> None:
        if not isinstance(layer, Layer):
            came = f"The class {layer.__name__}" if isinstance(layer, type) else f"A {type(layer).__name__}"
            raise InputError(f"{came} is not a layer. Pass one such as gn.Dense(8, activation='relu').")
        if isinstance(layer, Input | Embedding | Masking) and self.layers:
            raise InputError(f"{layer.title} comes after {self.layers[-1].title}. Put it first.")
        if self.example_shape is None and not self.layers:  # as in Keras, a later layer's input_shape is ignored
            self.example_shape = layer.input_shape
        if isinstance(layer, Input):
            return
        layer.name = self._name_for(layer)
        if self.example_shape is not None:
            self._build(layer, self.output_shape[1:])
        self.add_module(layer.name, layer.train(self.training))

    def build(self, input_shape: Shape) -> None:
        """Make the weights. As in Keras, this shape starts with the number of rows, which may be None."""
        shape = example = checked_shape(input_shape[1:])
        unbuilt = [layer for layer in self.layers if layer.output_shape is None]
        try:
            for layer in self.layers:
                shape = self._build(layer, shape)
        except InputError:
            for layer in unbuilt:  # so that data of the right shape can follow
                layer.output_shape = None
            raise
        self.example_shape = example

    @property
    def input_shape(self) -> Shape:
        if self.example_shape is None:
            raise InputError(
                "The model has no weights yet, since it does not know the shape of its input. "
                "Start it with gn.Input(shape=...), or fit it first."
            )
        return (None, *self.example_shape)

    @property
    def output_shape(self) -> Shape:
        given = self.input_shape
        return (None, *(self.layers[-1].output_shape or ())) if self.layers else given

    @property
    def reads_sequences(self) -> bool:
        return any(layer.reads_sequences for layer in self.layers)

    @property
    def takes_any_length(self) -> bool:
        return self.reads_sequences and not any(isinstance(layer, Flatten) for layer in self.layers)

    @property
    def last_activation(self) -> str:
        return str(self.layers[-1].activation) if isinstance(self.layers[-1], Activated) else "linear"

    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if the model takes grey or colour images."""
        shape = self.example_shape or ()
        if self.reads_sequences or len(shape) not in (2, 3) or shape[2:] not in ((), (1,), (3,)) or None in shape:
            return None
        return shape[0], shape[1], shape[2] if len(shape) == 3 else 1

    def learn_pixel_scale(self, images: Tensor) -> None:
        """White is 1 or 255 only if the images stay within that range and use the upper half of it."""
        if self.image_shape:
            low, high = map(float, images.aminmax())
            self.pixel_scale = next((white for white in (1.0, 255.0) if low >= 0 and white / 2 < high <= white), None)

    def conform(self, inputs: Tensor) -> Tensor:
        """The batch in the shape that the first layer takes. A last axis of one may be left out or added."""
        if inputs.ndim == 1 and self.reads_sequences:
            raise InputError(f"{self.layers[0].title} takes a batch of sequences, and one came. For one, pass [x].")
        if self.example_shape is None and inputs.ndim > 1:
            self.build((None, None, *inputs.shape[2:]) if self.takes_any_length else tuple(inputs.shape))
        elif self.example_shape is None:
            self.build((None, 1))
        wanted = self.input_shape[1:]
        sides = (None, *wanted[1:]) if self.takes_any_length else wanted
        for batch in (inputs, inputs[..., None], inputs.squeeze(-1)):
            came = batch.shape[1:]
            if len(came) == len(sides) and all(a in (None, b) for a, b in zip(sides, came, strict=True)):
                return batch
        shape = tuple(inputs.shape)
        fix = "For one example, pass [x]." if shape == wanted else "Reshape the data, or change the model's Input."
        raise InputError(
            f"{self.layers[0].title} takes examples of the shape {wanted}, but data of the shape {shape} came, "
            f"whose examples are {shape[1:]}. {fix}"
        )

    def real_steps(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor | None:
        """N x T: the steps that neither `mask` nor the first layer calls padding."""
        own = self.layers[0].real_steps(inputs)
        return mask if own is None else own if mask is None else own & mask

    def forward(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        *_, outputs = self.outputs(inputs, mask)
        return outputs

    def outputs(self, inputs: Tensor, mask: Tensor | None = None, *, logits: bool = False) -> Iterator[Tensor]:
        """Each layer's output in turn. With `logits`, the last layer's is taken before its activation."""
        if not (layers := self.layers):
            raise InputError("The model has no layers. Add some, as in model.add(gn.Dense(1)).")
        values = self.conform(torch.as_tensor(inputs))
        if not isinstance(layers[0], Embedding):
            values = values.to(next(self.parameters(), torch.empty(0)).dtype)
        mask = self.real_steps(values, mask)
        for layer in layers:
            raw = logits and layer is layers[-1] and isinstance(layer, Activated)
            values = layer.sums(values) if raw else layer(values, mask)  # type: ignore[operator]
            mask = mask if values.ndim == 3 else None
            yield values

    def get_weights(self) -> list[np.ndarray]:
        return [weight for layer in self.layers for weight in layer.get_weights()]

    def set_weights(self, weights: Sequence[Any]) -> None:
        assign([weight for layer in self.layers for weight in layer.keras_weights()], weights, "The model")

    def count_params(self) -> int:
        """As Keras counts them: with the moving statistics of batch normalisation."""
        return self.describe().parameters + sum(buffer.numel() for buffer in self.buffers())

    def describe(self) -> Summary:
        rows = [
            {
                "name": layer.name,
                "type": type(layer).__name__,
                "shape": list(layer.output_shape or ()),
                "parameters": sum(p.numel() for p in layer.parameters()),
                "weights": sum(p.numel() for name, p in layer.named_parameters() if not name.endswith("bias")),
            }
            for layer in self.layers
        ]
        parameters, weights = (sum(row[key] for row in rows) for key in ("parameters", "weights"))  # type: ignore[misc]
        about = f"Input {self.input_shape}, output {self.output_shape}."
        classes = max(self.output_shape[-1], 2) if self.layers and self.last_activation in ("softmax", "sigmoid") else 0
        return Summary(self.input_shape[1:], classes, parameters, weights, rows, about)

    def get_config(self) -> dict[str, Any]:
        layers = [layer.get_config() for layer in self.layers]
        return {"name": self.name, "input": self.input_shape[1:], "pixel_scale": self.pixel_scale, "layers": layers}

    def _apply(self, change: Callable[[Tensor], Tensor], recurse: bool = True) -> "Stack":
        self._like = change(self._like)
        return super()._apply(change, recurse)

    def _build(self, layer: Layer, shape: Shape) -> Shape:
        """A layer that is built already, as one of another model is, keeps its weights."""
        if layer.output_shape is None:
            with (
                torch.inference_mode(False),
                seeded(int(generator(self.seed, "weights", str(layer.name)).integers(2**31))),
            ):
                layer.output_shape, layer.input_shape = layer.build(shape), shape
            layer.train(self.training).to(self._like)
        elif layer.input_shape != shape:
            raise layer.refuse(shape, f"the shape {layer.input_shape}, for which it was built", "Make a new layer.")
        return layer.output_shape

    def _name_for(self, layer: Layer) -> str:
        if layer in self.layers:
            raise InputError(f"{layer.title} is in the model already. Make a new layer for each place.")
        if layer.name is None:
            stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(layer).__name__).lower()
            return next(name for n in count() if not hasattr(self, name := f"{stem}_{n}" if n else stem))
        if not re.fullmatch(r"\w[\w -]*", str(layer.name)) or hasattr(self, str(layer.name)):
            raise InputError(
                f"The layer name {layer.name!r} is taken, or holds other signs than letters, digits, _ and -. "
                "Choose another."
            )
        return str(layer.name)
