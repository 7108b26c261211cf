"""Two audits, check by check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from glassnet.auditing.checks import CHECKS
from glassnet.auditing.multi_output import checks_of
from glassnet.auditing.report import Finding, Report, matching, read_report
from glassnet.auditing.runner import Check
from glassnet.core.files import PathLike
from glassnet.core.status import WORST_FIRST
from glassnet.render.text import TextResult, aligned

Verdict = Literal["worse", "dropped", "better", "new", "same"]


@dataclass(frozen=True)
class Change:
    check: str
    verdict: Verdict
    before: Finding | None = field(repr=False)  # None if the check did not run
    after: Finding | None = field(repr=False)


@dataclass(frozen=True)
class Comparison(TextResult):
    changes: tuple[Change, ...]  # worst first
    notes: tuple[str, ...]

    @classmethod
    def of(cls, changes: Sequence[Change], notes: Sequence[str]) -> "Comparison":
        return cls(tuple(sorted(changes, key=lambda change: get_args(Verdict).index(change.verdict))), tuple(notes))

    def failures(self, checks: str | Sequence[str] = "all") -> list[Change]:
        """Of these checks, those that got worse or no longer ran."""
        wanted = matching(checks, [change.check for change in self.changes])
        return [change for change in self.changes if change.check in wanted and change.verdict in ("worse", "dropped")]

    def to_dict(self) -> dict[str, Any]:
        def side(finding: Finding | None) -> dict[str, Any] | None:
            keys = "status", "measure", "value", "interval", "n"
            return None if finding is None else {key: getattr(finding, key) for key in keys}

        changes = [
            {"check": c.check, "change": c.verdict, "before": side(c.before), "after": side(c.after)}
            for c in self.changes
        ]
        return {"changes": changes, "notes": list(self.notes)}

    def text(self) -> str:
        rows = [[change.verdict, change.check, _cell(change.before), _cell(change.after)] for change in self.changes]
        return "\n\n".join([aligned([["", "Check", "Before", "After"], *rows]), *self.notes])


def _cell(finding: Finding | None) -> str:
    if finding is None or finding.value is None:
        return finding.status if finding else "not run"
    return f"{finding.value:6.1%} {finding.status}" + " (allowed)" * finding.allowed


def compare(before: Report | PathLike, after: Report | PathLike) -> Comparison:
    """What got better or worse between two audits, or between their JSON files.

    It returns `.changes`, worst first, and `.failures(checks)`.

    Examples:
        >>> report = gn.audit(clf, "digits", only="accuracy")
        >>> gn.compare(report, gn.read_report(report.save("a.html").with_suffix(".json"))).changes[0].verdict
        'same'
    """
    first, second = (each if isinstance(each, Report) else read_report(each) for each in (before, after))
    old, new = ({f.check: f for f in report.findings if f.status != "skipped"} for report in (first, second))
    checks = checks_of(second.settings.get("outputs", "classes"), CHECKS)
    changes = [
        Change(name, _verdict(old.get(name), new.get(name), checks), old.get(name), new.get(name)) for name in new | old
    ]
    notes = []
    if any(first.data.get(key) != second.data.get(key) for key in ("name", "split", "n")):
        notes.append("The audits scored different data, so a change may come from the data and not the model.")
    alike = [name for name in old if name in new and old[name].measure == new[name].measure]
    if moved := [name for name in alike if old[name].threshold != new[name].threshold]:
        notes.append(f"The thresholds differ for {', '.join(moved)}.")
    return Comparison.of(changes, notes)


def _verdict(old: Finding | None, new: Finding | None, checks: Mapping[str, Check]) -> Verdict:
    """A figure has moved if the two intervals do not overlap. A status that got worse outweighs that."""
    if old is None or new is None:
        return "new" if old is None else "dropped"
    if new.allowed:
        return "same"
    status = WORST_FIRST.index(new.status) - WORST_FIRST.index(old.status)
    figure = 0
    if old.interval and new.interval and old.measure == new.measure:
        check = checks.get(new.check)  # in a table's leak, and in a cue of the user's own, less is better
        figure = (check.better if check else -1) * (
            (new.interval[0] > old.interval[1]) - (new.interval[1] < old.interval[0])
        )
    return "worse" if min(status, figure) < 0 else "better" if max(status, figure) > 0 else "same"
