"""An audit's findings, as JSON and as a page."""

import html
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from math import isfinite
from pathlib import Path
from typing import Any, Literal

from glassnet.auditing.formats import FORMATS, page
from glassnet.core.errors import InputError, as_input_error
from glassnet.core.files import PathLike, all_or_none, check_output, to_json, write_text
from glassnet.core.status import Status, worst
from glassnet.render.exhibits import Exhibit

SCHEMA = 1

Decision = Literal["fail", "unproven", "pass"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str = ""
    chapter: str = ""
    title: str = ""
    status: Status
    value: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    n: int = 0
    control: float | None = None
    threshold: float | None = None
    classes: tuple[str, ...] = ()
    summary: str
    advice: str = ""
    measure: str = ""  # what `value` is
    rule: str = ""  # when it is a problem
    split: str = ""
    allowed: bool = False  # the user says that the cue is rightful
    advisory: bool = False  # reported, but it counts only where it is named
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    exhibits: Sequence[Exhibit] = field(default=(), repr=False, compare=False)  # on the page only

    @property
    def counts(self) -> bool:
        return not (self.allowed or self.advisory)

    @property
    def badge(self) -> str:
        """The status, or why it does not count."""
        excused = self.status in ("problem", "inconclusive") and not self.counts
        return ("allowed" if self.allowed else "advisory") if excused else self.status

    @property
    def examples(self) -> list[dict[str, str]]:
        """The images behind it: each one's `path`, and as far as they apply its `label`, `answer` and a `note`."""
        return self.details.get("examples", [])

    def to_dict(self) -> dict[str, Any]:
        content = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "exhibits"}
        return json.loads(to_json(content))


@dataclass(frozen=True)
class Report:
    verdict: str
    findings: tuple[Finding, ...] = field(repr=False)  # worst first
    model: dict[str, Any] = field(repr=False)
    data: dict[str, Any] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    def __getitem__(self, check: str) -> Finding:
        return {finding.check: finding for finding in self.findings}[check]

    @property
    def status(self) -> Status:
        return worst(f.status if f.counts else "ok" for f in self.findings)

    @property
    def decision(self) -> Decision:
        return decision(self.findings)

    @property
    def deciding(self) -> Finding | None:
        """The worst of the findings that keep it from passing."""
        return next(iter([f for f in self.findings if f.badge == "problem"] or undecided(self.findings)), None)

    def failures(self, checks: str | Sequence[str]) -> list[Finding]:
        """Of the checks with these names or prefixes, those that found a problem or reached no verdict.

        `all` means every check that ran and is not advisory. Those that lacked a model, new images or labels are
        passed over.
        """
        checks = checks.split(",") if isinstance(checks, str) else checks
        wanted = matching(checks, [*(finding.check for finding in self.findings), *self.settings.get("absent", ())])
        named = named_by(checks, wanted)
        failed = (f for f in self.findings if f.check in wanted and f.status != "ok" and not f.allowed)
        return [f for f in failed if (f.status != "skipped" and not f.advisory) or f.check in named]

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "decision": self.decision,
            "verdict": self.verdict,
            "model": self.model,
            "data": self.data,
            "settings": self.settings,
            "notes": list(self.notes),
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def metrics(self) -> dict[str, float]:
        """Flat, for MLflow or Weights & Biases: each check's figure and interval, and counts."""
        counts = {name: sum(f.badge == name for f in self.findings) for name in ("problem", "inconclusive")}
        found = {
            "passed": float(self.decision == "pass"),
            "problems": counts["problem"],
            "inconclusive": counts["inconclusive"],
        }
        for f in self.findings:
            if f.value is not None and f.interval:
                found |= dict(zip((f.check, f"{f.check}.low", f"{f.check}.high"), (f.value, *f.interval), strict=True))
        return {name: float(value) for name, value in found.items() if value is not None and isfinite(value)}

    @all_or_none()
    def save(self, path: PathLike, *more: PathLike) -> Path:
        """Write each by its ending: .html, .md, .xml (JUnit) or .csv (the images behind the findings). The JSON lies
        beside the first, whose path is returned."""
        first, *others, data = report_paths([path, *more])
        for each in (first, *others):
            write_text(each, FORMATS[each.suffix.lower()](self))
        write_text(data, to_json(self.to_dict()))
        return first

    def _repr_html_(self) -> str:
        shown = html.escape(page(self))
        return (
            f'<iframe title="Audit report" sandbox srcdoc="{shown}" style="width:100%;height:720px;border:0"></iframe>'
        )


def decision(findings: Sequence[Finding]) -> Decision:
    """`fail` on any problem; else `unproven` while a shortcut or shift check is inconclusive; else `pass`."""
    if any(f.counts and f.status == "problem" for f in findings):
        return "fail"
    return "unproven" if undecided(findings) else "pass"


def undecided(findings: Sequence[Finding]) -> list[Finding]:
    return [
        f for f in findings if f.counts and f.status == "inconclusive" and f.check.startswith(("shortcut.", "shift."))
    ]


def report_paths(paths: Sequence[PathLike], inputs: Sequence[object] = ()) -> list[Path]:
    """Those to write, and last the JSON; all checked. A folder, a bare name and X.json stand for a page."""
    given = [Path(path, "report") if Path(path).is_dir() else Path(path) for path in paths]
    pages = [path.with_suffix(".html") if path.suffix.lower() in ("", ".json") else path for path in given]
    checked = [check_output(path, suffixes=tuple(FORMATS), inputs=inputs) for path in dict.fromkeys(pages)]
    return [*checked, check_output(pages[0].with_suffix(".json"), inputs=inputs)]


def matching(patterns: str | Sequence[str], checks: Sequence[str]) -> list[str]:
    """The checks that these names or prefixes mean. One that means none is an error, not a pass."""
    found = set()
    for pattern in patterns.split(",") if isinstance(patterns, str) else patterns:
        prefix = pattern.strip().lower().replace("color", "colour").rstrip("*")
        hits = [check for check in checks if check.startswith(prefix) or prefix == "all"]
        if not hits or not pattern.strip():
            raise InputError(f"No check named {pattern!r} runs in this audit. Choose from: {', '.join(checks)}.")
        found.update(hits)
    return [check for check in checks if check in found]


def named_by(patterns: Iterable[str], checks: Sequence[str]) -> list[str]:
    """As `matching`, but `all` names none."""
    return matching([pattern for pattern in patterns if pattern.strip().lower().rstrip("*") not in ("all", "")], checks)


def read_report(path: PathLike) -> Report:
    """A saved JSON report. Its pictures are in the page that was saved beside it."""
    with as_input_error(
        f"Cannot read '{path}' as a report",
        "Give the .json that audit wrote.",
        OSError,
        ValueError,
        LookupError,
        TypeError,
    ):
        content = json.loads(Path(path).read_text(encoding="utf-8"))
        if content["schema"] > SCHEMA:
            raise InputError(
                f"'{path}' has schema {content['schema']}, and this glassnet reads up to {SCHEMA}. Upgrade glassnet."
            )
        findings = tuple(
            Finding(**{**f, "classes": tuple(f["classes"]), "interval": f["interval"] and tuple(f["interval"])})
            for f in content["findings"]
        )
        return Report(
            content["verdict"],
            findings,
            content["model"],
            content["data"],
            content["settings"],
            tuple(content["notes"]),
        )
