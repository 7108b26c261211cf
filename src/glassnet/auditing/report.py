"""An audit's findings, as JSON and as a page."""

import html
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from glassnet.core.errors import InputError, as_input_error
from glassnet.core.files import PathLike, all_or_none, check_output, to_json, write_text
from glassnet.core.status import Status, worst
from glassnet.render.exhibits import Exhibit
from glassnet.render.page import report_page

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

    @all_or_none()
    def save(self, path: PathLike) -> Path:
        """Write X.html and X.json, and return the page's path."""
        page, data = report_paths(path)
        page_text, data_text = report_page(self), to_json(self.to_dict())
        write_text(page, page_text)
        write_text(data, data_text)
        return page

    def _repr_html_(self) -> str:
        page = html.escape(report_page(self))
        return (
            f'<iframe title="Audit report" sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'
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


def report_paths(path: PathLike, inputs: Sequence[object] = ()) -> tuple[Path, Path]:
    """X.html and X.json, from X or either of them; both checked to be writable."""
    path = Path(path)
    if path.is_dir():
        path /= "report"
    stem = path.stem if path.suffix.lower() in (".html", ".json") else path.name
    page, data = (check_output(path.with_name(stem + suffix), inputs=inputs) for suffix in (".html", ".json"))
    return page, data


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
