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

COLOURS = {"problem": "red", "inconclusive": "yellow", "ok": "green"}
SHOWN = 3  # findings


def say(text: str = "") -> None:
    print(printable(text))


def say_json(content: Any) -> None:
    print(to_json(content), end="")


def say_table(rows: Sequence[Sequence[str]], *, numeric: int = 0) -> None:
    say(aligned(rows, numeric=numeric))


def say_report(report: "Report", *, verbose: bool = False) -> None:
    """The decision, the worst finding and a line for the next few; or every finding in full."""
    from glassnet.auditing.formats import flattered, in_words, tally

    width = max(min(shutil.get_terminal_size().columns, 120), 60)
    typer.secho(printable(textwrap.shorten(report.verdict, 2 * width)), bold=True)
    say(f"Decision: {report.decision}. {in_words(report)}. {tally(report)}.")
    notable = sorted(
        (f for f in report.findings if f.badge not in ("ok", "skipped")), key=lambda f: f is not report.deciding
    )
    shown = report.findings if verbose else (notable or report.findings)[:SHOWN]
    for finding in shown:
        opening, first = f"{finding.badge} {finding.check}: ", finding is shown[0]
        text = f"{opening}{finding.summary} {flattered(report) * first}"
        lines = "\n".join(
            textwrap.wrap(
                text,
                width,
                subsequent_indent="  ",
                max_lines=None if verbose else 4 if first else 1,
                placeholder=" ...",
            )
        )
        typer.echo(
            typer.style(finding.badge, fg=COLOURS.get(finding.badge), bold=True)
            + printable(lines[len(finding.badge) :])
        )
        if finding.advice and (verbose or first):
            say(
                textwrap.fill(
                    f"  What to do: {finding.advice}",
                    width,
                    subsequent_indent="  ",
                    max_lines=None if verbose else 2,
                    placeholder=" ...",
                )
            )
    if len(shown) < len(report.findings):
        say(f"--verbose prints all {len(report.findings)} checks.")


def say_repair(repair: "Repair") -> None:
    say(textwrap.fill(repair.summary, min(shutil.get_terminal_size().columns, 110)) + "\n")
    if repair.changed and "rmse" not in repair.after:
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
