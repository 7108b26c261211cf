"""From a table of checks to findings, worst first, and a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from glassnet.auditing.wording import count
from glassnet.errors import InputError, Unsupported
from glassnet.progress import note
from glassnet.results import Finding
from glassnet.results.report import WORST_FIRST, matching


@dataclass(frozen=True)
class Check:
    chapter: str
    title: str
    run: Callable[[Any, float], Finding]  # of the evidence and the threshold
    threshold: float
    headline: str = ""  # the verdict, if this is the worst problem
    needs: tuple[Callable[[Any], object], ...] = ()  # of the evidence; each raises Unsupported if it cannot be met
    better: int = -1  # 1 if a higher figure is better; 0 if neither is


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
    return {name: found[name] for name in matching(only or "all", list(checks))}


def run_checks(checks: Mapping[str, Check], evidence: Any, *, excused: Sequence[str] = ()) -> tuple[Finding, ...]:
    # Needs come first, so that a bad mask or a failed download is told before the long work.
    unmet = {name: _unmet(check, evidence) for name, check in checks.items()}
    findings = [_run(name, check, evidence, unmet[name]) for name, check in checks.items()]
    return tuple(
        sorted((replace(f, allowed=True, advice="") if f.check in excused else f for f in findings), key=_severity)
    )


def verdict(checks: Mapping[str, Check], findings: Sequence[Finding]) -> str:
    problems = [f for f in findings if f.status == "problem" and not f.allowed]
    if problems:
        return checks[problems[0].check].headline
    ran = [f for f in findings if f.status != "skipped"]
    relied = [f.title.lower() for f in ran if f.status == "problem"]
    text = f"No problem was found in {count(len(ran), 'check')}" if ran else "No check could run"
    if undecided := sum(f.status == "inconclusive" and not f.allowed for f in ran):
        text = "No check reached a verdict" if undecided == len(ran) else f"{text}, but {undecided} reached no verdict"
    return text + (f". The model relies on {' and '.join(relied)}, which is allowed." if relied else ".")


def last_part(name: str) -> str:
    """A report is forwarded, so it names a file without the folders above it."""
    if name.startswith(("timm:", "torchvision:")) or (name.startswith("hf:") and not Path(name[3:]).exists()):
        return name
    return Path(name).resolve().name


def _unmet(check: Check, evidence: Any) -> Unsupported | None:
    try:
        for need in check.needs:
            need(evidence)
    except Unsupported as reason:
        return reason
    return None


def _run(name: str, check: Check, evidence: Any, unmet: Unsupported | None) -> Finding:
    note(f"Checking {name}")
    try:
        if unmet:
            raise unmet
        finding = check.run(evidence, check.threshold)
    except Unsupported as reason:
        finding = Finding(status="skipped", summary=str(reason))
    return replace(
        finding, check=name, chapter=check.chapter, title=check.title, threshold=finding.threshold or check.threshold
    )


def _severity(finding: Finding) -> tuple[int, float]:
    """By status; proven shortcuts by the accuracy that each is worth; otherwise the table's order stands."""
    gap = finding.details["gap"]["value"] if finding.status == "problem" and "gap" in finding.details else 0
    return WORST_FIRST.index("ok" if finding.allowed else finding.status), -max(gap, 0)
