import numpy as np
import pytest
from scipy.stats import binomtest

from glassnet.intervals import proportion, ratio


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (7, 20), (200, 200)])
def test_proportion_is_wilsons(hits, n):
    ours, theirs = proportion(np.arange(n) < hits), binomtest(hits, n).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_ratio_covers_the_truth_when_rows_share_groups():
    draws, covered = np.random.default_rng(0), 0
    images, donors = np.repeat(np.arange(40), 4), np.tile(np.arange(20), 8)
    for _ in range(300):
        top = 0.3 + draws.normal(size=40)[images] + draws.normal(size=20)[donors]
        found = ratio(top, np.ones(160), images, donors)
        covered += found.low <= 0.3 <= found.high
    assert 0.93 <= covered / 300 < 1
