"""Signals add up and fire past a threshold, and Hebb's rule (1949) strengthens what fires together."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.keras.neurons import Neuron
from glassnet.lessons.charts import charts
from glassnet.lessons.result import Lesson
from glassnet.render.figures import BLUE, GREY, ORANGE

INPUTS, TOGETHER, THRESHOLD = 8, 4, 2.5
MOMENTS, RATE, SHOWN = 600, 0.02, 40


def run(seed: int) -> Lesson:
    signals = generator(seed, "neuron").random((MOMENTS, INPUTS)) < 0.25
    signals[:, :TOGETHER] = signals[:, :1]  # every input is on as often, but the first four are on together
    weights = np.ones((MOMENTS + 1, INPUTS))
    for now, active in enumerate(signals):
        grown = weights[now] + RATE * active * Neuron(weights[now], -THRESHOLD)(active)  # Hebb: input times output
        weights[now + 1] = grown * INPUTS / grown.sum()  # the total is fixed, or the weights would only ever grow
    first = Neuron(weights[0], -THRESHOLD)
    needed = int(first.fires(np.tri(INPUTS + 1, INPUTS, -1)).argmax())
    together, apart = weights[-1, :TOGETHER], weights[-1, TOGETHER:]
    return Lesson(
        "A neuron fires when its signals add up past a threshold, and what fires together grows stronger.",
        needed > 1 and together.min() > 2 * apart.max(),
        f"With weights of 1 and a threshold of {THRESHOLD}, it takes {needed} of the {INPUTS} inputs to fire. After "
        f"{MOMENTS} moments of Hebb's rule, the {TOGETHER} inputs that are on together weigh {together.mean():.2f} "
        f"each, and the others, which are on as often, {apart.mean():.2f}. The signals are synthetic.",
        {"inputs_needed": needed, "together": together.mean(), "apart": apart.mean()},
        partial(_draw, first.score(signals[:SHOWN]) + THRESHOLD, first.fires(signals[:SHOWN]), weights),
    )


def _draw(sums: np.ndarray, fired: np.ndarray, weights: np.ndarray) -> Figure:
    figure, (adding, learning) = charts("Signals add up", "Hebb's rule", width=5.5)
    for chosen, colour, label in ((fired, BLUE, "fires"), (~fired, "#c4c8d0", "stays silent")):
        adding.bar(np.flatnonzero(chosen), sums[chosen], color=colour, label=label)
    adding.axhline(THRESHOLD, color=GREY, ls="--", label="threshold")
    adding.set(xlabel="moment", ylabel="sum of the signals", ylim=(0, INPUTS + 0.8))
    adding.legend(frameon=False, ncols=3, loc="upper center")
    learning.plot(weights[:, :TOGETHER], color=BLUE)[0].set_label("inputs that are on together")
    learning.plot(weights[:, TOGETHER:], color=ORANGE, lw=1)[0].set_label("inputs that are on at random")
    learning.set(xlabel="moment", ylabel="weight", ylim=(0, None))
    learning.legend(frameon=False, loc="lower left")
    return figure
