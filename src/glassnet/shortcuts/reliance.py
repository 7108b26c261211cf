"""From the swap test's trials, and the cue's ties to the classes, to a verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glassnet.core.intervals import Estimate, product, rate
from glassnet.core.status import Status, best, decide, until_settled, worst
from glassnet.render.page import percent
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.cues.base import TIED, Cue
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.swap import Swaps, Trials, closer_trials, joined, planned_trials, possible, swap_test

FIRST, FIRST_EACH = 48, 8  # trials to begin with, and the fewest for each class
INTACT = 0.6  # of the accuracy above chance, which the control edit must leave


@dataclass(frozen=True)
class Reliance:
    cue: Cue
    swaps: Swaps | None
    shares: Skills = field(default_factory=dict)  # none if the control failed
    statuses: dict[int | None, Status] = field(default_factory=dict)
    followed: tuple[int | None, ...] = ()  # where the share alone would be a problem
    earned: Skills = field(default_factory=dict)  # the share times the tie: what the cue is worth in this data
    held: tuple[str, ...] = ()  # other cues that were kept still

    @property
    def status(self) -> Status:
        return worst(self.statuses.values())

    @property
    def strongest(self) -> Estimate:
        return max(self.shares.values(), key=lambda share: share.value, default=Estimate(0, 0, 0, 0))

    @cached_property
    def classes(self) -> list[int]:
        """Those whose cue it relies on, strongest first. Each shows a little of the others' effect, as it takes
        their cue away, so one with under half of the strongest share is not named."""
        blamed = [c for c in self.shares if c is not None and "problem" in (self.statuses[c], self.statuses[None])]
        blamed = [c for c in blamed if self.statuses[c] != "ok"] or blamed
        ranked = sorted((c for c in self.shares if c is not None), key=lambda c: -self.shares[c].value)
        if blamed and len(ranked) == 2 and self.cue.removable and not self.cue.foreign:
            return ranked  # which of two is the tinted one is moot
        strongest = max((self.shares[c].value for c in blamed), default=0)
        return [c for c in ranked if c in blamed and self.shares[c].value >= strongest / 2]

    @property
    def tied(self) -> list[int]:
        """The classes that the data ties the cue to, whether or not the model cares; closest first."""
        ties = {c: tie for c, tie in self.cue.ties.items() if c is not None}
        sure = (
            c
            for c, tie in ties.items()
            if decide(tie, TIED if c in self.classes else self.cue.tied, tests=len(ties)) == "problem"
        )
        return sorted(sure, key=lambda c: -ties[c].value)

    @property
    def deciding(self) -> int | None:
        """The class whose figure decides the status, or None if that of all the classes together does as well."""
        if self.classes and self.statuses[self.classes[0]] == "problem":
            return self.classes[0]
        alike = [c for c in self.shares if self.statuses[c] == self.status]
        return max(alike, key=lambda c: self.shares[c].high, default=None)

    @property
    def doubt(self) -> str:
        """Why it is inconclusive."""
        swaps, noun = self.swaps, self.cue.noun
        if swaps is None:
            return "there are too few images of each class"
        if not _is_intact(swaps):
            before, after = (percent(swaps.right(answers).mean()) for answers in (swaps.original, swaps.control))
            return f"even the harmless edit takes accuracy from {before} to {after}"
        if unmeasured := sum(
            status != "ok" and c not in self.shares for c, status in self.statuses.items() if c is not None
        ):
            return f"{unmeasured} of the classes could not be tested"
        if self.deciding in self.followed:
            return f"the model follows the swap, but it is not clear that the data ties the {noun} to the class"
        return f"{len(set(swaps.rows))} images cannot tell whether the {noun} matters"


def measure_reliance(
    cue: Cue, pool: Pool, classes: np.ndarray, threshold: float, cues: int, *, whole: bool = False
) -> Reliance:
    """Swap the cue, and judge each of the data's `classes` and all together. The tests of all the `cues` share
    one budget of false alarms. The trials stop once they settle the status, unless the `whole` of them is asked for."""
    scopes: list[int | None] = [None, *classes.tolist()]

    def judged(swaps: Swaps | None) -> Reliance:
        intact = swaps is not None and _is_intact(swaps)
        shares = {c: s for c in scopes if swaps and intact and (s := swaps.share([] if c is None else [c]))}
        return _judged(cue, swaps, shares, scopes, threshold, cues * len(shares))

    def settles(swaps: Swaps) -> Status:
        wrecked = decide(*_harm(swaps))
        return judged(swaps).status if wrecked == "ok" else wrecked

    found = judged(swaps := _tried(cue, pool, planned_trials(cue, pool), settles, whole))
    if not (swaps and _is_intact(swaps)) and (gentler := cue.gentler()):
        return measure_reliance(gentler, pool, classes, threshold, cues, whole=whole)
    return _looked_closer(found, pool, threshold, cues, whole)


def _looked_closer(found: Reliance, pool: Pool, threshold: float, cues: int, whole: bool) -> Reliance:
    """With many classes each has had few trials. Those that more could decide get them, on fresh pairs."""
    cue, shares = found.cue, found.shares
    hopeless = [c for c in found.followed if c not in found.earned]  # no tie is known
    undecided = [c for c in shares if c is not None and found.statuses[c] == "inconclusive" and c not in hopeless]
    if not (undecided and cue.borrowed and found.status == "inconclusive"):
        return found
    scopes, tests = list(found.statuses), cues * (len(shares) + len(undecided))

    def judged(closer: Swaps | None) -> Reliance:
        surer: Skills = {c: s for c in undecided if closer and (s := closer.share([c])) and s.n > shares[c].n}
        # Where the doubt is the tie, more trials can show that it does not matter, but never that it is there.
        statuses = _judged(cue, found.swaps, shares | surer, scopes, threshold, tests).statuses
        surer = {c: s for c, s in surer.items() if c not in found.followed or statuses[c] == "ok"}
        return _judged(cue, found.swaps, shares | surer, scopes, threshold, tests)

    def settles(closer: Swaps) -> Status:
        return worst(map(judged(closer).statuses.__getitem__, undecided))

    return judged(_tried(cue, pool, closer_trials(cue, pool, undecided), settles, whole))


def _tried(cue: Cue, pool: Pool, trials: Trials, settles: Callable[[Swaps], Status], whole: bool) -> Swaps | None:
    """As many of the trials as it takes to settle a status. None if most of the images cannot be edited."""

    def tried(part: slice) -> Swaps | None:
        if cue.usable(pool, trials[0][: part.stop]).mean() < 0.5:
            return None
        chosen = possible(cue, pool, tuple(each[part] for each in trials))
        return swap_test(pool.clf, cue, pool, pool.logits, chosen) if len(chosen[0]) else None

    def so_far(parts: list[Swaps | None]) -> Swaps | None:
        return joined([part for part in parts if part]) if parts[-1] else None

    if (count := len(trials[0])) == 0:
        return None
    first = count if whole else max(FIRST, FIRST_EACH * len(np.unique(pool.labels)))
    return so_far(until_settled(count, first, tried, lambda parts: settles(s) if (s := so_far(parts)) else "skipped"))


def _judged(
    cue: Cue, swaps: Swaps | None, shares: Skills, scopes: list[int | None], threshold: float, tests: int
) -> Reliance:
    """A cue is a shortcut if the model follows it and the data ties it to the class, and the looser the tie, the more
    it must follow. The user vouches for a cue of their own."""
    statuses = {c: decide(shares.get(c), threshold, tests=tests) for c in scopes}
    followed = tuple(c for c in scopes if statuses[c] == "problem")
    if not cue.borrowed:
        return Reliance(cue, swaps, shares, statuses, followed)
    leak = max(swaps.harm(), 0) if swaps and cue.leaks else 0
    net = {c: Estimate(s.value - leak, s.low - leak, s.high - leak, s.n) for c, s in shares.items()}
    earned = {c: product(net.get(c, Estimate(1, 1, 1, tie.n)), tie) for c, tie in cue.ties.items() if c in scopes}
    for c in scopes:  # without a share, the tie can clear the cue but not convict it
        statuses[c] = best([statuses[c], decide(earned.get(c), cue.earns * threshold)])
    return Reliance(cue, swaps, shares, statuses, followed, earned)


def _harm(swaps: Swaps) -> tuple[Estimate, float]:
    """The accuracy that the control edit costs, and the most that it may: an edit that wrecks the model by itself
    proves nothing about the cue."""
    before, after = (swaps.right(answers) for answers in (swaps.original, swaps.control))
    skill = float(before.mean()) - 1 / len(np.unique(swaps.labels))
    return rate(before - after, swaps.rows), max((1 - INTACT) * skill, 0.02)  # a model at chance has nothing to lose


def _is_intact(swaps: Swaps) -> bool:
    lost, most = _harm(swaps)
    return lost.value <= most + 1e-9
