"""How the `audit` command's time and memory grow from 5,000 images to 50,000, and how soon `--help` answers.

python benchmarks/speed/scale.py DATA

The images are random crops of the scene photos, as JPEG files. Each audit starts with an empty cache.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import GLASSNET, measured


def write_crops(scenes, folder, count, seed):
    photos = [(path.parent.name, Image.open(path).convert("RGB")) for path in sorted(scenes.glob("*/*.jpg"))]
    draws = np.random.default_rng(seed)
    for number in range(count):
        name, photo = photos[draws.integers(len(photos))]
        side = round(min(photo.size) * draws.uniform(0.4, 0.8))
        x, y = draws.integers(np.array(photo.size) - side).tolist()
        (folder / name).mkdir(parents=True, exist_ok=True)
        photo.resize((96, 96), box=(x, y, x + side, y + side)).save(folder / name / f"{number}.jpg", quality=90)


if __name__ == "__main__":
    commands = [*GLASSNET, "--help"], [sys.executable, "-c", "import torch"]
    helping, importing = np.min([[measured(command)[0] for command in commands] for _ in range(5)], axis=0)
    print(f"--help {helping:.2f} s, import torch {importing:.2f} s: {helping / importing:.2f}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1500, 5000, 50_000):
            write_crops(Path(sys.argv[1]) / "scene-backgrounds", Path(scratch, str(count)), count, seed=count)
        measured([*GLASSNET, "train", "1500", "--epochs", "2", "--out", "m.safetensors"], cwd=scratch)
        costs = []
        for count in ("5000", "50000"):
            command = [*GLASSNET, "audit", "m.safetensors", count, "--out", f"{count}.html", "--device", "cpu"]
            costs.append(measured(command, cwd=scratch, GLASSNET_CACHE=f"{scratch}/cache-{count}")[:2])
            print("{} images: {:.0f} s, {:.2f} GB".format(count, *costs[-1]), flush=True)
    print("{:.2f}× the time, {:.2f}× the memory".format(*np.divide(costs[1], costs[0])))
