"""The audit's verdicts on real data, beside the truth on another source and beside cleanlab's verdict.

python benchmarks/real/run.py DATA WORK [--seed 1] [--networks resnet ...] [--sets bar ...] [--nulls 12]

WORK keeps the prepared sets, the models and a line for each finished audit, so a run can be continued, or shared
between processes. cleanlab's column needs `pip install 'cleanlab[datalab]' cleanvision`.
"""

import argparse
import json
import time
from pathlib import Path

import networks
import sets
from peer import cleanlab_verdict

import glassnet as gn


def audited(name, folder, network, seed, work):
    model, classes, side = networks.trained(
        network, folder, seed, work / "models" / f"{folder.name}-{network}-{seed}.pt"
    )
    truth = {s: networks.balanced_accuracy(model, folder / s, side) for s in ("test", "ood") if (folder / s).is_dir()}
    clf = gn.load(model, preprocess=gn.Preprocess(size=side, mean=networks.MEAN, std=networks.STD), classes=classes)
    started = time.perf_counter()
    report = gn.audit(clf, folder, only="shortcut", seed=seed)  # the reader leaves ood/ out
    findings = {f.check: {"status": f.status, "value": f.value, "summary": f.summary} for f in report.findings}
    said = " ".join(f"{f.check} {f.summary}" for f in report.findings if f.status == "problem")
    return {
        "set": name,
        **truth,
        "decision": report.decision,
        "named": any(words in said for words in sets.CONFOUNDED.get(name, ())),
        "findings": findings,
        "seconds": time.perf_counter() - started,
        "cleanlab": cleanlab_verdict(folder / "train", work),
    }


def report(rows):
    print("| Set | Model | Test | Other source | Decision | Problems | No verdict | cleanlab |\n" + "|---" * 8 + "|")
    for row in rows:
        checks = [
            ", ".join(name.removeprefix("shortcut.") for name, f in row["findings"].items() if f["status"] == status)
            for status in ("problem", "inconclusive")
        ]
        truth = [f"{row[split]:.2f}" if split in row else "" for split in ("test", "ood")]
        print("| " + " | ".join([row["set"], row["network"], *truth, row["decision"], *checks, row["cleanlab"]]) + " |")
    groups = {
        "Confounded": [row for row in rows if row["set"] in sets.CONFOUNDED],
        "Clean": [row for row in rows if row["set"] in sets.CLEAN],
        "Null": [row for row in rows if row["set"].startswith("null")],
    }
    for title, part in groups.items():
        failed, unproven = (sum(row["decision"] == decision for row in part) for decision in ("fail", "unproven"))
        named = f", {sum(row['named'] for row in part)} with the true cause named" * (title == "Confounded")
        flagged = sum(row["cleanlab"] not in ("nothing", "not installed") for row in part)
        print(
            f"\n{title}: of {len(part)} audits {failed} fail{named}; {unproven} are unproven. cleanlab flags {flagged}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=4, help="seeds below 4 were used for tuning")
    parser.add_argument("--networks", nargs="*", default=list(networks.NETWORKS), choices=list(networks.NETWORKS))
    parser.add_argument("--sets", nargs="*", default=[*sets.CONFOUNDED, *sets.CLEAN, *sets.OTHERS])
    parser.add_argument("--nulls", type=int, default=12, help="they take the networks in turn")
    options = parser.parse_args()
    data, work, seed = options.data, options.work, options.seed
    work.mkdir(parents=True, exist_ok=True)
    (results := work / f"real-{seed}.jsonl").touch()

    def finished():
        return {row["key"]: row for row in map(json.loads, results.read_text().splitlines())}

    jobs = [(name, sets.prepared(data, work, name), network) for name in options.sets for network in options.networks]
    for index in range(options.nulls):
        jobs.append((*sets.null_set(data, work, index, seed), options.networks[index % len(options.networks)]))
    keys = [f"{folder.name} {network}" for _, folder, network in jobs]
    for key, (name, folder, network) in zip(keys, jobs, strict=True):
        if key not in finished():
            line = json.dumps({"key": key, "network": network, **audited(name, folder, network, seed, work)})
            with results.open("a") as file:
                file.write(line + "\n")
    report([finished()[key] for key in keys])
