"""Logic from single units (McCulloch and Pitts, 1943)."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

from glassnet.keras.neurons import McCullochPitts, Neuron
from glassnet.lessons.charts import charts, truth_table
from glassnet.lessons.result import Lesson

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = (0, 1, 1, 0)


def run(seed: int) -> Lesson:
    """Nothing here is random."""
    a, b = CORNERS.T
    gates = {
        "a OR b": (Neuron([1, 1], -1), a | b),
        "a AND b": (Neuron([1, 1], -2), a & b),
        "NOT a": (Neuron([-1, 0], 0), 1 - a),
        "a AND NOT b (b inhibits)": (McCullochPitts(2, 1, inhibitory=[1]), a & (1 - b)),
    }
    right = sum(int((unit(CORNERS) == truths).sum()) for unit, truths in gates.values())
    within_reach = {tuple(Neuron(weights, bias)(CORNERS)) for *weights, bias in product(range(-2, 3), repeat=3)}

    def draw() -> Figure:
        figure, axes = charts(*gates, width=3, height=3.6)
        for axis, (name, (unit, truths)) in zip(axes, gates.items(), strict=True):
            settings = unit.to_dict()
            truth_table(axis, Neuron(**settings), CORNERS, truths)  # as a plain neuron, it also takes fractions
            axis.set_title("{}\nweights {:g}, {:g}; bias {:g}".format(name, *settings["weights"], settings["bias"]))
        return figure

    rows, xor = len(gates) * len(CORNERS), XOR in within_reach
    return Lesson(
        "One unit computes OR, AND or NOT by drawing a line.",
        right == rows,
        f"A unit fires (blue) where its weighted sum reaches 0, so on the line too. These {len(gates)} get {right} of "
        f"{rows} rows of their truth tables right. Whole weights from -2 to 2 make {len(within_reach)} of the 16 "
        f"possible gates, and XOR is {'' if xor else 'not '}among them.",
        {"right": right, "rows": rows, "gates_within_reach": len(within_reach), "xor_within_reach": xor},
        draw,
    )
