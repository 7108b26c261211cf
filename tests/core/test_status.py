"""The one rule that decides every check."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.core.intervals import Estimate, difference, proportion
from glassnet.core.status import WORST_FIRST, decide

SHARES = st.floats(0, 1)


def rank(*arguments, **options):
    return WORST_FIRST.index(decide(*arguments, **options))


@settings(max_examples=500)
@given(SHARES, SHARES, SHARES, SHARES, SHARES, SHARES, st.integers(1, 500), st.integers(1, 200))
def test_a_worse_estimate_never_earns_a_better_status(value, down, up, rise, threshold, chance, n, tests):
    mild, worse = (Estimate(v, v - down, v + up, n) for v in (value, value + rise))
    assert rank(worse, threshold, chance=chance, tests=tests) <= rank(mild, threshold, chance=chance, tests=tests)


@pytest.mark.parametrize("n", [4, 10, 30, 300])
@pytest.mark.parametrize("tests", [1, 40])
def test_more_misses_among_the_same_images_never_earn_a_better_status(n, tests):
    hits = [np.arange(n) < count for count in range(n + 1)]
    for estimates in (map(proportion, hits), (difference(each, hits[n // 5]) for each in hits)):
        ranks = [rank(estimate, 0.2, tests=tests) for estimate in estimates]
        assert ranks == sorted(ranks, reverse=True)


@pytest.mark.parametrize(
    ("estimate", "options", "status"),
    [
        (Estimate(0.2, 0.05, 0.35, 50), {}, "problem"),
        (Estimate(0.2, 0.05, 0.35, 50), {"tests": 20}, "inconclusive"),
        (Estimate(0.2, 0.05, 0.35, 50), {"chance": 0.05}, "inconclusive"),
        (Estimate(0.02, -0.1, 0.14, 50), {}, "inconclusive"),
        (Estimate(0.02, -0.04, 0.08, 50), {"tests": 20}, "ok"),
        (Estimate(0.0, 0.0, 0.0, 3), {}, "inconclusive"),
        (None, {}, "inconclusive"),
    ],
)
def test_the_rule(estimate, options, status):
    assert decide(estimate, 0.1, **options) == status


def test_many_tests_share_one_budget_of_false_alarms():
    draws, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        gaps = [difference(*(draws.random((2, 30)) < 0.3)) for _ in range(20)]
        alarms += any(decide(gap, 0.1, tests=20) == "problem" for gap in gaps)
    assert alarms <= 10
