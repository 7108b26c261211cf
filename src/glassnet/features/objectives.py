"""What a visualisation maximises. Objectives add and scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral

import torch
from torch import Tensor

from glassnet.core.errors import InputError
from glassnet.models.classifier import Classifier
from glassnet.models.classifier.layers import OUTPUT
from glassnet.render.pictures import short


@dataclass(frozen=True)
class Term:
    layer: str
    channel: int | str  # at the output, a class
    place: tuple[int, int] | None = None  # row and column; None for the whole map
    weight: float = 1.0

    def of(self, outputs: Mapping[str, Tensor]) -> Tensor:
        found = self.map(outputs)
        return self.weight * (found.sum(dim=(1, 2)) if self.place is None else found[:, self.place[0], self.place[1]])

    def map(self, outputs: Mapping[str, Tensor]) -> Tensor:
        """N x h x w."""
        found = outputs[self.layer][:, int(self.channel)]
        return found[:, None, None] if self.layer == OUTPUT else found

    def settled(self, clf: Classifier) -> "Term":
        if self.layer == OUTPUT:
            return replace(self, channel=int(clf.class_index.resolve_all(self.channel, 1)[0]))
        layer = clf.layer(self.layer)
        if not (isinstance(self.channel, Integral) and 0 <= int(self.channel) < layer.channels):
            raise InputError(
                f"The layer {self.layer!r} has no channel {self.channel!r}. "
                f"Give a number from 0 to {layer.channels - 1}."
            )
        if self.place and not all(0 <= at < side for at, side in zip(self.place, layer.grid, strict=True)):
            raise InputError(f"{self.place} lies outside {self.layer!r}, which is {layer.grid[0]}×{layer.grid[1]}.")
        return replace(self, channel=int(self.channel))

    def name(self, clf: Classifier) -> str:
        unit = short(clf.classes[int(self.channel)]) if self.layer == OUTPUT else f"{self.layer}:{self.channel}"
        return ("" if self.weight == 1 else f"{self.weight:g} × ") + unit + (f" at {self.place}" if self.place else "")


@dataclass(frozen=True)
class Objective:
    """`Objective.channel("layer3", 7) - 0.5 * Objective.logit("tabby")`"""

    terms: tuple[Term, ...]

    @classmethod
    def channel(cls, layer: str, channel: int) -> "Objective":
        """A filter: the sum of its map."""
        return cls((Term(layer, channel),))

    @classmethod
    def neuron(cls, layer: str, channel: int, row: int, column: int) -> "Objective":
        return cls((Term(layer, channel, (row, column)),))

    @classmethod
    def logit(cls, target: int | str) -> "Objective":
        """A class's logit. Its probability could be raised by merely lowering the other classes."""
        return cls((Term(OUTPUT, target),))

    def __add__(self, other: "Objective") -> "Objective":
        return Objective(self.terms + other.terms)

    def __mul__(self, factor: float) -> "Objective":
        return Objective(tuple(replace(term, weight=term.weight * factor) for term in self.terms))

    __rmul__ = __mul__

    def __neg__(self) -> "Objective":
        return self * -1

    def __sub__(self, other: "Objective") -> "Objective":
        return self + -other

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.layer for term in self.terms))

    def of(self, outputs: Mapping[str, Tensor]) -> Tensor:
        """Its value for each image, from the outputs of its layers."""
        return torch.stack([term.of(outputs) for term in self.terms]).sum(dim=0)

    def settled(self, clf: Classifier) -> "Objective":
        """Checked against the model, with classes as numbers."""
        return Objective(tuple(term.settled(clf) for term in self.terms))

    def name(self, clf: Classifier) -> str:
        return " + ".join(term.name(clf) for term in self.terms)
