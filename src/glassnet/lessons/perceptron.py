"""A spam filter that learns from its mistakes, on synthetic messages."""

import numpy as np
from matplotlib.figure import Figure

from glassnet.core.randomness import generator
from glassnet.keras.neurons import Perceptron
from glassnet.lessons.charts import charts, lines
from glassnet.lessons.result import Lesson
from glassnet.render.figures import BLUE, ORANGE

# A message is spam if its words add up to more than 0. The perceptron is not told these numbers.
WORDS = {
    "winner": 3,
    "prize": 2,
    "free": 2,
    "click": 1,
    "today": 0,
    "please": 0,
    "thanks": -1,
    "lunch": -2,
    "report": -2,
    "meeting": -3,
}
LEARNED, NEW = 200, 1000


def run(seed: int) -> Lesson:
    messages = 1.0 * (generator(seed, "spam").random((LEARNED + NEW, len(WORDS))) < 0.3)  # 1 where it has the word
    rule = np.array([*WORDS.values(), -0.5])
    with_bias = np.column_stack([messages, np.ones(len(messages))])
    spam = with_bias @ rule > 0
    model = Perceptron().fit(messages[:LEARNED], spam[:LEARNED])
    (updates,) = model.updates_
    scores = ((messages[LEARNED:] @ updates.weights.T + updates.biases > 0) == spam[LEARNED:, None]).mean(axis=0)
    # Novikoff (1962): at most (the longest example / the margin)² updates.
    margin = np.abs(with_bias[:LEARNED] @ rule).min() / np.linalg.norm(rule)
    bound = round((np.linalg.norm(with_bias[:LEARNED], axis=1).max() / margin) ** 2)
    baseline = max(spam[LEARNED:].mean(), 1 - spam[LEARNED:].mean())

    def draw() -> Figure:
        figure, (learning, words) = charts("Each mistake changes the weights", "What it learned", width=5.5)
        steps = range(1, len(scores) + 1)
        lines(learning, steps, {"": scores}, xlabel="update", ylabel="new messages sorted rightly", shares=True)
        words.barh(list(WORDS), model.coef_[0], color=[BLUE if w > 0 else ORANGE for w in model.coef_[0]])
        words.set(xlabel="←  wanted mail        weight        spam  →")
        words.invert_yaxis()
        return figure

    return Lesson(
        "If a line separates the classes, the perceptron finds one by correcting its mistakes.",
        model.converged_ and len(updates) <= bound and scores[-1] > 0.9,
        f"On {LEARNED} synthetic messages it made {len(updates)} updates in {model.n_iter_} passes, where Novikoff's "
        f"bound allows {bound:,}. It then sorts {scores[-1]:.1%} of {NEW:,} new messages rightly; always giving the "
        f"commoner answer gets {baseline:.0%}.",
        {"updates": len(updates), "bound": bound, "accuracy": scores[-1], "baseline": baseline},
        draw,
    )
