"""What one neuron makes of one input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.results.paged import Paged
from glassnet.results.plain import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Reading(Paged):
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
