"""The one rule that turns an estimate into a check's status."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import Literal, TypeVar

from scipy import special

from glassnet.core.intervals import Estimate

T = TypeVar("T")
Status = Literal["problem", "inconclusive", "ok", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("problem", "inconclusive", "ok", "skipped")

FALSE_ALARMS = 0.05  # for one check, shared among its tests
FEWEST = 5  # examples; an interval from fewer is not itself to be trusted
SURVIVES = 0.5  # the sanity check: a saliency map this like its twin from randomised weights says little of the model
EARLY_LOOKS, EARLY_ERROR = 3, 0.005  # at most; and the chance that one of them lies wholly on a given side of the truth
_OUTPUTS, _EARLY = ContextVar("outputs", default=1), ContextVar("early", default=False)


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
    least, most = estimate.value, estimate.high
    if _EARLY.get():
        stretch = special.stdtrit(estimate.n - 1, EARLY_ERROR) / special.stdtrit(estimate.n - 1, 0.025)
        least, most = (estimate.value + stretch * (bound - estimate.value) for bound in (estimate.low, estimate.high))
        widening *= stretch
    if least >= threshold and estimate.value - widening * (estimate.value - estimate.low) > chance:
        return "problem"
    return "ok" if most < threshold else "inconclusive"


def until_settled(count: int, first: int, measure: Callable[[slice], T], judge: Callable[[list[T]], Status]) -> list[T]:
    """`measure` of each of the `looks`, until `judge` settles the status from the parts so far."""
    parts = []
    for part in looks(count, first):
        parts.append(measure(part))
        with looking_early():
            if part.stop == count or judge(parts) != "inconclusive":
                break
    return parts


def looks(count: int, first: int) -> list[slice]:
    """The `first` of `count` examples, then as many again and so on, and then the rest."""
    ends = [end for end in (first * 2**turn for turn in range(EARLY_LOOKS)) if 4 * end < 3 * count]
    return [slice(start, end) for start, end in pairwise([0, *ends, count])]


@contextmanager
def looking_early() -> Iterator[None]:
    """Looking again and again would let luck choose the moment. So in this block `decide` wants a 99% interval wholly
    on one side of the threshold (after Haybittle, 1971, and Peto et al., 1976). All the early looks together add at
    most 1.5 points to the last one's chance of a wrong status, and the usual rule agrees with whatever they settle."""
    token = _EARLY.set(True)
    try:
        yield
    finally:
        _EARLY.reset(token)


def worst(statuses: Iterable[Status]) -> Status:
    """Of tests that each look for another fault."""
    return min(statuses, key=WORST_FIRST.index, default="inconclusive")


def best(statuses: Iterable[Status]) -> Status:
    """Of tests that must all find the fault for it to be one."""
    return max(statuses, key=WORST_FIRST.index)
