"""Figures with their uncertainty."""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int


def proportion(hits: np.ndarray, *, alpha: float = 0.05) -> Estimate:
    """The share of true values, with Wilson's score interval."""
    n, share, z = len(hits), float(np.mean(hits)), float(special.ndtri(1 - alpha / 2))
    centre = (share + z * z / (2 * n)) / (1 + z * z / n)
    reach = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    return Estimate(share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)), n)


def ratio(top: np.ndarray, bottom: np.ndarray, *groupings: np.ndarray, alpha: float = 0.05) -> Estimate:
    """sum(top) / sum(bottom), by the delta method, for rows that are not independent.

    Each grouping gives every row a group (the image edited, the donor used). Rows of one group may be
    correlated. Two groupings are combined as in Cameron, Gelbach and Miller (2011): their variances are added,
    less that of the cells which both have counted.
    """
    value = float(top.sum() / bottom.sum())
    residuals = (top - value * bottom) / bottom.sum()

    def spread(*keys: np.ndarray) -> tuple[float, int]:
        sums = np.bincount(np.unique(np.stack(keys), axis=1, return_inverse=True)[1].ravel(), weights=residuals)
        return float((sums**2).sum()) * len(sums) / max(len(sums) - 1, 1), len(sums)

    variances, sizes = zip(*map(spread, groupings), strict=True)
    variance = max(*variances, sum(variances) - spread(*groupings)[0])
    reach = float(special.stdtrit(max(min(sizes) - 1, 1), 1 - alpha / 2)) * sqrt(variance)
    return Estimate(value, value - reach, value + reach, sizes[0])


def rate(values: np.ndarray, *groupings: np.ndarray, alpha: float = 0.05) -> Estimate:
    """The mean of values from -1 to 1, grouped as in `ratio`. A rate of 0 or 1 shows no spread, yet few images
    cannot rule out the rest."""
    found = ratio(values, np.ones(len(values)), *groupings, alpha=alpha)
    least = proportion(np.zeros(found.n), alpha=alpha).high
    low, high = found.value - least * abs(found.value), found.value + least * (1 - found.value)
    return Estimate(found.value, max(min(found.low, low), -1.0), min(max(found.high, high), 1.0), found.n)


def mean(values: np.ndarray) -> Estimate:
    """With Student's interval."""
    return ratio(values, np.ones(len(values)), np.arange(len(values)))


def difference(first: np.ndarray, second: np.ndarray, *, alpha: float = 0.05) -> Estimate:
    """One share less another, with Newcombe's interval. `n` counts the second."""
    a, b = proportion(first, alpha=alpha), proportion(second, alpha=alpha)
    gap = a.value - b.value
    return Estimate(
        gap, gap - hypot(a.value - a.low, b.high - b.value), gap + hypot(a.high - a.value, b.value - b.low), b.n
    )


def paired_difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """One share less another among the same images, with Agresti and Min's interval."""
    n, only_first, only_second = len(first), int((first & ~second).sum()), int((second & ~first).sum())
    gap, lead = (only_first - only_second) / n, only_first - only_second
    reach = 1.96 * sqrt(only_first + only_second + 1 - lead**2 / (n + 2)) / (n + 2)
    return Estimate(gap, max(min(lead / (n + 2) - reach, gap), -1), min(max(lead / (n + 2) + reach, gap), 1), n)


def more_often(first: np.ndarray, second: np.ndarray) -> float:
    """Fisher's one-sided p-value for true values being commoner in the first than in the second."""
    return float(stats.hypergeom.sf(first.sum() - 1, len(first) + len(second), first.sum() + second.sum(), len(first)))
