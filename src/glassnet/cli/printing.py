"""Results, on standard output."""

import shutil
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer

from glassnet.core.files import to_json
from glassnet.core.progress import printable
from glassnet.render.text import aligned

if TYPE_CHECKING:
    from glassnet.auditing.report import Report
    from glassnet.shortcuts.repair.result import Repair

COLOURS = {"problem": "red", "inconclusive": "yellow", "ok": "green", "skipped": None}


def say(text: str = "") -> None:
    print(printable(text))


def say_json(content: Any) -> None:
    print(to_json(content), end="")


def say_table(rows: Sequence[Sequence[str]], *, numeric: int = 0) -> None:
    say(aligned(rows, numeric=numeric))


def say_report(report: "Report") -> None:
    width = min(shutil.get_terminal_size().columns, 110)
    typer.secho(f"\n{report.verdict}\n", bold=True)
    for finding in report.findings:
        status = typer.style(finding.status.ljust(12), fg=COLOURS[finding.status], bold=True)
        typer.echo(f"{status}  {finding.check}{' (allowed)' * finding.allowed}{' (advisory)' * finding.advisory}")
        say(textwrap.indent(textwrap.fill(finding.summary, max(width - 14, 30)), " " * 14))
    say(f"\nDecision: {report.decision}")


def say_repair(repair: "Repair") -> None:
    say(textwrap.fill(repair.summary, min(shutil.get_terminal_size().columns, 110)) + "\n")
    if repair.changed:
        sides = (repair.before, repair.after)
        rows = [["Ordinary accuracy", *(f"{side['accuracy']:.1%}" for side in sides)]]
        if "new" in repair.after:
            rows.append(["On the new images", *(f"{side['new']['accuracy']:.1%}" for side in sides)])
        for name in repair.cues:
            titles = {
                "control": f"With its own class's {name}",
                "swapped": f"With another class's {name}",
                "worst_group": "Worst group",
            }
            rows += [[title, *(f"{side['cues'][name][key]:.1%}" for side in sides)] for key, title in titles.items()]
        say_table([["", "Before", "After"], *rows], numeric=2)
        say()
