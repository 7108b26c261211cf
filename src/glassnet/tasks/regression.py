"""How far a model's numbers are from the truth."""

from dataclasses import dataclass, field
from math import sqrt
from typing import Any

import numpy as np

from glassnet.core.intervals import Estimate, ratio
from glassnet.render.text import TextResult

STRETCHES = 20


def root_mean_square(errors: np.ndarray, *, in_order: bool = False) -> Estimate:
    """Errors that are `in_order` of time are like their neighbours, so the interval is from whole stretches of them."""
    rows = np.arange(len(errors))
    squares = ratio(
        np.square(errors, dtype=float), np.ones(len(rows)), rows * STRETCHES // len(rows) if in_order else rows
    )
    return Estimate(sqrt(squares.value), sqrt(max(squares.low, 0)), sqrt(squares.high), len(errors))


@dataclass(frozen=True, eq=False)
class Regression(TextResult):
    truths: np.ndarray = field(repr=False)
    predicted: np.ndarray = field(repr=False)
    split: str
    constant: float  # what the trivial baseline always answers
    baseline: str = "the training mean"  # its name
    skipped: tuple[dict[str, str], ...] = field(default=(), repr=False)
    in_order: bool = False  # of time

    def __repr__(self) -> str:
        return f"Regression(RMSE {self.rmse:.4g} on {len(self.truths)} rows, {self.split})"

    @property
    def rmse(self) -> float:
        return root_mean_square(self.predicted - self.truths).value

    @property
    def baseline_rmse(self) -> float:
        return root_mean_square(self.constant - self.truths).value

    @property
    def r2(self) -> float | None:
        return 1 - self.rmse**2 / spread if (spread := float(self.truths.var())) else None

    def to_dict(self) -> dict[str, Any]:
        error = root_mean_square(self.predicted - self.truths, in_order=self.in_order)
        return {
            "n": error.n,
            "split": self.split,
            "rmse": error.value,
            "interval": [error.low, error.high] if error.n > 1 else None,
            "mae": float(np.abs(self.predicted - self.truths).mean()),
            "r2": self.r2,
            "baseline_rmse": self.baseline_rmse,
            "skipped": list(self.skipped),
        }

    def headline(self) -> str:
        error = root_mean_square(self.predicted - self.truths)
        interval = f"95% interval {error.low:.4g} to {error.high:.4g}" if error.n > 1 else "no interval"
        return (
            f"RMSE on {self.split}: {error.value:.4g} ({interval}, n = {error.n:,}). "
            f"Always answering {self.baseline}: {self.baseline_rmse:.4g}."
        )

    def text(self) -> str:
        figures = self.to_dict()
        explained = "" if figures["r2"] is None else f" R²: {figures['r2']:.3f}."
        return f"{self.headline()}\nMean absolute error: {figures['mae']:.4g}.{explained}"
