"""Random numbers go by and one is marked. At the end the network must say which it was."""

import numpy as np
from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.keras.optimizers import Adam
from glassnet.keras.sequential import Sequential
from glassnet.lessons.charts import COLOURS, charts, lines
from glassnet.lessons.result import Lesson
from glassnet.models.layers import LSTM, Dense, SimpleRNN
from glassnet.render.figures import BLUE, GREY

LENGTHS, LEARNED, NEW = (3, 10, 30), 1024, 300
READERS = {"simple RNN": SimpleRNN, "LSTM": LSTM}


def run(seed: int) -> Lesson:
    draws = generator(seed, "sequence")
    errors: dict[str, list[float]] = {name: [] for name in READERS}
    answers = {}
    for length in LENGTHS:
        values = draws.uniform(-1, 1, (LEARNED + NEW, length))
        marks = np.arange(length) == draws.integers(length, size=(len(values), 1))
        x, y = np.stack([values, marks], axis=2), values[marks]
        for name, reader in READERS.items():
            model = Sequential([reader(16), Dense(1)], seed=seed)
            model.compile(Adam(0.02), "mse")
            model.fit(x[:LEARNED], y[:LEARNED], 64, 12, verbose=0)
            answers[name] = model.predict(x[LEARNED:], NEW)[:, 0]
            errors[name].append(np.abs(answers[name] - y[LEARNED:]).mean())
    guess = np.abs(y[LEARNED:]).mean()

    def draw() -> Figure:
        titles = ("The task: recall the marked number", "Trained and tested at each length", f"Over {length} steps")
        figure, (task, growth, recall) = charts(*titles)
        task.bar(range(1, length + 1), values[-1], color=[BLUE if mark else "#c4c8d0" for mark in marks[-1]])
        task.set(xlabel="step", ylabel="number")
        growth.axhline(guess, color=GREY, ls=":", label="always answering 0")
        lines(growth, LENGTHS, errors, xlabel="steps in a sequence", ylabel="mean error")
        growth.set(xticks=LENGTHS, ylim=(0, 1.45 * guess))
        growth.legend(frameon=False, loc="upper left")
        for (name, answer), colour in zip(answers.items(), COLOURS, strict=False):
            recall.scatter(y[LEARNED:], answer, s=6, color=colour, label=name)
        recall.set(xlabel="the marked number", ylabel="the answer")
        recall.legend(frameon=False, markerscale=2)
        return figure

    simple, lstm = errors.values()
    return Lesson(
        "An LSTM remembers what a simple RNN forgets.",
        simple[0] < guess / 2 < simple[-1] and lstm[-1] < guess / 3,
        f"Over {LENGTHS[0]} steps the simple RNN recalls the number with a mean error of {simple[0]:.2f}, and the LSTM "
        f"with {lstm[0]:.2f}. Over {length} steps, after the same training, their errors are {simple[-1]:.2f} and "
        f"{lstm[-1]:.2f}; always answering 0 gives {guess:.2f}. Each is tested on {NEW} new synthetic sequences.",
        {"lengths": LENGTHS, "errors": errors, "error_of_a_guess": guess},
        draw,
    )
