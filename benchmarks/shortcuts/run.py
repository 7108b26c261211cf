"""Planted shortcuts and their clean twins: what the audit finds, and what the repair gains.

python benchmarks/shortcuts/run.py DATA RESULTS.jsonl [--seed 19] [--cases 0 1 ...] [--no-repair]

Each finished case is a line of RESULTS, so a run can be continued, or shared between processes.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from cases import CASES, SETUPS, make_case
from models import reweighted, train
from planting import MAKERS

import glassnet as gn

RELIES = 0.1  # a planted model counts if the real cue costs it this much accuracy


def truth(clf, case):
    """Accuracy with the real cue agreeing and conflicting, and in the worst group (a class in one of the two)."""
    right = [clf.predict(list(d.sources)).indices == d.labels for d in (case.agreeing, case.conflicting)]
    groups = [hits[case.agreeing.labels == c].mean() for hits in right for c in range(len(clf.classes))]
    return {"agreeing": right[0].mean(), "cost": right[0].mean() - right[1].mean(), "worst": min(groups)}


def audited(clf, data, case):
    findings = gn.audit(clf, data, only="shortcut", words=False).findings
    found = {
        f.check.removeprefix("shortcut."): {
            "status": f.status,
            "classes": f.classes,
            "value": f.value,
            "interval": f.interval,
            "summary": f.summary,
        }
        for f in findings
    }
    return {**truth(clf, case), "findings": found}


def run_case(root, index, seed, repair):
    started, case = time.perf_counter(), make_case(root, index, seed)
    planted, twin = (train(case.net, data, seed) for data in (case.planted, case.balanced))
    on_cue = (index // 4 + index) % 2 == 0
    row = {
        "index": index,
        "seed": seed,
        "name": case.name,
        "cue": case.cue,
        "agreement": case.agreement,
        "holders": case.holders,
        "planted": audited(planted, case.planted, case),
        "twin": audited(twin, case.planted if on_cue else case.balanced, case),
        "twin_on_cue": on_cue,
    }
    if (
        not on_cue and case.cue != "background" and case.net != "tuned"
    ):  # a harder kind of clean model: the cue is new to it
        row["stranger"] = audited(train(case.net, case.bare, seed), case.planted, case)
    if repair and row["planted"]["cost"] >= RELIES:
        result = gn.repair(planted, case.planted)
        row["repaired"] = {**truth(result.classifier, case), "status": result.status, "method": result.method}
        # The baseline is flattered: its gamma is chosen on the very figure that is reported.
        row["afr"] = max((truth(clf, case) for clf in reweighted(planted, case.planted)), key=lambda t: t["worst"])
    return {**row, "seconds": time.perf_counter() - started}


def problems(audit):
    """Of the swap tests. `confound` is about the data, and is right to report a planted set whatever the model."""
    return [cue for cue in MAKERS if audit["findings"][cue]["status"] == "problem"]


def is_accused(row):
    """On the twin's own data no check may find anything."""
    confounded = row["twin"]["findings"]["confound"]["status"] == "problem"
    return bool(problems(row["twin"])) or (confounded and not row["twin_on_cue"])


def is_found(row):
    finding = row["planted"]["findings"][row["cue"]]
    return (
        finding["status"] == "problem"
        and bool(finding["classes"])
        and (
            finding["classes"][0] in row["holders"]
            or (len(finding["classes"]) == 2 and set(row["holders"]) <= set(finding["classes"]))
        )
    )


def closed(rows, model):
    """The mean share of the distance in worst-group accuracy from the planted model to its twin, at most 1 a case."""
    shares = [
        min((r[model]["worst"] - r["planted"]["worst"]) / (r["twin"]["worst"] - r["planted"]["worst"]), 1)
        for r in rows
        if model in r and r["twin"]["worst"] > r["planted"]["worst"]
    ]
    return f"{np.mean(shares):.0%}" if shares else "-"


def report(rows):
    print(
        "| Cue | Rely on it | Found | Also another cue | Twins accused | Repair closes | AFR closes |\n"
        + "|---" * 7
        + "|"
    )
    groups = {cue: [r for r in rows if r["cue"] == cue] for cue in MAKERS}
    partial = [r for r in rows if r["index"] >= len(MAKERS) * len(SETUPS)]
    for name, part in (groups | {"all": rows, "on 25% or 50% of a class": partial}).items():
        reliant = [r for r in part if r["planted"]["cost"] >= RELIES]
        extra = sum(bool(set(problems(r["planted"])) - {r["cue"]}) for r in reliant)
        accused = sum(map(is_accused, part))
        cells = [
            f"{len(reliant)} of {len(part)}",
            sum(map(is_found, reliant)),
            extra,
            f"{accused} of {len(part)}",
            closed(part, "repaired"),
            closed(part, "afr"),
        ]
        print(f"| {name} | " + " | ".join(map(str, cells)) + " |")
    strangers = [r["stranger"] for r in rows if "stranger" in r]
    hurt = [s for s in strangers if s["cost"] >= RELIES]
    print(
        "\nModels that never saw the cue, audited on data with it: "
        f"{sum(bool(problems(s)) for s in strangers)} of {len(strangers)} "
        f"accused, {sum(bool(problems(s)) for s in hurt)} of them among the "
        f"{len(hurt)} that the real cue costs 10 points."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seed", type=int, default=19, help="seeds below 19 were used for tuning")
    parser.add_argument("--cases", type=int, nargs="*", default=range(CASES))
    parser.add_argument("--repair", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    options.results.touch()

    def finished():
        return [row for row in map(json.loads, options.results.read_text().splitlines()) if row["seed"] == options.seed]

    for index in options.cases:
        if index not in [row["index"] for row in finished()]:
            line = json.dumps(run_case(options.data, index, options.seed, options.repair))
            with options.results.open("a") as file:
                file.write(line + "\n")
    report(finished())
