"""Small pieces of the findings' sentences."""

from collections.abc import Sequence

import numpy as np

from glassnet.core.intervals import Estimate
from glassnet.data import Dataset
from glassnet.render.exhibits import Bar

MOST_EXAMPLES = 100_000  # of one finding


def listed(names: Sequence[str], limit: int = 4) -> str:
    """`a`, `a and b`, `a, b, c, d and 3 more`."""
    return joined([f"“{name}”" for name in names[:limit]] + [f"{len(names) - limit} more"] * (len(names) > limit))


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(estimate: Estimate) -> dict:
    """An estimate under the names that a finding gives its parts."""
    return {"value": estimate.value, "interval": (estimate.low, estimate.high), "n": estimate.n}


def bar(label: str, estimate: Estimate, flagged: bool = False) -> Bar:
    return Bar(label, estimate.value, (estimate.low, estimate.high), estimate.n, flagged)


def examples(
    data: Dataset, rows: np.ndarray, answers: np.ndarray | None = None, note: str = ""
) -> list[dict[str, str]]:
    """For a finding's details: these images, each with its label and, from `answers`, the model's."""
    found = []
    for turn, row in enumerate(rows[:MOST_EXAMPLES].tolist()):
        told = {"label": data.labels[row], "answer": -1 if answers is None else answers[turn]}
        named = {key: data.classes[c] for key, c in told.items() if c >= 0}
        found.append({"path": data.path(row), **named, **({"note": note} if note else {})})
    return found
