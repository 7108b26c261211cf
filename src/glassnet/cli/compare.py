from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import glassnet as gn
from glassnet.cli.options import Json, names
from glassnet.cli.printing import say, say_json, say_table
from glassnet.core.progress import note

if TYPE_CHECKING:
    from glassnet.auditing.report import Finding


def compare(
    before: Annotated[Path, Argument(metavar="A.json", help="The earlier audit's report.")],
    after: Annotated[Path, Argument(metavar="B.json", help="The later one.")],
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="CHECKS", help="Exit with 1 if one of these got worse or no longer ran; or all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """What got better or worse between two audits."""
    result = gn.compare(before, after)
    failures = result.failures(names(fail_on))
    if as_json:
        say_json(result.to_dict())
    else:
        rows = [[change.verdict, change.check, _cell(change.before), _cell(change.after)] for change in result.changes]
        say_table([["", "Check", "Before", "After"], *rows])
        for line in result.notes:
            say(f"\n{line}")
    if failures:
        note("Failed on: " + ", ".join(f"{change.check} ({change.verdict})" for change in failures))
        raise typer.Exit(1)


def _cell(finding: "Finding | None") -> str:
    if finding is None or finding.value is None:
        return finding.status if finding else "not run"
    return f"{finding.value:6.1%} {finding.status}" + " (allowed)" * finding.allowed
