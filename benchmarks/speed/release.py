"""The audit and the repair against release 0.4.0, as whole commands, in one run.

python benchmarks/speed/release.py DATA [JOB ...]

The release comes from this checkout's history and trains the models. Each side starts with an empty cache of its own.
Run one audit beforehand, so that no download is timed.
"""

import argparse
import io
import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import GLASSNET, copy_some, measured

RELEASE, NETWORK = "93c73e8", "timm:resnet18.a1_in1k"
FINDING = re.compile(r"(Problem in )?(accuracy|data\.|shortcut\.)")


class Sides:
    def __init__(self, work):
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(work / "release", filter="data")
        self.work = work

    def release(self, *arguments, cache):
        source, cache = self.work / "release/src", self.work / f"release-{cache}"
        return measured([*GLASSNET, *arguments], cwd=self.work, fine=(0, 1), PYTHONPATH=source, GLASSNET_CACHE=cache)

    def ours(self, *arguments, cache):
        return measured([*GLASSNET, *arguments], cwd=self.work, fine=(0, 1), GLASSNET_CACHE=self.work / cache)

    def trained(self, name, *arguments):
        self.release("train", *arguments, "--out", f"{name}.safetensors", cache="training")
        return f"{name}.safetensors"

    def race(self, job, *arguments, cache):
        old, new = (side(*arguments, cache=cache) for side in (self.release, self.ours))
        print(
            f"| {job} | {old.seconds:.0f} | {new.seconds:.0f} | **{old.seconds / new.seconds:.1f}×** | "
            f"{old.gigabytes:.2f}, {new.gigabytes:.2f} |",
            flush=True,
        )
        return new


def audit(data, sides):
    """Cats and dogs, 960 to train on and 240 to test."""
    photos = [*data.glob("shortcuts/cats_dogs/*/*/*.jpg"), *data.glob("oxford-pets/images/*/*.jpg")]
    photos = np.random.default_rng(0).permutation(sorted(photos))
    for split, part in (("train", photos[:960]), ("test", photos[960:1200])):
        copy_some(part, sides.work / "photos" / split, len(part))
    for seed, job in enumerate(("Audit of 1,200 photos, empty cache", "The same with a second model")):
        model = sides.trained(seed, "photos", "--net", NETWORK, "--epochs", "0", "--seed", seed)
        run = sides.race(job, "audit", model, "photos", cache="audit")
        first = next(moment for moment, line in run.lines if FINDING.match(line))
        report = json.loads((sides.work / "report.json").read_text())
        print(f"| Its first finding (`{report['decision']}`) | | {first:.1f} | {first / run.seconds:.2f} of it | |")


def repair(data, sides):
    folder = data / "shortcuts/bar"
    model = sides.trained("bar", folder, "--net", NETWORK, "--epochs", "0", "--size", "128")
    sides.race("Repair on `bar`, at 128 px", "repair", model, folder, "--out", "mended.safetensors", cache="repair")


def thorough(data, sides):
    for name, split, count in (("taught", "train", 3000), ("200", "test", 200), ("2000", "test", 2000)):
        with np.load(data / f"cifar10/{split}.npz") as arrays:
            images, labels = arrays["images"], arrays["classes"][arrays["labels"]]
        for row in np.random.default_rng(0).permutation(len(labels))[:count]:
            (folder := sides.work / name / labels[row]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[row]).save(folder / f"{row}.png")
    model = sides.trained("cifar", "taught", "--net", "cnn", "--epochs", "5")
    few = sides.race("`--thorough` on 200 CIFAR-10 images", "audit", model, "200", "--thorough", cache="thorough")
    many = sides.ours("audit", model, "2000", "--thorough", cache="more")
    print(f"| The same on 2,000 | | {many.seconds:.0f} | | {many.gigabytes / few.gigabytes:.2f} times that of 200 |")


JOBS = {"audit": audit, "repair": repair, "thorough": thorough}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    options = parser.parse_args()
    print("| Job | 0.4.0, s | Ours, s | 0.4.0 over ours | Peak GB: 0.4.0, ours |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        sides = Sides(Path(scratch))
        for name in options.jobs:
            JOBS[name](options.data.resolve(), sides)
