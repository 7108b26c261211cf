import numpy as np
import pytest
from scipy.stats import binomtest

from glassnet.core.intervals import proportion, ratio


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (7, 20), (200, 200)])
def test_proportion_is_wilsons(hits, n):
    ours, theirs = proportion(np.arange(n) < hits), binomtest(hits, n).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_ratio_covers_the_truth_when_rows_share_groups():
    draws, covered = np.random.default_rng(0), 0
    images = np.repeat(np.arange(40), 4)
    for _ in range(300):
        found = ratio(0.3 + draws.normal(size=40)[images] + draws.normal(size=160), np.ones(160), images)
        covered += found.low <= 0.3 <= found.high
    assert 0.93 <= covered / 300 < 1


def test_a_sample_of_half_is_surer_and_a_census_is_exact():
    hits = np.arange(100) < 30
    plain, half, census = (proportion(hits, of=count) for count in (np.inf, 200, 100))
    assert (half.high - half.low) / (plain.high - plain.low) == pytest.approx(0.5**0.5, abs=0.01)
    assert census.low == census.high == 0.3
