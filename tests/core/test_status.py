"""The one rule that decides every check."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassnet.auditing.model import corruption
from glassnet.core.intervals import Estimate, difference, mean, proportion
from glassnet.core.status import WORST_FIRST, decide, until_settled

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


def looked_at(values, first, estimate, threshold):
    """The status, and how many values it took."""

    def judge(parts):
        return decide(estimate(np.concatenate(parts)), threshold)

    parts = until_settled(len(values), first, values.__getitem__, judge)
    return judge(parts), sum(map(len, parts))


@pytest.mark.parametrize(
    ("truth", "expected"), [(-2, ("ok", 12)), (3, ("problem", 12)), (0.5, ("inconclusive", 200))], ids=str
)
def test_a_clear_case_stops_at_the_first_look_and_a_close_one_takes_everything(truth, expected):
    assert looked_at(truth + np.resize([-5.0, 5.0] if truth == 0.5 else [-1.0, 1.0], 200), 12, mean, 0.5) == expected


def test_looking_again_and_again_keeps_wrong_statuses_under_one_in_twenty():
    draws = np.random.default_rng(0)
    at_threshold = [looked_at(draws.normal(0.2, 1, 200), 12, mean, 0.2)[0] for _ in range(2000)]
    nothing_wrong = [looked_at(draws.normal(0, 3, 200), 12, mean, 0.2)[0] for _ in range(2000)]
    assert 0.01 < at_threshold.count("ok") / 2000 < 0.04 and 0.01 < nothing_wrong.count("problem") / 2000 < 0.04


@pytest.mark.parametrize("count", [64, 192])
def test_a_corruption_that_costs_just_the_threshold_is_hardly_more_often_cleared_than_at_one_look(count):
    def early(parts):
        return decide(corruption.accuracy_lost(np.ones(count, bool), np.concatenate(parts)), 0.1)

    def cleared(hits):
        return decide(corruption.accuracy_lost(np.ones(count, bool), hits), 0.1) == "ok"

    added = [
        cleared(np.concatenate(until_settled(count, corruption.FIRST, hits.__getitem__, early))) - cleared(hits)
        for hits in np.random.default_rng(1).random((10_000, count)) > 0.1
    ]
    assert 0 < np.mean(added) < 0.016
