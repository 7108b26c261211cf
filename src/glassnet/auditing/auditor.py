"""`gn.audit`"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from glassnet.auditing.checks import CHECKS, NEEDS
from glassnet.auditing.evidence import Evidence
from glassnet.auditing.groups import memberships
from glassnet.auditing.wording import count, listed
from glassnet.classifier import Classifier
from glassnet.classifier.matching import match_classes
from glassnet.data import Data, Decoded, read_data
from glassnet.data.dataset import UNSPLIT
from glassnet.data.decoded import announce_skipped
from glassnet.errors import InputError, Unsupported
from glassnet.files import PathLike
from glassnet.progress import note
from glassnet.results import Finding, Report
from glassnet.results.report import WORST_FIRST, matching
from glassnet.shortcuts.repairing import cue_names


def audit(
    clf: Classifier,
    data: Data,
    *,
    masks: PathLike | None = None,
    mask_values: Sequence[int] = (),
    only: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    allow: str | Sequence[str] = (),
    groups: str | Sequence[str] = (),
    accuracy: float | None = None,
    thorough: bool = False,
    seed: int = 0,
) -> Report:
    """What the model looks at, when it fails, and whether it learned a shortcut.

    `only` and the keys of `thresholds` are checks' names or prefixes. `thorough` gives every check every
    image instead of a sample. `allow` names cues that the model may rightly rely on, and `groups` the
    columns of a manifest to compare. The calibration check finds the confidence that buys `accuracy`.
    """
    names, limits = matching(only or "all", list(CHECKS)), _thresholds(thresholds or {})
    if accuracy is not None and not 0 < accuracy <= 1:
        raise InputError(f"The accuracy wanted is {accuracy:g}. Give a share from 0 to 1, such as 0.98 for 98%.")
    dataset = read_data(data, masks=masks, mask_values=mask_values)
    dataset.require_two_classes()
    columns, allowed = [groups] if isinstance(groups, str) else list(groups), cue_names(allow)
    memberships(dataset.scored(), columns)  # a wrong column is told now
    dataset = match_classes(clf, dataset)
    scored = Decoded.of(dataset.scored(), clf.frame)
    evidence = Evidence(clf, dataset, scored, seed, thorough, columns, [accuracy] if accuracy else [])
    # Needs come first, so that a bad mask or a failed download is told before the long work.
    unmet = {name: _unmet(name, evidence) for name in names}
    findings = [_run(name, evidence, limits[name], unmet[name]) for name in names]
    excused = [f"shortcut.{cue}" for cue in allowed]
    findings = [replace(f, allowed=True, advice="") if f.check in excused else f for f in findings]
    findings.sort(key=_severity)
    skipped = evidence.skipped()
    announce_skipped(skipped)
    return Report(
        verdict=_verdict(findings),
        findings=tuple(findings),
        model={
            "name": _last_part(clf.name),
            "size": list(clf.frame.size),
            "classes": list(clf.classes),
            "parameters": clf.summary().parameters,
        },
        data={
            "name": _last_part(dataset.origin),
            "split": evidence.scored.data.split_names(),
            "n": len(evidence.scored),
            "classes": len(np.unique(evidence.labels)),
            "skipped": list(skipped),
        },
        settings={
            "version": version("glassnet"),
            "seed": seed,
            "thorough": thorough,
            "allow": allowed,
            "groups": columns,
        },
        notes=tuple(_notes(evidence, len(skipped))),
    )


def _thresholds(given: Mapping[str, float]) -> dict[str, float]:
    limits = {name: check.threshold for name, check in CHECKS.items()}
    for pattern, value in given.items():
        if not 0 <= value <= 1:
            raise InputError(
                f"The threshold for {pattern!r} is {value:g}. Give a share from 0 to 1, such as 0.2 for 20%."
            )
        limits.update(dict.fromkeys(matching(pattern, list(CHECKS)), value))
    return limits


def _unmet(name: str, evidence: Evidence) -> Unsupported | None:
    try:
        for need in CHECKS[name].needs:
            NEEDS[need](evidence)
    except Unsupported as reason:
        return reason
    return None


def _run(name: str, evidence: Evidence, threshold: float, unmet: Unsupported | None) -> Finding:
    check = CHECKS[name]
    note(f"Checking {name}")
    try:
        if unmet:
            raise unmet
        finding = check.run(evidence, threshold)
    except Unsupported as reason:
        finding = Finding(status="skipped", summary=str(reason))
    return replace(
        finding, check=name, chapter=check.chapter, title=check.title, threshold=finding.threshold or threshold
    )


def _severity(finding: Finding) -> tuple[int, float]:
    """By status; proven shortcuts by the accuracy that each is worth; otherwise the table's order stands."""
    gap = finding.details["gap"]["value"] if finding.status == "problem" and "gap" in finding.details else 0
    return WORST_FIRST.index("ok" if finding.allowed else finding.status), -max(gap, 0)


def _verdict(findings: list[Finding]) -> str:
    problems = [f for f in findings if f.status == "problem" and not f.allowed]
    if problems:
        return CHECKS[problems[0].check].headline
    ran = [f for f in findings if f.status != "skipped"]
    relied = [f.title.lower() for f in ran if f.status == "problem"]
    verdict = f"No problem was found in {count(len(ran), 'check')}" if ran else "No check could run"
    if undecided := sum(f.status == "inconclusive" and not f.allowed for f in ran):
        verdict += f", but {undecided} reached no verdict"
    return verdict + (f". The model relies on {' and '.join(relied)}, which is allowed." if relied else ".")


def _notes(evidence: Evidence, skipped: int) -> list[str]:
    clf, notes = evidence.clf, []
    if evidence.scored.data.split_names() in (UNSPLIT, "train"):
        notes.append(
            "The data has no test or val split, so all of it was scored. "
            "If the model was trained on these images, its accuracy here is too high."
        )
    if absent := [evidence.name(c) for c in np.setdiff1d(np.arange(len(clf.classes)), evidence.labels)]:
        notes.append(
            f"No scored image is of {listed(absent)}, so the accuracy says nothing "
            f"about {'them' if absent[1:] else 'it'}."
        )
    if not clf.named:
        notes.append(
            f"The model has no class names. They were taken in this order: {listed(evidence.data.classes, 12)}."
        )
    if "diagnosis" in vars(evidence) and (left_out := evidence.diagnosis.pool.classes_left_out):
        notes.append(f"The shortcut tests left out {count(left_out, 'class', 'classes')}; --thorough takes them all.")
    if clf.is_random:
        notes.append(
            "The model gives different answers for the same image, even in eval mode. These figures hold for one seed."
        )
    if skipped:
        notes.append(f"{count(skipped, 'image')} could not be used; the end of this report names them.")
    return notes


def _last_part(name: str) -> str:
    """A report is forwarded, so it names a file without the folders above it."""
    if name.startswith(("timm:", "torchvision:")) or (name.startswith("hf:") and not Path(name[3:]).exists()):
        return name
    return Path(name).resolve().name
