"""Figures with their uncertainty."""

from dataclasses import dataclass
from math import hypot, inf, sqrt

import numpy as np
from scipy import special

Z = float(special.ndtri(0.975))  # every interval is of 95%


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def below(self, level: float) -> "Estimate":
        """By how much the figure falls short of a level."""
        return Estimate(level - self.value, level - self.high, level - self.low, self.n)


def proportion(hits: np.ndarray, *, of: float = inf) -> Estimate:
    """The share of true values, with Wilson's score interval. It is narrower for a sample `of` only so many."""
    return _wilson(float(np.mean(hits)), len(hits), Z * sqrt(1 - len(hits) / of))


def weighted_proportion(hits: np.ndarray, weights: np.ndarray) -> Estimate:
    """Unequal weights make a sample worth fewer cases (Kish, 1965)."""
    return _wilson(float(np.average(hits, weights=weights)), float(weights.sum() ** 2 / (weights**2).sum()), Z)


def _wilson(share: float, n: float, z: float) -> Estimate:
    centre = (share + z * z / (2 * n)) / (1 + z * z / n)
    reach = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)), round(n))


def ratio(top: np.ndarray, bottom: np.ndarray, groups: np.ndarray) -> Estimate:
    """sum(top) / sum(bottom), by the delta method. Rows of one group, such as edits of one image, may be correlated."""
    value = float(top.sum() / bottom.sum())
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], (top - value * bottom) / bottom.sum())
    freedom = max(len(sums) - 1, 1)
    reach = float(special.stdtrit(freedom, 0.975)) * sqrt((sums**2).sum() * len(sums) / freedom)
    return Estimate(value, value - reach, value + reach, len(sums))


def rate(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """The mean of values from -1 to 1, grouped as in `ratio`. A rate of 0 or 1 shows no spread, yet few images
    cannot rule out the rest."""
    found = ratio(values, np.ones(len(values)), groups)
    least = proportion(np.zeros(found.n)).high
    low, high = found.value - least * abs(found.value), found.value + least * (1 - found.value)
    return Estimate(found.value, max(min(found.low, low), -1.0), min(max(found.high, high), 1.0), found.n)


def mean(values: np.ndarray) -> Estimate:
    """With Student's interval."""
    return ratio(values, np.ones(len(values)), np.arange(len(values)))


def difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """One share less another, with Newcombe's interval. `n` counts the second."""
    return less(proportion(first), proportion(second))


def less(a: Estimate, b: Estimate) -> Estimate:
    """One estimate less an independent other, whose `n` it takes."""
    gap = a.value - b.value
    return Estimate(
        gap, gap - hypot(a.value - a.low, b.high - b.value), gap + hypot(a.high - a.value, b.value - b.low), b.n
    )


def product(a: Estimate, b: Estimate) -> Estimate:
    """Of two independent figures that cannot truly be negative, by the delta method."""
    x, y = max(a.value, 0), max(b.value, 0)
    down, up = (
        hypot(y * (a.value - a.low), x * (b.value - b.low)),
        hypot(y * (a.high - a.value), x * (b.high - b.value)),
    )
    return Estimate(x * y, x * y - down, x * y + max(up, max(a.high - x, 0) * max(b.high - y, 0)), min(a.n, b.n))


def paired_difference(first: np.ndarray, second: np.ndarray, *, cautious: bool = False) -> Estimate:
    """One share less another among the same images, with Agresti and Min's interval; or with Bonett and Price's,
    which is wider where few of the pairs differ."""
    n, only_first, only_second = len(first), int((first & ~second).sum()), int((second & ~first).sum())
    gap, lead = (only_first - only_second) / n, only_first - only_second
    reach = Z * sqrt(only_first + only_second + 1 + cautious - lead**2 / (n + 2)) / (n + 2)
    return Estimate(gap, max(min(lead / (n + 2) - reach, gap), -1), min(max(lead / (n + 2) + reach, gap), 1), n)
