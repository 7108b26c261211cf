"""From the swap test's trials, and the cue's ties to the classes, to a verdict."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glassnet.core.intervals import Estimate, product
from glassnet.core.status import Status, best, decide, worst
from glassnet.render.page import percent
from glassnet.shortcuts.confounds.baseline import Skills
from glassnet.shortcuts.cues.base import TIED, Cue
from glassnet.shortcuts.pool import Pool
from glassnet.shortcuts.swap import Swaps, closer_trials, swap_test, trials_for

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
    def strongest(self) -> float:
        return max((share.value for share in self.shares.values()), default=0)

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
        if not _intact(swaps):
            before, after = (percent(swaps.right(answers).mean()) for answers in (swaps.original, swaps.control))
            return f"even the harmless edit takes accuracy from {before} to {after}"
        if unmeasured := sum(
            status != "ok" and c not in self.shares for c, status in self.statuses.items() if c is not None
        ):
            return f"{unmeasured} of the classes could not be tested"
        if self.deciding in self.followed:
            return f"the model follows the swap, but it is not clear that the data ties the {noun} to the class"
        return f"{len(set(swaps.rows))} images cannot tell whether the {noun} matters"


def measure_reliance(cue: Cue, pool: Pool, classes: np.ndarray, threshold: float, cues: int) -> Reliance:
    """Swap the cue, and judge each of the data's `classes` and all together. The tests of all the `cues` share
    one budget of false alarms."""
    trials = trials_for(cue, pool)
    enough = len(trials[0]) > 0 and cue.usable(pool).mean() >= 0.5
    swaps = swap_test(pool.clf, cue, pool, pool.logits, trials) if enough else None
    intact = swaps is not None and _intact(swaps)
    if not intact and (gentler := cue.gentler()):
        return measure_reliance(gentler, pool, classes, threshold, cues)
    scopes: list[int | None] = [None, *classes.tolist()]
    shares = {c: s for c in scopes if swaps and intact and (s := swaps.share([] if c is None else [c]))}
    found = _judged(cue, swaps, shares, scopes, threshold, cues * len(shares))
    # With many classes each has had few trials. Those that more could decide get a closer look, on fresh pairs.
    undecided = [c for c in shares if c is not None and found.statuses[c] == "inconclusive" and c not in found.followed]
    if not (undecided and cue.borrowed and found.status == "inconclusive"):
        return found
    closer = swap_test(pool.clf, cue, pool, pool.logits, closer_trials(cue, pool, undecided))
    shares |= {c: share for c in undecided if (share := closer.share([c])) and share.n > shares[c].n}
    return _judged(cue, swaps, shares, scopes, threshold, cues * (len(shares) + len(undecided)))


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


def _intact(swaps: Swaps) -> bool:
    """An edit that wrecks the model by itself proves nothing about the cue."""
    chance = 1 / len(np.unique(swaps.labels))
    before, after = (swaps.right(answers).mean() - chance for answers in (swaps.original, swaps.control))
    return bool(after >= min(INTACT * before, before - 0.02))  # a model at chance has nothing to lose
