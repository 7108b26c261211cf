"""The one rule that turns an estimate into a check's status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from scipy import special

from glassnet.core.intervals import Estimate

Status = Literal["problem", "inconclusive", "ok", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("problem", "inconclusive", "ok", "skipped")

FALSE_ALARMS = 0.05  # for one check, shared among its tests
FEWEST = 5  # examples; an interval from fewer is not itself to be trusted
SURVIVES = 0.5  # the sanity check: a saliency map this like its twin from randomised weights says little of the model
_OUTPUTS = ContextVar("outputs", default=1)


@contextmanager
def shared_among(outputs: int) -> Iterator[None]:
    """In this block a check's false alarms are also shared among the outputs that it is run for."""
    token = _OUTPUTS.set(outputs)
    try:
        yield
    finally:
        _OUTPUTS.reset(token)


def decide(estimate: Estimate | None, threshold: float, *, chance: float = 0.0, tests: int = 1) -> Status:
    """The status of a figure for which more is worse, from its 95% interval. None is a figure that was not measured.

    `problem` if it reaches the threshold and is surely above `chance`, what it might be with nothing wrong; the
    interval is first widened for the number of `tests` that the check ran (Bonferroni). `ok` if the interval lies
    below the threshold. A check is `ok` only when all its tests are, so that side needs no widening.
    """
    if estimate is None or estimate.n < FEWEST:
        return "inconclusive"
    widening = special.ndtri(FALSE_ALARMS / 2 / max(tests, 1) / _OUTPUTS.get()) / special.ndtri(0.025)
    if estimate.value >= threshold and estimate.value - widening * (estimate.value - estimate.low) > chance:
        return "problem"
    return "ok" if estimate.high < threshold else "inconclusive"


def worst(statuses: Iterable[Status]) -> Status:
    """Of tests that each look for another fault."""
    return min(statuses, key=WORST_FIRST.index, default="inconclusive")


def best(statuses: Iterable[Status]) -> Status:
    """Of tests that must all find the fault for it to be one."""
    return max(statuses, key=WORST_FIRST.index)
