"""The loop on new images: whether a shift is flagged, what labels say, and what the repair gains.

python benchmarks/real/shift.py DATA WORK [--seeds 2 3 4] [--sets bar ...]

Half of each set's ood/ is given as new images, and the other half is only scored. Each finished run is a line of
WORK/shift.jsonl, so a run can be continued, or shared between processes.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import networks
import numpy as np
from sklearn.linear_model import LogisticRegression

import glassnet as gn
from glassnet.data import ImageStore

SETS, NETWORKS = ("covid_vs_children", "bar", "isic"), ("resnet", "mobilenet")
DRAWS = 3  # of new images for the audit, in each run


def halves(data, draws):
    order = draws.permutation(len(data))
    return data[np.sort(order[::2])], data[np.sort(order[1::2])]


def balanced(said, labels):
    return float(np.mean([np.mean(said[labels == c] == c) for c in np.unique(labels)]))


def labels_for(paths, new):
    truth = {str(path): new.classes[label] for path, label in zip(new.sources, new.labels, strict=True)}
    return {path: truth[path] for path in paths}


def audits(clf, data, ood, draws, seed):
    """Another source, with the labels that are asked for; and the same source, as half of the test split."""
    new = halves(ood, draws)[0]
    labels = labels_for(gn.select(clf, data, new=list(new.sources), seed=seed).paths, new)
    other = gn.audit(clf, data, new=list(new.sources), labels=labels, only="shift", words=False, seed=seed)
    truth, (low, high) = np.mean(clf.predict(list(new.sources)).indices == new.labels), other["shift.accuracy"].interval
    apart = np.isin(data.names, halves(data.scored(), draws)[0].names)
    same = gn.audit(clf, data[~apart], new=list(data.sources[apart]), only="shift", words=False, seed=seed)
    return {
        "flagged": "problem" in (other["shift.images"].status, other["shift.answers"].status),
        "covered": bool(low <= truth <= high),
        "width": high - low,
        "same": same.decision,
    }


def random_labels(clf, data, new, scored, draws):
    """The baseline: the last layer fitted again, with ten labels a class drawn at random added to the training data."""

    def features(images):
        batches = ImageStore.of(images, clf.frame).batches(64, "")
        return np.vstack([clf.activations(pixels, clf.head, entering=True).flatten(1) for _, pixels in batches])

    old, few = data[data.splits == "train"], new[draws.permutation(len(new))[: 10 * len(new.classes)]]
    started, known = time.process_time(), features(old)
    seconds = (time.process_time() - started) / len(old)
    head = LogisticRegression(C=0.3, max_iter=500).fit(np.vstack([known, features(few)]), [*old.labels, *few.labels])
    return balanced(head.predict(features(scored)), scored.labels), seconds


def run(root, work, name, network, seed):
    folder, draws = root / "shortcuts" / name, np.random.default_rng([seed, SETS.index(name)])
    model, classes, side = networks.trained(network, folder, seed, work / "models" / f"{name}-{network}-{seed}.pt")
    settings = {"preprocess": gn.Preprocess(size=side, mean=networks.MEAN, std=networks.STD), "classes": classes}
    clf, trusted = gn.load(model, **settings), gn.load(model, trust_preprocess=True, **settings)  # which saves time
    data, ood = replace(gn.read_data(folder), passed_over=()), gn.read_data(folder / "ood")
    new, scored = halves(ood, draws)

    def scores(each):
        return [balanced(each.predict(list(part.sources)).indices, part.labels) for part in (scored, data.scored())]

    with trusted.remembering():
        checks = [audits(trusted, data, ood, draws, seed) for _ in range(DRAWS)]
    labels = labels_for(gn.select(trusted, data, new=list(new.sources), seed=seed).paths, new)
    row = {"set": name, "network": network, "seed": seed, "before": scores(clf), "audits": checks}
    row["random"], one_pass = random_labels(clf, data, new, scored, draws)
    for kind, given in (("labels", labels), ("none", None)):
        started = time.process_time()  # the teacher's features are in the cache by now
        result = gn.repair(clf, data, new=list(new.sources), labels=given, words=False, seed=seed)
        passes = (time.process_time() - started) / one_pass / (len(data) + len(new))
        row[kind] = {"scores": scores(result.classifier), "status": result.status, "passes": passes}
    return row


def report(rows):
    print("| Set | Network | Other source | Ten labels a class | Random labels | No labels | Old test split | Passes |")
    print("|---" * 8 + "|")
    groups = {(n, m): [r for r in rows if (r["set"], r["network"]) == (n, m)] for n in SETS for m in NETWORKS}
    for (name, network), part in (groups | {("all", ""): rows}).items():
        if part:
            before = np.array([r["before"] for r in part])
            chosen, none = (np.array([r[kind]["scores"] for r in part]) - before for kind in ("labels", "none"))
            gains = chosen[:, 0], [r["random"] for r in part] - before[:, 0], none[:, 0], chosen[:, 1]
            cells = [f"{100 * gain.mean():+.1f} ({100 * gain.min():+.0f})" for gain in gains]
            passes = max(r["labels"]["passes"] for r in part)
            print(f"| {name} | {network} | {before[:, 0].mean():.0%} | {' | '.join(cells)} | {passes:.1f} |")
    checks = [each for r in rows for each in r["audits"]]
    counts = [sum(each[key] for each in checks) for key in ("flagged", "covered")]
    same = [sum(each["same"] == decision for each in checks) for decision in ("fail", "unproven")]
    print(
        f"\nOf {len(checks)} draws: other source flagged {counts[0]}; interval covers {counts[1]}, and is "
        f"{np.mean([each['width'] for each in checks]):.0%} wide; same source flagged {same[0]}, unproven {same[1]}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="*", default=[2, 3, 4], help="0 and 1 were used for tuning")
    parser.add_argument("--sets", nargs="*", default=SETS)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    (results := options.work / "shift.jsonl").touch()

    def finished():
        return [row for row in map(json.loads, results.read_text().splitlines()) if row["seed"] in options.seeds]

    for key in ((name, network, seed) for seed in options.seeds for name in options.sets for network in NETWORKS):
        if key not in [(row["set"], row["network"], row["seed"]) for row in finished()]:
            line = json.dumps(run(options.data, options.work, *key))
            with results.open("a") as file:
                file.write(line + "\n")
    report(finished())
