"""One training step, with every number in it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from glassnet.core.json_values import plain
from glassnet.render.paged import FigureResult
from glassnet.render.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINES = 24  # of one layer's units or weights, in the printed table


@dataclass(frozen=True, eq=False)
class TracedLayer:
    """Signals are examples x units, and weights are inputs x units. A gradient is that of the mean loss."""

    name: str
    activation: str
    inputs: np.ndarray
    sums: np.ndarray
    outputs: np.ndarray
    sum_gradients: np.ndarray
    weight_gradients: np.ndarray
    bias_gradients: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    new_weights: np.ndarray
    new_biases: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Trace(FigureResult):
    layers: tuple[TracedLayer, ...]
    truths: np.ndarray
    errors: np.ndarray  # the answers less the truths
    loss_name: str
    loss: float
    loss_after: float
    optimizer: str
    learning_rate: float
    had_dropout: bool

    def to_dict(self) -> dict[str, Any]:
        return plain(self)

    def made_from(self) -> Sequence[object]:
        return ()

    def __repr__(self) -> str:
        return self.table()

    def table(self, example: int = 0, *, lines: int | None = MOST_LINES) -> str:
        """The signals of one example, and the change of each weight. `lines=None` leaves nothing out."""
        count = len(self.truths)
        units = [["Unit", "Activation", "Weighted sum", "Output", "Gradient at the sum"]]
        weights = [["Weight", "Before", "Gradient", "After"]]
        for layer, sources, names in zip(self.layers, self.unit_names, self.unit_names[1:], strict=False):
            signals = zip(layer.sums[example], layer.outputs[example], layer.sum_gradients[example], strict=True)
            found = [[name, layer.activation, *map(_shown, row)] for name, row in zip(names, signals, strict=True)]
            units += _first(found, len(found), lines)
            steps = np.dstack(  # inputs and the bias x units x 3
                [
                    np.vstack([layer.weights, layer.biases]),
                    np.vstack([layer.weight_gradients, layer.bias_gradients]),
                    np.vstack([layer.new_weights, layer.new_biases]),
                ]
            )
            starts = [*sources, "bias"]
            places = (divmod(at, len(starts)) for at in range(len(starts) * len(names))[:lines])
            found = [[f"{starts[i]} -> {names[j]}", *map(_shown, steps[i, j])] for j, i in places]
            weights += _first(found, len(starts) * len(names), lines)
        which = f" (example {example + 1} of {count})" * (count > 1)
        return "\n".join(
            [
                f"Input{which}: {_listed(self.layers[0].inputs[example])}" + ". Dropout is off." * self.had_dropout,
                "",
                aligned(units, numeric=3),
                "",
                f"Truth: {_listed(self.truths[example])}   Error: {_listed(self.errors[example])}",
                "",
                aligned(weights, numeric=3),
                "",
                self.outcome,
            ]
        )

    @property
    def outcome(self) -> str:
        return (
            f"One step of {self.optimizer} at a learning rate of {self.learning_rate:g} takes the {self.loss_name} "
            f"from {self.loss:.4g} to {self.loss_after:.4g}."
        )

    @property
    def unit_names(self) -> list[list[str]]:
        """Of the inputs, then of each layer."""
        sizes = [("x", len(self.layers[0].weights)), *((layer.name, len(layer.biases)) for layer in self.layers)]
        return [[f"{name}[{unit}]" for unit in range(size)] for name, size in sizes]

    def figure(self, page: int = 0) -> "Figure":
        from glassnet.keras.sequential.trace_plot import step_diagram

        layers = [{each.name: getattr(layer, each.name) for each in fields(layer)} for layer in self.layers]
        return step_diagram(layers, self.truths[0], self.errors[0], self.outcome)


def _shown(value: float) -> str:
    return f"{value + 0:.4f}" if value == 0 or 5e-4 <= abs(value) < 1e5 else f"{value:.2e}"


def _listed(values: np.ndarray) -> str:
    return ", ".join(f"{value:.4g}" for value in values[:10]) + ", ..." * (len(values) > 10)


def _first(rows: list[list[str]], count: int, lines: int | None) -> list[list[str]]:
    if lines is None or count <= lines:
        return rows
    return [*rows[:lines], [f"and {count - lines:,} more", *[""] * (len(rows[0]) - 1)]]
