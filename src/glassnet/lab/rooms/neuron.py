"""One neuron with two inputs, and the perceptron rule."""

import warnings
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning

from glassnet.core.errors import choose
from glassnet.keras.neurons import Neuron, Perceptron
from glassnet.lab.schemas import Schema, plane, rounded

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
GATES = {"AND": (0, 0, 0, 1), "OR": (0, 1, 1, 1), "NAND": (1, 1, 1, 0), "NOR": (1, 0, 0, 0), "XOR": (0, 1, 1, 0)}
LOW, HIGH, SIDE = -0.5, 1.5, 64

Weight = Annotated[float, Field(ge=-100, le=100)]


class Unit(Schema):
    weights: tuple[Weight, Weight]
    bias: Weight
    activation: Literal["step", "logistic", "relu"]


def routes() -> APIRouter:
    router = APIRouter(prefix="/neuron")
    warnings.filterwarnings("ignore", "The perceptron found no", ConvergenceWarning)  # the page says it

    @router.post("")
    def answer(unit: Unit) -> dict[str, Any]:
        neuron = Neuron(unit.weights, unit.bias, unit.activation)
        rows = zip(
            CORNERS,
            neuron.score(CORNERS).tolist(),
            neuron(CORNERS).tolist(),
            neuron.fires(CORNERS).tolist(),
            strict=True,
        )
        table = [dict(zip(("inputs", "sum", "output", "fires"), row, strict=True)) for row in rows]
        return {
            "table": table,
            "gate": next(
                (name for name, truths in GATES.items() if truths == tuple(row["fires"] for row in table)), None
            ),
            "plane": rounded(neuron(plane(LOW, HIGH, SIDE)).reshape(SIDE, SIDE)),
            "line": _boundary(np.array(unit.weights), unit.bias),
        }

    @router.post("/perceptron/{gate}")
    def learn(gate: str) -> dict[str, Any]:
        truths = choose(GATES, gate, "gate")
        perceptron = Perceptron(zero_fires=True).fit(CORNERS, truths)
        (updates,) = perceptron.updates_
        steps = zip(updates.rows.tolist(), updates.weights.tolist(), updates.biases.tolist(), strict=True)
        return {
            "truths": truths,
            "updates": [{"inputs": CORNERS[row], "truth": truths[row], "weights": w, "bias": b} for row, w, b in steps],
            "verdict": perceptron.verdict_,
        }

    return router


def _boundary(weights: np.ndarray, bias: float) -> list | None:
    """Two far points of the line where the sum is 0."""
    if (length := float(np.hypot(*weights))) < 1e-6:
        return None
    nearest, along = -bias * weights / length**2, np.array([-weights[1], weights[0]]) / length
    return rounded(np.stack([nearest - 4 * along, nearest + 4 * along]))
