"""Whether the model does worse for a group that the manifest names."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from glassnet.auditing.phrases import bar, figure
from glassnet.auditing.report import Finding
from glassnet.auditing.scorecard import Scorecard
from glassnet.core.errors import InputError, Unsupported, some
from glassnet.core.intervals import Estimate, difference, proportion
from glassnet.core.status import FEWEST, WORST_FIRST, Status, decide
from glassnet.core.status import worst as worst_of
from glassnet.data import Dataset
from glassnet.data.labels import plain, spelled_alike
from glassnet.data.tables import table
from glassnet.data.tables.cells import lacks_value, likeliest_mark, number
from glassnet.render.exhibits import Bars, Table
from glassnet.render.page import percent

MOST_GROUPS = 100  # in one column
MOST_LEVELS = 12  # a column of numbers with more values than this is cut into quarters
BLANK = ("", "n/a", "nan", "null")  # `NA` may be a region, and is as good a name for the blanks


@dataclass(frozen=True)
class Gap:
    """A group's accuracy against everyone else's: on all its images, or on those of one class."""

    group: str
    label: int | None
    inside: np.ndarray  # right or wrong, for each image
    outside: np.ndarray

    def estimate(self) -> Estimate:
        return difference(self.outside, self.inside)


def groups(evidence: Scorecard, threshold: float) -> Finding:
    members, units = named_groups(evidence.members()), f"{evidence.unit}s"
    right, labels = evidence.predicted == evidence.labels, evidence.labels
    scopes = [(None, np.ones(len(labels), dtype=bool)), *((int(c), labels == c) for c in np.unique(labels))]
    gaps = [
        Gap(name, label, right[inside & scope], right[~inside & scope])
        for name, inside in members.items()
        for label, scope in scopes
        if min((inside & scope).sum(), (~inside & scope).sum()) >= FEWEST
    ]
    if not gaps:
        return too_small(len(labels), units)
    status, ranked = judge_gaps([gap.estimate() for gap in gaps], threshold, members)
    proven, gaps = [gaps[i] for i, each in ranked if each == "problem"], [gaps[i] for i, _ in ranked]
    worst = gaps[0]
    whose = units if worst.label is None else f"“{evidence.name(worst.label)}” {units}"
    compared = (
        f"it gets {percent(worst.inside.mean())} of {whose} with {worst.group} right, "
        f"against {percent(worst.outside.mean())} of the others"
    )
    summary, advice = {
        "problem": (
            f"The model does worse for one group: {compared}.",
            f"Add training {units} of that group, above all in the classes where it is rare.",
        ),
        "inconclusive": (
            f"The groups are too small to prove or rule out a gap of {percent(threshold)}: {compared}.",
            f"Add test {units} of the small groups.",
        ),
        "ok": (f"No group is worse served. At the widest gap, {compared}.", ""),
    }[status]
    rows = {name: _rates(evidence, inside) for name, inside in members.items()}
    accuracies = sorted(
        ((name, proportion(right[inside])) for name, inside in members.items()), key=lambda item: item[1].value
    )
    return Finding(
        status=status,
        **{**figure(worst.estimate()), "n": len(labels)},
        classes=tuple(dict.fromkeys(evidence.classes[gap.label] for gap in proven if gap.label is not None)),
        summary=summary,
        advice=advice,
        measure="Widest gap",
        rule=(
            "A problem if a group's accuracy, overall or within a class, "
            f"is {percent(threshold)} below the others' and chance cannot explain it."
        ),
        split=evidence.evaluation.split,
        details={
            "examples": evidence.examples(np.flatnonzero(~right & members[worst.group] & bool(proven))),
            "worst_group": {
                "group": worst.group,
                "class": None if worst.label is None else evidence.classes[worst.label],
                "accuracy": asdict(proportion(worst.inside)),
            },
            "groups": {name: {"accuracy": asdict(estimate), "classes": rows[name]} for name, estimate in accuracies},
            "gaps": [
                {
                    "group": g.group,
                    "class": None if g.label is None else evidence.classes[g.label],
                    **asdict(g.estimate()),
                }
                for g in gaps[:200]
            ],
        },
        exhibits=[
            Bars(
                "Accuracy by group",
                [bar(name, e, any(g.group == name for g in proven)) for name, e in accuracies[:100]],
            ),
            _table(evidence, gaps, rows),
        ],
    )


def named_groups(members: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if not members:
        raise Unsupported("No groups were named. Give a manifest or a table, and name its columns with --groups.")
    return members


def too_small(n: int, units: str) -> Finding:
    summary = f"No two groups have {FEWEST} scored {units} each, so none can be compared."
    return Finding(status="inconclusive", n=n, summary=summary, advice=f"Add {units} of each group.")


def judge_gaps(
    gaps: Sequence[Estimate], threshold: float, members: Mapping[str, np.ndarray]
) -> tuple[Status, list[tuple[int, Status]]]:
    """The check's status, and each gap's place and status, worst first. A group that is too small to have a gap
    was not measured; that of blanks and the combinations of columns may be."""
    statuses = [decide(gap, threshold, tests=len(gaps)) for gap in gaps]
    small = (name for name, inside in members.items() if inside.sum() < FEWEST)
    unmeasured = [decide(None, threshold) for name in small if " and " not in name and "(blank)" not in name]
    ranked = sorted(enumerate(statuses), key=lambda item: (WORST_FIRST.index(item[1]), -gaps[item[0]].low))
    return worst_of(statuses + unmeasured), ranked


def _rates(evidence: Scorecard, inside: np.ndarray) -> dict[str, dict]:
    """For each class: how often its images are missed, and how often other images are given its name."""
    labels, predicted = evidence.labels[inside], evidence.predicted[inside]
    sides = {c: (predicted[labels == c] != c, predicted[labels != c] == c) for c in np.union1d(labels, predicted)}
    return {
        evidence.classes[c]: {
            name: asdict(proportion(errors)) if len(errors) else None
            for name, errors in zip(("false_negative_rate", "false_positive_rate"), both, strict=True)
        }
        for c, both in sides.items()
    }


def _table(evidence: Scorecard, gaps: list[Gap], rates: dict[str, dict]) -> Table:
    rows: list[list[str]] = []
    for gap in gaps:
        if gap.label is not None and len(rows) < 24:
            found, estimate = rates[gap.group][evidence.classes[gap.label]], gap.estimate()
            errors = [percent(rate["value"]) if rate else "–" for rate in found.values()]
            spread = f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"
            rows.append([gap.group, evidence.name(gap.label), str(estimate.n), *errors, spread])
    note = (
        f"“Wrongly named” is the share of the group's other {evidence.unit}s that were given this class: "
        "a stereotype shows there."
    )
    return Table(
        "Errors by group and class, clearest gap first",
        ["Group", "Class", f"{evidence.unit.title()}s", "Missed", "Wrongly named", "Gap to the others"],
        rows,
        note,
    )


def memberships(data: Dataset | table.Table, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Each group of each column, and with several columns each combination, as a boolean for each image."""
    headers = {plain(name): name for name in data.columns}
    named = []
    for column in dict.fromkeys(map(plain, columns)):
        if column not in headers:
            has = f"it has {some(data.columns)}" if headers else "give a manifest with that column as DATA"
            raise InputError(f"'{data.origin}' has no column named {column!r} to group by; {has}.")
        values = _levels(data.columns[headers[column]])
        if len(set(values)) > MOST_GROUPS:
            raise InputError(
                f"The column {column!r} has {len(set(values)):,} values, and {MOST_GROUPS} is the most. "
                "Merge them into fewer groups."
            )
        named.append([f"{headers[column]} = {value}" for value in values])
    if len(named) > 1 and len(set(both := [" and ".join(row) for row in zip(*named, strict=True)])) <= MOST_GROUPS:
        named.append(both)
    return {name: values == name for values in map(np.array, named) for name in sorted(set(values.tolist()))}


def _levels(cells: np.ndarray | list[str]) -> list[str]:
    filled, mark = {cell for cell in cells if not lacks_value(cell)}, likeliest_mark(cells)
    read = {cell: number(cell, mark) for cell in filled}
    if None in read.values():
        return ["(blank)" if plain(cell) in BLANK else cell for cell in spelled_alike(list(cells))]
    if len(set(read.values())) <= MOST_LEVELS:  # an id keeps its digits, which may be more than a float holds
        exact = {cell: str(int(cell)) if cell.isdecimal() else f"{value:.15g}" for cell, value in read.items()}
        return [exact.get(cell, "(blank)") for cell in cells]
    numbers = np.array([read.get(cell, np.nan) for cell in cells])
    known = numbers[np.isfinite(numbers)]
    parts = np.searchsorted(np.quantile(known, [0.25, 0.5, 0.75]), numbers)
    spans = {p: numbers[(parts == p) & np.isfinite(numbers)] for p in set(parts[np.isfinite(numbers)])}
    names = {p: f"{span.min():.15g} to {span.max():.15g}" for p, span in spans.items()}
    return [names[p] if np.isfinite(value) else "(blank)" for p, value in zip(parts, numbers, strict=True)]
