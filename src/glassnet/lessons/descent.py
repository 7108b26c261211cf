"""Ways down one loss surface: a line's weight and bias, fitted to synthetic points."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.keras.optimizers import SGD, Adam, Optimizer, RMSprop
from glassnet.keras.sequential import Sequential
from glassnet.lessons.charts import COLOURS, charts
from glassnet.lessons.result import Lesson
from glassnet.models.layers import Dense

POINTS, PASSES, RATE, STEPS = 64, 4, 0.04, 40
START = (-1.5, -2.0)
BATCHES = {"stochastic": 1, "mini-batch": 8, "full batch": POINTS}

Paths = Mapping[str, np.ndarray]  # steps x (weight, bias)


def run(seed: int) -> Lesson:
    draws = generator(seed, "descent")
    x = draws.normal(0.5, 0.7, POINTS)
    y = 2 * x + 1 + draws.normal(0, 0.8, POINTS)

    def descend(optimizer: Optimizer, size: int, passes: int) -> np.ndarray:
        model, path = Sequential([Dense(1, input_dim=1)], seed=seed), [START]
        model.set_weights([[START[:1]], START[1:]])
        model.compile(optimizer, "mse")
        for rows in np.concatenate([draws.permutation(POINTS) for _ in range(passes)]).reshape(-1, size):
            model.fit(x[rows], y[rows], size, verbose=0)
            path.append(tuple(weight.item() for weight in model.get_weights()))
        return np.array(path)

    variants = {name: descend(SGD(RATE), size, PASSES) for name, size in BATCHES.items()}
    rules = {"RMSprop": RMSprop(0.15), "Adam": Adam(0.3), "momentum": SGD(RATE, momentum=0.8), "SGD": SGD(RATE)}
    optimizers = {name: descend(rule, POINTS, STEPS) for name, rule in rules.items()}
    losses = {name: _loss(x, y, path) for name, path in variants.items()}
    early = {name: loss[POINTS // BATCHES[name]] for name, loss in losses.items()}
    uphill = {name: float(np.mean(np.diff(loss) > 0)) for name, loss in losses.items()}
    return Lesson(
        "Small batches get down in fewer passes, and full batches more smoothly.",
        early["stochastic"] < early["full batch"] > early["mini-batch"]
        and uphill["full batch"] == 0 < uphill["stochastic"],
        f"After one pass over {POINTS} synthetic points the loss is {early['stochastic']:.2f} with one point a step, "
        f"{early['mini-batch']:.2f} with {BATCHES['mini-batch']} and {early['full batch']:.2f} with all. But "
        f"{uphill['stochastic']:.0%} of the stochastic steps go uphill, against {uphill['mini-batch']:.0%} of the "
        f"mini-batch steps and {uphill['full batch']:.0%} of the full ones.",
        {
            "loss_after_one_pass": early,
            "uphill": uphill,
            "final": {k: _loss(x, y, v[-1]) for k, v in optimizers.items()},
        },
        partial(_draw, x, y, variants, optimizers),
    )


def _loss(x: np.ndarray, y: np.ndarray, places: np.ndarray) -> np.ndarray:
    return ((places[..., :1] * x + places[..., 1:] - y) ** 2).mean(axis=-1)


def _draw(x: np.ndarray, y: np.ndarray, variants: Paths, optimizers: Paths) -> Figure:
    titles = (f"{PASSES} passes, at one learning rate", "The loss on all the points", f"{STEPS} full-batch steps")
    figure, (batches, falling, rules) = charts(*titles, height=4.2)
    plane = np.meshgrid(np.linspace(-2, 4, 80), np.linspace(-2.5, 3.5, 80))
    for axis, paths in ((batches, variants), (rules, optimizers)):
        axis.contour(*plane, np.sqrt(_loss(x, y, np.stack(plane, axis=-1))), 14, colors="#d1d5db", linewidths=0.8)
        for (name, path), colour in zip(paths.items(), COLOURS, strict=False):
            axis.plot(*path.T, "o-", color=colour, label=name, lw=1.2, ms=2 if len(path) > PASSES + 1 else 5)
        axis.plot(*np.polyfit(x, y, 1), "k+", ms=12, label="lowest loss")
        axis.set(xlabel="weight", ylabel="bias")
        axis.legend(loc="lower right", fontsize=9, edgecolor="none")
    for (name, path), colour in zip(variants.items(), COLOURS, strict=False):
        falling.plot(np.linspace(0, PASSES, len(path)), _loss(x, y, path), color=colour, label=name)
    falling.set(xlabel="passes over the data", ylabel="loss", xticks=range(PASSES + 1), ylim=(0, None))
    falling.legend(frameon=False)
    return figure
