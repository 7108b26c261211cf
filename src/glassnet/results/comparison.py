"""Two audits, check by check."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from glassnet.files import PathLike, to_json, write_text
from glassnet.results.report import Finding, matching

Verdict = Literal["worse", "dropped", "better", "new", "same"]


@dataclass(frozen=True)
class Change:
    check: str
    verdict: Verdict
    before: Finding | None = field(repr=False)  # None if the check did not run
    after: Finding | None = field(repr=False)


@dataclass(frozen=True)
class Comparison:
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

    def save(self, path: PathLike) -> Path:
        return write_text(path, to_json(self.to_dict()))
