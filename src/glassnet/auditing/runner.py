"""From a table of checks to findings, worst first, and a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glassnet.auditing.phrases import count, joined
from glassnet.auditing.report import Finding, matching, named_by, undecided
from glassnet.core.errors import InputError, Unsupported
from glassnet.core.progress import note, stages
from glassnet.core.status import WORST_FIRST

TOLD_AT_ONCE = 4  # problems; the rest wait for the summary
QUICK = ("data.duplicates", "accuracy", "calibration", "groups")  # in the order in which they run
# About how much of an audit's time each takes, for the time left.
SCORING_COST, MASKS_COST = 10, 15
COSTS = {"shortcut": 8, "shift": 6, "adversarial": 3, "explanation": 2, "corruption": 2}


@dataclass(frozen=True)
class Check:
    chapter: str
    title: str
    run: Callable[[Any, float], Finding]  # of the evidence and the threshold
    threshold: float
    headline: str = ""  # the verdict, if this is the worst problem
    needs: tuple[Callable[[Any], object], ...] = ()  # of the evidence; each raises Unsupported if it cannot be met
    better: int = -1  # 1 if a higher figure is better; 0 if neither is
    given: tuple[str, ...] = ("model",)  # what the user must give for it to be in the audit: model, new, labels
    advisory: bool = False  # until the user gives it a threshold


def chosen(
    checks: Mapping[str, Check], only: str | Sequence[str] | None, thresholds: Mapping[str, float]
) -> dict[str, Check]:
    """The checks that were asked for, with the user's thresholds."""
    found = dict(checks)
    for pattern, value in thresholds.items():
        if not 0 <= value <= 1:
            raise InputError(
                f"The threshold for {pattern!r} is {value:g}. Give a share from 0 to 1, such as 0.2 for 20%."
            )
        found |= {name: replace(checks[name], threshold=value) for name in matching(pattern, list(checks))}
    found |= {name: replace(found[name], advisory=False) for name in named_by(thresholds, list(checks))}
    return {name: found[name] for name in matching(only or "all", list(checks))}


def run_checks(checks: Mapping[str, Check], evidence: Any, *, excused: Sequence[str] = ()) -> tuple[Finding, ...]:
    """The quick checks run first. Then come the others' needs, so that a bad mask or a failed download is told
    before the long work."""
    quick, slow = [name for name in QUICK if name in checks], [name for name in checks if name not in QUICK]
    findings: dict[str, Finding] = {}

    def run(name: str, unmet: Unsupported | None) -> None:
        found = _run(name, checks[name], evidence, unmet)
        findings[name] = found = replace(found, allowed=True, advice="") if found.allowed or name in excused else found
        if found.badge == "problem" and sum(each.badge == "problem" for each in findings.values()) <= TOLD_AT_ONCE:
            note(f"Problem in {name}: {found.details.get('headline', checks[name].headline)}")
        elif name == "accuracy" and slow:
            note(f"{name}: {found.summary}")

    with stages([SCORING_COST, MASKS_COST * any(check.needs for check in checks.values()), *map(_cost, slow)]) as begin:
        begin("Scoring")
        for name in quick:
            run(name, _unmet(checks[name], evidence))
        begin("Preparing")
        for name, unmet in {name: _unmet(checks[name], evidence) for name in slow}.items():
            begin(name)
            run(name, unmet)
    return tuple(sorted(map(findings.__getitem__, checks), key=severity))


def verdict(checks: Mapping[str, Check], findings: Sequence[Finding]) -> str:
    counted = [f for f in findings if f.counts and f.status != "skipped"]
    if problems := [f for f in counted if f.status == "problem"]:
        return problems[0].details.get("headline", checks[problems[0].check].headline)
    ran, unsettled = sum(f.status != "skipped" for f in findings), sum(f.status == "inconclusive" for f in counted)
    text = f"No problem was found in {count(ran, 'check')}" if ran else "No check could run"
    if unproven := undecided(findings):
        what = "A shortcut" if any(f.check.startswith("shortcut.") for f in unproven) else "A shift"
        text = f"{what} cannot be ruled out: no verdict on the {joined([f.title.lower() for f in unproven])}"
    elif unsettled:
        text = "No check reached a verdict" if unsettled == ran else f"{text}, but {unsettled} reached no verdict"
    excused = [f.title.lower() for f in findings if f.status == "problem" and f.allowed]
    advised = [checks[f.check].headline for f in findings if f.status == "problem" and f.advisory]
    sentences = [f"{text}.", *[f"That leaves out the {joined(excused)}, which is allowed."] * bool(excused)]
    return " ".join(sentences + [f"Advisory: {line[0].lower()}{line[1:]}" for line in advised])


def last_part(name: str) -> str:
    """A report is forwarded, so it names a file without the folders above it."""
    if name.startswith(("timm:", "torchvision:")) or (name.startswith("hf:") and not Path(name[3:]).exists()):
        return name
    return Path(name).resolve().name


def _cost(name: str) -> float:
    return COSTS.get(name.partition(".")[0], 1)


def _unmet(check: Check, evidence: Any) -> Unsupported | None:
    try:
        for need in check.needs:
            need(evidence)
    except Unsupported as reason:
        return reason
    return None


def _run(name: str, check: Check, evidence: Any, unmet: Unsupported | None) -> Finding:
    try:
        if unmet:
            raise unmet
        finding = check.run(evidence, check.threshold)
    except Unsupported as reason:
        finding = Finding(status="skipped", summary=str(reason))
    threshold = check.threshold if finding.threshold is None else finding.threshold
    return replace(
        finding, check=name, chapter=check.chapter, title=check.title, threshold=threshold, advisory=check.advisory
    )


def severity(finding: Finding) -> tuple[float, float]:
    """By status, with what does not count just before the passes; proven shortcuts by the accuracy that each is
    worth; otherwise the table's order stands."""
    gap = finding.details["gap"]["value"] if finding.status == "problem" and "gap" in finding.details else 0
    rank = WORST_FIRST.index(finding.status)
    return rank if finding.counts else max(rank, WORST_FIRST.index("ok") - 0.5), -max(gap, 0)
