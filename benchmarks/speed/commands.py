"""Every command and lab room from a cold start, on a small and a large input, against `import torch, timm`.

python benchmarks/speed/commands.py DATA [NAME ...]

`release.py` has the default audit and the repair by edits. The rooms need Chromium and playwright.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from processes import GLASSNET, copy_some, measured

SMALL, LARGE = "small.safetensors", "large.safetensors"  # a small CNN on 300 signs; ResNet-18 on 840 photos at 128 px
NEW, RESNET = "--new new --no-browser --out labels.csv", "--net timm:resnet18.a1_in1k --size 128"
COMMANDS = {  # in an order in which each finds what it needs
    "train": (f"train signs --epochs 3 --out {SMALL}", f"train flowers {RESNET} --epochs 1 --out {LARGE}"),
    "summary": (f"summary {SMALL}", "summary timm:resnet50.a1_in1k"),
    "predict": (f"predict {SMALL} sign.png", "predict timm:resnet50.a1_in1k photo.jpg"),
    "evaluate": (f"evaluate {SMALL} signs", f"evaluate {LARGE} flowers"),
    "explain": (f"explain {SMALL} sign.png", "explain timm:resnet50.a1_in1k photo.jpg"),
    "features": (f"features {SMALL}", f"features {LARGE}"),
    "dream": (f"dream {SMALL} sign.png", "dream timm:resnet18.a1_in1k photo.jpg"),
    "attack": (f"attack {SMALL} signs", f"attack {LARGE} flowers"),
    "sticker": (f"sticker {SMALL} signs --source {{0}} --target {{1}}", None),
    "audit": (f"audit {SMALL} signs --out a.html", f"audit {LARGE} flowers --new new --only shift --out b.html"),
    "compare": ("compare a.json a.json", None),
    "label": (f"label {SMALL} signs --new signs --no-browser --out few.csv", f"label {LARGE} flowers {NEW}"),
    "repair": (f"repair {SMALL} signs", f"repair {LARGE} flowers --new new"),
    "lesson": ("lesson xor", None),
    "drive": ("drive", None),
    "demo": ("demo", None),
}  # fmt: skip
ROOMS = ("neuron", "network", "digits", "inspect", "break", "drive", "findings")


def prepare(data, work):
    """The names of the signs' classes."""
    kinds = sorted((data / "gtsrb/train").iterdir())[11:14]
    for split, count in (("train", 240), ("test", 60)):
        files = [file for kind in kinds for file in (data / "gtsrb" / split / kind.name).iterdir()]
        copy_some(files, work / "signs" / split, count)
    Image.open(files[0]).save(work / "sign.png")
    Image.open(min((data / "imagenet-sample/images").rglob("*.*"))).resize((4000, 3000)).save(work / "photo.jpg")
    shutil.copytree(data / "shortcuts/flowers", work / "flowers")
    for file in sorted(work.glob("flowers/test/*/*")):
        (folder := work / "new" / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).convert("L").save(folder / file.name)
    return [kind.name for kind in kinds]


def rooms(work, arguments):
    """Seconds until the server answers, and for each room until its first requests have ended."""
    from playwright.sync_api import sync_playwright

    started, command = time.perf_counter(), [*GLASSNET, "lab", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, cwd=work) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            found = {"lab": time.perf_counter() - started}
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                for room in ROOMS:
                    page, started = browser.new_page(), time.perf_counter()
                    page.goto(f"{url}#{room}", wait_until="networkidle", timeout=300_000)
                    found[f"room {room}"] = time.perf_counter() - started - 0.5  # the silence that playwright waits for
                    page.close()
        finally:
            server.terminate()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*COMMANDS, "lab"])
    options = parser.parse_args()
    importing = min(measured([sys.executable, "-c", "import torch, timm"]).seconds for _ in range(2))
    print(f"Importing takes {importing:.1f} s.\n\n| Command | Small | Large |\n|---|---|---|")

    def row(name, *seconds):
        cells = ("" if each is None else f"{each / importing:.1f} ({each:.1f} s)" for each in seconds)
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GLASSNET_CACHE"] = f"{scratch}/cache"
        classes = prepare(options.data, work := Path(scratch))
        for name, pair in COMMANDS.items():
            if name in (*options.names, "train", *["audit"] * ("lab" in options.names)):
                runs = (
                    each and measured([*GLASSNET, *each.format(*classes).split()], cwd=work, fine=(0, 1))
                    for each in pair
                )
                row(name, *(run and run.seconds for run in runs))
        if "lab" in options.names:
            small = rooms(work, ["--report", "a.json"])
            large = rooms(work, [LARGE, "--data", "flowers", "--report", "b.json"])
            for name in small:
                row(name, small[name], large[name])
